"""Builds the JSON Schema of a function's parameters and of its result, with their descriptions.

pydantic writes each schema. `_ParameterSchemas` corrects it where it would mislead a model, and
`_ResultSchemas` where the runtime writes a value otherwise.
"""

import contextlib
import dataclasses
import enum
import inspect
import re
import textwrap
import typing
import warnings
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterable, Iterator
from dataclasses import dataclass
from types import GenericAlias
from typing import Any, Protocol, get_args, get_origin

import griffe
from pydantic import PydanticSchemaGenerationError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, NoDefault
from pydantic_core import core_schema, to_json

from toolcast.functions.annotations import metadata_of, nested_types, own_annotations
from toolcast.functions.signature import SignatureParameter, arguments_model
from toolcast.jsontext import dump
from toolcast.objects import pydantic_fields
from toolcast.results.files import File
from toolcast.schema.view import NULL_IS_DEFAULT, Schema
from toolcast_gen.sources.python.secrets import hide_secret_default, holds_secret

_ANYTHING: TypeAdapter[Any] = TypeAdapter(Any)
_STYLES = (griffe.parse_google, griffe.parse_numpy, griffe.parse_sphinx)
_NAMED_SECTIONS = {"parameters", "other parameters", "attributes"}
_GOOGLE_HEADING = re.compile(
    r"\n*^((?:Keyword )?(?:Args|Arguments)|Parameters|Params|Attributes|Returns|Raises|Yields):"
    r" *\n+(?= )",
    re.MULTILINE,
)


def schema_of(parameters: Iterable[SignatureParameter]) -> Schema:
    with warnings.catch_warnings(action="ignore"):  # pydantic warns of a default that is not JSON.
        model = arguments_model(parameters)
        model.model_rebuild()  # If a field's type is not defined, this raises and names it.
        return model.model_json_schema(schema_generator=_ParameterSchemas)


def annotated_text(annotation: Any) -> str:
    """Return a description given in `Annotated` as a plain string or as `Doc(...)`."""
    texts = [getattr(item, "documentation", item) for item in metadata_of(annotation)]
    return next((text for text in reversed(texts) if isinstance(text, str)), "")


class _ParameterSchemas(GenerateJsonSchema):
    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        """Keep the order of the signature, where pydantic would sort the keys."""
        return value

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        found = super().generate_inner(schema)
        if keys := schema.get("keys_schema"):  # Any kind of mapping.
            key = self.resolve_ref_schema(self.generate_inner(keys))
            if key.get("type") != "string":
                _describe_keys(self.resolve_ref_schema(found), key)
        return found

    def get_default_value(self, schema: core_schema.WithDefaultSchema) -> Any:
        if "default" not in schema:
            return NoDefault
        try:
            default = _with_sets_sorted(_ANYTHING.dump_python(schema["default"], by_alias=True))
            text = dump(self.encode_default(default))
        except (TypeError, ValueError):  # Such as a sentinel, or infinity.
            return NoDefault
        if holds_secret(schema["default"], "id"):  # Its look is judged later, with its name.
            return NoDefault
        return NoDefault if '"$ref"' in text else default  # pydantic would try to follow it.

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        found = super().default_schema(schema)
        return found | {NULL_IS_DEFAULT: True} if schema.get("default", ...) is None else found

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        """Replace pydantic's very long pattern with a format. pydantic still validates the call."""
        found = super().decimal_schema(schema)
        most = {"digits": schema.get("max_digits"), "decimal places": schema.get("decimal_places")}
        limits = [f"{count} {what}" for what, count in most.items() if count is not None]
        for branch in found.get("anyOf", [found]):
            if branch.get("type") == "string":
                branch.pop("pattern", None)
                branch["format"] = "decimal"
            if limits:
                branch["description"] = f"At most {' and '.join(limits)}."
        return found

    def enum_schema(self, schema: core_schema.EnumSchema) -> JsonSchemaValue:
        """Describe an integer enum's members by name, since the numbers alone mean nothing."""
        found = super().enum_schema(schema)
        if found.get("type") != "integer":
            return found
        names = [member.name for member in schema["members"]]
        if not issubclass(schema["cls"], enum.Flag):
            return found | {"x-enumNames": names}
        legend = ", ".join(map("{} = {}".format, found.pop("enum"), names))
        text = f"{found.get('description', '')} A sum of any of {legend}."
        return found | {"description": text.lstrip()}

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        for value in schema["expected"]:
            if isinstance(value, enum.Enum) and value != value.value:  # pydantic never matches it.
                raise TypeError(f"to use {value} in a Literal, make its class a StrEnum or IntEnum")
        return super().literal_schema(schema)

    def is_subclass_schema(self, schema: core_schema.IsSubclassSchema) -> JsonSchemaValue:
        return self.handle_invalid_for_json_schema(schema, "a class")  # pydantic allows anything.

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        """Require the discriminator, which pydantic needs even if each class has a default."""
        found = super().tagged_union_schema(schema)
        tag = found.get("discriminator", {}).get("propertyName")
        if tag and not all(self._requires(branch, tag) for branch in found["oneOf"]):
            found["required"] = [tag]
        return found

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        return _completed(super().model_schema(schema), schema["cls"])

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> JsonSchemaValue:
        return _completed(super().dataclass_schema(schema), schema["cls"])

    def typed_dict_schema(self, schema: core_schema.TypedDictSchema) -> JsonSchemaValue:
        found = super().typed_dict_schema(schema)
        return _completed(found, schema["cls"]) if "cls" in schema else found

    def named_tuple_schema(self, schema: core_schema.NamedTupleSchema) -> JsonSchemaValue:
        found = super().named_tuple_schema(schema)
        for name, field in zip(schema["cls"]._fields, found.get("prefixItems", ()), strict=False):
            hide_secret_default(field, schema["cls"], name)
        return found

    def _requires(self, branch: Schema, name: str) -> bool:
        with contextlib.suppress(RuntimeError):  # A recursive class has no schema yet.
            branch = self.resolve_ref_schema(branch)
        return name in branch.get("required", ())


