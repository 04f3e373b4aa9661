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


_ROLE_OF_WORD = {
    word: role
    for role, words in {
        Role.IDENTIFIER: "id uid uuid guid gid sid oid pk identifier key number sha hash arn urn",
        Role.NAME: "name login username handle slug email filename path namespace sku",
        Role.TITLE: "title subject summary headline label caption message",
        Role.STATE: "state status phase",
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


def role_of_key(key: str | None) -> Role:
    """Return the role that a field's name suggests. The last word decides: `due_date` is a date."""
    words = words_of(key)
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
    role = role_of_key(column.key)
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


def _sample_texts(column: Column) -> list[str]:
    texts = (value for value in column.scalars if isinstance(value, str) and value)
    return list(islice(texts, _SAMPLE))
