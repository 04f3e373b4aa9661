"""Puts a source's text into messages. All of it goes through `code`, so none is read as markup."""

import re
from itertools import count, takewhile
from typing import Any

from toolcast.json.jsontext import dump
from toolcast.results.shorten import excerpt
from toolcast_gen.text.reporting import plain

_MAX_QUOTED = 160
_CONTEXT = 30


def code(value: Any) -> str:
    """Return a Markdown code span on one line, which its content cannot close."""
    text = value if isinstance(value, str) and value.strip() else dump(value)
    text = plain(excerpt(text, _MAX_QUOTED))
    runs = {len(run) for run in re.findall("`+", text)}
    fence = "`" * next(length for length in count(1) if length not in runs)
    return f"{fence} {text} {fence}" if runs else f"{fence}{text}{fence}"


def listed(values: list[Any]) -> str:
    return code(", ".join(map(dump, values)))


def changed(what: str, old: Any, new: Any) -> str:
    """Say that something changed. Long texts start just before the place where they differ."""
    if isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) > _MAX_QUOTED:
        start = sum(takewhile(bool, map(str.__eq__, old, new))) - _CONTEXT
        if start > 0:
            old, new = f"…{old[start:]}", f"…{new[start:]}"
    return f"{what} changed from {_or_none(old)} to {_or_none(new)}."


def _or_none(value: Any) -> str:
    return "none" if value is None else code(value)