def _describe_keys(mapping: Schema, key: Schema) -> None:
    """Constrain the keys of a mapping whose key type is not `str`, since JSON keys are text."""
    mapping.pop("propertyNames", None)
    if values := [True, False] if key.get("type") == "boolean" else key.get("enum"):
        texts = [value if isinstance(value, str) else dump(value) for value in values]
        mapping["propertyNames"] = {"type": "string", "enum": texts}
    elif key.get("type") == "integer":
        mapping["propertyNames"] = {"type": "string", "pattern": "^-?[0-9]+$"}


def _with_sets_sorted(value: Any) -> Any:
    """Sort the sets in a default, so that the output does not depend on the hash seed."""
    if isinstance(value, dict):
        return {key: _with_sets_sorted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_sets_sorted(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(_with_sets_sorted, value), key=to_json)
    return value


def _completed(schema: Schema, cls: type) -> Schema:
    """Add the descriptions that pydantic does not read, and remove secret defaults."""
    generic = getattr(cls, "__pydantic_generic_metadata__", {}).get("origin")
    written = vars(generic or cls).get("__doc__") or ""
    is_automatic = dataclasses.is_dataclass(cls) and written.startswith(f"{cls.__name__}(")
    docstring = read_docstring("" if is_automatic else written)
    if docstring.text:
        schema["description"] = docstring.text
    elif written:
        schema.pop("description", None)
    for name, hint in _field_hints(cls).items():
        field = schema.get("properties", {}).get(_property_name(cls, name))
        if field is None:
            continue
        if text := annotated_text(hint) or docstring.described.get(name):
            field.setdefault("description", text)
        hide_secret_default(field, cls, name)
    return schema


def _field_hints(cls: type) -> dict[str, Any]:
    try:
        hints = typing.get_type_hints(cls, include_extras=True)
    except Exception:  # Evaluating runs the user's code, which can raise anything.
        return dict.fromkeys(own_annotations(cls))
    return {name: _unqualified(hint) for name, hint in hints.items()}


def _unqualified(hint: Any) -> Any:
    origin = getattr(typing.get_origin(hint), "__name__", None)
    is_qualified = origin in ("Required", "NotRequired", "ReadOnly")
    return _unqualified(typing.get_args(hint)[0]) if is_qualified else hint


def _property_name(cls: type, field_name: str) -> str:
    field = (pydantic_fields(cls) or {}).get(field_name)
    alias = getattr(field, "validation_alias", None)
    choices = getattr(alias, "choices", [alias])
    return next((choice for choice in choices if isinstance(choice, str)), field_name)


@dataclass(frozen=True)
class Docstring:
    text: str
    described: dict[str, str]  # The description of each parameter or attribute.


def read_docstring(text: str | None) -> Docstring:
    # griffe needs a blank line above a heading and none below it, which many docstrings lack.
    spaced = _GOOGLE_HEADING.sub(r"\n\n\1:\n", _dedented(text or ""))
    docstring = griffe.Docstring(f"\n{spaced}")  # The new line keeps it from dedenting again.
    readings = [_from_sections(parse(docstring, warnings=False)) for parse in _STYLES]
    # Choose the style that finds the most descriptions and leaves the least plain text.
    return min(readings, key=lambda reading: (-len(reading.described), len(reading.text)))


def _dedented(text: str) -> str:
    """Remove the docstring's indent, but keep the items under a first-line heading indented."""
    first, _, rest = inspect.cleandoc(text).partition("\n")
    if _GOOGLE_HEADING.match(f"{first}\n ") and not rest.startswith((" ", "\n")):
        rest = textwrap.indent(rest, "    ")
    return f"{first}\n{rest}"


def _from_sections(sections: list[Any]) -> Docstring:
    texts = []
    described: dict[str, str] = {}
    for section in sections:
        kind = section.kind.value
        if kind == "text":
            texts.append(section.value)
        elif kind == "admonition":
            texts.append(f"{section.title}: {section.value.description}")
        elif kind in _NAMED_SECTIONS:
            described |= {item.name: item.description for item in section.value}
    return Docstring("\n\n".join(texts), described)


def returned_schema(annotation: Any) -> Schema | None:
    """Return the schema of the JSON that a model is given, or None if the type does not tell."""
    if get_origin(annotation) in (Awaitable, Coroutine):
        annotation = get_args(annotation)[-1]
    if get_origin(annotation) in (Iterator, Generator):  # Its items are gathered in a list.
        annotation = GenericAlias(list, get_args(annotation)[:1])
    if annotation is bytes:  # A few are written as base64, and more are described as a file.
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return TypeAdapter(annotation).json_schema(
                mode="serialization", by_alias=True, schema_generator=_ResultSchemas
            )
    except Exception:  # pydantic raises many classes here, and runs the user's code.
        return None


class _ResultSchemas(GenerateJsonSchema):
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

    def enum_schema(self, schema: core_schema.EnumSchema) -> JsonSchemaValue:
        names = [member.name for member in schema["members"]]
        return super().enum_schema(schema) | {"x-enumNames": names}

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
