"""Looks through decorators, `functools.partial` and `partialmethod` to the function inside."""

import inspect
from collections.abc import Callable
from functools import partial, partialmethod
from typing import Any

from toolcast.functions.deferred import signature_of

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def layers_of(function: Callable[..., Any]) -> list[Any]:
    """Return `function` and everything that it wraps, from the outside in."""
    layers: list[Any] = [function]
    while (inner := _wrapped_by(layers[-1])) is not None:
        if len(layers) > 100:  # A mock or a proxy can have a `__wrapped__` at every depth.
            raise TypeError("A function's wrappers never end.")
        layers.append(inner)
    return layers


def innermost(function: Callable[..., Any]) -> Any:
    """Return the function that was written with `def`."""
    return layers_of(function)[-1]


def bound_names(function: Callable[..., Any]) -> set[str]:
    """Return the parameters to which a partial, at any depth, has given a value."""
    names: set[str] = set()
    for layer in reversed(layers_of(function)):
        if isinstance(layer, partial | partialmethod):
            # `inspect.signature` leaves out what is bound by position, unless
            # `functools.update_wrapper` has sent it past the partial.
            if hasattr(layer, "__wrapped__"):
                parameters = signature_of(layer.func).parameters.values()
                free = [p.name for p in parameters if p.kind in _POSITIONAL and p.name not in names]
                names.update(free[: len(layer.args)])
            names.update(layer.keywords)
    return names


def _wrapped_by(layer: Any) -> Any:
    if isinstance(layer, partial | partialmethod):
        return layer.func
    if inspect.ismethod(layer):
        return layer.__func__
    # A partialmethod is read from its class as a plain function, which points back at it.
    # `functools.wraps` copies that pointer to a decorator, so `__wrapped__` is tried first.
    for attribute in ("__wrapped__", "__partialmethod__", "_partialmethod"):
        if (inner := getattr(layer, attribute, None)) is not None:
            return inner
    return None
