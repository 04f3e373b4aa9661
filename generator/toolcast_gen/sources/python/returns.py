"""Reads what a function returns: its JSON Schema, and any class in it that has no JSON form."""

import inspect
import warnings
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator
from types import GenericAlias
from typing import Any, Protocol, get_args, get_origin

from pydantic import PydanticSchemaGenerationError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from toolcast.functions.annotations import metadata_of, nested_types
from toolcast.results.files import File
from toolcast.schema.view import Schema


def returned_schema(annotation: Any) -> Schema | None:
    """Return the schema of the JSON that a model is given, or None if the type does not tell."""
    if get_origin(annotation) in (Awaitable, Coroutine):
        annotation = get_args(annotation)[-1]
    if get_origin(annotation) in (Iterator, Generator):  # Its items are gathered in a list.
        annotation = GenericAlias(list, get_args(annotation)[:1])
    if annotation in (bytes, File):  # The result has no body, only a description of the file.
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return TypeAdapter(annotation).json_schema(
                mode="serialization", by_alias=True, schema_generator=_AsWritten
            )
    except Exception:  # pydantic raises many classes here, and runs the user's code.
        return None


class _AsWritten(GenerateJsonSchema):
    """Corrects pydantic's schema where the runtime writes a value otherwise."""

    def dataclass_schema(self, schema: Any) -> Schema:
        if schema["cls"] is File:
            text = {"type": "string"}
            fields = {
                "media_type": text,
                "bytes": {"type": "integer"},
                "filename": text,
                "handle": text,
            }
            return {"type": "object", "properties": fields, "required": ["media_type", "bytes"]}
        return {} if _is_runtime_type(schema["cls"]) else super().dataclass_schema(schema)

    def field_is_required(self, field: Any, total: bool) -> bool:
        """A model's or a dataclass's field is in the JSON even if it has a default."""
        if field["type"] == "typed-dict-field" or field.get("serialization_exclude_if"):
            return super().field_is_required(field, total)
        return True


def unwritable_class(returns: Any) -> type | None:
    """Return a class in a result's type that has no JSON form, such as an ORM's mapped class."""
    nodes = (get_origin(node) or node for node, _ in nested_types(returns, _is_written_as_declared))
    return next((node for node in nodes if isinstance(node, type) and _has_no_json(node)), None)


def _is_written_as_declared(node: Any) -> bool:
    """Say whether the types inside a type tell what is written. A serializer changes that."""
    if decorators := getattr(node, "__pydantic_decorators__", None):
        has_encoders = "json_encoders" in getattr(node, "model_config", ())
        return not (decorators.field_serializers or decorators.model_serializers or has_encoders)
    marks = metadata_of(node)
    if any(getattr(mark, "exclude", False) for mark in marks):
        return False
    if any(hasattr(mark, "__get_pydantic_core_schema__") for mark in marks):
        return False
    origin = get_origin(node) or node
    return not (isinstance(origin, type) and (_is_runtime_type(origin) or _has_no_json(origin)))


def _is_runtime_type(cls: type) -> bool:
    """Say whether the runtime has its own way to write a class."""
    return cls.__module__.partition(".")[0] in ("toolcast", "numpy")


def _has_no_json(cls: type) -> bool:
    if cls in (Callable, type):
        return True
    is_plain = issubclass(cls, str | int | float | bytes | list | tuple | dict | set | Iterator)
    is_record = hasattr(cls, "__dataclass_fields__") or hasattr(cls, "__pydantic_serializer__")
    # These are never the class of a value: protocols, typing's own forms and descriptors.
    is_abstract = inspect.isabstract(cls) or Protocol in cls.__bases__
    is_form = cls.__module__ in ("typing", "types", "typing_extensions") or hasattr(cls, "__get__")
    if is_plain or is_record or is_abstract or is_form or _is_runtime_type(cls):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            TypeAdapter(cls)
    except Exception as error:  # pydantic raises many classes here, and runs the user's code.
        is_unknown = isinstance(error, PydanticSchemaGenerationError)
        return is_unknown and all(map(_has_no_json, type.__subclasses__(cls)))
    return False
