"""The examples that a document gives of an operation's request body."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from toolcast.documents.nodes import Node
from toolcast.documents.openapi import Operation
from toolcast.json import jsontext


def example_calls(operation: Operation) -> list[dict[str, Any]]:
    """Return a call for each example. The calls have only a body, and may be invalid."""
    content = operation.node["requestBody"].followed_or_empty()["content"]
    holders = [media.followed_or_empty() for _, media in content.entries()]
    parameters = (one.followed_or_empty() for one in operation.node["parameters"].elements())
    holders += [parameter for parameter in parameters if parameter.text("in") == "body"]
    holders += [holder["schema"].followed_or_empty() for holder in holders]
    return [{"body": _parsed(value)} for holder in holders for value in _examples(holder)]


def _examples(holder: Node) -> Iterator[Any]:
    if "example" in holder:
        yield holder.get("example")
    yield from (one.value for one in holder["examples"].elements())
    for _, named in holder["examples"].entries():
        example = named.followed_or_empty()
        yield example.get("dataValue") or example.get("value")


def _parsed(example: Any) -> Any:
    """Some documents write an example as JSON text."""
    with suppress(ValueError):
        return jsontext.parse(example) if isinstance(example, str) else example
    return example
