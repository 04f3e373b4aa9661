"""The markers that a module of Python tools can use: `Injected` and `read_only`."""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias, TypeVar

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

INJECTED = object()
_READ_ONLY = "__toolcast_read_only__"

Injected: TypeAlias = Annotated[T, INJECTED]
"""Marks a parameter that the application supplies and the model never sees.

`user: Injected[User]` receives `context["user"]` as it is, without validation. If the key is
missing, the parameter's default applies. With no default, the call fails with a `SetupError`.
"""


def read_only(function: F) -> F:
    """Mark a function as one that changes nothing, and return it.

    The mark sets `Call.read_only` and satisfies `--read-only`. An unmarked function counts as a
    write. toolcast takes the mark on trust, and reads it when the package is generated.
    """
    # Reading a static or class method gives the function inside it, so mark that function.
    setattr(getattr(function, "__func__", function), _READ_ONLY, True)
    return function


def is_dependency(value: object) -> bool:
    """Say whether a value is FastAPI's `Depends(...)` or `Security(...)`, without importing it."""
    return any(base.__name__ == "Depends" for base in type(value).__mro__)


def is_read_only(function: object) -> bool:
    return hasattr(function, _READ_ONLY)
