"""Keeps a JSON value as bytes until it is needed."""

import marshal
from typing import Generic, TypeVar

T = TypeVar("T")


class Packed(Generic[T]):
    """A JSON value in one object, for the many tools of a large API that are never called.

    As dicts and lists they would take several times the memory, and every full garbage collection
    would walk them. The bytes never leave this process.
    """

    def __init__(self, value: T) -> None:
        self._bytes = marshal.dumps(value)  # type: ignore[arg-type]

    def unpack(self) -> T:
        """Return a new copy of the value."""
        value: T = marshal.loads(self._bytes)
        return value
