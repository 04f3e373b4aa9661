"""Shortens a result to a size while keeping every item of its lists, and says what is missing.

`columns.py` views a JSON value as a table, and `tiers.py` says which columns matter most. Here a
`Selection` takes as many as fit, and `digest` writes them with a note on the rest. Paths in the
note are written as JMESPath, ready for a query.
"""

import re
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from toolcast.jsontext import dump
from toolcast.results.columns import Column, Role, cut, has_identifier, has_label, is_for_paging
from toolcast.results.result import CUT_MARK, shorten_text, start_of
from toolcast.results.tiers import WHOLE, RankedColumn, Tier, essentials, name_of, outline

# These bound the time for a value with very many lists. The ones nearest its top come first.
_MAX_MAIN_LISTS, _MAX_LISTS, _MAX_CANDIDATES = 30, 100, 2_000
_MAX_GROUP_FIELDS = 5


class Selection:
    """The columns of `value` that fit in `room` characters of compact JSON.

    `spare` of those characters are used only if the items' essential fields need them.
    """

    def __init__(self, value: Any, room: int, spare: int) -> None:
        self.root = Column([value])
        self.shown: dict[Column, int] = {}
        """The length to which the texts of each shown column are cut."""
        self._sizes: dict[Column, int] = {}
        self._used = 0
        self._room = room

        top = outline(self.root, room)
        self._show_each((field for field in top.fields if is_for_paging(field.column)), room)
        brief = (field for field in top.fields if field.tier < Tier.LINK)
        self._show_each(brief, self._used + (room - self._used) // 4)
        lists = [column for column, _ in top.collections[:_MAX_MAIN_LISTS]]
        self._show_items(lists, room, spare)
        candidates = top.fields + self._candidates_inside(top.collections, room - spare)
        candidates += [longer for candidate in candidates for longer in candidate.longer()]
        self._show_each(sorted(candidates, key=lambda candidate: candidate.order), room - spare)
        self._lengthen_texts(room - spare)

    @property
    def shortened(self) -> list[Column]:
        """The lists and maps of which only the first items are shown."""
        return [column for column in self.shown if column.max_items]

    def value(self) -> Any:
        """Return the value with only the columns that are shown."""
        return self._written(self.root.values[0], self.root) if self.shown else None

    def _show_items(self, lists: list[Column], room: int, spare: int) -> None:
        """Show every item of the outermost lists, or else the first items of the longest lists."""
        needs = {column: self._items_cost(column, room, most=1) for column in lists}
        if self._used + sum(needs.values()) <= room:
            by_list = [self._essentials(column) for column in lists]
            self._show_each((field for fields in by_list for field in fields[:1]), room)
            self._show_each((field for fields in by_list for field in fields[1:]), room)
            return
        for index, column in enumerate(sorted(lists, key=needs.__getitem__)):
            share = (room - self._used) // (len(lists) - index)
            if needs[column] > share:
                self._shorten(column, share - spare // (len(lists) - index))
            self._show_each(self._essentials(column, room), self._used + share)

    def _candidates_inside(self, lists: list[tuple[Column, Tier]], room: int) -> list[RankedColumn]:
        """Rank the fields of the items of `lists`, and of the lists nested in those."""
        candidates: list[RankedColumn] = []
        queue = deque(lists)
        for _ in range(_MAX_LISTS):
            if not queue or len(candidates) > _MAX_CANDIDATES:
                break
            column, earliest = queue.popleft()
            free = max(room - self._used, 0)
            if column not in self.shown and self._items_cost(column, free, most=1) > free:
                self._shorten(column, free // 2)
            is_related = (
                column.key is not None and len(column.values) > 1 and not _is_grouped(column)
            )
            inside = outline(column.items, free, is_related=is_related)
            candidates += [field.no_sooner_than(earliest) for field in inside.fields]
            queue += [(nested, max(earliest, tier)) for nested, tier in inside.collections]
        return candidates

    def _essentials(self, collection: Column, room: int = WHOLE) -> list[RankedColumn]:
        """Return the essential fields of a list's items. A row of plain values is all essential."""
        items = collection.items
        if items.longest_collection and not items.records and items.least_size <= room:
            return self._essentials(items, room)
        inside = outline(items, self._room, brief=True)
        fields = essentials(inside.fields)
        for nested, _ in inside.collections[:_MAX_MAIN_LISTS]:
            if nested.longest_collection == 1 and nested.items.records:  # Much like an object.
                is_grouped = _is_grouped(nested)
                own = outline(nested.items, self._room, is_related=not is_grouped).fields
                fields += essentials(own) if is_grouped else filter(_is_own_state, own)
        return fields

    def _items_cost(self, collection: Column, room: int, most: int | None = None) -> int:
        """Return the size of a list's items with their first `most` essential fields.

        If that is certain to be over `room`, a quick lower bound is returned.
        """
        rows = collection
        while rows.longest_collection and (rows is collection or not rows.records):
            if (least := rows.least_size) > room:
                return least
            rows = rows.items
        fields = self._essentials(collection)[:most]
        # Where items are left out anyway, titles may as well be long enough to read.
        fields += [longer for field in fields for longer in islice(field.longer(), not most)]
        return self._cost(fields)[0] if fields else 3 * collection.item_count

    def _shorten(self, collection: Column, room: int) -> None:
        """Keep as many of a list's first items as fit in `room`, and at least one."""
        most = collection.longest_collection

        def estimate(count: int) -> int:
            collection.keep_first(count)
            cost = max(self._items_cost(collection, room), 1)
            return max(1, min(most, count * room // cost))

        count = 1
        for _ in range(3):  # Each estimate comes from more items than the last.
            count = min(estimate(count), 100 * count)
        while (fewer := estimate(count)) < count:
            count = fewer

    def _lengthen_texts(self, room: int) -> None:
        """Give the room that is left to the texts that were cut, in equal lengths."""
        texts = [column for column, length in self.shown.items() if length < column.longest_text]

        def candidates(length: int) -> list[RankedColumn]:
            return [RankedColumn(column, Role.TEXT, Tier.MORE_TEXT, length) for column in texts]

        longest = max((column.longest_text for column in texts), default=0)
        length = _most(lambda n: self._cost(candidates(n))[0], room - self._used, longest)
        self._show_each(candidates(length), room)

    def _show_each(self, candidates: Iterable[RankedColumn], room: int) -> None:
        """Show each candidate, in order, that keeps the total within `room` characters."""
        for candidate in candidates:
            cost, changes = self._cost([candidate])
            if self._used + cost <= room:
                self._used += cost
                for column, (length, size) in changes.items():
                    self.shown[column], self._sizes[column] = length, size

    def _cost(self, candidates: list[RankedColumn]) -> tuple[int, dict[Column, tuple[int, int]]]:
        """Return the characters that candidates add, and each changed column's length and size."""
        lengths: dict[Column, int] = {}
        for candidate in chain(candidates, *(field.companions for field in candidates)):
            for column in candidate.column.lineage():
                if (
                    column is candidate.column
                    and self.shown.get(column, -1) < candidate.text_length
                ):
                    lengths[column] = candidate.text_length
                elif column not in self.shown:
                    lengths.setdefault(column, WHOLE if column.longest_text < 200 else 200)
        changes = {column: (length, column.size(length)) for column, length in lengths.items()}
        return sum(size - self._sizes.get(c, 0) for c, (_, size) in changes.items()), changes

    def _written(self, value: Any, column: Column) -> Any:
        if not isinstance(value, dict | list) or not value:
            return cut(value, self.shown[column])
        if isinstance(value, dict) and not column.is_map:
            fields = ((key, column.fields.get(key)) for key in value)
            return {key: self._written(value[key], c) for key, c in fields if c and c in self.shown}
        if column.items not in self.shown:
            return CUT_MARK
        if isinstance(value, list):
            items = [self._written(item, column.items) for item in value[: column.max_items]]
            return [*items, CUT_MARK] if column.marks_end_of(value) else items
        entries = islice(value.items(), column.max_items)
        return {key: self._written(item, column.items) for key, item in entries}


def _is_own_state(field: RankedColumn) -> bool:
    return field.role is Role.STATE and field.tier <= Tier.LABEL


def _is_grouped(collection: Column) -> bool:
    """Say whether the records around a nested list only group its items, which matter more."""
    group = collection.parent
    if group is None or group.key is not None:
        return False
    return len(group.fields) <= _MAX_GROUP_FIELDS and not has_label(group)


def _most(cost: Callable[[int], int], room: int, highest: int) -> int:
    """Return the largest count up to `highest` whose cost fits. Large counts are tried last."""
    upper = 1
    while upper < highest and cost(upper) <= room:
        upper *= 2
    counts = range(upper // 2 + 1, min(upper, highest) + 1)
    return upper // 2 + bisect_right(counts, room, key=cost)


_FRAME = len('"body":,"note":,')
_MIN_NOTE = len('"10000000 more items left out."')
_MIN_BODY = 20
_SHORT_NOTE = 80
_MAX_LENGTHS = 5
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
    cut: dict[str, Any] = {}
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
        room -= len(warning)
        cut = _lengths(selection, room - _SHORT_NOTE)
        text = _note(selection, room - (len(dump(cut)) if cut else 0))
    last = {"result_id": head.pop("result_id")} if "result_id" in head else {}
    return {**head, "body": body, **cut, "note": text + warning + advice, **last}


def _lengths(selection: Selection, room: int) -> dict[str, Any]:
    """Return `cut`, if it fits: the lengths by which a later run knows the lists that were cut."""
    columns = selection.shortened[:_MAX_LENGTHS]
    lengths = {column.max_items: column.longest_collection for column in columns}
    cut = {"cut": [{"shown": shown, "of": whole} for shown, whole in lengths.items()]}
    return cut if lengths and len(dump(cut)) <= room else {}


def _drops_items(selection: Selection) -> bool:
    """Say whether a list that may be the page's own has lost items."""
    lists = [c for c in selection.shown if c.longest_collection and len(c.values) == 1]
    return not lists or any(c.max_items or c.items not in selection.shown for c in lists)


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

    room -= len(CUT_MARK)
    note_size = len(dump(describe(0))) + len(str(room))
    if room < note_size + _MIN_BODY:
        return start_of(text, room - _MIN_NOTE) + CUT_MARK, _SHORTEST_NOTE
    start = start_of(text, room - note_size)
    return start + CUT_MARK, describe(len(start))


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
