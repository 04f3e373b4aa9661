"""Writes Python source: escapes text, and breaks lines as `ruff format` does.

All text from a source must pass through this module on its way into generated code.

Code that fits in 88 columns stays on one line. Longer code gets one line per item and a trailing
comma, which stops a formatter that allows longer lines from joining them again.
"""

import ast
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

# It breaks only at spaces, so never inside an escape.
_NOTES = textwrap.TextWrapper(84, "", "    ", break_long_words=False, break_on_hyphens=False)
WIDTH = 88
_INDENT = " " * 4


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


@dataclass(frozen=True)
class Annotation:
    """A type annotation with the code before and after it, such as `x: ` and ` = UNSET`."""

    before: str
    annotation: str
    after: str = ""

    def __str__(self) -> str:
        return self.before + self.annotation + self.after


@dataclass(frozen=True)
class Brackets:
    """Comma-separated items in brackets: a call, a parameter list or a dict."""

    opening: str
    items: Sequence["Code"]
    closing: "str | Annotation"

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.items))}{self.closing}"


Code = str | Annotation | Brackets


def format_code(code: Code, depth: int) -> str:
    """Return the code as text, indented by `depth` levels."""
    return "\n".join(_lines(code, _INDENT * depth))


def _lines(code: Code, indent: str, end: str = "") -> list[str]:
    whole = f"{indent}{code}{end}"
    if isinstance(code, str) or _fits(whole):
        return [whole]
    if isinstance(code, Annotation):
        return _annotation_lines(code, indent, end) or [whole]
    if not code.items and isinstance(code.closing, Annotation):
        closing = code.closing
        joined = Annotation(code.opening + closing.before, closing.annotation, closing.after)
        return _lines(joined, indent, end)
    inside = [line for item in code.items for line in _lines(item, indent + _INDENT, ",")]
    return [indent + code.opening, *inside, *_lines(code.closing, indent, end)]


def _annotation_lines(code: Annotation, indent: str, end: str) -> list[str]:
    """Split a subscript or a union over lines. Return no lines if it cannot be split."""
    node = ast.parse(code.annotation, mode="eval").body
    encoded = code.annotation.encode()  # The offsets of a node count bytes.

    def text(part: ast.expr) -> str:
        return encoded[part.col_offset : part.end_col_offset].decode()

    def in_parentheses() -> list[str]:
        inside = _lines(Annotation("", code.annotation), indent + _INDENT)
        return [f"{indent}{code.before}(", *inside, f"{indent}){code.after}{end}"]

    is_outside_brackets = not end and code.before.endswith(("-> ", ": ", " = "))
    if isinstance(node, ast.Subscript):
        opening, closing = f"{code.before}{text(node.value)}[", f"]{code.after}"
        if is_outside_brackets and not _fits(indent + opening) and _fits(f"{indent}{code.before}("):
            return in_parentheses()
        if isinstance(node.slice, ast.Tuple):
            items = [Annotation("", text(item)) for item in node.slice.elts]
            return _lines(Brackets(opening, items, closing), indent, end)
        inside = _lines(Annotation("", text(node.slice)), indent + _INDENT)
        return [indent + opening, *inside, indent + closing + end]
    if not isinstance(node, ast.BinOp):
        return []
    if is_outside_brackets:
        return in_parentheses()
    first, *middle, last = map(text, _union_members(node))
    parts = [Annotation(code.before, first), *(Annotation("| ", member) for member in middle)]
    lines = [line for part in parts for line in _lines(part, indent)]
    return lines + _lines(Annotation("| ", last, code.after), indent, end)


def _union_members(union: ast.expr) -> list[ast.expr]:
    members = []
    while isinstance(union, ast.BinOp):
        members.append(union.right)
        union = union.left
    return [union, *reversed(members)]


def _fits(line: str) -> bool:
    """Say whether a line fits, counting each non-ASCII character as two columns to be safe."""
    return 2 * len(line) - len(line.encode("ascii", errors="ignore")) <= WIDTH
