"""Builds the JSON Schema of what a function returns, for checking `--fields`."""

import typing
import warnings
from collections.abc import Awaitable, Coroutine

from pydantic import TypeAdapter

from toolcast.schema.view import Schema


def returned_schema(annotation: typing.Any) -> Schema | None:
    """Return the schema of the JSON that a model is given, or None if the type does not tell."""
    if typing.get_origin(annotation) in (Awaitable, Coroutine):
        annotation = typing.get_args(annotation)[-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            return TypeAdapter(annotation).json_schema(mode="serialization", by_alias=True)
    except Exception:  # pydantic raises many classes here, and runs the user's code.
        return None
