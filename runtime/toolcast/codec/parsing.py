"""Parses the JSON that a model wrote, and accepts the mistakes that have only one meaning."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from toolcast import jsontext
from toolcast.errors import ArgumentError, Path, mismatch

MAX_ARGUMENT_CHARACTERS = 10_000_000

_STARTS_LIKE_JSON = re.compile(r'\s*[{\["]')
# Text that starts with a bracket and is still plainly text: "[WIP] Fix it" or "{name} is here".
_STARTS_WITH_A_LABEL = re.compile(r"\s*(?:\[[^\W\d][\w .-]*\]\s*[^\s,\]]|\{+ ?[\w.]+ ?\})")

# The parser would stop at the number, which it refuses, before it sees that this is not JSON.
_WORDS_AFTER_A_NUMBER = re.compile(r"\s*(?:NaN|-?Infinity|-?[0-9.]+[eE][0-9]++)\s*\S")


def parse(text: str, path: Path = ()) -> Any:
    """Parse JSON text, or raise ArgumentError for the value at `path`."""
    try:
        return _parse(text, path)
    except json.JSONDecodeError as error:
        raise mismatch(path, f"is not valid JSON: {error}. Write the JSON again.") from None


def parse_arguments(text: str) -> Any:
    """Parse a call's arguments. They may be empty, or encoded twice."""
    value = parse(text) if text.strip() else {}
    return parse(value) if isinstance(value, str) and value.lstrip().startswith("{") else value


def parse_container(value: Any) -> Any:
    """Return the object or the list that a string holds as JSON, or else the value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ArgumentError):
            return parse(value)
    return value


def parse_untyped(text: str, path: Path) -> Any:
    """Parse a value that may be of any type. Text that is not an attempt at JSON is a string."""
    if _WORDS_AFTER_A_NUMBER.match(text):
        return text
    try:
        return _parse(text, path)
    except json.JSONDecodeError as error:
        if not _STARTS_LIKE_JSON.match(text) or _STARTS_WITH_A_LABEL.match(text):
            return text
        advice = "Write the JSON again. If you mean text, write it as a JSON string, in quotes."
        raise mismatch(path, f"is not valid JSON: {error}. {advice}") from None


def as_integer(number: float | Decimal) -> Any:
    """Return 80 for 80.0, and a number with a fraction as it is."""
    # Through text, since the float 1e25 is not 10**25.
    return int(Decimal(str(number))) if number == int(number) else number


def as_text(arguments: str | Mapping[str, Any]) -> str:
    """Return arguments as JSON text. Raises ArgumentError if a mapping holds more than JSON."""
    if isinstance(arguments, str):
        return arguments
    try:
        return jsontext.dump(_with_dicts(arguments))
    except (TypeError, ValueError, RecursionError) as error:
        raise mismatch((), f"is not JSON: {error}.") from None


def _with_dicts(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_dicts(item) for key, item in value.items()}
    return [_with_dicts(item) for item in value] if isinstance(value, list | tuple) else value


def _parse(text: str, path: Path) -> Any:
    """Raise JSONDecodeError for bad syntax, and ArgumentError for JSON that we do not take."""
    if len(text) > MAX_ARGUMENT_CHARACTERS:
        raise mismatch(path, f"is over {MAX_ARGUMENT_CHARACTERS:,} characters long. Send less.")
    try:
        value = jsontext.parse(text, as_arguments=True)
        jsontext.dump(value).encode()
    except json.JSONDecodeError:
        raise
    except UnicodeEncodeError:
        raise mismatch(path, "holds half of a surrogate pair. Write whole characters.") from None
    except ValueError as error:
        raise mismatch(path, f"is not valid JSON: {error}. Write the JSON again.") from None
    return value
