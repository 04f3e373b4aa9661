"""Formats counts, lists, sizes and untrusted text for the command's reports."""

import re
from collections.abc import Iterable, Sequence

from toolcast.jsontext import BYTES_PER_TOKEN, dump
from toolcast.schema.view import Schema

# Python calls these printable, but they show nothing. U+FE0F is left, since emoji use it.
_BLANK = re.compile("[\u034f\u115f\u1160\u3164\uffa0\ufe00-\ufe0e\U000e0100-\U000e01ef]")


def printable(text: str) -> str:
    """Escape what a person cannot see, so that a text that they must judge hides nothing."""
    hidden = (char for char in set(text) if not char.isprintable() or _BLANK.match(char))
    return text.translate({ord(char): ascii(char)[1:-1] for char in hidden})


def without_controls(text: str) -> str:
    """Escape only what controls a terminal. Prose needs its joiners and its special spaces."""
    unsafe = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
    return re.sub(unsafe, lambda found: ascii(found[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """Write a list as `a, b and 3 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def tokens_in_bytes(size: int) -> int:
    """Estimate the tokens in `size` bytes of minified JSON."""
    return round(size / BYTES_PER_TOKEN)


def bytes_within(token_count: int) -> int:
    """Return the most bytes whose estimate, before rounding, is at most this many tokens."""
    return int(token_count * BYTES_PER_TOKEN)


def size_text(size: int) -> str:
    return f"{size:,} bytes" if abs(size) < 1_000 else f"{size / 1_000:,.1f} KB"


def minified_size(definitions: Iterable[Schema]) -> int:
    """Count the bytes of definitions as minified JSON, with a separator after each."""
    return sum(len(dump(definition).encode(errors="replace")) + 1 for definition in definitions)
