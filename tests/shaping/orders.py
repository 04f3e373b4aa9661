"""A document with shared, recursive and alternative schemas, and helpers that read its tools."""

import json

from tests.pipeline.support import INTEGER, STRING, operation, query, record, ref
from tests.support import document


def listing(items):
    return {"type": "array", "items": items}


def mapping(values):
    return {"type": "object", "additionalProperties": values}


def nullable(schema):
    return {"anyOf": [schema, {"type": "null"}]}


SCHEMAS = {
    "Address": record("city", city=STRING, street=STRING, country={"enum": ["DE", "FR"]}),
    "Line": record("sku", sku=STRING, quantity=INTEGER, warehouse=STRING),
    "Category": record(name=STRING, secret=STRING, children=listing(ref("Category"))),
    "Order": record(
        "lines",
        note=STRING,
        billing=ref("Address"),
        shipping=nullable(ref("Address")),
        lines=listing(ref("Line")),
        extras=mapping(ref("Line")),
        category=ref("Category"),
        audit=nullable(record(tenant=STRING, reason=STRING)),
        payment={
            "oneOf": [
                record("code", kind={"const": "voucher"}, code=STRING, issuer=STRING),
                record("iban", kind={"const": "debit"}, iban=STRING),
            ]
        },
    ),
}
_BODY = {"required": True, "content": {"application/json": {"schema": ref("Order")}}}
ORDERS = document(
    {
        "/orders": {"post": operation("order", query("dry_run", INTEGER), requestBody=_BODY)},
        "/quotes": {"post": operation("quote", requestBody=_BODY)},
    },
    components={"schemas": SCHEMAS},
)
LINES = [{"sku": "a"}, {"sku": "b"}]


def fields(package, name="order", depth=3):
    """Return the dotted path of every field that a definition shows."""
    root = package.parameters(name)

    def walk(schema, path):
        if "$ref" in schema:
            schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
        for inner in [*schema.get("anyOf", []), *filter(None, [schema.get("items")])]:
            yield from walk(inner, path)
        for key, inner in schema.get("properties", {}).items() if len(path) < depth else ():
            yield ".".join([*path, key])
            yield from walk(inner, [*path, key])

    return set(walk(root, []))


def sent_body(package, arguments, name="order", **options):
    result = package.toolset(**options).dispatch(name, json.dumps(arguments))
    assert result.ok, (result.output, result.error)
    return json.loads(package.sent[-1].content)
