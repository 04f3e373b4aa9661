"""Reads a document's examples: as calls to try, and to show a model a parameter's format."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from toolcast import jsontext
from toolcast.documents.nodes import Node
from toolcast.documents.openapi import Operation
from toolcast.jsontext import dump
from toolcast.names import looks_like_credential
from toolcast.prose import join_sentences
from toolcast.schema.paths import objects_in
from toolcast.schema.view import Schema, SchemaChoice, choice_of, compile_with
from toolcast_gen.schemas import keywords

MAX_EXAMPLE_CHARACTERS = 60

_GIVES_AN_EXAMPLE = re.compile(r"(?i)\bexamples?\b|\be\.?g\b|\bsuch as\b|\bfor instance\b")
# What documentation tools fill in where the author gave no example.
_PLACEHOLDERS: tuple[object, ...] = ("", "string", [], ["string"], {})


def example_calls(operation: Operation) -> list[dict[str, Any]]:
    """Return a call for each example. The calls have only a body, and may be invalid."""
    content = operation.node["requestBody"].followed_or_empty()["content"]
    holders = [media.followed_or_empty() for _, media in content.entries()]
    parameters = (node.followed_or_empty() for node in operation.node["parameters"].elements())
    holders += [parameter for parameter in parameters if parameter.text("in") == "body"]
    holders += [holder["schema"].followed_or_empty() for holder in holders]
    return [{"body": _parsed(value)} for holder in holders for value in examples_in(holder)]


def examples_in(holder: Node) -> Iterator[Any]:
    """Yield the examples of a parameter, a media type or a schema."""
    found = [holder.get("example"), holder.get("x-example")]  # Swagger has only the extension.
    if "examples" in holder:
        found += [item.value for item in holder["examples"].elements()]
        for _, written in holder["examples"].entries():
            example = written.followed_or_empty()
            found += [example.get("dataValue"), example.get("value")]
    return (value for value in found if value is not None)


def _parsed(example: Any) -> Any:
    """Parse an example that is written as JSON text. Return any other as it is."""
    with suppress(ValueError):
        return jsontext.parse(example) if isinstance(example, str) else example
    return example


def with_example(schema: Schema, holders: list[Node], named_schemas: dict[str, Schema]) -> Schema:
    """Add the first short and valid example among `holders`, unless the description has one."""
    examples = [value for holder in holders for value in examples_in(holder)]
    if not examples:
        return schema
    choice = choice_of(schema, named_schemas)
    description = choice.annotations.get("description", "")
    if _GIVES_AN_EXAMPLE.search(description) or _lists_its_values(choice, named_schemas):
        return schema
    if any(branch.get("additionalProperties") for branch in objects_in([schema], named_schemas)):
        return schema  # A model writes a map as a list of pairs, unlike the example.
    types = [branch.schema["type"] for branch in choice.alternatives if "type" in branch.schema]
    for written in filter(keywords.is_json, examples):
        value = keywords.normalized(keywords.as_type(written, types) if types else written)
        text = dump(value)
        if len(text) > MAX_EXAMPLE_CHARACTERS or value in _PLACEHOLDERS:
            continue
        # A long random example is usually an id, so only a known format counts as a credential.
        if looks_like_credential(value if isinstance(value, str) else text, "id"):
            continue
        words = re.escape(value if isinstance(value, str) else text)
        is_described = re.search(rf"(?<!\w){words}(?!\w)", description)
        default = choice.annotations.get("default")
        # A number's default shows its format already, and another number would only compete.
        if is_described or value == default or isinstance(default, int | float):
            return schema
        if _is_valid(value, schema, named_schemas):
            return schema | {"description": join_sentences(description, f"Example: {text}.")}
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
        for branch in choice.alternatives
        for inner in choice_of(
            branch.schema.get("items", branch.schema), named_schemas
        ).alternatives
    ]
    return all("enum" in schema or schema.get("type") == "boolean" for schema in values)
