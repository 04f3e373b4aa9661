"""Chooses the columns that fit in a number of characters, and writes the value with only those."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable
from itertools import chain, islice
from typing import Any

from toolcast.results.digest.columns import Column, Role, cut, has_label, is_for_paging
from toolcast.results.digest.ranking import WHOLE, RankedColumn, Tier, essentials, outline
from toolcast.results.shorten import CUT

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
            return CUT
        if isinstance(value, list):
            items = [self._written(item, column.items) for item in value[: column.max_items]]
            return [*items, CUT] if column.marks_end_of(value) else items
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
