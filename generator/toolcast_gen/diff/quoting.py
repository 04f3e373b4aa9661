"""Puts a source's text into messages. All of it goes through `code`, so none is read as markup."""

import re
from itertools import count
from typing import Any

from toolcast.jsontext import dump

# Python calls these printable, but they show nothing. U+FE0F is left, since emoji use it.
_BLANK = re.compile("[\u034f\u115f\u1160\u3164\uffa0\ufe00-\ufe0e\U000e0100-\U000e01ef]")


def code(value: Any) -> str:
    """Return a whole value as a Markdown code span on one line, which its content cannot close."""
    text = _visible(value if isinstance(value, str) and value.strip() else dump(value))
    runs = {len(run) for run in re.findall("`+", text)}
    fence = "`" * next(length for length in count(1) if length not in runs)
    return f"{fence} {text} {fence}" if runs else f"{fence}{text}{fence}"


def listed(values: list[Any]) -> str:
    return code(", ".join(map(dump, values)))


def changed(what: str, old: Any, new: Any) -> str:
    return f"{what} changed from {_or_none(old)} to {_or_none(new)}."


def _or_none(value: Any) -> str:
    return "none" if value is None else code(value)


def _visible(text: str) -> str:
    """Escape the characters that would steer a terminal, or that only a model would see."""
    hidden = (char for char in set(text) if not char.isprintable() or _BLANK.match(char))
    return text.translate({ord(char): ascii(char)[1:-1] for char in hidden})
