"""The rules of a diff, and the level of each."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from toolcast.jsontext import dump

LEVELS = ("breaking", "risky", "compatible")
RULES = {
    "breaking": (
        "tool-removed",
        "tool-renamed",
        "argument-removed",
        "argument-renamed",
        "required-argument-added",
        "argument-now-required",
        "type-changed",
        "enum-narrowed",
        "constraint-narrowed",
    ),
    "risky": (
        "description-changed",
        "default-changed",
        "format-changed",
        "route-changed",
        "authentication-changed",
        "read-only-changed",
        "context-changed",
        "definition-changed",
    ),
    "compatible": (
        "tool-added",
        "argument-added",
        "argument-now-optional",
        "type-widened",
        "enum-widened",
        "constraint-widened",
    ),
}
_LEVEL_OF = {rule: level for level, rules in RULES.items() for rule in rules}
_MAX_QUOTED = 160
_CONTEXT = 30


@dataclass(frozen=True)
class Change:
    tool: str
    rule: str
    path: str  # Of the argument, or empty for the tool itself.
    message: str

    @property
    def level(self) -> str:
        return _LEVEL_OF[self.rule]


def code(value: Any) -> str:
    """Quote a source's text. All of it goes through here, so none is ever read as Markdown."""
    text = " ".join((value if isinstance(value, str) else dump(value)).split()) or '""'
    text = text.replace("`", "'")
    return f"`{text}`" if len(text) <= _MAX_QUOTED else f"`{text[:_MAX_QUOTED]}…`"


def from_to(old: Any, new: Any) -> str:
    """Show two values from just before the place where they differ."""
    if isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) > _MAX_QUOTED:
        same = sum(1 for _ in takewhile(bool, map(str.__eq__, old, new)))
        start = same - _CONTEXT
        old, new = (f"…{old[start:]}", f"…{new[start:]}") if start > 0 else (old, new)
    return f"from {_or_none(old)} to {_or_none(new)}"


def _or_none(value: Any) -> str:
    return "none" if value is None else code(value)
