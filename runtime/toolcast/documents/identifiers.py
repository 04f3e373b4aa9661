"""Finds what a file's `$id`, `$anchor`, `$dynamicAnchor` and `$self` identify.

JSON Schema calls a schema with an `$id` a *resource*, and so is a whole file. References and
anchors inside a resource are relative to it.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urljoin

from toolcast.jsontext import pointer

# What these keywords hold is data, in which a key `$id` identifies nothing.
_DATA = {"const", "default", "enum", "example", "dataValue", "value"}
# The keys of these objects are names, so one called `default` or `example` is no keyword.
_NAME_MAPS = {
    *("$defs", "definitions", "dependentSchemas", "patternProperties", "properties"),
    *("headers", "parameters", "requestBodies", "responses", "schemas"),
}


class Resource(NamedTuple):
    """A file, or a schema with an `$id`."""

    at: str  # A JSON pointer into the file.
    uri: str


def enclosing_resource(content: Any, file_uri: str, keys: Iterable[str]) -> Resource:
    """Return the innermost resource on the way down `keys` from the top of a file."""
    resource = _top_resource(content, file_uri)
    value, walked = content, []
    for key in keys:
        value = member(value, key)
        walked.append(key)
        if isinstance(value, dict) and "$id" in value:
            resource = _entered(resource, value.get("$id"), pointer("#", *walked))
    return resource


def member(value: Any, key: str) -> Any:
    """Take one step of a JSON pointer. Return None if there is nothing there."""
    if isinstance(value, dict):
        return value.get(key)
    is_index = isinstance(value, list) and key.isdecimal() and len(key) < 10
    return value[int(key)] if is_index and int(key) < len(value) else None


def join_uri(base: str, address: str) -> str:
    with suppress(ValueError):
        return urljoin(base, address)
    return address


@dataclass
class FileIndex:
    """The identifiers and references of one file. Every location is a JSON pointer."""

    resources: dict[str, str] = field(default_factory=dict)  # By URI.
    # The next two are keyed by the location of a resource, and then by name.
    anchors: dict[str, dict[str, str]] = field(default_factory=dict)
    dynamic_anchors: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    references: list[tuple[str, str]] = field(default_factory=list)  # Location and reference.
    has_dynamic_reference: bool = False


def index_file(content: Any, file_uri: str) -> FileIndex:
    """Walk a file's content once, and return its identifiers and references."""
    top = _top_resource(content, file_uri)
    index = FileIndex({top.uri: top.at})
    pending = [(content, "#", top, False)]
    while pending:
        value, at, resource, holds_names = pending.pop()
        members: Iterable[tuple[Any, Any]] = enumerate(value) if isinstance(value, list) else ()
        if isinstance(value, dict):
            members = value.items()
            if not holds_names:
                resource = resource if at == "#" else _entered(resource, value.get("$id"), at)
                _record(index, value, at, resource)
                members = [(key, item) for key, item in members if not _is_data(key, item)]
        pending += [
            (item, pointer(at, key), resource, not holds_names and key in _NAME_MAPS)
            for key, item in reversed(list(members))
            if isinstance(item, dict | list)
        ]
    return index


def _is_data(key: str, value: Any) -> bool:
    return key in _DATA or (key == "examples" and isinstance(value, list))


def _record(index: FileIndex, schema: dict[str, Any], at: str, resource: Resource) -> None:
    index.resources.setdefault(resource.uri, resource.at)
    dynamic = schema.get("$dynamicAnchor")
    older = schema.get("$id")  # Before 2019, an anchor was written as `$id: "#name"`.
    older = older[1:] if isinstance(older, str) and older.startswith("#") else None
    for name in (schema.get("$anchor"), dynamic, older):
        if isinstance(name, str):
            index.anchors.setdefault(resource.at, {}).setdefault(name, at)
    if schema.get("$recursiveAnchor") is True and at == resource.at:
        dynamic = ""  # The forerunner of `$dynamicAnchor`, which had no name.
    if isinstance(dynamic, str):
        index.dynamic_anchors.setdefault(resource.at, {}).setdefault(dynamic, []).append(at)
    index.has_dynamic_reference |= "$dynamicRef" in schema or "$recursiveRef" in schema
    mapping = member(schema.get("discriminator"), "mapping")
    mapped = mapping.values() if isinstance(mapping, dict) else ()
    for reference in (schema.get("$ref"), schema.get("$dynamicRef"), *mapped):
        if isinstance(reference, str):
            index.references.append((at, reference))


def _top_resource(content: Any, file_uri: str) -> Resource:
    declared = member(content, "$self") or member(content, "$id")
    return _entered(Resource("#", file_uri), declared, "#")


def _entered(outer: Resource, identifier: Any, at: str) -> Resource:
    """Return the resource that an `$id` starts at `at`, or `outer` if it starts none."""
    address = identifier.partition("#")[0] if isinstance(identifier, str) else ""
    return Resource(at, join_uri(outer.uri, address)) if address else outer
