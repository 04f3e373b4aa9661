"""Orders columns by how much they help a model to choose its next call. A lower rank is better."""

import sys
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from toolcast.results.digest.columns import Column
from toolcast.results.digest.roles import (
    Role,
    has_identifier,
    is_content,
    is_for_paging,
    is_prose,
    own_words,
    role_of,
    role_of_key,
    words_of,
    wrapped_value,
)

WHOLE = sys.maxsize
"""The text length of a column that is never cut."""

RANKS = {
    Role.IDENTIFIER: 1.0,
    Role.NAME: 2.0,
    Role.TITLE: 2.0,
    Role.STATE: 2.0,
    Role.AMOUNT: 3.0,
    Role.DATE: 3.0,
    Role.KIND: 3.0,
    Role.REFERENCE: 4.6,
    Role.PLAIN: 4.5,
    Role.TEXT: 5.5,
    Role.LINK: 10.0,
    Role.EMPTY: 11.0,
}
_RELATED_NAME = 3.2  # The rank of what names a nested record, such as `user.login`.
_LISTED_STATE = 2.3  # The rank of a state in a nested list with one item.
_LONGER_TEXT = 8.0  # The rank of showing more of a text than its start.
# These are added to a rank.
_INSIDE_WRAPPER = 0.3  # In a record with few fields, a nested object holds the content.
_INSIDE_DETAIL = 1.5  # In a record with many, it holds a detail.
_INSIDE_RELATED = 5.0
_COMPOUND_NAME = 1.3  # `node_name` says less about an item than `name`.
_RANDOM_ID = 1.8  # An item that has both a UUID and a name is usually addressed by its name.
_SAME_IN_ALL = 2.0
_PER_REPEAT, _MAX_REPEATS = 0.4, 4  # A third date adds less than the first.

_NAMING_ROLES = (Role.NAME, Role.TITLE, Role.IDENTIFIER, Role.KIND)
_MAIN_DATES = {"created", "creation", "updated", "modified", "date", "timestamp", "due"}
_FEW_FIELDS = 12
_SHORT_TEXT = 80  # Characters.
_MAX_DEPTH = 30
_MIN_COLUMNS = 1_500  # About as many are ranked as could be shown, and at least these.
_MIN_FIELD_SIZE = len('"ab":{"c":1},')


@dataclass(frozen=True)
class RankedColumn:
    """A column that could be shown, with its rank and the length that its texts are cut to."""

    column: Column
    role: Role
    rank: float
    text_length: int
    companions: tuple["RankedColumn", ...] = ()
    """Fields without which this one says little, such as the currency of an amount."""

    def longer(self) -> Iterator["RankedColumn"]:
        """Yield this column again with longer texts, each time at a worse rank."""
        sooner = self.rank + 1 if self.role is Role.TITLE else max(self.rank + 1, _LONGER_TEXT)
        for length, rank in ((120, sooner), (400, max(sooner, _LONGER_TEXT) + 1)):
            if self.text_length < min(length, self.column.longest_text):
                yield replace(self, rank=rank, text_length=length)


