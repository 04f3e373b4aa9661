"""Converts a pinned value to the type of a function's parameter."""

from collections.abc import Callable
from functools import cache
from typing import Any

from pydantic import BaseModel

from toolcast.functions.signature import arguments_model, parameters_of
from toolcast.jsontext import dump


def converted(function: Callable[..., object], parameter: str, text: str) -> Any:
    """Return a fresh instance of the parameter's type for JSON text."""
    model = _model(function, parameter).model_validate_json(f"{{{dump(parameter)}:{text}}}")
    return getattr(model, next(iter(type(model).model_fields)))


@cache
def _model(function: Callable[..., object], parameter: str) -> type[BaseModel]:
    return arguments_model([parameters_of(function)[parameter]])
