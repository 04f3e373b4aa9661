"""Keeps every digit of a `Decimal` argument, since pydantic reads JSON numbers as floats."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from toolcast.json.schemas import Schema, resolve, types_of


def quote_decimals(value: Any, schemas: Iterable[Any], definitions: Mapping[str, Schema]) -> Any:
    """Turn each number that no float can hold into text, where `schemas` expect a Decimal."""
    if not isinstance(value, dict | list | Decimal):
        return value
    branches = list(_branches(schemas, definitions))
    if isinstance(value, Decimal):
        formats = {branch.get("format") for branch in branches if "string" in types_of(branch)}
        return str(value) if formats == {"decimal"} else value

    def quoted(key: str | int, item: Any) -> Any:
        inside = (schema for branch in branches for schema in _inside(branch, key))
        return quote_decimals(item, inside, definitions)

    if isinstance(value, dict):
        return {key: quoted(key, item) for key, item in value.items()}
    return [quoted(index, item) for index, item in enumerate(value)]


def _branches(schemas: Iterable[Any], definitions: Mapping[str, Schema]) -> Iterator[Schema]:
    # By identity, or a recursive union would double the list at each level.
    resolved = (resolve(schema, definitions) for schema in schemas if isinstance(schema, dict))
    for schema in {id(one): one for one in resolved}.values():
        yield schema
        yield from _branches(schema.get("anyOf", ()), definitions)


def _inside(schema: Schema, key: str | int) -> list[Any]:
    if isinstance(key, int):
        return schema.get("prefixItems", [])[key : key + 1] or [schema.get("items")]
    if key in schema.get("properties", {}):
        return [schema["properties"][key]]
    return [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
