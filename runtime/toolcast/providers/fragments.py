"""Joins the fragments of streamed tool calls into whole calls.

OpenAI gives each call its own index, and sends the id and the name once. Compatible servers may
give every call the same index or none, give every fragment a new id, or repeat the name. Where
it is unclear whether a fragment starts a call, it does not: a call that is split by mistake would
run with empty arguments, and so with its defaults.
"""

from dataclasses import dataclass

from toolcast import jsontext
from toolcast.providers.adapter import Item, call_of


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
        """Whether the arguments so far are a whole JSON object."""
        if not self.arguments.rstrip().endswith("}"):
            return False
        try:
            return isinstance(jsontext.parse(self.arguments), dict)
        except ValueError:
            return False


def join_fragments(fragments: list[Fragment]) -> list[Fragment]:
    """Return the first fragment of each call, with the call's other fragments appended to it."""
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
    return _without_leftovers(calls)


def _starts_call(fragment: Fragment, call: Fragment, *, interleaved: bool) -> bool:
    """Whether `fragment` starts a new call, where it could also continue `call`."""
    if not fragment.name or not call.name:
        return False
    if fragment.name != call.name:
        is_rest_of_name = bool(call.id) and not fragment.id and not call.arguments
        return not is_rest_of_name
    return (interleaved and fragment.id not in ("", call.id)) or call.is_complete()


def _without_leftovers(calls: list[Fragment]) -> list[Fragment]:
    """Join what looked like the start of a call, but never got a name or arguments of its own."""
    kept = calls[:1]
    for call in calls[1:]:
        last = kept[-1]
        only_repeats_name = (call.index, call.name, call.arguments) == (last.index, last.name, "")
        if only_repeats_name or not (call.name or last.is_complete()):
            last.append(call)
        else:
            kept.append(call)
    return kept


def distinct_calls(calls: list[Fragment]) -> list[Fragment]:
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
