"""Merges the types, enums and bounds of several schemas that one value must all match."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from toolcast.jsontext import dump, kind_of
from toolcast.schema.view import Schema, compile_schema, has_type
from toolcast_gen.schemas.keywords import BOUNDS
from toolcast_gen.schemas.parts import SchemaPart

_NUMERIC = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_APPLY_TO = {
    "string": ("format", "pattern", "minLength", "maxLength"),
    "boolean": (),
    "null": (),
    "array": ("minItems", "maxItems", "uniqueItems"),
    "object": ("minProperties", "maxProperties", "dependentRequired"),
    "integer": ("format", *_NUMERIC),
    "number": ("format", *_NUMERIC),
}
_IMPLIED_BY = {
    "properties": "object",
    "patternProperties": "object",
    "items": "array",
    "prefixItems": "array",
}
_LOWER = {"exclusiveMinimum", *(low for low, _ in BOUNDS)}
_UPPER = {"exclusiveMaximum", *(high for _, high in BOUNDS)}


def types_allowed(parts: Sequence[SchemaPart], *, lenient: bool = False) -> list[str] | None:
    """Return the types that every part allows, or None if the value is untyped.

    When `lenient`, a later part overrides an earlier one that it contradicts.
    """
    allowed: list[str] | None = None
    for part in parts:
        if (types := part.constraints.get("type")) is not None:
            common = types if allowed is None else _common_types(allowed, types)
            allowed = common or (types if lenient else [])
    values = values_allowed(parts, lenient=lenient)
    if allowed is None and values is not None:
        allowed = ["integer" if type(value) is int else kind_of(value) for value in values]
    if allowed is None:
        allowed = [kind for part in parts for kind in _implied_types(part)] or None
    if allowed is None:
        return None
    return [t for t in dict.fromkeys(allowed) if t != "integer" or "number" not in allowed]


def allows_null(parts: Sequence[SchemaPart]) -> bool:
    if any(part.nullable for part in parts):
        return True
    values = values_allowed(parts)
    if typed := [part.constraints["type"] for part in parts if "type" in part.constraints]:
        return all("null" in types for types in typed) and (values is None or None in values)
    return None in (values or ())


def values_allowed(parts: Sequence[SchemaPart], *, lenient: bool = False) -> list[Any] | None:
    """Return the values that every enum allows, or None if there is no enum."""
    allowed: list[Any] | None = None
    for part in parts:
        if (values := part.constraints.get("enum")) is not None:
            before = None if allowed is None else set(map(dump, allowed))
            common = [value for value in values if before is None or dump(value) in before]
            allowed = common or (values if lenient else [])
    return allowed


def constraints_for(kind: str, parts: Sequence[SchemaPart], *, lenient: bool) -> Schema | None:
    """Return the merged keywords for one type, or None if no value can meet them."""
    merged: Schema = {"type": kind}
    for part in parts:
        for keyword in _APPLY_TO[kind]:
            if keyword in part.constraints:
                _add(merged, keyword, part.constraints[keyword])
    if _bounds_cross(merged):
        if not lenient:
            return None
        merged = {k: v for k, v in merged.items() if k not in _LOWER | _UPPER}
    if (values := values_allowed(parts, lenient=lenient)) is None:
        return merged
    values = [value for value in values if has_type(value, [kind])]
    if merged.keys() - {"type", "format"}:  # OpenAI checks each value against its siblings.
        fitting = list(filter(compile_schema(merged).is_valid, values))
        values = fitting or (values if lenient else [])
    if not values:
        return merged if lenient else None
    return {"type": kind, "enum": [int(v) for v in values] if kind == "integer" else values}


def _implied_types(part: SchemaPart) -> list[str]:
    """Infer a missing `type` from keywords such as `properties` and `items`."""
    others = part.others
    is_map = others is not None and not others.is_blank
    kinds = [kind for keyword, kind in _IMPLIED_BY.items() if keyword in part.children]
    return [*kinds, "object"] if is_map else kinds


def _common_types(left: Sequence[str], right: Sequence[str]) -> list[str]:
    def covers(types: Sequence[str], kind: str) -> bool:
        return kind in types or (kind == "integer" and "number" in types)

    return [t for t in dict.fromkeys([*right, *left]) if covers(left, t) and covers(right, t)]


def _add(merged: Schema, keyword: str, value: Any) -> None:
    if keyword in _LOWER and keyword not in _NUMERIC and value == 0:
        return
    if keyword not in merged or keyword == "format":
        merged[keyword] = value
    elif keyword in _LOWER | _UPPER:
        merged[keyword] = (max if keyword in _LOWER else min)(merged[keyword], value)
    elif merged[keyword] != value:
        merged.setdefault("allOf", []).append({keyword: value})


def _bounds_cross(schema: Schema) -> bool:
    """Say whether the lower and upper bounds leave no value between them."""
    if any(schema.get(low, -math.inf) > schema.get(high, math.inf) for low, high in BOUNDS):
        return True
    step = schema.get("multipleOf", 1 if schema["type"] == "integer" else None)
    highs = _bounds(schema, "maximum", "exclusiveMaximum")
    for low, low_is_open in _bounds(schema, "minimum", "exclusiveMinimum"):
        if step is not None:  # Move up to the least multiple that the bound allows.
            unit = Fraction(str(step))
            low = (low // unit + 1) * unit if low_is_open or low % unit else low
            low_is_open = False
        if any(low > high or (low == high and (low_is_open or is_open)) for high, is_open in highs):
            return True
    return False


def _bounds(schema: Schema, closed: str, opened: str) -> list[tuple[Fraction, bool]]:
    """Return each bound as an exact fraction, and whether it is exclusive."""
    return [(Fraction(str(schema[k])), k == opened) for k in (closed, opened) if k in schema]
