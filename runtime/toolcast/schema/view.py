"""Helpers for JSON Schemas whose references all point to named schemas under `$defs`."""

from collections.abc import Iterator, Mapping
from typing import Any

import jsonschema_rs

from toolcast.jsontext import kind_of

DEFS_PREFIX = "#/$defs/"
TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
TAG = "x-tag"  # On a union's branch: the discriminator's name, then the values that select it.
_HOLD_DATA = ("enum", "default", "dependentRequired", TAG)

Schema = dict[str, Any]


def compile_schema(schema: Schema) -> jsonschema_rs.Draft202012Validator:
    """Compile a validator that never fetches a reference and does not enforce `format`."""
    return jsonschema_rs.Draft202012Validator(schema, offline=True, validate_formats=False)


def compile_with(
    schema: Schema, named_schemas: Mapping[str, Schema]
) -> jsonschema_rs.Draft202012Validator:
    """Compile a validator for a schema, with those of the named schemas that it needs."""
    return compile_schema({**schema, "$defs": reachable(schema, named_schemas)})


def is_forbidden(schema: Schema) -> bool:
    """Say whether a schema allows no value, as that of a dropped or read-only field does."""
    return schema.get("not") == {}


def types_of(schema: Schema) -> list[str]:
    """Return a schema's types, or an empty list if one of them is not a JSON type."""
    declared = schema.get("type")
    types: list[Any] = declared if isinstance(declared, list) else [declared]
    return types if all(kind in TYPES for kind in types) else []


def has_type(value: Any, types: list[str]) -> bool:
    kind = kind_of(value)
    return kind in types or (kind == "number" and "integer" in types and value == int(value))


def or_null(schema: Schema) -> Schema:
    """Allow null in a union or a schema of one type, in the shortest form that hosts accept."""
    if "anyOf" in schema:
        return {"anyOf": [*schema["anyOf"], {"type": "null"}]}
    if schema["type"] == "null":
        return schema
    values = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    return schema | {"type": [schema["type"], "null"]} | values


def described(schema: Schema, text: str) -> Schema:
    """Add a description, placed before the properties or items that it introduces."""
    head = {"type": schema["type"]} if "type" in schema else {}
    return {**head, "description": text, **schema} if text else schema


def referred_name(schema: Schema) -> str:
    """Return the name in a schema's `$ref`, or "" if it has none."""
    return str(schema.get("$ref", "")).removeprefix(DEFS_PREFIX)


def resolve(schema: Schema, named_schemas: Mapping[str, Schema]) -> Schema:
    """Follow `$ref` until a schema has none, and return that schema."""
    while "$ref" in schema:
        schema = named_schemas[referred_name(schema)]
    return schema


def reachable(schema: Any, named_schemas: Mapping[str, Schema]) -> dict[str, Schema]:
    """Return the named schemas that a schema refers to, directly or through others."""
    found: dict[str, Schema] = {}
    pending = [schema]
    while pending:
        for name in _references(pending.pop()):
            if name not in found:
                found[name] = named_schemas[name]
                pending.append(found[name])
    return found


def _references(schema: Any) -> Iterator[str]:
    pending = [schema]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            for keyword, value in node.items():
                if keyword == "$ref":
                    yield referred_name(node)
                elif keyword in ("properties", "patternProperties", "dependentSchemas"):
                    pending += value.values()
                elif keyword not in _HOLD_DATA:
                    pending.append(value)
