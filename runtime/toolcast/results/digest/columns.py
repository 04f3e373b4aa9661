"""A JSON value as a tree of columns. A column holds all the values found at one path.

Showing or leaving out a whole column is what gives every item of a list the same fields. Columns
are built on first use, so the parts of a large value that cannot be shown are never visited.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from toolcast.caching import cached_property
from toolcast.jsontext import dump

_MAX_FIELDS = 1_000  # An object with more keys is treated as a map.
_MAX_NESTED_OBJECTS = 100  # So is one with more values, if they are all objects.
_MIN_MAP_ENTRIES = 5


class Column:
    """The values at one path, such as the `user.login` of every item of a list."""

    def __init__(
        self, values: list[Any], parent: Column | None = None, key: str | None = None
    ) -> None:
        self.values = values
        self.parent = parent
        self.key = key
        """None for the whole value, and for the items of a list or a map."""
        self.repeats: bool = parent is not None and (key is None or parent.repeats)
        """Whether the column lies inside a list or a map."""
        self.max_items: int | None = None
        """How many items of each list or map stay, if not all."""
        self.scalars = [value for value in values if not isinstance(value, (dict, list))]
        self.records: list[dict[str, Any]] = []
        self.collections: list[Any] = []
        self.is_map = False
        if len(self.scalars) < len(values):
            objects = [value for value in values if isinstance(value, dict)]
            self.collections = [value for value in values if isinstance(value, list)]
            self.is_map = bool(objects) and _is_map(objects[0]) and not _have_same_keys(objects)
            (self.collections if self.is_map else self.records).extend(objects)

    @cached_property
    def fields(self) -> dict[str, Column]:
        """The columns of the records' fields, in the order in which they first appear."""
        by_key = defaultdict(list)
        for record in self.records:
            for key, value in record.items():
                by_key[key].append(value)
            if len(by_key) > _MAX_FIELDS:
                return self._commonest_fields()
        return {key: Column(values, self, key) for key, values in by_key.items()}

    def _commonest_fields(self) -> dict[str, Column]:
        """Return the likeliest columns of records that mostly have keys of their own."""
        counts = Counter(chain.from_iterable(self.records[:20]))
        return {
            key: Column([record[key] for record in self.records if key in record], self, key)
            for key, _ in counts.most_common(100)
        }

    @cached_property
    def items(self) -> Column:
        """The column of the items that stay, from all the lists and maps here."""
        parts = (part.values() if isinstance(part, dict) else part for part in self.collections)
        return Column(list(chain.from_iterable(islice(p, self.max_items) for p in parts)), self)

    @cached_property
    def longest_collection(self) -> int:
        return max(map(len, self.collections), default=0)

    @cached_property
    def longest_text(self) -> int:
        return max((len(value) for value in self.scalars if isinstance(value, str)), default=0)

    @cached_property
    def is_empty(self) -> bool:
        """Whether every value is null, or an empty text, list or object."""
        return all(value in (None, "", [], {}) for value in self.values)

    @cached_property
    def is_constant(self) -> bool:
        """Whether several items all have one and the same scalar here."""
        first, count = self.values[0], len(self.items_around().values)
        return 1 < count == len(self.scalars) == self.scalars.count(first)

    @property
    def item_count(self) -> int:
        most = self.max_items or self.longest_collection
        return sum(min(len(collection), most) for collection in self.collections)

    @property
    def least_size(self) -> int:
        """A lower bound for the size of the items that stay, found without reading them."""
        first = next((next(iter(part)) for part in self.collections if part), None)
        shortest = '{"a":1},' if first and isinstance(first, dict) else "1,"
        return len(shortest) * self.item_count

    def keep_first(self, count: int) -> None:
        """Limit each list or map here to its first `count` items."""
        self.max_items = count if count < self.longest_collection else None
        vars(self).pop("items", None)

    def lineage(self) -> Iterator[Column]:
        """Yield this column, then each one that contains it."""
        column: Column | None = self
        while column:
            yield column
            column = column.parent

    def items_around(self) -> Column:
        """Return the items of the innermost list around this column, or else the whole value."""
        return next(column for column in self.lineage() if column.key is None)

    def size(self, text_length: int) -> int:
        """Return the most characters that showing this column adds, without the columns in it."""
        scalars = len(dump([cut(value, text_length) for value in self.scalars]))
        return self._punctuation + scalars - len(self.scalars) - 1

    @cached_property
    def _punctuation(self) -> int:
        """The size of the keys, commas and brackets. An unopened list is written as "…"."""
        size = len(self.values) + 2 * len(self.records) + 3 * len(self.collections)
        if self.key is not None:
            return size + len(self.values) * (len(dump(self.key)) + 1)
        if self.parent and self.parent.is_map:
            maps = (part for part in self.parent.collections if isinstance(part, dict))
            size += sum(len(dump(list(islice(part, self.parent.max_items)))) for part in maps)
        return size


def cut(value: Any, text_length: int) -> Any:
    """Return a scalar as it is, or the start of a longer text with an ellipsis."""
    is_long = isinstance(value, str) and len(value) > text_length + 1
    return f"{value[:text_length]}…" if is_long else value


def _have_same_keys(objects: list[dict[str, Any]]) -> bool:
    """Say whether several objects repeat a few keys, which are then the names of fields."""
    first, others = objects[0], objects[1:5]
    is_small = len(first) <= _MAX_NESTED_OBJECTS
    return is_small and bool(others) and all(other.keys() == first.keys() for other in others)


def _is_map(value: dict[str, Any]) -> bool:
    """Say whether an object's keys are data, such as ids, rather than the names of fields."""
    if len(value) > _MAX_FIELDS:
        return True
    if len(value) < _MIN_MAP_ENTRIES or not all(isinstance(v, dict) for v in value.values()):
        return False
    keys = [set(entry) for entry in islice(value.values(), _MIN_MAP_ENTRIES)]
    are_alike = 2 * len(set.intersection(*keys)) >= max(1, min(map(len, keys)))
    return are_alike or len(value) > _MAX_NESTED_OBJECTS
