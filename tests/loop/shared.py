"""Tools with injected objects. The tests give them handlers."""

from toolcast import Injected


def first(a: Injected[object], key: str) -> object:
    """Use the first object."""


def second(b: Injected[object], key: str) -> object:
    """Use the second object."""


def both(a: Injected[object], b: Injected[object], key: str) -> object:
    """Use both objects."""
