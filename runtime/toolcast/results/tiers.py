"""Orders a record's fields by how much they help a model to choose its next call.

Each field gets a `Tier`. Within a tier, the first date or amount comes before the second, a field
comes before those that are nested deeper, and a short one comes before a long one.
"""

import sys
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from toolcast.results.columns import (
    Column,
    Role,
    has_identifier,
    is_content,
    is_for_paging,
    is_prose,
    key_words,
    own_words,
    role_of,
    role_of_key,
    wrapped_value,
)

WHOLE = sys.maxsize
"""The text length of a column that is never cut."""


class Tier(IntEnum):
    """The order in which a digest adds fields, for as long as they fit."""

    IDENTIFIER = auto()
    LABEL = auto()  # The item's own name, title and state.
    FACT = auto()  # Amounts, dates, kinds, tags, and the names of related records.
    SHORT_VALUE = auto()
    START_OF_TEXT = auto()
    SAME_IN_ALL = auto()  # It tells no items apart, and the note can state it once.
    MORE_TEXT = auto()
    INSIDE_RELATED = auto()
    LINK = auto()
    EMPTY = auto()


_TIER_OF_ROLE = {
    Role.IDENTIFIER: Tier.IDENTIFIER,
    Role.NAME: Tier.LABEL,
    Role.TITLE: Tier.LABEL,
    Role.STATE: Tier.LABEL,
    Role.AMOUNT: Tier.FACT,
    Role.DATE: Tier.FACT,
    Role.KIND: Tier.FACT,
    Role.REFERENCE: Tier.SHORT_VALUE,
    Role.PLAIN: Tier.SHORT_VALUE,
    Role.TEXT: Tier.START_OF_TEXT,
    Role.LINK: Tier.LINK,
    Role.EMPTY: Tier.EMPTY,
}
_NAMES = (Role.NAME, Role.TITLE)
_NAMING_ROLES = (*_NAMES, Role.IDENTIFIER, Role.KIND)
_MAIN_DATES = {"created", "creation", "updated", "modified", "date", "timestamp", "due"}
_FEW_FIELDS = 12  # In a record with no more, a nested object is its content and not a detail.
_MAX_LABELS = 6
_START_OF_TEXT, _SHORT_TEXT = 40, 80  # Characters.
_SHORT_IDENTIFIER, _LONGEST_IDENTIFIER = 30, 300
_MAX_DEPTH = 30
_MIN_COLUMNS = 1_500  # About as many are ranked as could be shown, and at least these.
_MIN_FIELD_SIZE = len('"ab":{"c":1},')


@dataclass(frozen=True)
class RankedColumn:
    """A column that could be shown, with its tier and the length that its texts are cut to."""

    column: Column
    role: Role
    tier: Tier
    text_length: int
    companions: tuple["RankedColumn", ...] = ()
    """Fields without which this one says little, such as the currency of an amount."""
    repeat: int = 0
    """How many fields of the same role come before it in its record."""

    @property
    def order(self) -> tuple[int, ...]:
        return self.tier, self.repeat, len(list(self.column.lineage())), self.column.longest_text

    def no_sooner_than(self, tier: Tier) -> "RankedColumn":
        return replace(self, tier=tier) if tier > self.tier else self

    def longer(self) -> Iterator["RankedColumn"]:
        """Yield this column again with longer texts, in later tiers."""
        sooner = Tier.FACT if self.role is Role.TITLE else Tier.MORE_TEXT
        for repeat, (length, tier) in enumerate([(120, sooner), (400, Tier.MORE_TEXT)]):
            if self.text_length < min(length, self.column.longest_text):
                yield replace(self, tier=max(self.tier, tier), text_length=length, repeat=repeat)


@dataclass(frozen=True)
class Outline:
    """A record's fields in order, and its lists, each with the earliest tier for its items."""

    fields: list[RankedColumn]
    collections: list[tuple[Column, Tier]]


