"""Escapes text for generated code. All text from a source must pass through this module."""

import textwrap
import unicodedata
from collections.abc import Sequence

# It breaks only at spaces, so never inside an escape.
_NOTES = textwrap.TextWrapper(84, "", "    ", break_long_words=False, break_on_hyphens=False)


def string(text: str) -> str:
    """Write a string literal, with the quotes that a formatter would choose."""
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + _escaped(text).replace(quote, f"\\{quote}") + quote


def docstring(summary: str, notes: Sequence[str] = ()) -> str:
    """Write a docstring. Notes follow on lines of their own, indented for a function's body."""
    first = _escaped(" ".join(summary.split())).replace('"', '\\"')
    lines = [line for note in notes for line in _NOTES.wrap(_escaped(note))]
    rest = "".join(f"    {line}\n" for line in lines).replace('"""', '\\"' * 3)
    return f'"""{first}\n\n{rest}    """' if rest else f'"""{first}"""'


def literal(value: str | int | bool) -> str:
    """Write the literal of an enum value."""
    return string(value) if isinstance(value, str) else repr(value)


def comment(text: str) -> str:
    """Write text for a comment, where Python must not take `coding: x` for an encoding."""
    return _escaped(text).replace("coding:", "coding :").replace("coding=", "coding =")


def _escaped(text: str) -> str:
    if text.isascii() and text.isprintable():  # Nearly all text is, and the loop below is slow.
        return text.replace("\\", "\\\\")
    # Unicode 3.2 decides what is printable, so that every Python version writes the same bytes.
    return "".join(c if c != "\\" and _is_plain(c) else ascii(c)[1:-1] for c in text)


def _is_plain(character: str) -> bool:
    return unicodedata.ucd_3_2_0.category(character)[0] not in "CZ" or character == " "
