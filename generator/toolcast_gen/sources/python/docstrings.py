"""Reads a Google, NumPy or Sphinx docstring into its text and its parameter descriptions."""

import inspect
import re
import textwrap
from dataclasses import dataclass
from typing import Any

import griffe

_STYLES = (griffe.parse_google, griffe.parse_numpy, griffe.parse_sphinx)
_NAMED_SECTIONS = {"parameters", "other parameters", "attributes"}
_GOOGLE_HEADING = re.compile(
    r"\n*^((?:Keyword )?(?:Args|Arguments)|Parameters|Params|Attributes|Returns|Raises|Yields):"
    r" *\n+(?= )",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Docstring:
    text: str
    described: dict[str, str]  # The description of each parameter or attribute.


def read_docstring(text: str | None) -> Docstring:
    # griffe needs a blank line above a heading and none below it, which many docstrings lack.
    spaced = _GOOGLE_HEADING.sub(r"\n\n\1:\n", _dedented(text or ""))
    docstring = griffe.Docstring(f"\n{spaced}")  # The new line keeps it from dedenting again.
    readings = [_from_sections(parse(docstring, warnings=False)) for parse in _STYLES]
    # Choose the style that finds the most descriptions and leaves the least plain text.
    return min(readings, key=lambda reading: (-len(reading.described), len(reading.text)))


def _dedented(text: str) -> str:
    """Remove the docstring's indent, but keep the items under a first-line heading indented."""
    first, _, rest = inspect.cleandoc(text).partition("\n")
    if _GOOGLE_HEADING.match(f"{first}\n ") and not rest.startswith((" ", "\n")):
        rest = textwrap.indent(rest, "    ")
    return f"{first}\n{rest}"


def _from_sections(sections: list[Any]) -> Docstring:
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
