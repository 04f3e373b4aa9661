"""Reads the examples that a document gives."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from toolcast import jsontext
from toolcast.documents.nodes import Node
from toolcast.documents.openapi import Operation


def example_calls(operation: Operation) -> list[dict[str, Any]]:
    """Return a call for each example. The calls have only a body, and may be invalid."""
    content = operation.node["requestBody"].followed_or_empty()["content"]
    holders = [media.followed_or_empty() for _, media in content.entries()]
    parameters = (one.followed_or_empty() for one in operation.node["parameters"].elements())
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
