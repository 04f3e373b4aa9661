"""Small questions about JSON Schemas whose references all point into `$defs`."""

from collections.abc import Iterator, Mapping
from typing import Any

import jsonschema_rs

from toolcast.json.jsontext import kind_of

DEFINITION_PREFIX = "#/$defs/"
TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")

Schema = dict[str, Any]


def compile_schema(schema: Schema) -> jsonschema_rs.Draft202012Validator:
    """Compile a validator that never fetches a reference and takes `format` as advice."""
    return jsonschema_rs.Draft202012Validator(schema, offline=True, validate_formats=False)


def types_of(schema: Schema) -> list[str]:
    """Return a schema's types, or none if any is unknown."""
    declared = schema.get("type")
    types: list[Any] = declared if isinstance(declared, list) else [declared]
    return types if all(kind in TYPES for kind in types) else []


def has_type(value: Any, types: list[str]) -> bool:
    kind = kind_of(value)
    return kind in types or (kind == "number" and "integer" in types and value == int(value))


def referred_name(schema: Schema) -> str:
    """Return the name of the definition that a schema refers to, or "" if it refers to none."""
    return str(schema.get("$ref", "")).removeprefix(DEFINITION_PREFIX)


def resolve(schema: Schema, definitions: Mapping[str, Schema]) -> Schema:
    """Return the definition that a schema refers to, or else the schema."""
    while "$ref" in schema:
        schema = definitions[referred_name(schema)]
    return schema


def reachable(schema: Any, definitions: Mapping[str, Schema]) -> dict[str, Schema]:
    """Return the definitions that a schema needs, directly or not."""
    found: dict[str, Schema] = {}
    pending = [schema]
    while pending:
        for name in _references(pending.pop()):
            if name not in found:
                found[name] = definitions[name]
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
                elif keyword not in ("enum", "default", "dependentRequired"):  # These hold data.
                    pending.append(value)
