"""Repairs text that holds half of a UTF-16 surrogate pair.

JSON can spell such a half, but UTF-8 cannot. One of them in the history would make every later
request fail.
"""

import json
from typing import Any

from toolcast import jsontext

_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)


def repair(value: Any) -> Any:
    """Return a JSON value in which every string can be encoded. It is copied only if need be."""
    try:
        _ENCODER.encode(value).encode()
    except UnicodeEncodeError:
        return _repaired(value)
    return value


def replayable_arguments(arguments: object) -> object:
    """Return a call's arguments as the text of a JSON object, with any other text inside one.

    Servers such as llama.cpp parse the calls in a history, and refuse it all for one broken call.
    """
    if not isinstance(arguments, str | None):
        return arguments
    if not arguments or arguments.isspace():
        return "{}"
    try:
        value = jsontext.parse(arguments)
        jsontext.dump(value).encode()  # It fails for the escape of half a surrogate pair.
    except ValueError:
        value = None
    return arguments if isinstance(value, dict) else jsontext.dump({"INVALID_JSON": arguments})


def _repaired(value: Any) -> Any:
    if isinstance(value, str):
        return _paired(value, errors="replace")
    if isinstance(value, list):
        return [_repaired(item) for item in value]
    if isinstance(value, dict):
        return {
            _repaired(key): _repair_arguments(item) if key == "arguments" else _repaired(item)
            for key, item in value.items()
        }
    return value


def _repair_arguments(arguments: Any) -> Any:
    """Write a half as a JSON escape, so that the call is refused and not run with other text."""
    if not isinstance(arguments, str):
        return _repaired(arguments)
    return _paired(arguments, errors="surrogatepass").encode(errors="backslashreplace").decode()


def _paired(text: str, errors: str) -> str:
    """Join the halves of each pair, which a stream may have sent in two events."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", errors)


class TextRepair:
    """Repairs streamed text piece by piece, holding back a first half until the next piece."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        self._held = text[-1] if "\ud800" <= text[-1:] <= "\udbff" else ""
        return _paired(text.removesuffix(self._held), errors="replace")
