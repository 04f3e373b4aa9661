"""Cuts a text to a size."""

from toolcast.jsontext import dump

MIN_LIMIT = 200
"""The smallest `max_output` that leaves room for a digest's own keys."""
CUT = "[cut]…"
"""Ends a value that a digest cut, or stands for it. A write that holds this mark is refused."""


def start_of(text: str, room: int) -> str:
    """Return a start of `text` that takes at most `room` characters as a JSON string."""
    kept = text[: max(room - 2, 0)]
    while kept and (size := len(dump(kept))) > room:  # An escape is longer than its character.
        kept = kept[: len(kept) * room // size]
    return kept


def shorten_text(text: str, room: int) -> str:
    """Cut a text to `room` characters as a JSON string, and end it with how much is missing."""
    ending = CUT + " ({} more characters left out)"
    kept = start_of(text, room - len(ending.format(len(text))))
    return kept + ending.format(len(text) - len(kept))