def outline(record: Column, room: int, *, is_related: bool = False, brief: bool = False) -> Outline:
    """Rank a column and those in it, without entering lists or maps.

    A nested object with no identifier, such as `attributes`, is part of the record. So is the one
    that holds the identifier of a record that has none, such as `metadata`, and the content of an
    envelope, such as `data`. Any other is a related record, of which only the name ranks well.
    `is_related` says so of `record` itself.

    To save time, objects that cannot fit in `room` characters are not entered. With `brief`, nor
    are related records.
    """
    fields, collections = [], []
    queue = deque([(record, Tier.IDENTIFIER, is_related, False, 0)])
    columns_left = max(_MIN_COLUMNS, room // 10)
    while queue:
        column, earliest, related, identified, depth = queue.popleft()
        if column.is_empty or any(value is not None for value in column.scalars):
            fields.append(_ranked(column).no_sooner_than(earliest))
        elif _is_sometimes_absent(column):  # Then even `{}` tells items apart.
            fields.append(RankedColumn(column, Role.PLAIN, max(Tier.SHORT_VALUE, earliest), WHOLE))
        if column.longest_collection:
            collections.append((column, earliest))
        fits = not depth or len(column.records) * _MIN_FIELD_SIZE <= room
        if value := wrapped_value(column) if fits else None:
            fields.append(_ranked(value, wrapper=column).no_sooner_than(earliest))
        if not column.records or not fits or depth == _MAX_DEPTH or columns_left <= 0:
            continue
        has_own = has_identifier(column)
        is_wrapper = column.parent is not None and len(column.parent.fields) <= _FEW_FIELDS
        related = related or (identified and has_own and not (is_wrapper and is_content(column)))
        if related and brief:
            continue
        children = list(column.fields.values())
        columns_left -= len(children)
        if related:
            if not value:
                fields += [field.no_sooner_than(earliest) for field in _summary_of(column)]
            earliest = max(earliest, Tier.INSIDE_RELATED if has_own else Tier.START_OF_TEXT)
        elif depth and not is_wrapper:
            earliest = max(earliest, Tier.SHORT_VALUE)
        queue += [(child, earliest, False, identified or has_own, depth + 1) for child in children]
    return Outline(_in_order(fields), collections)


def _ranked(column: Column, wrapper: Column | None = None) -> RankedColumn:
    """Give one column its tier, and choose how much of its texts to show.

    A column that holds the value of a `wrapper` goes by the wrapper's name.
    """
    role = role_of_key(wrapper.key) if wrapper else role_of(column)
    tier, words = _TIER_OF_ROLE[role], own_words(wrapper or column)
    if role is Role.DATE:
        tier = Tier.SHORT_VALUE if _MAIN_DATES.isdisjoint(words) else tier
    elif tier in (Tier.LABEL, Tier.FACT) and len(words) > 1:
        tier = Tier(tier + 1)  # `node_name` says less about an item than `name`.
    elif role is Role.PLAIN and column.key is None:
        tier = Tier.FACT  # The items of a list of plain values, such as tags.
    length = WHOLE
    if role is Role.TEXT and (column.repeats or not is_for_paging(column)):
        length = _SHORT_TEXT if column.key else 120
    elif role is Role.TITLE:
        length = 40
    elif role is Role.NAME and is_prose(column):
        length = 200
    currency = _sibling(column, "currency") if role is Role.AMOUNT else None
    companions = (RankedColumn(currency, role, tier, _SHORT_TEXT),) if currency else ()
    return RankedColumn(column, role, tier, length, companions)


def _sibling(column: Column, word: str) -> Column | None:
    """Return the other field of the same records that is called `word`, if it holds scalars."""
    fields = column.parent.fields if column.parent else {}
    found = fields.get(word) or fields.get(word.title())
    return found if found and found is not column and found.scalars else None


def _summary_of(related: Column) -> Iterator[RankedColumn]:
    """Yield the name of a related record. For the items of a list, also yield their state."""
    name = name_of(related)
    if name and not (name.role is Role.IDENTIFIER and name.column.is_constant):
        tier = min(_TIER_OF_ROLE[role_of_key(related.key)], Tier.FACT)
        value = _sibling(name.column, "value")  # As in a header or a tag.
        companions = (RankedColumn(value, Role.PLAIN, tier, _SHORT_TEXT),) if value else ()
        yield replace(name, role=Role.PLAIN, tier=tier, companions=companions)
    if related.key is None and related.parent:
        is_alone = related.parent.longest_collection == 1
        for field in related.fields.values():
            if len(key_words(field.key)) == 1 and field.scalars and role_of(field) is Role.STATE:
                if is_alone:
                    yield RankedColumn(field, Role.STATE, Tier.LABEL, WHOLE)
                elif name:
                    yield RankedColumn(field, Role.STATE, Tier.FACT, WHOLE, (name,))


def name_of(related: Column) -> RankedColumn | None:
    """Return the field that best names a related record."""
    named = (c for c in related.fields.values() if role_of_key(c.key) in _NAMING_ROLES)
    fields = [field for c in named if c.scalars and (field := _ranked(c)).role in _NAMING_ROLES]
    return min(
        fields,
        key=lambda f: (_NAMING_ROLES.index(f.role), key_words(f.column.key)[-1] != "name", f.tier),
        default=None,
    )


def _in_order(fields: list[RankedColumn]) -> list[RankedColumn]:
    """Sort the fields. A column that was ranked twice keeps its earlier tier."""
    seen: Counter[Role] = Counter()
    by_column: dict[Column, RankedColumn] = {}
    for field in sorted(fields, key=lambda field: field.tier):
        if field.column in by_column:
            continue
        is_same = all(part.column.is_constant for part in (field, *field.companions))
        if field.tier > Tier.LABEL and is_same:
            field = field.no_sooner_than(Tier.SAME_IN_ALL)
        elif field.role not in (Role.PLAIN, Role.LINK, Role.EMPTY):
            seen[field.role] += 1
            field = replace(field, repeat=seen[field.role] - 1)
        by_column[field.column] = field
    return sorted(by_column.values(), key=lambda field: field.order)


def _is_sometimes_absent(column: Column) -> bool:
    """Say whether a column holds objects that only some of the records around it have."""
    if not column.records or column.parent is None or column.key is None:
        return False
    return len(column.records) < len(column.parent.records)


def essentials(fields: list[RankedColumn]) -> list[RankedColumn]:
    """Return the fields that no item should lack: its identifier, and then its labels."""
    usable = [field for field in fields if field.role is not Role.EMPTY] or fields
    if not usable:
        return []
    identifier = next(_identifiers(usable))
    labels = [field for field in usable if _is_label(field)][:_MAX_LABELS]
    if all(field.role not in _NAMES for field in labels):
        labels += sorted(_fallback_labels(usable, identifier), key=lambda field: field.order)
    labels.sort(key=_is_long_identifier)  # A second identifier says less than a name.
    if identifier.role is Role.NAME:
        identifier = replace(identifier, text_length=WHOLE)
    identifier = replace(identifier, companions=tuple(_other_identifiers(identifier, usable)))
    return [identifier, *(field for field in labels if field.column is not identifier.column)]


def _identifiers(fields: list[RankedColumn]) -> Iterator[RankedColumn]:
    """Yield the fields that could identify an item, the likeliest first."""
    own = (f for f in fields if f.role is Role.IDENTIFIER or _is_own_name(f))
    # An item that has both a UUID and a name is usually addressed by its name.
    yield from filter(_is_unique, sorted(own, key=_is_uuid))
    for role in (Role.REFERENCE, Role.NAME):
        yield from (field for field in fields if field.role is role and _is_unique(field))
    yield from (field for field in fields if field.role is Role.IDENTIFIER)
    yield from (field for field in fields if _is_own_link(field) and _is_unique(field))
    yield from filter(_is_unique, fields)
    yield fields[0]


def _other_identifiers(first: RankedColumn, fields: list[RankedColumn]) -> Iterator[RankedColumn]:
    """In a list of several kinds of record, yield the identifiers of those that lack `first`."""
    parent = first.column.parent
    if not parent or len(first.column.values) == len(parent.records):
        return
    lacking = [record for record in parent.records if first.column.key not in record]
    for field in fields:
        key = field.column.key
        is_sibling = field.column.parent is parent
        if is_sibling and field.role in (Role.IDENTIFIER, Role.NAME, Role.REFERENCE):
            rest = [record for record in lacking if key not in record]
            if len(rest) < len(lacking):
                yield replace(field, text_length=WHOLE)
            lacking = rest


def _fallback_labels(
    fields: list[RankedColumn], identifier: RankedColumn
) -> Iterator[RankedColumn]:
    """Yield labels for items that have no name or title, such as an amount or a text."""
    choices = [(Role.AMOUNT, *_NAMES), (Role.KIND,), (Role.TEXT,)]
    if identifier.role not in (Role.IDENTIFIER, Role.NAME):
        choices.insert(0, (Role.DATE,))  # A message or a measurement is often known by its time.
    near = [field for field in fields if field.tier < Tier.INSIDE_RELATED]
    for roles in choices:
        found = (f for f in near if f.role in roles and (f.companions or not f.column.is_constant))
        if field := next(found, None):
            is_text = field.role is Role.TEXT
            yield replace(field, text_length=_START_OF_TEXT) if is_text else field


def _is_label(field: RankedColumn) -> bool:
    return field.tier <= Tier.LABEL


def _is_long_identifier(field: RankedColumn) -> bool:
    return field.role is Role.IDENTIFIER and field.column.longest_text > _SHORT_IDENTIFIER


def _is_uuid(field: RankedColumn) -> bool:
    return "".join(key_words(field.column.key)).endswith("uid")


def _is_own_name(field: RankedColumn) -> bool:
    return field.role is Role.NAME and _is_label(field)


def _is_own_link(field: RankedColumn) -> bool:
    return any(key_words(column.key) == ("self",) for column in field.column.lineage())


def _is_unique(field: RankedColumn) -> bool:
    """Say whether every item has a short value here, and nearly all of them differ."""
    column = field.column
    values = set(column.scalars) - {None}
    is_short = column.longest_text <= _LONGEST_IDENTIFIER
    return is_short and len(values) >= 0.9 * len(column.items_around().values)
