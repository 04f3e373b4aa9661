"""Compares whether an argument or a field exists, and whether it is required."""

from collections.abc import Iterator
from enum import IntEnum

from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.quoting import code


class Requirement(IntEnum):
    OPTIONAL = 1
    REQUIRED_WITH_A_BODY = 2  # A required field of an optional body.
    REQUIRED = 3

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


def compare_presence(
    old: Requirement | None, new: Requirement | None, path: str
) -> Iterator[Finding]:
    """Report an addition, a removal or a changed requirement. None means absent."""
    if old == new:
        return
    if new is None:
        yield Finding("argument-removed", path, f"{code(path)} is gone.")
    elif old is None:
        rule = "argument-added" if new is Requirement.OPTIONAL else "required-argument-added"
        yield Finding(rule, path, f"{code(path)} is new, and {new}.")
    else:
        rule = "argument-now-required" if new > old else "argument-now-optional"
        yield Finding(rule, path, f"{code(path)} is now {new}.")
