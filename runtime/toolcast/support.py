"""What generated packages import. Users have committed that code, so no name may leave here."""

from collections.abc import Callable
from typing import TypeVar

from toolcast.dispatch.loading import load
from toolcast.http.request import body_fields
from toolcast.package.manifest import require_format
from toolcast.package.unset import UNSET, Unset

__all__ = ["body_fields", "load", "or_default", "require_format"]

T = TypeVar("T")


def or_default(value: T | Unset, function: Callable[..., object], parameter: str) -> T:
    """Return `value`, or the function's own default for the parameter if it is unset."""
    if value is not UNSET:
        return value
    from toolcast.functions.signature import parameters_of  # Imported on use: it loads pydantic.

    default: T = parameters_of(function)[parameter].default_value()
    return default
