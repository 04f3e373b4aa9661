"""Builds the JSON Schema of what a function returns."""

import typing
import warnings
from collections.abc import Awaitable, Coroutine

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from toolcast.schema.view import Schema


def returned_schema(annotation: typing.Any) -> Schema | None:
    """Return the schema of the JSON that a model is given, or None if the type does not tell."""
    if typing.get_origin(annotation) in (Awaitable, Coroutine):
        annotation = typing.get_args(annotation)[-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            return TypeAdapter(annotation).json_schema(
                mode="serialization", by_alias=True, schema_generator=_AsWritten
            )
    except Exception:  # pydantic raises many classes here, and runs the user's code.
        return None


class _AsWritten(GenerateJsonSchema):
    def field_is_required(self, field: typing.Any, total: bool) -> bool:
        """A model's or a dataclass's field is in the JSON even if it has a default."""
        if field["type"] == "typed-dict-field" or field.get("serialization_exclude_if"):
            return super().field_is_required(field, total)
        return True
