"""Tells the model what a digest left out. Paths are written as JMESPath, ready for a query."""

import re
from collections import defaultdict
from collections.abc import Iterator

from toolcast.jsontext import dump
from toolcast.results.digest.columns import Column
from toolcast.results.digest.roles import has_identifier
from toolcast.results.digest.selection import Selection

SHORTEST_NOTE = "Parts were left out."

_MORE_CUT = "Other lists or texts are cut too."
_LEFT_OUT = "Fields left out"
_CUT = "Ends of texts left out"
_SAME = "Always the same, so left out"
_EMPTY = "Null or empty, so left out"
_HEADINGS = (_LEFT_OUT, _CUT, _SAME, _EMPTY)
_LONGEST_CONSTANT = 30


def note(selection: Selection, room: int) -> str:
    """Return the most detailed description whose JSON text fits in `room` characters."""
    counts, omissions = list(_counts(selection)), _omissions(selection)
    for most in (60, 40, 25, 15, 8, 4, 2, 1):
        sentences = counts[:most] + [_MORE_CUT] * (len(counts) > most)
        for heading, names in list(omissions.items())[:most]:
            more = f" and {len(names) - most} more" if len(names) > most else ""
            sentences.append(f"{heading}: {', '.join(names[:most])}{more}.")
        if sentences and len(dump(text := " ".join(sentences))) <= room:
            return text
    missing = sum(map(_missing, selection.shortened))
    brief = f"{missing} more items left out."
    return brief if missing and len(dump(brief)) <= room else SHORTEST_NOTE


def step(key: str) -> str:
    """Write a key as a JMESPath identifier."""
    return key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else dump(key)


def _counts(selection: Selection) -> Iterator[str]:
    """Yield a sentence for each list or text that was cut, with the offset to continue from."""
    for column in selection.shortened:
        path, first = _path(column) or "the body", column.max_items
        if column.repeats:
            yield f"Items after the first {first} of each {path} are left out."
        else:
            yield f"{_missing(column)} more items of {path} are left out, from offset {first}."
    for column, length in selection.shown.items():
        if not column.repeats and column.longest_text > length + 1:
            missing, path = column.longest_text - length, _path(column) or "the body"
            yield f"{missing} more characters of {path} are left out, from offset {length}."


def _missing(column: Column) -> int:
    return sum(map(len, column.collections)) - column.item_count


def _omissions(selection: Selection) -> dict[str, list[str]]:
    """Return the missing fields under a heading for each outermost list and kind of omission."""
    groups: dict[tuple[str, int, bool], dict[str, None]] = defaultdict(dict)
    for kind, column in _omitted(selection):
        lineage = list(column.lineage())[::-1]
        items = next((c for c in lineage[1:] if c.key is None), selection.root)
        inside = lineage[lineage.index(items) + 1 : -1]
        related = next((c for c in inside if _is_related(c, items)), None)
        name = _path(column, items) or "@"
        if related and column.parent and len(column.parent.fields) > 3:
            kind, name = _LEFT_OUT, f"the rest of {_path(related, items)}"
        elif kind == _SAME:
            name += f"={dump(column.values[0])}"
        # The items that were left out were not read, so nothing is claimed of their values.
        is_partial = kind in (_SAME, _EMPTY) and any(part.max_items for part in lineage[:-1])
        groups[_path(items), _HEADINGS.index(kind), is_partial][name] = None
    return {
        _heading(path, kind, is_partial): sorted(names, key=lambda n: n.count("."))
        for (path, kind, is_partial), names in sorted(groups.items())
    }


def _heading(path: str, kind: int, is_partial: bool) -> str:
    where = {"": "", "[]": " in each item"}.get(path, f" in {path}")
    return _HEADINGS[kind] + where + (" (of the items shown)" if is_partial else "")


def _omitted(selection: Selection) -> Iterator[tuple[str, Column]]:
    """Yield each column that is missing or cut, with the heading that it is listed under."""
    for column, length in selection.shown.items():
        if column.repeats and column.longest_text > length + 1:
            yield _CUT, column
        if column.longest_collection and column.items not in selection.shown:
            yield _LEFT_OUT, column
        for field in column.fields.values():
            if field in selection.shown:
                continue
            if field.is_empty:
                yield _EMPTY, field
            elif field.is_constant and field.longest_text <= _LONGEST_CONSTANT:
                yield _SAME, field
            else:
                yield _LEFT_OUT, field


def _is_related(column: Column, items: Column) -> bool:
    """Say whether a column holds related records, whose fields need not be listed."""
    return has_identifier(column) and has_identifier(items)


def _path(column: Column, start: Column | None = None) -> str:
    steps = []
    while column is not start and column.parent:
        if column.key is None:
            steps.append(".*" if column.parent.is_map else "[]")
        else:
            steps.append(f".{step(column.key)}")
        column = column.parent
    return "".join(reversed(steps)).removeprefix(".")
