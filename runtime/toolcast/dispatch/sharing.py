"""Finds the injected objects that two calls must not use at the same time."""

from collections.abc import Iterator
from datetime import date, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from numbers import Number
from pathlib import PurePath
from types import BuiltinMethodType, MethodType, NoneType
from typing import Any
from uuid import UUID

from toolcast.dispatch.job import Job, injected_values

_SCALARS = (
    NoneType,
    str,
    bytes,
    Number,
    Decimal,
    Enum,
    UUID,
    PurePath,
    date,
    time,
    timedelta,
    tzinfo,
)
_THREAD_SAFE_MODULES = {"_thread", "threading", "_queue", "queue", "logging"}


def shared_objects(job: Job) -> set[int]:
    """Return the `id` of each mutable object that a call is given, unless it is thread-safe."""
    thread_safe = job.tool.package.options.get("thread_safe", ())
    return {
        id(part)
        for key, value in injected_values(job).items()
        if key not in thread_safe
        for part in parts_of(value)
        if not is_scalar(part) and type(part).__module__ not in _THREAD_SAFE_MODULES
    }


def is_scalar(value: object) -> bool:
    """Whether a value is immutable and has no parts. pydantic's secret types count."""
    return isinstance(value, _SCALARS) or hasattr(type(value), "get_secret_value")


def parts_of(value: Any) -> Iterator[Any]:
    """Yield the scalars and the mutable objects in a value, looking inside immutable containers."""
    kind = type(value)
    if isinstance(value, tuple):
        children = list(value)
    elif isinstance(value, frozenset):
        children = sorted(value, key=repr)
    elif isinstance(value, MethodType | BuiltinMethodType):
        children = [value.__self__]
    elif hasattr(kind, "__dataclass_params__") and kind.__dataclass_params__.frozen:
        children = [getattr(value, name, None) for name in kind.__dataclass_fields__]
    elif hasattr(kind, "__pydantic_fields__") and getattr(kind, "model_config", {}).get("frozen"):
        children = list(vars(value).values())
    else:
        yield value
        return
    for child in children:
        yield from parts_of(child)
