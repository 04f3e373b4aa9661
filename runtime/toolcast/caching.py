"""A `cached_property` that takes no lock.

Up to Python 3.11, the standard one has one lock for all instances of a class. A thread that holds
it during a fork leaves the child unable to use that property of any object.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class cached_property(Generic[T]):
    """Computes an attribute on first use. If two threads both do, they get the same value."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value: T = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value
