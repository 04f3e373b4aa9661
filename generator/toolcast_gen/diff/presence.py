"""Compares whether an argument or a field exists, and how much it is needed."""

from collections.abc import Iterator
from enum import IntEnum

from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.quoting import code


class Need(IntEnum):
    OPTIONAL = 1
    REQUIRED_WITH_A_BODY = 2  # A required field of an optional body.
    REQUIRED = 3

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


def compare_presence(old: Need | None, new: Need | None, path: str) -> Iterator[Finding]:
    """None means that it does not exist."""
    if old == new:
        return
    if new is None:
        yield Finding("argument-removed", path, f"{code(path)} is gone.")
    elif old is None:
        rule = "argument-added" if new is Need.OPTIONAL else "required-argument-added"
        yield Finding(rule, path, f"{code(path)} is new, and {new}.")
    else:
        rule = "argument-now-required" if new > old else "argument-now-optional"
        yield Finding(rule, path, f"{code(path)} is now {new}.")
