"""Seeded property test: whatever a schema says, a value that it refuses is not sent."""

import json
import random
from contextlib import suppress

import jsonschema_rs

from tests.support import document, generate_into, write_source

KEYS = ["a", "b", "ab"]
SCALARS = [None, True, 0, 1, 2.5, "", "a", "ab"]
TYPES = ["string", "integer", "number", "null", "object", "object", "array", "array"]
NAMES = ["A", "B", "C"]


def random_schema(rng, depth, names, *, is_member=True):
    """Draw a schema that needs none of the documented leniencies."""

    def member():
        return random_schema(rng, depth - 1, names)

    def inner():
        return random_schema(rng, depth - 1, names, is_member=False)

    def some(values):
        return rng.sample(values, rng.randint(1, 2))

    if rng.random() < 0.08:
        return rng.random() < 0.6
    keywords = {
        "type": lambda: rng.choice([rng.choice(TYPES), sorted(set(some(TYPES)))]),
        "enum": lambda: some(SCALARS) + some([[], {}, {"a": 1}, "b"]),
        "const": lambda: rng.choice(SCALARS),
        "required": lambda: some(KEYS),
        "dependentRequired": lambda: {"a": ["b"]},
        "uniqueItems": lambda: True,
        "pattern": lambda: rng.choice(["^a", "b$"]),
        rng.choice(["minimum", "exclusiveMaximum", "multipleOf"]): lambda: 1,
        rng.choice(["minLength", "maxItems", "minProperties", "maxContains"]): lambda: 1,
    }
    if names:
        keywords["$ref"] = lambda: f"#/$defs/{rng.choice(names)}"
    if depth:
        keywords |= dict.fromkeys(["items", "contains", "propertyNames"], member)
        keywords |= dict.fromkeys(["not", "if", "then", "else"], inner)
        keywords |= dict.fromkeys(["allOf", "anyOf"], lambda: [inner(), inner()])
        keywords |= dict.fromkeys(
            ["unevaluatedProperties", "unevaluatedItems"], lambda: rng.random() < 0.4 and member()
        )
        keywords["properties"] = lambda: {key: member() for key in some(KEYS)}
        keywords["patternProperties"] = lambda: {rng.choice(["^a", "b$"]): member()}
        keywords["dependentSchemas"] = lambda: {"a": inner()}
        keywords["prefixItems"] = lambda: [member()]
    chosen = rng.sample(
        [*keywords, *["properties", "allOf", "anyOf"] * 2 * bool(depth)], rng.randint(1, 3)
    )
    schema = {keyword: keywords[keyword]() for keyword in chosen}
    if "if" in schema:
        schema["then"] = inner()
    extensible = {"$ref", "allOf", "anyOf", "if", "dependentSchemas", "required"} & schema.keys()
    if is_member and depth and not extensible and rng.random() < 0.1:
        schema["additionalProperties"] = member()
    return schema


def random_source(rng):
    """Each named schema refers only to earlier ones, so none includes itself."""
    named = {
        name: random_schema(rng, 1, NAMES[:n], is_member=False) for n, name in enumerate(NAMES)
    }
    return {"allOf": [random_schema(rng, 2, NAMES)], "$defs": named}


def random_value(rng, depth=2):
    kind = rng.choice(["scalar", "array", "object", "object"]) if depth else "scalar"
    if kind == "scalar":
        return rng.choice(SCALARS)
    members = [random_value(rng, rng.randrange(depth)) for _ in range(rng.randint(0, 2))]
    return members if kind == "array" else dict(zip(rng.sample(KEYS, 2), members, strict=False))


def sent_values(folder, rng, count):
    """Yield each schema that gives no warning, with the random values that were sent for it."""
    schemas = [random_source(rng) for _ in range(count)]
    paths = {}
    for number, schema in enumerate(schemas):
        file = write_source(folder, schema, f"schema_{number}.json").name
        body = {"type": "object", "required": ["it"], "properties": {"it": {"$ref": file}}}
        body = {"required": True, "content": {"application/json": {"schema": body}}}
        paths[f"/{number}"] = {"post": {"operationId": f"send_{number}", "requestBody": body}}
    package = generate_into(folder, document(paths), "--verbose")
    tools = package.toolset()
    for number, schema in enumerate(schemas):
        name, values = f"send_{number}", [random_value(rng) for _ in range(30)]
        if f"schema_{number}.json" in package.printed or f"~1{number}/" in package.printed:
            continue
        sent = []
        for value in values:
            with suppress(ValueError):
                arguments = tools.encode(name, {"body": {"it": value}})
                sent.append(tools.decode(name, json.dumps(arguments))["body"]["it"])
        yield schema, sent


def test_no_invalid_value_is_sent(tmp_path):
    total = 0
    for schema, sent in sent_values(tmp_path, random.Random(17), 150):
        validator = jsonschema_rs.Draft202012Validator(schema)
        assert [value for value in sent if not validator.is_valid(value)] == [], schema
        total += len(sent)
    assert total > 500
