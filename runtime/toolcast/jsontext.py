"""Reads and writes JSON without rounding any number, and builds JSON pointers."""

import json
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NoReturn

BYTES_PER_TOKEN = 4.5  # In compact JSON.
MAX_DEPTH = 100
MAX_NUMBER_LENGTH = 4_300  # Python's default limit for the digits of an integer.
_LONG_TEXT = 2**20  # Characters.
_CONTAINERS = (dict, list, tuple)
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def parse(text: str | bytes, *, as_arguments: bool = False, max_depth: int = MAX_DEPTH) -> Any:
    """Parse JSON, or raise ValueError. A number that no float can hold becomes a Decimal.

    `as_arguments` is for what a model wrote. It refuses a repeated key, and also a very long
    number, because the time to validate one grows with the square of its length.
    """
    hooks: dict[str, Any] = {"parse_float": _number, "parse_constant": _not_finite}
    if as_arguments:
        hooks["object_pairs_hook"] = _unique
        hooks["parse_float"] = lambda number: _number(_short(number))
        hooks["parse_int"] = lambda number: int(_short(number))
    elif len(text) > _LONG_TEXT:
        # The C parser holds the GIL, and so stalls an event loop even from another thread. Each
        # call of a Python function lets other threads run.
        hooks["object_hook"] = lambda fields: fields
    return parse_within(text, max_depth, **hooks)


def parse_within(data: str | bytes, max_depth: int, **hooks: Any) -> Any:
    """Like `json.loads`, but raises ValueError for nesting deeper than `max_depth`."""
    try:
        value = json.loads(data, **hooks)
        if not _deeper_than(value, max_depth):
            return value
    except RecursionError:
        pass
    raise ValueError(f"it nests more than {max_depth} levels deep")


def dump(value: Any) -> str:
    """Write compact JSON. A Decimal is written as a number."""
    try:
        return _ENCODER.encode(value)
    except TypeError:  # The standard encoder has no way to write a Decimal as a number.
        if isinstance(value, Decimal):
            return str(value)
        if isinstance(value, dict):
            return "{" + ",".join(f"{dump(key)}:{dump(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list | tuple):
            return "[" + ",".join(map(dump, value)) + "]"
        raise


def estimate_tokens(value: Any) -> float:
    """Estimate the tokens that a model reads for a value."""
    return len(dump(value).encode(errors="replace")) / BYTES_PER_TOKEN


def kind_of(value: Any) -> str:
    """Return the JSON type of a value. Integers count as numbers."""
    match value:
        case None:
            return "null"
        case bool():
            return "boolean"
        case str():
            return "string"
        case dict():
            return "object"
        case list() | tuple():
            return "array"
    return "number"


def scalars_in(value: Any, *, with_keys: bool = False) -> list[Any]:
    """Return each part of a value that is no list or object, the outermost first."""
    found = [value]
    for part in found:  # The list grows as the walk goes deeper.
        if isinstance(part, _CONTAINERS):
            if isinstance(part, dict):
                part = [*part, *part.values()] if with_keys else part.values()
            found += part
    return [part for part in found if not isinstance(part, _CONTAINERS)]


def map_scalars(value: Any, convert: Callable[[Any], Any]) -> Any:
    """Return a copy of a value, with each part that is no list or object converted."""
    if isinstance(value, dict):
        return {key: map_scalars(item, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [map_scalars(item, convert) for item in value]
    return convert(value)


def _deeper_than(value: Any, limit: int) -> bool:
    """Whether lists and objects nest deeper than `limit`. It uses no recursion."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limit):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            break
    return bool(level)


def pointer(base: str, *keys: str | int) -> str:
    """Append keys to a JSON pointer, with `~` and `/` escaped."""
    for key in keys:
        base += "/" + str(key).replace("~", "~0").replace("/", "~1")
    return base


def _number(text: str) -> float | Decimal:
    number = float(text)
    if len(text) <= 16 and 1e-300 < abs(number) < 1e300:  # A float holds any 15 digits.
        return number
    if not math.isfinite(number):
        _not_finite(text[:40])
    try:
        exact = Decimal(text)
    except ArithmeticError:
        raise ValueError(f"the exponent of {text[:40]} is out of range") from None
    if exact and not number:
        raise ValueError(f"{text[:40]} is too close to zero")
    return number if exact == Decimal(repr(number)) else exact


def _short(number: str) -> str:
    if len(number) > MAX_NUMBER_LENGTH:
        raise ValueError(f"a number is over {MAX_NUMBER_LENGTH:,} characters long")
    return number


def _not_finite(text: str) -> NoReturn:
    raise ValueError(f"{text} is not a finite number")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key[:80]!r} appears twice")
        found[key] = value
    return found
