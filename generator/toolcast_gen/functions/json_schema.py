"""pydantic's JSON Schema for a function's parameters, with what it leaves out put back."""

import contextlib
import dataclasses
import typing
import warnings
from collections.abc import Iterable
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from toolcast.functions.annotations import metadata_of
from toolcast.functions.signature import Parameter, arguments_model
from toolcast.jsontext import dump
from toolcast.schemas import Schema
from toolcast_gen.functions.docstrings import read_docstring
from toolcast_gen.schemas.flat import NULL_IS_DEFAULT


def schema_of(parameters: Iterable[Parameter]) -> Schema:
    with warnings.catch_warnings(action="ignore"):  # A default that is not JSON is just not shown.
        return arguments_model(parameters).model_json_schema(schema_generator=_Generator)


def annotated_text(annotation: Any) -> str:
    """Return a description given in `Annotated` as a plain string or as `Doc(...)`."""
    texts = (getattr(item, "documentation", item) for item in metadata_of(annotation))
    return next((text for text in texts if isinstance(text, str)), "")


class _Generator(GenerateJsonSchema):
    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        found = super().default_schema(schema)
        default = schema.get("default", ...)
        if isinstance(default, set | frozenset) and "default" in found:
            found["default"] = sorted(found["default"], key=dump)  # Whatever the hash seed.
        return found | {NULL_IS_DEFAULT: True} if default is None else found

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        """pydantic's pattern runs to several lines, and its own validation follows anyway."""
        found = super().decimal_schema(schema)
        for branch in found.get("anyOf", [found]):
            if branch.get("type") == "string":
                branch.pop("pattern", None)
                branch["format"] = "decimal"
        return found

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        return _with_descriptions(super().model_schema(schema), schema["cls"])

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> JsonSchemaValue:
        return _with_descriptions(super().dataclass_schema(schema), schema["cls"])

    def typed_dict_schema(self, schema: core_schema.TypedDictSchema) -> JsonSchemaValue:
        found = super().typed_dict_schema(schema)
        return _with_descriptions(found, schema["cls"]) if "cls" in schema else found


def _with_descriptions(schema: Schema, cls: type) -> Schema:
    """Describe fields from `Annotated` strings and from the class's docstring."""
    written = vars(cls).get("__doc__") or ""
    is_automatic = dataclasses.is_dataclass(cls) and written.startswith(f"{cls.__name__}(")
    docstring = read_docstring("" if is_automatic else written)
    if docstring.text:
        schema["description"] = docstring.text
    hints: dict[str, Any] = {}
    with contextlib.suppress(NameError):
        hints = typing.get_type_hints(cls, include_extras=True)
    for name, hint in hints.items():
        if typing.get_origin(hint) in (typing.Required, typing.NotRequired):
            hint = typing.get_args(hint)[0]
        alias = getattr(getattr(cls, "__pydantic_fields__", {}).get(name), "validation_alias", None)
        field = schema.get("properties", {}).get(alias if isinstance(alias, str) else name)
        if field is not None and (text := annotated_text(hint) or docstring.described.get(name)):
            field.setdefault("description", text)
    return schema
