"""A JSON value as a tree of columns. A column holds all the values found at one path.

Showing or leaving out a whole column is what gives every item of a list the same fields. Columns
are built on first use, so the parts of a large value that cannot be shown are never visited.

The second half of the module guesses each column's role, such as identifier or date, from words
that all APIs use and from a sample of its values.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from itertools import chain, islice
from typing import Any

from toolcast import names
from toolcast.caching import cached_property
from toolcast.jsontext import dump
from toolcast.results.result import CUT_MARK

_MAX_FIELDS = 1_000  # An object with more keys is treated as a map.
_MAX_NESTED_OBJECTS = 100  # So is one with more values, if they are all objects.
_MIN_MAP_ENTRIES = 5
_MARK_SIZE = len(dump(CUT_MARK))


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

    @property
    def has_rare_fields(self) -> bool:
        """Whether some records have keys that got no column."""
        return any(key not in self.fields for record in self.records for key in record)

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
        """Whether several items all have the same scalar here, so that it tells none apart."""
        items = self.items_around()
        lists = items.parent
        if lists and len({len(part) for part in lists.collections}) > 1:
            return False
        if lists and lists.repeats and len(lists.collections) < len(lists.items_around().values):
            return False
        return 1 < len(items.values) == len(self.scalars) == self.scalars.count(self.values[0])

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

    def marks_end_of(self, collection: Any) -> bool:
        """Say whether a list gets the mark as its last item, to show which of several were cut."""
        is_cut = self.max_items is not None and len(collection) > self.max_items
        return is_cut and isinstance(collection, list) and len(self.values) > 1

    def is_cut_at(self, text_length: int) -> bool:
        return self.longest_text > text_length + len(CUT_MARK)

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
        """The size of the keys, commas and brackets. A list that is not shown becomes the mark."""
        size = len(self.values) + 2 * len(self.records)
        size += sum(_MARK_SIZE if part else 2 for part in self.collections)
        if self.key is not None:
            return size + len(self.values) * (len(dump(self.key)) + 1)
        for part in self.parent.collections if self.parent else ():
            if self.parent and part and not self.parent.marks_end_of(part):
                size -= _MARK_SIZE - 1  # The items and their brackets replace the mark.
            elif part:
                size += 2
        if self.parent and self.parent.is_map:
            maps = (part for part in self.parent.collections if isinstance(part, dict))
            size += sum(len(dump(list(islice(part, self.parent.max_items)))) for part in maps)
        return size


def cut(value: Any, text_length: int) -> Any:
    """Return a scalar as it is, or the start of a longer text with the mark."""
    is_long = isinstance(value, str) and len(value) > text_length + len(CUT_MARK)
    return value[:text_length] + CUT_MARK if is_long else value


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


_SAMPLE = 20
_LONG_TEXT = 100  # Characters.
_LONGEST_TOKEN = 1_000  # A longer string is content, such as base64, even if it has no spaces.


class Role(Enum):
    """What a column is for."""

    IDENTIFIER = auto()
    NAME = auto()
    TITLE = auto()
    STATE = auto()
    KIND = auto()
    AMOUNT = auto()
    DATE = auto()
    REFERENCE = auto()  # The identifier of something else, such as `customer_id`.
    PLAIN = auto()
    TEXT = auto()
    LINK = auto()
    EMPTY = auto()


LABELS = (Role.NAME, Role.TITLE, Role.STATE)
_ROLE_OF_WORD = {
    word: role
    for role, words in {
        Role.IDENTIFIER: "id uid uuid guid gid sid oid pk identifier key number sha hash arn urn",
        Role.NAME: "name names login username handle slug email filename path namespace sku",
        Role.TITLE: "title subject summary headline label caption message",
        Role.STATE: "state status phase ready healthy",
        Role.KIND: "type kind category priority severity level role result outcome conclusion "
        "resolution reason code version",
        Role.AMOUNT: "amount total price cost balance currency quantity size score value",
        Role.DATE: "at date time timestamp ts created updated modified due",
        Role.TEXT: "description body text content comment note notes",
    }.items()
    for word in words.split()
}
_CURSOR_WORDS = frozenset("cursor token continue continuation marker bookmark scroll".split())
_PAGING_WORDS = frozenset(
    "next previous prev page paging pagination after before last offset limit total count more "
    "truncated incomplete".split()
)
_CONTENT_WORDS = frozenset("data source node object resource document doc payload".split())
_OTHER_WORDS_FOR_NAME = (("display", "name"), ("friendly", "name"))
_MAX_WRAPPING = 4  # Levels of objects and lists around one value.
_MAX_PARTS = 3  # Items in a list that stands for one value.
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LINK = re.compile(r"[a-z][a-z+]*://\S+$")
_PROSE = re.compile(r"[^!-~]")  # A space, or a script that is written without spaces.


def key_words(key: str | None) -> tuple[str, ...]:
    """Split `created_at` or `createdAt` into lower-case words."""
    return tuple(map(str.lower, names.words((key or "")[-64:])))


def own_words(column: Column) -> tuple[str, ...]:
    """Return the words of a field's name, without those that do not narrow its meaning.

    `display_name` is a `name`, and in a list called `orders`, `order_id` is an `id`.
    """
    words, items = key_words(column.key), column.parent
    if words in _OTHER_WORDS_FOR_NAME:
        return words[-1:]
    if len(words) < 2 or not items or items.key is not None or not items.parent:
        return words
    noun, plural = "".join(words[:-1]), "".join(key_words(items.parent.key))
    forms = (noun, f"{noun}s", f"{noun}es", f"{noun[:-1]}ies", f"{noun}list")
    return words[-1:] if plural.endswith(forms) else words


def role_of_key(key: str | None) -> Role:
    """Return the role that a field's name suggests. The last word decides: `due_date` is a date."""
    return _role_of_words(key_words(key))


