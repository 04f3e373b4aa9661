"""Writes enums with spellings and sizes that the dialect accepts."""

from collections.abc import Collection
from typing import Any

from toolcast.dialects.strict import StrictDialect
from toolcast_gen.lowering.shapes import Shape
from toolcast_gen.text import naming

EnumValues = tuple[Any, ...]


class Enums:
    """The enums of one tool. Those in `described` are left to the description."""

    def __init__(self, dialect: StrictDialect, described: Collection[EnumValues]) -> None:
        self.kept: dict[EnumValues, None] = {}  # The enums written so far, as an ordered set.
        self._dialect = dialect
        self._described = described

    def fill(self, shape: Shape, values: list[Any]) -> bool:
        """Give a shape its enum. Return False if the description must list the values instead."""
        if shape.kind in ("object", "array") or tuple(values) in self._described:
            return False
        spellings = safe_spellings(values, self._dialect) if shape.kind == "string" else {}
        spelled = [spellings.get(value, value) for value in values]
        if self._dialect.is_enum_too_long([*spelled, None]):  # An optional value adds null.
            return False
        self.kept[tuple(values)] = None
        shape.keywords["enum"] = spelled
        if spellings:
            shape.step["aliases"] = {alias: value for value, alias in spellings.items()}
        return True


def safe_spellings(texts: list[str], dialect: StrictDialect) -> dict[str, str]:
    """Return another spelling for each key or enum value that has an unsafe character."""
    unsafe = dialect.unsafe_characters
    taken = set(texts)
    spellings = {}
    for text in filter(unsafe.search, texts):
        plain = unsafe.sub(" ", text.replace('"', "'").replace("\\", "/"))
        spellings[text] = naming.unused(plain, taken)
        taken.add(spellings[text])
    return spellings
