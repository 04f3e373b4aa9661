"""Escapes text for generated code. All text from a source must pass through this module."""

import unicodedata


def string(text: str) -> str:
    """Write a string literal, with the quotes that a formatter would choose."""
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + _escaped(text).replace(quote, f"\\{quote}") + quote


def docstring(text: str) -> str:
    """Write a one-line docstring."""
    return '"""' + _escaped(" ".join(text.split())).replace('"', '\\"') + '"""'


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
