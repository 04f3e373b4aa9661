"""Finds the pydantic secrets that a function is given, so that they are masked in its result."""

import base64
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

_MAX_VALUES = 1_000  # For each argument. It may be a large collection, and every call pays.


def secret_texts(argument: Any) -> Iterator[str]:
    """Yield each secret in an argument, looking inside collections, dataclasses and models."""
    values = [argument]
    for value in values:  # The list grows, so the values nearest the top are seen first.
        if hasattr(type(value), "get_secret_value"):
            yield from _as_texts(value.get_secret_value())
        else:
            values += islice(_children(value), _MAX_VALUES - len(values))


def _children(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if hasattr(type(value), "__pydantic_fields__") and hasattr(value, "__dict__"):
        return list(vars(value).values())
    return (getattr(value, name, None) for name in getattr(type(value), "__dataclass_fields__", ()))


def _as_texts(secret: Any) -> list[str]:
    if isinstance(secret, bytes):  # A result has bytes as base64, and a message has their repr.
        encoded = base64.urlsafe_b64encode(secret).decode()
        return [secret.decode(errors="replace").strip(), encoded, repr(secret)[2:-1]]
    return [secret.strip()] if isinstance(secret, str) else []
