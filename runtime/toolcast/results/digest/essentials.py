"""Picks the fields that no item should lack: what identifies it, and what says what it is."""

from collections.abc import Iterator
from dataclasses import replace

from toolcast.results.digest.ranking import RANKS, WHOLE, RankedColumn
from toolcast.results.digest.roles import Role, words_of

_MAX_LABELS = 6
_START_OF_TEXT = 40  # Characters.
_SHORT_IDENTIFIER, _LONGEST_IDENTIFIER = 30, 300
_NAMES = (Role.NAME, Role.TITLE)


def essentials(fields: list[RankedColumn]) -> list[RankedColumn]:
    """Return an item's identifier and then its labels, from its fields in the order of rank."""
    usable = [field for field in fields if field.role is not Role.EMPTY] or fields
    if not usable:
        return []
    identifier = next(_identifiers(usable))
    labels = [field for field in usable if _is_prominent(field)][:_MAX_LABELS]
    if all(field.role not in _NAMES for field in labels):
        labels += sorted(_in_place_of_a_name(usable, identifier), key=lambda field: field.rank)
    labels.sort(key=_is_long_identifier)  # An item's second one says less than its name.
    if identifier.role is Role.NAME:
        identifier = replace(identifier, text_length=WHOLE)
    identifier = replace(identifier, companions=tuple(_other_identifiers(identifier, usable)))
    return [identifier, *(field for field in labels if field.column is not identifier.column)]


def _identifiers(fields: list[RankedColumn]) -> Iterator[RankedColumn]:
    """Yield the fields that could identify an item, the likeliest first."""
    own = (f for f in fields if f.role is Role.IDENTIFIER or _is_own_name(f))
    yield from filter(_is_unique, own)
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


def _in_place_of_a_name(
    fields: list[RankedColumn], identifier: RankedColumn
) -> Iterator[RankedColumn]:
    """Yield what tells an item with no plain name: a payment's amount, or a comment's text."""
    choices = [(Role.AMOUNT, *_NAMES), (Role.KIND,), (Role.TEXT,)]
    if identifier.role not in (Role.IDENTIFIER, Role.NAME):
        choices.insert(0, (Role.DATE,))  # A message or a measurement is often known by its time.
    near = [field for field in fields if field.rank < RANKS[Role.LINK]]
    for roles in choices:
        found = (f for f in near if f.role in roles and (f.companions or not f.column.is_constant))
        if field := next(found, None):
            is_text = field.role is Role.TEXT
            yield replace(field, text_length=_START_OF_TEXT) if is_text else field


def _is_prominent(field: RankedColumn) -> bool:
    return field.rank < RANKS[Role.KIND]


def _is_long_identifier(field: RankedColumn) -> bool:
    return field.role is Role.IDENTIFIER and field.column.longest_text > _SHORT_IDENTIFIER


def _is_own_name(field: RankedColumn) -> bool:
    return field.role is Role.NAME and _is_prominent(field)


def _is_own_link(field: RankedColumn) -> bool:
    return any(words_of(column.key) == ("self",) for column in field.column.lineage())


def _is_unique(field: RankedColumn) -> bool:
    """Say whether every item has a short value here, and nearly all of them differ."""
    column = field.column
    values = set(column.scalars) - {None}
    is_short = column.longest_text <= _LONGEST_IDENTIFIER
    return is_short and len(values) >= 0.9 * len(column.items_around().values)
