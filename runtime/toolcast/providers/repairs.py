"""Repairs what a server sends, so that each call runs once and the history can be sent back.

Fragments of calls. OpenAI gives each streamed call its own index, and sends the id and the name
once. Compatible servers may give every call the same index or none, give every fragment a new id,
or repeat the name. These three fragments are one call of `write`:

    index 0, id "1", name "write", arguments ''
    index 0, id "2", name "write", arguments '{"key": '
    index 1, id "3", no name,      arguments '"a"}'

Where it is unclear whether a fragment starts a call, it does not: a call that is split by mistake
would run with empty arguments, and so with its defaults.

Text that cannot be sent back. JSON can spell half of a UTF-16 surrogate pair, but UTF-8 cannot, and
some servers refuse arguments that are not JSON. Either would make every later request fail.
"""

import json
from dataclasses import dataclass
from typing import Any

from toolcast import jsontext
from toolcast.providers.adapter import Item, call_of

_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)


@dataclass
class Fragment:
    """A piece of a tool call, or several pieces that were joined."""

    index: int | None
    id: str
    name: str
    arguments: str
    item: Item  # As the server sent it, for the fields that are only passed on.

    @classmethod
    def read(cls, index: int | None, call_id: object, function: Item, item: Item) -> "Fragment":
        call = call_of(call_id, function)
        return cls(index, call.id, call.name, call.arguments, item)

    def append(self, other: "Fragment") -> None:
        self.id = self.id or other.id
        self.name += "" if other.name == self.name else other.name
        self.arguments += other.arguments
        self.item = other.item | {key: value for key, value in self.item.items() if value}

    def is_complete(self) -> bool:
        return self.arguments.rstrip().endswith("}") and is_json_object(self.arguments)


def is_json_object(text: str) -> bool:
    try:
        return isinstance(jsontext.parse(text), dict)
    except ValueError:
        return False


def join_fragments(fragments: list[Fragment]) -> list[Fragment]:
    """Return the first fragment of each call, with the others appended. Repeats are dropped."""
    if len(fragments) < 2:
        return fragments
    last_position = {fragment.id: position for position, fragment in enumerate(fragments)}
    calls: list[Fragment] = []
    by_index: dict[int | None, Fragment] = {}
    by_id: dict[tuple[int | None, str], Fragment] = {}
    for position, fragment in enumerate(fragments):
        call = by_id.get((fragment.index, fragment.id)) or by_index.get(fragment.index)
        # If the call's id comes again later, ids tell this server's calls apart.
        interleaved = bool(call and call.id and last_position[call.id] > position)
        if call is None or _starts_call(fragment, call, interleaved=interleaved):
            calls.append(call := fragment)
        else:
            call.append(fragment)
        by_index[fragment.index] = call
        if fragment.id:
            by_id[fragment.index, fragment.id] = call
    return _distinct(_without_leftovers(calls))


def _starts_call(fragment: Fragment, call: Fragment, *, interleaved: bool) -> bool:
    """Whether `fragment` starts a new call, where it could also continue `call`."""
    if not fragment.name or not call.name:
        return False
    if fragment.name != call.name:
        is_rest_of_name = bool(call.id) and not fragment.id and not call.arguments
        return not is_rest_of_name
    return (interleaved and fragment.id not in ("", call.id)) or call.is_complete()


def _without_leftovers(calls: list[Fragment]) -> list[Fragment]:
    """Merge a fragment with no name or no arguments into the call before it."""
    kept = calls[:1]
    for call in calls[1:]:
        last = kept[-1]
        only_repeats_name = (call.index, call.name, call.arguments) == (last.index, last.name, "")
        if only_repeats_name or not (call.name or last.is_complete()):
            last.append(call)
        else:
            kept.append(call)
    return kept


def _distinct(calls: list[Fragment]) -> list[Fragment]:
    """Drop each call that repeats an earlier one under the same id, perhaps with no arguments."""
    kept: list[Fragment] = []
    by_id: dict[tuple[str, str], list[Fragment]] = {}
    for call in calls:
        earlier = by_id.setdefault((call.id, call.name), []) if call.id else []
        if first := next((other for other in earlier if _same_arguments(other, call)), None):
            first.arguments = first.arguments.strip() or call.arguments
        else:
            earlier.append(call)
            kept.append(call)
    return kept


def _same_arguments(call: Fragment, other: Fragment) -> bool:
    if not call.arguments.strip() or not other.arguments.strip():
        return True
    try:
        return bool(jsontext.parse(call.arguments) == jsontext.parse(other.arguments))
    except ValueError:
        return call.arguments == other.arguments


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
