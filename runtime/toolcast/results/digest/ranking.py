"""Orders columns by how much they help a model to choose its next call. A lower rank is better."""

import sys
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from toolcast.results.digest.columns import Column
from toolcast.results.digest.roles import (
    Role,
    has_identifier,
    is_for_paging,
    is_prose,
    role_of,
    role_of_key,
    words_of,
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
    that holds the identifier of a record that has none, such as `metadata`. Any other is a related
    record, of which only the name ranks well. `is_related` says so of `record` itself.

    To save time, objects that cannot fit in `room` characters are not entered. With `brief`, nor
    are related records, other than a state such as `status.name`.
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
        if not column.records or not fits or depth == _MAX_DEPTH or columns_left <= 0:
            continue
        has_own = has_identifier(column)
        related = related or (identified and has_own)
        if related and brief and role_of_key(column.key) is not Role.STATE:
            continue
        children = list(column.fields.values())
        columns_left -= len(children)
        if related:
            if name := _name_among(children):
                children.remove(name.column)
                rank = min(RANKS[role_of_key(column.key)], _RELATED_NAME)
                fields.append(replace(name, role=Role.PLAIN, rank=rank + penalty))
            penalty += _INSIDE_RELATED if has_own else _INSIDE_RELATED / 2
        elif depth and column.parent:
            is_wrapper = len(column.parent.fields) <= _FEW_FIELDS
            penalty += _INSIDE_WRAPPER if is_wrapper else _INSIDE_DETAIL
        queue += [(child, penalty, False, identified or has_own, depth + 1) for child in children]
    return Outline(_adjusted(fields), collections)


def essentials(fields: list[RankedColumn]) -> list[RankedColumn]:
    """Return what identifies an item, followed by what names it and gives its state."""
    usable = [field for field in fields if field.role is not Role.EMPTY] or fields
    if not usable:
        return []
    identifying = (Role.IDENTIFIER, Role.NAME, Role.REFERENCE)
    unique = (f for f in usable if f.role in identifying and _is_unique(f.column))
    others = (f for f in usable if f.role is Role.IDENTIFIER or _is_unique(f.column))
    identifier = next(unique, None) or next(others, usable[0])
    labels = [field for field in usable if field.rank < RANKS[Role.KIND]][:6]
    if all(field.role not in (Role.NAME, Role.TITLE) for field in usable):
        labels += [field for field in usable if field.role is Role.TEXT][:1]  # As in a comment.
    if identifier.role is Role.NAME:
        identifier = replace(identifier, text_length=WHOLE)
    return [identifier, *(field for field in labels if field.column is not identifier.column)]


def _ranked(column: Column, penalty: float) -> RankedColumn:
    """Rank one column by its role and its name, and choose how much of its texts to show."""
    role, words = role_of(column), words_of(column.key)
    if role is Role.DATE:
        penalty += _COMPOUND_NAME / 2 if _MAIN_DATES.isdisjoint(words) else 0
    elif role is Role.IDENTIFIER:
        penalty += _RANDOM_ID if words[0].endswith("uid") else 0
    elif RANKS[role] < RANKS[Role.PLAIN] and len(words) > 1:
        penalty += _COMPOUND_NAME
    length = WHOLE
    if role is Role.TEXT and (column.repeats or not is_for_paging(column)):
        length = 80 if column.key else 120
    elif role is Role.TITLE:
        length = 40
    elif role is Role.NAME and is_prose(column):
        length = 200
    return RankedColumn(column, role, RANKS[role] + penalty, length)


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
    adjusted = []
    for field in sorted(fields, key=lambda field: round(field.rank, 1)):
        rank = field.rank
        is_minor = rank > RANKS[Role.KIND] + _INSIDE_WRAPPER
        if is_minor and field.column.is_constant:
            rank += _SAME_IN_ALL
        elif field.role not in (Role.PLAIN, Role.LINK, Role.EMPTY):
            rank += _PER_REPEAT * min(seen[field.role], _MAX_REPEATS)
            seen[field.role] += 1
        adjusted.append(replace(field, rank=rank))
    return sorted(adjusted, key=lambda field: (field.rank, field.column.longest_text))


def _is_unique(column: Column) -> bool:
    """Say whether every item has a short value here, and nearly all of them differ."""
    values = set(column.scalars) - {None}
    return len(values) >= 0.9 * len(column.items_around().values) and column.longest_text <= 300


def _is_sometimes_absent(column: Column) -> bool:
    """Say whether a column holds objects that only some of the records around it have."""
    if not column.records or column.parent is None or column.key is None:
        return False
    return len(column.records) < len(column.parent.records)
