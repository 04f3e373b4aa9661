"""What generated packages import. Users have committed that code, so no name may leave here."""

from collections.abc import Callable
from typing import Any, TypeVar

from toolcast.dispatch.toolset import load
from toolcast.package.manifest import require_format
from toolcast.package.requests import UNSET, Unset, body_fields

__all__ = ["body_fields", "load", "or_default", "pinned_argument", "require_format"]

T = TypeVar("T")


def or_default(value: T | Unset, function: Callable[..., object], parameter: str) -> T:
    """Return `value`, or the function's own default for the parameter if it is unset."""
    if value is not UNSET:
        return value
    from toolcast.functions.signature import parameters_of  # Imported on use: it loads pydantic.

    default: T = parameters_of(function)[parameter].default_value()
    return default


def pinned_argument(function: Callable[..., object], parameter: str, text: str) -> Any:
    """Return a pin's JSON text as an instance of the type that the function's parameter has."""
    from toolcast.functions.binding import pinned_value  # Imported on use: it loads pydantic.

    return pinned_value(function, parameter, text)
