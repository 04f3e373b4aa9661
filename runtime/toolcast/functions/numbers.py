"""Keeps every digit of a `Decimal` argument, since pydantic reads JSON numbers as floats."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from toolcast.schema.view import Schema, branches_of, child_schemas, types_of


def quote_decimals(
    value: Any, schemas: Iterable[Schema], named_schemas: Mapping[str, Schema]
) -> Any:
    """Return `value` with each `Decimal` as a string wherever `schemas` expect a decimal."""
    if not isinstance(value, dict | list | Decimal):
        return value
    branches = branches_of(schemas, named_schemas)
    if isinstance(value, Decimal):
        formats = {branch.get("format") for branch in branches if "string" in types_of(branch)}
        return str(value) if formats == {"decimal"} else value

    def quoted(key: str | int, item: Any) -> Any:
        return quote_decimals(item, child_schemas(branches, key, named_schemas), named_schemas)

    if isinstance(value, dict):
        return {key: quoted(key, item) for key, item in value.items()}
    return [quoted(index, item) for index, item in enumerate(value)]
