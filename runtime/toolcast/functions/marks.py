"""The two marks that a module of Python tools can use."""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias, TypeVar

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

INJECTED = object()
_READ_ONLY = "__toolcast_read_only__"

Injected: TypeAlias = Annotated[T, INJECTED]
"""`user: Injected[User]` hides a parameter from the model and fills it from `context["user"]`."""


def read_only(function: F) -> F:
    """Mark a function as one that changes nothing. Any other counts as a write."""
    # A static or class method hands out the function inside it, so the mark goes there.
    setattr(getattr(function, "__func__", function), _READ_ONLY, True)
    return function


def is_read_only(function: object) -> bool:
    return hasattr(function, _READ_ONLY)
