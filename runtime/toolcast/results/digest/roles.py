"""Guesses what a column is for, from words that all APIs use and from a sample of its values."""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import islice

from toolcast.results.digest.columns import Column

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
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LINK = re.compile(r"[a-z][a-z+]*://\S+$")
_PROSE = re.compile(r"[^!-~]")  # A space, or a script that is written without spaces.


@lru_cache(maxsize=4096)
def _words(key: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(key))


def words_of(key: str | None) -> tuple[str, ...]:
    """Split `created_at` or `createdAt` into lower-case words."""
    return _words((key or "")[-64:])


def own_words(column: Column) -> tuple[str, ...]:
    """Return the words of a field's name, without those that do not narrow its meaning.

    `display_name` is a `name`, and in a list called `orders`, `order_id` is an `id`.
    """
    words, items = words_of(column.key), column.parent
    if words in _OTHER_WORDS_FOR_NAME:
        return words[-1:]
    if len(words) < 2 or not items or items.key is not None or not items.parent:
        return words
    noun, plural = "".join(words[:-1]), "".join(words_of(items.parent.key))
    forms = (noun, f"{noun}s", f"{noun}es", f"{noun[:-1]}ies", f"{noun}list")
    return words[-1:] if plural.endswith(forms) else words


def role_of_key(key: str | None) -> Role:
    """Return the role that a field's name suggests. The last word decides: `due_date` is a date."""
    return _role_of_words(words_of(key))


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
    if not _CURSOR_WORDS.isdisjoint(words_of(column.key)):
        return True
    words = {word for part in islice(column.lineage(), 2) for word in words_of(part.key)}
    is_text = column.longest_text > _LONG_TEXT and any(map(_PROSE.search, _sample_texts(column)))
    return not is_text and not words.isdisjoint(_CURSOR_WORDS | _PAGING_WORDS)


def has_identifier(column: Column) -> bool:
    """Say whether a column's records have an identifier of their own."""
    keys = (key for record in column.records[:3] for key in record)
    return any(role_of_key(key) is Role.IDENTIFIER for key in keys)


def has_label(column: Column) -> bool:
    """Say whether a column's records have a name, a title or a state of their own."""
    return any(role_of_key(key) in LABELS for key in column.fields)


def is_content(column: Column) -> bool:
    """Say whether a column is named like the content of an envelope, such as `data`."""
    words = words_of(column.key)
    return len(words) == 1 and words[0] in _CONTENT_WORDS


def wrapped_value(column: Column) -> Column | None:
    """Return the scalars that an identifier or a label holds, if it is an object or a list.

    Examples are `state: {code, name}`, `title: {rendered}` and `names: ["web"]`.
    """
    role = role_of_key(column.key)
    if not column.repeats or len(words_of(column.key)) != 1:
        return None
    if role is Role.IDENTIFIER:
        roles = [role, Role.REFERENCE]
    elif role in LABELS:
        roles = [role, *LABELS, Role.TEXT]
    else:
        return None
    inner: Column | None = column
    for _ in range(_MAX_WRAPPING):
        inner = inner and _part_of(inner, roles)
        if inner and inner.scalars and not (inner.is_empty or inner.records or inner.collections):
            return inner if role is Role.TITLE or inner.longest_text <= _LONGEST_TOKEN else None
    return None


def _part_of(column: Column, roles: list[Role]) -> Column | None:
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
