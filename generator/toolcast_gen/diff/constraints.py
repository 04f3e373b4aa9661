"""Compares the constraints on one value: enum, format, bounds, lengths and patterns."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from toolcast.schema.view import Schema
from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.quoting import changed, code, listed

_LOWER, _UPPER = 1, -1  # Multiplied by its sign, a tighter bound is always the greater number.
_BOUNDS = {"minimum": ("exclusiveMinimum", _LOWER), "maximum": ("exclusiveMaximum", _UPPER)}
_COUNTS = {
    **dict.fromkeys(["minLength", "minItems", "minProperties"], (0, _LOWER)),
    **dict.fromkeys(["maxLength", "maxItems", "maxProperties"], (math.inf, _UPPER)),
}


class _Difference(NamedTuple):
    keyword: str
    old: Any
    new: Any
    narrowed: bool


class _Bound(NamedTuple):
    tightness: tuple[float, bool]
    text: str | None


def compare_constraints(old: Schema, new: Schema, path: str) -> Iterator[Finding]:
    yield from _enum(old.get("enum"), new.get("enum"), path)
    if "enum" in new:
        return  # The enum lists every valid value, so other constraints add nothing.
    if old.get("format") != new.get("format"):
        message = changed(f"The format of {code(path)}", old.get("format"), new.get("format"))
        yield Finding("format-changed", path, message)
    for compare in (_bounds, _counts, _multiple_of, _unordered, _key_patterns):
        for one in compare(old, new):
            rule = "constraint-narrowed" if one.narrowed else "constraint-widened"
            what = f"The {one.keyword} of {code(path)}"
            yield Finding(rule, path, changed(what, one.old, one.new))


def _enum(old: list[Any] | None, new: list[Any] | None, path: str) -> Iterator[Finding]:
    if old == new:
        return
    if new is None:
        yield Finding("enum-widened", path, f"{code(path)} is no longer limited to listed values.")
    elif old is None:
        yield Finding("enum-narrowed", path, f"{code(path)} now takes only {listed(new)}.")
    else:
        if lost := [value for value in old if value not in new]:
            yield Finding("enum-narrowed", path, f"{code(path)} no longer takes {listed(lost)}.")
        if gained := [value for value in new if value not in old]:
            yield Finding("enum-widened", path, f"{code(path)} now also takes {listed(gained)}.")


def _bounds(old: Schema, new: Schema) -> Iterator[_Difference]:
    whole = old.get("type") == new.get("type") == "integer"
    for keyword in _BOUNDS:
        was, now = _bound(old, keyword, whole=whole), _bound(new, keyword, whole=whole)
        if was.tightness != now.tightness:
            yield _Difference(keyword, was.text, now.text, now.tightness > was.tightness)


def _bound(schema: Schema, keyword: str, *, whole: bool) -> _Bound:
    """Return the tighter of a bound and its exclusive form. For whole numbers, > 0 is >= 1."""
    exclusive, sign = _BOUNDS[keyword]
    found = [_Bound((-math.inf, False), None)]
    if keyword in schema:
        limit = schema[keyword] * sign
        found.append(_Bound((math.ceil(limit) if whole else limit, False), str(schema[keyword])))
    if exclusive in schema:
        limit = schema[exclusive] * sign
        tightness = (math.floor(limit) + 1, False) if whole else (limit, True)
        found.append(_Bound(tightness, f"{schema[exclusive]} (exclusive)"))
    return max(found, key=lambda bound: bound.tightness)


def _counts(old: Schema, new: Schema) -> Iterator[_Difference]:
    for keyword, (unstated, sign) in _COUNTS.items():
        was, now = old.get(keyword, unstated) * sign, new.get(keyword, unstated) * sign
        if was != now:
            yield _Difference(keyword, old.get(keyword), new.get(keyword), now > was)


def _multiple_of(old: Schema, new: Schema) -> Iterator[_Difference]:
    was, now = old.get("multipleOf"), new.get("multipleOf")
    if was != now:
        widened = now is None or (was is not None and _divides(now, was))
        yield _Difference("multipleOf", was, now, not widened)


def _divides(divisor: float, number: float) -> bool:
    quotient = Decimal(str(number)) / Decimal(str(divisor))
    return quotient == quotient.to_integral_value()


def _unordered(old: Schema, new: Schema) -> Iterator[_Difference]:
    """Compare keywords that have no order, such as patterns. Any new value counts as narrower."""
    for keyword in ("pattern", "uniqueItems", "dependentRequired"):
        if old.get(keyword) != new.get(keyword):
            yield _Difference(keyword, old.get(keyword), new.get(keyword), keyword in new)


def _key_patterns(old: Schema, new: Schema) -> Iterator[_Difference]:
    was, now = sorted(old.get("patternProperties", ())), sorted(new.get("patternProperties", ()))
    if was != now:
        narrowed = not set(was) <= set(now) if was else True
        yield _Difference("patternProperties", was or None, now or None, narrowed)
