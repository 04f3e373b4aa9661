"""Adds a parameter's example to its description, to show a model the format."""

import re
from typing import Any

from toolcast.documents.nodes import Node
from toolcast.jsontext import dump
from toolcast.schema.paths import objects_in
from toolcast.schema.view import Schema, SchemaChoice, choice_of, compile_with
from toolcast_gen.schemas import keywords
from toolcast_gen.sources.openapi.examples import examples_in
from toolcast_gen.text import prose

MAX_EXAMPLE_CHARACTERS = 60

_GIVES_AN_EXAMPLE = re.compile(r"(?i)\bexamples?\b|\be\.?g\b|\bsuch as\b|\bfor instance\b")
# What documentation tools fill in where the author gave no example.
_PLACEHOLDERS: tuple[object, ...] = ("", "string", [], ["string"], {})


def with_example(schema: Schema, holders: list[Node], named_schemas: dict[str, Schema]) -> Schema:
    """Add the first short and valid example among `holders`, unless the description has one."""
    examples = [value for holder in holders for value in examples_in(holder)]
    if not examples:
        return schema
    choice = choice_of(schema, named_schemas)
    description = choice.annotations.get("description", "")
    if _GIVES_AN_EXAMPLE.search(description) or _lists_its_values(choice, named_schemas):
        return schema
    if any(one.get("additionalProperties") for one in objects_in([schema], named_schemas)):
        return schema  # A model writes a map as a list of pairs, unlike the example.
    types = [one.schema["type"] for one in choice.alternatives if "type" in one.schema]
    for written in filter(keywords.is_json, examples):
        value = keywords.normalized(keywords.as_type(written, types) if types else written)
        text = dump(value)
        if len(text) > MAX_EXAMPLE_CHARACTERS or value in _PLACEHOLDERS:
            continue
        words = re.escape(value if isinstance(value, str) else text)
        is_described = re.search(rf"(?<!\w){words}(?!\w)", description)
        default = choice.annotations.get("default")
        # A number's default shows its format already, and another number would only compete.
        if is_described or value == default or isinstance(default, int | float):
            return schema
        if _is_valid(value, schema, named_schemas):
            return schema | {"description": prose.join_sentences(description, f"Example: {text}.")}
    return schema


def _is_valid(value: Any, schema: Schema, named_schemas: dict[str, Schema]) -> bool:
    try:
        return compile_with(schema, named_schemas).is_valid(value)
    except ValueError:  # The build reports a schema that does not compile.
        return False


def _lists_its_values(choice: SchemaChoice, named_schemas: dict[str, Schema]) -> bool:
    """Say whether a value is a boolean, an enum or a list of either, and so needs no example."""
    values = [
        inner.schema
        for one in choice.alternatives
        for inner in choice_of(one.schema.get("items", one.schema), named_schemas).alternatives
    ]
    return all("enum" in schema or schema.get("type") == "boolean" for schema in values)
