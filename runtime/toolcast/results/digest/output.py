"""Writes a digest: a shortened body, and a note that tells the model what is missing.

Paths in the note are written as JMESPath, ready for a query.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from toolcast.jsontext import dump
from toolcast.results.digest.columns import Column, has_identifier
from toolcast.results.digest.ranking import name_of
from toolcast.results.digest.selection import Selection
from toolcast.results.shorten import CUT, shorten_text, start_of

_FRAME = len('"body":,"note":,')
_MIN_NOTE = len('"10000000 more items left out."')
_MIN_BODY = 20
_SHORTEST_ERROR = "Failed."
_HOW_TO_READ = " Use read_result to get what you need of it."
_NOT_WHOLE = " Not fit to write back."
_PAGE_SKIPS = " next_page starts after the items that are left out."
_SMALLER_PAGES = " The next page would skip them, so ask for smaller pages."
_SHORTEST_NOTE = "Parts were left out."
_MORE_CUT = "Other lists or texts are cut too."
_MORE_FIELDS = "Other fields are left out too."
_LEFT_OUT = "Fields left out"
_CUT = "Ends of texts left out"
_SAME = "Always the same, so left out"
_EMPTY = "Null or empty, so left out"
_HEADINGS = (_LEFT_OUT, _CUT, _SAME, _EMPTY)
_LONGEST_CONSTANT = 30


def digest(content: Mapping[str, Any], limit: int) -> dict[str, Any]:
    """Return `content` with a shorter body, in at most `limit` characters of compact JSON.

    Its other keys stay whole, unless they leave the body no room. A `note` says what is missing.
    """
    head = {key: value for key, value in content.items() if key != "body"}
    if "body" not in content:
        return _fitted(head, limit)
    advice = "" if "error" in head else _NOT_WHOLE
    head = _fitted(head, limit - _FRAME - _MIN_NOTE - _MIN_BODY - len(advice))
    room = limit - len(dump(head)) - _FRAME
    if "result_id" in head and room > 10 * len(_HOW_TO_READ):
        advice += _HOW_TO_READ
    room -= len(advice)
    if isinstance(content["body"], str):
        warning = _paging_warning(head, room)
        body, text = _text_digest(content["body"], room - len(warning))
    else:
        # A tenth of the room is set aside for the note.
        spare = min(max(room // 10, 120), room // 3)
        selection = Selection(content["body"], room - _MIN_NOTE, spare)
        body = selection.value()
        room -= len(dump(body))
        warning = _paging_warning(head, room) if _drops_items(selection) else ""
        text = _note(selection, room - len(warning))
    last = {"result_id": head.pop("result_id")} if "result_id" in head else {}
    return {**head, "body": body, "note": text + warning + advice, **last}


def _drops_items(selection: Selection) -> bool:
    """Say whether a list that may be the page's own has lost items."""
    lists = (c for c in selection.shown if c.longest_collection and len(c.values) == 1)
    return not selection.shown or any(c.max_items or c.items not in selection.shown for c in lists)


def _paging_warning(head: dict[str, Any], room: int) -> str:
    """Warn that the next page skips what was left out. If that cannot be read, drop `next_page`."""
    if "next_page" not in head:
        return ""
    warning = _PAGE_SKIPS
    if "result_id" not in head:
        del head["next_page"]
        warning = _SMALLER_PAGES
    return warning if room > 3 * len(warning) else ""


def _text_digest(text: str, room: int) -> tuple[Any, str]:
    """Return the start of a text and a note on the rest, in `room` characters together."""

    def describe(length: int) -> str:
        return f"{len(text) - length} more characters are left out, from offset {length}."

    room -= len(CUT)
    note_size = len(dump(describe(0))) + len(str(room))
    if room < note_size + _MIN_BODY:
        return start_of(text, room - _MIN_NOTE) + CUT, _SHORTEST_NOTE
    start = start_of(text, room - note_size)
    return start + CUT, describe(len(start))


def _fitted(head: dict[str, Any], room: int) -> dict[str, Any]:
    """Fit the keys other than the body in `room` characters.

    An error's text is cut. Other values are useless if cut, so the largest are dropped.
    """
    while (excess := len(dump(head)) - room) > 0:
        largest = max(head, key=lambda key: (key != "result_id", len(dump(head[key]))))
        value = head[largest]
        if largest == "error" and isinstance(value, str) and value != _SHORTEST_ERROR:
            size = len(dump(value)) - excess
            head[largest] = shorten_text(value, size) if size > 50 else _SHORTEST_ERROR
        else:
            del head[largest]
    return head


def _note(selection: Selection, room: int) -> str:
    """Return the most detailed description whose JSON text fits in `room` characters."""
    counts, omissions = list(_counts(selection)), _omissions(selection)
    has_rare_fields = any(column.has_rare_fields for column in selection.shown)
    for most in (60, 40, 25, 15, 8, 4, 2, 1):
        sentences = counts[:most] + [_MORE_CUT] * (len(counts) > most)
        for heading, names in list(omissions.items())[:most]:
            more = f" and {len(names) - most} more" if len(names) > most else ""
            sentences.append(f"{heading}: {', '.join(names[:most])}{more}.")
        sentences += [_MORE_FIELDS] * (len(omissions) > most or has_rare_fields)
        if sentences and len(dump(text := " ".join(sentences))) <= room:
            return text
    missing = sum(map(_missing, selection.shortened))
    brief = f"{missing} more items left out."
    if omissions or has_rare_fields:
        brief = f"Fields and {brief}"
    return brief if missing and len(dump(brief)) <= room else _SHORTEST_NOTE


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
        if not column.repeats and column.is_cut_at(length):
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
        if (
            related
            and related in selection.shown
            and column.parent
            and len(column.parent.fields) > 3
        ):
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
        if column.repeats and column.is_cut_at(length):
            yield _CUT, column
        if column.longest_collection and column.items not in selection.shown:
            yield _LEFT_OUT, column
        for field in column.fields.values():
            if field in selection.shown:
                continue
            if field.is_empty:
                yield _EMPTY, field
            elif _is_short_constant(field):
                yield _SAME, field
            else:
                yield _LEFT_OUT, field
                name = name_of(field) if field.repeats else None  # Such as an author's login.
                if name and _is_short_constant(name.column):
                    yield _SAME, name.column


def _is_short_constant(column: Column) -> bool:
    return column.is_constant and column.longest_text <= _LONGEST_CONSTANT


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
