"""Breaks generated code into lines as `ruff format` does.

What fits in 88 columns stays on one line. The rest gets a line for each item and a trailing comma,
which keeps a formatter with longer lines from joining them again.
"""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

WIDTH = 88
_INDENT = " " * 4


@dataclass(frozen=True)
class Typed:
    """An annotation, with the text on either side of it."""

    before: str
    annotation: str
    after: str = ""

    def __str__(self) -> str:
        return self.before + self.annotation + self.after


@dataclass(frozen=True)
class Brackets:
    opening: str
    items: Sequence["Code"]
    closing: "str | Typed"

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.items))}{self.closing}"


Code = str | Typed | Brackets


def laid_out(code: Code, depth: int) -> str:
    return "\n".join(_lines(code, _INDENT * depth))


def _lines(code: Code, indent: str, end: str = "") -> list[str]:
    whole = f"{indent}{code}{end}"
    if isinstance(code, str) or _fits(whole):
        return [whole]
    if isinstance(code, Typed):
        return _annotation_lines(code, indent, end) or [whole]
    if not code.items and isinstance(code.closing, Typed):
        closing = code.closing
        joined = Typed(code.opening + closing.before, closing.annotation, closing.after)
        return _lines(joined, indent, end)
    inside = [line for item in code.items for line in _lines(item, indent + _INDENT, ",")]
    return [indent + code.opening, *inside, *_lines(code.closing, indent, end)]


def _annotation_lines(code: Typed, indent: str, end: str) -> list[str]:
    node = ast.parse(code.annotation, mode="eval").body

    def text(part: ast.expr) -> str:
        return ast.get_source_segment(code.annotation, part) or ""

    if isinstance(node, ast.Subscript):
        opening, closing = f"{code.before}{text(node.value)}[", f"]{code.after}"
        if isinstance(node.slice, ast.Tuple):
            items = [Typed("", text(item)) for item in node.slice.elts]
            return _lines(Brackets(opening, items, closing), indent, end)
        inside = _lines(Typed("", text(node.slice)), indent + _INDENT)
        return [indent + opening, *inside, indent + closing + end]
    if not isinstance(node, ast.BinOp):
        return []
    if code.before.endswith("-> "):  # Only here is a union outside all brackets.
        inside = _lines(Typed("", code.annotation), indent + _INDENT)
        return [f"{indent}{code.before}(", *inside, f"{indent}){code.after}{end}"]
    first, *middle, last = map(text, _members(node))
    parts = [Typed(code.before, first), *(Typed("| ", member) for member in middle)]
    lines = [line for part in parts for line in _lines(part, indent)]
    return lines + _lines(Typed("| ", last, code.after), indent, end)


def _members(union: ast.expr) -> list[ast.expr]:
    members = []
    while isinstance(union, ast.BinOp):
        members.append(union.right)
        union = union.left
    return [union, *reversed(members)]


def _fits(line: str) -> bool:
    """A character outside ASCII may be two columns wide."""
    return len(line) + sum(not character.isascii() for character in line) <= WIDTH
