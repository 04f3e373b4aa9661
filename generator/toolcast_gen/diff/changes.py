"""The rules of a diff, and the level of each."""

from dataclasses import dataclass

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
LEVELS = tuple(RULES)  # The worst comes first.
_LEVEL_OF = {rule: level for level, rules in RULES.items() for rule in rules}


@dataclass(frozen=True)
class Finding:
    rule: str
    path: str  # Of the argument, or empty for the tool itself.
    message: str


@dataclass(frozen=True)
class Change(Finding):
    tool: str

    @property
    def level(self) -> str:
        return _LEVEL_OF[self.rule]
