"""Keeps every digit of a `Decimal` argument, since pydantic reads JSON numbers as floats."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from toolcast.schema.view import Schema, resolve, types_of


def quote_decimals(value: Any, schemas: Iterable[Any], named_schemas: Mapping[str, Schema]) -> Any:
    """Return `value` with each `Decimal` as a string wherever `schemas` expect a decimal."""
    if not isinstance(value, dict | list | Decimal):
        return value
    branches = list(_branches(schemas, named_schemas))
    if isinstance(value, Decimal):
        formats = {branch.get("format") for branch in branches if "string" in types_of(branch)}
        return str(value) if formats == {"decimal"} else value

    def quoted(key: str | int, item: Any) -> Any:
        inside = (schema for branch in branches for schema in _child_schemas(branch, key))
        return quote_decimals(item, inside, named_schemas)

    if isinstance(value, dict):
        return {key: quoted(key, item) for key, item in value.items()}
    return [quoted(index, item) for index, item in enumerate(value)]


def _branches(schemas: Iterable[Any], named_schemas: Mapping[str, Schema]) -> Iterator[Schema]:
    # Remove repeats, or a recursive union would double the list at each level.
    resolved = (resolve(schema, named_schemas) for schema in schemas if isinstance(schema, dict))
    for schema in {id(one): one for one in resolved}.values():
        yield schema
        yield from _branches(schema.get("anyOf", ()), named_schemas)


def _child_schemas(schema: Schema, key: str | int) -> list[Any]:
    if isinstance(key, int):
        return schema.get("prefixItems", [])[key : key + 1] or [schema.get("items")]
    if key in schema.get("properties", {}):
        return [schema["properties"][key]]
    return [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