@dataclass(frozen=True)
class Outline:
    """The ranked fields of a record, best first, and the lists in it with their own penalty."""

    fields: list[RankedColumn]
    collections: list[tuple[Column, float]]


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
    queue = deque([(record, 0.0, is_related, False, 0)])
    columns_left = max(_MIN_COLUMNS, room // 10)
    while queue:
        column, penalty, related, identified, depth = queue.popleft()
        if column.is_empty or any(value is not None for value in column.scalars):
            fields.append(_ranked(column, penalty))
        elif _is_sometimes_absent(column):  # Then even `{}` tells items apart.
            fields.append(RankedColumn(column, Role.PLAIN, RANKS[Role.PLAIN] + penalty, WHOLE))
        if column.longest_collection:
            collections.append((column, penalty))
        fits = not depth or len(column.records) * _MIN_FIELD_SIZE <= room
        if value := wrapped_value(column) if fits else None:
            fields.append(_ranked(value, penalty, wrapper=column))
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
                fields += [replace(f, rank=f.rank + penalty) for f in _summary_of(column)]
            penalty += _INSIDE_RELATED if has_own else _INSIDE_RELATED / 2
        elif depth:
            penalty += _INSIDE_WRAPPER if is_wrapper else _INSIDE_DETAIL
        queue += [(child, penalty, False, identified or has_own, depth + 1) for child in children]
    return Outline(_adjusted(fields), collections)


def _ranked(column: Column, penalty: float, wrapper: Column | None = None) -> RankedColumn:
    """Rank one column by its role and its name, and choose how much of its texts to show.

    A column that holds the value of a `wrapper` goes by the wrapper's name.
    """
    role = role_of_key(wrapper.key) if wrapper else role_of(column)
    words = own_words(wrapper or column)
    if role is Role.DATE:
        penalty += _COMPOUND_NAME / 2 if _MAIN_DATES.isdisjoint(words) else 0
    elif role is Role.IDENTIFIER:
        penalty += _RANDOM_ID if words[0].endswith("uid") else 0
    elif RANKS[role] < RANKS[Role.PLAIN] and len(words) > 1:
        penalty += _COMPOUND_NAME
    length = WHOLE
    if role is Role.TEXT and (column.repeats or not is_for_paging(column)):
        length = _SHORT_TEXT if column.key else 120
    elif role is Role.TITLE:
        length = 40
    elif role is Role.NAME and is_prose(column):
        length = 200
    currency = _sibling(column, "currency") if role is Role.AMOUNT else None
    companions = (RankedColumn(currency, role, 0, _SHORT_TEXT),) if currency else ()
    return RankedColumn(column, role, RANKS[role] + penalty, length, companions)


def _sibling(column: Column, word: str) -> Column | None:
    """Return the other field of the same records that is called `word`, if it holds scalars."""
    fields = column.parent.fields if column.parent else {}
    found = fields.get(word) or fields.get(word.title())
    return found if found and found is not column and found.scalars else None


def _summary_of(related: Column) -> Iterator[RankedColumn]:
    """Yield the name of a related record. For the items of a list, also yield their state."""
    name = _name_among(list(related.fields.values()))
    if name and not (name.role is Role.IDENTIFIER and name.column.is_constant):
        rank = min(RANKS[role_of_key(related.key)], _RELATED_NAME)
        value = _sibling(name.column, "value")  # As in a header or a tag.
        companions = (RankedColumn(value, Role.PLAIN, 0, _SHORT_TEXT),) if value else ()
        if related.key is None and name.column.is_constant and not value:
            rank += _SAME_IN_ALL
        yield replace(name, role=Role.PLAIN, rank=rank, companions=companions)
    if related.key is None and related.parent:
        is_alone = related.parent.longest_collection == 1
        for field in related.fields.values():
            if len(words_of(field.key)) == 1 and field.scalars and role_of(field) is Role.STATE:
                if is_alone:
                    yield RankedColumn(field, Role.STATE, _LISTED_STATE, WHOLE)
                elif name:
                    yield RankedColumn(field, Role.STATE, _RELATED_NAME, WHOLE, (name,))


def _name_among(columns: list[Column]) -> RankedColumn | None:
    """Return the field that best names a related record."""
    named = [c for c in columns if c.scalars and role_of_key(c.key) in _NAMING_ROLES]
    fields = [field for c in named if (field := _ranked(c, 0)).role in _NAMING_ROLES]
    return min(
        fields,
        key=lambda f: (_NAMING_ROLES.index(f.role), words_of(f.column.key)[-1] != "name", f.rank),
        default=None,
    )


def _adjusted(fields: list[RankedColumn]) -> list[RankedColumn]:
    """Sort the fields, after moving back those that add little to the ones before them."""
    seen: Counter[Role] = Counter()
    adjusted: dict[Column, RankedColumn] = {}
    for field in sorted(fields, key=lambda field: round(field.rank, 1)):
        if field.column in adjusted:
            continue
        rank = field.rank
        is_minor = rank > RANKS[Role.KIND] + _INSIDE_WRAPPER
        if is_minor and field.column.is_constant:
            rank += _SAME_IN_ALL
        elif field.role not in (Role.PLAIN, Role.LINK, Role.EMPTY):
            rank += _PER_REPEAT * min(seen[field.role], _MAX_REPEATS)
            seen[field.role] += 1
        adjusted[field.column] = replace(field, rank=rank)
    return sorted(adjusted.values(), key=lambda field: (field.rank, field.column.longest_text))


def _is_sometimes_absent(column: Column) -> bool:
    """Say whether a column holds objects that only some of the records around it have."""
    if not column.records or column.parent is None or column.key is None:
        return False
    return len(column.records) < len(column.parent.records)
