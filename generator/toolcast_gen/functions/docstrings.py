"""A docstring's summary and the descriptions of its parameters, in any common style."""

import inspect
from dataclasses import dataclass
from typing import Any

import griffe

_STYLES = (griffe.parse_google, griffe.parse_numpy, griffe.parse_sphinx)
_NAMED_SECTIONS = {"parameters", "other parameters", "attributes"}


@dataclass(frozen=True)
class Docstring:
    text: str
    described: dict[str, str]  # By parameter or attribute.


def read_docstring(text: str | None) -> Docstring:
    docstring = griffe.Docstring(inspect.cleandoc(text or ""))
    readings = [_reading(parse(docstring, warnings=False)) for parse in _STYLES]
    # The right style is the one that finds the most, and so leaves the least as plain text.
    return min(readings, key=lambda reading: (-len(reading.described), len(reading.text)))


def _reading(sections: list[Any]) -> Docstring:
    texts = []
    described: dict[str, str] = {}
    for section in sections:
        kind = section.kind.value
        if kind == "text":
            texts.append(section.value)
        elif kind == "admonition":
            texts.append(f"{section.title}: {section.value.description}")
        elif kind in _NAMED_SECTIONS:
            described |= {item.name: item.description for item in section.value}
    return Docstring("\n\n".join(texts), described)
