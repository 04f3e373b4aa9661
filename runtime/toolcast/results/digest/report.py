"""Writes a digest: the object with a status, a shortened body and a note that a model reads."""

from collections.abc import Mapping
from typing import Any

from toolcast.jsontext import dump
from toolcast.results.digest.note import SHORTEST_NOTE, note
from toolcast.results.digest.selection import Selection
from toolcast.results.shorten import shorten_text, start_of

_FRAME = len('"body":,"note":,')
_MIN_NOTE = len('"10000000 more items left out."')
_MIN_BODY = 20
_SHORTEST_ERROR = "Failed."
_HOW_TO_READ = " Use read_result to get what you need of it."
_PAGE_SKIPS = " next_page starts after the items that are left out."


def digest(content: Mapping[str, Any], limit: int) -> dict[str, Any]:
    """Return `content` with a shorter body, in at most `limit` characters of compact JSON.

    Its other keys stay whole, unless they leave the body no room. A `note` says what is missing.
    """
    head = {key: value for key, value in content.items() if key != "body"}
    if "body" not in content:
        return _fitted(head, limit)
    head = _fitted(head, limit - _FRAME - _MIN_NOTE - _MIN_BODY)
    room = limit - len(dump(head)) - _FRAME
    advice = _HOW_TO_READ if "result_id" in head and room > 10 * len(_HOW_TO_READ) else ""
    room -= len(advice)
    if isinstance(content["body"], str):
        body, text = _text_digest(content["body"], room)
    else:
        # A tenth of the room is set aside for the note.
        spare = min(max(room // 10, 120), room // 3)
        selection = Selection(content["body"], room - _MIN_NOTE, spare)
        body = selection.value()
        room -= len(dump(body))
        skips = "next_page" in head and any(not c.repeats for c in selection.shortened)
        warning = _PAGE_SKIPS if skips and room > 3 * len(_PAGE_SKIPS) else ""
        text = note(selection, room - len(warning)) + warning
    last = {"result_id": head.pop("result_id")} if "result_id" in head else {}
    return {**head, "body": body, "note": text + advice, **last}


def _text_digest(text: str, room: int) -> tuple[Any, str]:
    """Return the start of a text and a note on the rest, in `room` characters together."""

    def describe(length: int) -> str:
        return f"{len(text) - length} more characters are left out, from offset {length}."

    note_size = len(dump(describe(0))) + len(str(room))
    if room < note_size + _MIN_BODY:
        return start_of(text, room - _MIN_NOTE), SHORTEST_NOTE
    start = start_of(text, room - note_size)
    return start, describe(len(start))


def _fitted(head: dict[str, Any], room: int) -> dict[str, Any]:
    """Fit the keys other than the body in `room` characters.

    An error's text is cut. Other values are useless if cut, so the largest are dropped.
    """
    while (excess := len(dump(head)) - room) > 0:
        largest = max(head, key=lambda key: (key != "result_id", len(dump(head[key]))))
        value = head[largest]
        if largest == "error" and isinstance(value, str) and value != _SHORTEST_ERROR:
            size = len(dump(value)) - excess
            head[largest] = shorten_text(value, size) if size > 50 else _SHORTEST_ERROR
        else:
            del head[largest]
    return head
