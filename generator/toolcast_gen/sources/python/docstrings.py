"""A docstring's summary and the descriptions of its parameters, in any common style."""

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
    described: dict[str, str]  # By parameter or attribute.


def read_docstring(text: str | None) -> Docstring:
    # griffe takes a heading only with a blank line above it and none below. People are looser.
    spaced = _GOOGLE_HEADING.sub(r"\n\n\1:\n", _dedented(text or ""))
    docstring = griffe.Docstring(f"\n{spaced}")  # The new line keeps it from dedenting again.
    readings = [_reading(parse(docstring, warnings=False)) for parse in _STYLES]
    # The right style is the one that finds the most, and so leaves the least as plain text.
    return min(readings, key=lambda reading: (-len(reading.described), len(reading.text)))


def _dedented(text: str) -> str:
    """Under a heading on the first line, the items lose their indent with the docstring's own."""
    first, _, rest = inspect.cleandoc(text).partition("\n")
    if _GOOGLE_HEADING.match(f"{first}\n ") and not rest.startswith((" ", "\n")):
        rest = textwrap.indent(rest, "    ")
    return f"{first}\n{rest}"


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
