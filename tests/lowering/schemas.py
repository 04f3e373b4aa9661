"""Short ways to write the schemas of these tests."""

import json

TEXT, COUNT = {"type": "string"}, {"type": "integer"}


def obj(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def assert_survives(package, *bodies):
    for body in bodies:
        assert json.loads(package.round_trip({"body": body}).content) == body
