"""Puts enums into shapes, in spellings and sizes that strict mode accepts."""

import re
from collections.abc import Collection
from typing import Any

from toolcast.dialects import strict
from toolcast_gen.lowering.shapes import Shape
from toolcast_gen.text import naming

Values = tuple[Any, ...]

_UNSAFE = re.compile(r'["\\\x00-\x1f\x7f]')


class Enums:
    """The enums of one tool."""

    def __init__(self, loose: Collection[Values]) -> None:
        self.kept: dict[Values, None] = {}  # What could be loosened to meet a size limit.
        self._loose = loose

    def fill(self, shape: Shape, values: list[Any]) -> bool:
        """Give a shape its enum. Return False if words must tell the values instead."""
        if shape.kind in ("object", "array") or tuple(values) in self._loose:
            return False
        spellings = safe_spellings(values) if shape.kind == "string" else {}
        spelled = [spellings.get(value, value) for value in values]
        if strict.too_long([*spelled, None]):  # Null joins them where the value is optional.
            return False
        self.kept[tuple(values)] = None
        shape.keywords["enum"] = spelled
        if spellings:
            shape.step["aliases"] = {alias: value for value, alias in spellings.items()}
        return True


def safe_spellings(texts: list[str]) -> dict[str, str]:
    """Respell the texts that strict mode refuses as enum values, or may refuse as keys."""
    taken = set(texts)
    spellings = {}
    for text in filter(_UNSAFE.search, texts):
        plain = _UNSAFE.sub(" ", text.replace('"', "'").replace("\\", "/"))
        spellings[text] = naming.unused(plain, taken)
        taken.add(spellings[text])
    return spellings