def _role_of_words(words: tuple[str, ...]) -> Role:
    if not words:
        return Role.PLAIN
    role = _ROLE_OF_WORD.get(words[-1], Role.PLAIN)
    if role is Role.PLAIN and _ROLE_OF_WORD.get(words[0]) is Role.AMOUNT:  # As in `amount_due`.
        return Role.AMOUNT
    return Role.REFERENCE if role is Role.IDENTIFIER and len(words) > 1 else role


def role_of(column: Column) -> Role:
    """Return the role of a column's scalars."""
    if column.is_empty:
        return Role.EMPTY
    role = _role_of_words(own_words(column))
    if role in (Role.IDENTIFIER, Role.REFERENCE):
        return role
    texts = _sample_texts(column)
    if not texts:
        is_flag = any(isinstance(value, bool) for value in column.scalars[:_SAMPLE])
        return Role.PLAIN if is_flag and role is not Role.STATE else role
    if all(_LINK.match(text[:_LONGEST_TOKEN]) for text in texts):
        return Role.LINK
    if all(_DATE.match(text) and len(text) < 40 for text in texts):
        return role if role in (Role.NAME, Role.TITLE) else Role.DATE
    if role in (Role.NAME, Role.TITLE) or column.longest_text <= _LONG_TEXT:
        return role
    return Role.TEXT if is_prose(column) else role


def is_prose(column: Column) -> bool:
    """Say whether a column's texts are still of use when they are cut, which a token is not."""
    return column.longest_text > _LONGEST_TOKEN or any(map(_PROSE.search, _sample_texts(column)))


def is_for_paging(column: Column) -> bool:
    """Say whether a column, or the object around it, is named like a cursor or a count."""
    if not _CURSOR_WORDS.isdisjoint(key_words(column.key)):
        return True
    words = {word for part in islice(column.lineage(), 2) for word in key_words(part.key)}
    is_text = column.longest_text > _LONG_TEXT and any(map(_PROSE.search, _sample_texts(column)))
    is_known = names.is_position(column.key or "") or names.is_page_size(column.key or "")
    return not is_text and (is_known or not words.isdisjoint(_CURSOR_WORDS | _PAGING_WORDS))


def has_identifier(column: Column) -> bool:
    """Say whether a column's records have an identifier of their own."""
    keys = (key for record in column.records[:3] for key in record)
    return any(role_of_key(key) is Role.IDENTIFIER for key in keys)


def has_label(column: Column) -> bool:
    """Say whether a column's records have a name, a title or a state of their own."""
    return any(role_of_key(key) in LABELS for key in column.fields)


def is_content(column: Column) -> bool:
    """Say whether a column is named like the content of an envelope, such as `data`."""
    words = key_words(column.key)
    return len(words) == 1 and words[0] in _CONTENT_WORDS


def wrapped_value(column: Column) -> Column | None:
    """Return the scalars that an identifier or a label holds, if it is an object or a list.

    Examples are `state: {code, name}`, `title: {rendered}` and `names: ["web"]`.
    """
    role = role_of_key(column.key)
    if not column.repeats or len(key_words(column.key)) != 1:
        return None
    if role is Role.IDENTIFIER:
        roles = [role, Role.REFERENCE]
    elif role in LABELS:
        roles = [role, *LABELS, Role.TEXT]
    else:
        return None
    inner: Column | None = column
    for _ in range(_MAX_WRAPPING):
        inner = inner and _inner_column(inner, roles)
        if inner and inner.scalars and not (inner.is_empty or inner.records or inner.collections):
            return inner if role is Role.TITLE or inner.longest_text <= _LONGEST_TOKEN else None
    return None


def _inner_column(column: Column, roles: list[Role]) -> Column | None:
    """Return a short list's items, an object's only field, or its field with the earliest role."""
    if column.longest_collection:
        return None if column.is_map or column.longest_collection > _MAX_PARTS else column.items
    fields = list(column.fields.values())
    if len(fields) == 1:
        return fields[0]
    named = [field for field in fields if role_of_key(field.key) in roles]
    return min(named, key=lambda field: roles.index(role_of_key(field.key)), default=None)


def _sample_texts(column: Column) -> list[str]:
    texts = (value for value in column.scalars if isinstance(value, str) and value)
    return list(islice(texts, _SAMPLE))
