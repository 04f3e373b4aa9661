"""Writes a flattened schema as a short sketch, such as `{port: integer, headers?: [{…}]}`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from toolcast.jsontext import dump
from toolcast.schema.view import (
    ENUM_NAMES,
    Schema,
    SchemaChoice,
    choice_of,
    is_free_form,
    undeclared_values,
)

_MAX_DEPTH = 3
_ALWAYS_SHOWN = re.compile(r"\{…\}|\[…\]|^('[^']*'|-?\d+(\(\w+\))?)$")  # A container or a constant.
_MAX_ENUM_VALUES = 8
NUMBER_SIZES = {"int32", "int64", "float", "double"}


def sketch(schema: Schema, named_schemas: Mapping[str, Schema], length: int) -> str:
    """Return the most detailed sketch that has at most `length` characters.

    The least detailed one has every field's name and no plain types, and is returned even if it is
    longer.
    """
    best = Sketcher(named_schemas, with_types=False).value(schema, 1)
    for depth in range(1, _MAX_DEPTH + 1):
        if len(best) > length:
            break
        detailed = Sketcher(named_schemas, with_types=True).value(schema, depth)
        if len(detailed) > length:
            break
        best = detailed
    return best


class Sketcher:
    """Writes sketches at one level of detail. Without `with_types`, a plain field is a name."""

    def __init__(
        self, named_schemas: Mapping[str, Schema], *, with_types: bool, with_null: bool = True
    ) -> None:
        self.named_schemas = named_schemas
        self._with_types, self._with_null = with_types, with_null

    def value(self, schema: Schema, depth: int, lists: int = 0) -> str:
        """Show `depth` levels of objects. `lists` counts the lists that we are directly inside."""
        choice = choice_of(schema, self.named_schemas)
        tagged = zip(choice.schemas, choice.tags, strict=True)
        options = [self._single(branch, choice, tag, depth, lists) for branch, tag in tagged]
        shows_null = choice.nullable and (self._with_null or not options)
        return "|".join(dict.fromkeys(options + ["null"] * shows_null))

    def _single(
        self, schema: Schema, choice: SchemaChoice, tag: Sequence[Any], depth: int, lists: int
    ) -> str:
        kind = str(schema.get("type", "any"))
        if kind == "object":
            return self.object(schema, tag, depth) if depth else "{…}"
        if kind == "array":
            if lists == 2 or not (depth or self._with_types):
                return "[…]"
            items = schema.get("prefixItems") or [schema.get("items", {})]
            return f"[{', '.join(self.value(item, depth, lists + 1) for item in items)}]"
        if values := schema.get("enum"):
            more = ["…"] if len(values) > _MAX_ENUM_VALUES else []
            return "|".join([*enum_literals(values[:_MAX_ENUM_VALUES], choice), *more])
        stated = "base64" if schema.get("format") == "byte" else schema.get("format")
        return f"{kind}({stated})" if stated and stated not in NUMBER_SIZES else kind

    def object(self, schema: Schema, tag: Sequence[Any], depth: int) -> str:
        fields = []
        discriminator, *tags = tag or [None]
        for name, child in schema.get("properties", {}).items():
            if inner := self.value(child, depth - 1):
                inner = "|".join(map(literal, tags)) if name == discriminator else inner
                key = field_name(name) + ("" if name in schema.get("required", ()) else "?")
                is_shown = self._with_types or name == discriminator or _ALWAYS_SHOWN.search(inner)
                fields.append(f"{key}: {inner}" if is_shown else key)
        if others := [{}] if is_free_form(schema) else undeclared_values(schema):
            fields.append(f"<key>: {self.value({'anyOf': others}, depth - 1)}")
        return f"{{{', '.join(fields)}}}"


def field_name(name: str) -> str:
    return name if re.fullmatch(r"[\w$.-]+", name) else dump(name)


def literal(value: Any) -> str:
    """Write a value for a sketch. Text gets single quotes, which need no escaping in JSON."""
    return f"'{value}'" if isinstance(value, str) and "'" not in value else dump(value)


def enum_literals(values: Sequence[Any], choice: SchemaChoice) -> list[str]:
    """Write some of a choice's enum values. A number has its name, if any, as in `2(High)`."""
    annotations = [*(inner.annotations for inner in choice.alternatives), choice.annotations]
    names = {
        literal(v): f"({name})" for found in annotations for v, name in found.get(ENUM_NAMES, ())
    }
    return [text + names.get(text, "") for text in map(literal, values)]
