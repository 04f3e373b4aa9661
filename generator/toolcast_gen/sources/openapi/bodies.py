"""Reads an operation's request body: its media type, its schema and how its fields are encoded.

A binary value becomes a file object, so that a model never names a local path.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from toolcast.documents.nodes import Node
from toolcast.documents.openapi import Operation, media_types
from toolcast.package.model import OTHER_FIELDS, WHOLE_BODY, BodyFormat, WireStyle, bare_media_type
from toolcast.prose import join_sentences
from toolcast.results.files import UNKNOWN_TYPE
from toolcast.schema.view import NEVER, NULL, Schema, choice_of
from toolcast_gen.diagnostics import Fatal
from toolcast_gen.schemas.flat import any_of, object_schema
from toolcast_gen.sources.openapi.document import Document
from toolcast_gen.sources.openapi.parameters import (
    DeclaredParameters,
    field_styles,
    header_values,
    in_form,
    parameter_schema,
    style_of,
    with_description,
)

_JSON = "application/json"
_FORM = "application/x-www-form-urlencoded"
_MULTIPART = "multipart/form-data"

FILE: Schema = {
    "type": "object",
    "properties": {
        "filename": {"type": "string"},
        "text": {"type": "string", "description": "The file's content. Give one of the three."},
        "base64": {"type": "string", "description": "The content, if it is not text."},
        "handle": {"type": "string", "description": "The handle of a file that you were given."},
    },
    "additionalProperties": False,
}


@dataclass(frozen=True)
class RequestBody:
    """An operation's body: how it is sent, and its flattened schema."""

    wire: BodyFormat
    schema: Schema
    flat: bool  # Whether its fields join the parameters as arguments.


@dataclass(frozen=True)
class _DeclaredBody:
    """A body as the document declares it, in the same form for Swagger and OpenAPI 3."""

    media_type: str
    schema: Schema
    required: bool
    holder: Node  # The request body or parameter, which has the description.
    fields: dict[str, WireStyle]


def read_body(
    document: Document, operation: Operation, declared: DeclaredParameters, wanted: str | None
) -> RequestBody | None:
    """Return the body, if there is one. `wanted` is the media type that the user configured."""
    if "requestBody" in operation.node:
        written = _from_request_body(document, operation, wanted)
    else:
        written = _from_parameters(document, operation, declared, wanted)
    _warn_of_other_bodies(document, operation, declared)
    if written is None and wanted:
        raise Fatal(f"{operation.origin} has no body, so it cannot have a media type.")
    if written is None or written.schema == NEVER:
        return None
    media_type, encoding = _encoding(written, document)
    if encoding != "file":  # Text is always sent as UTF-8, so any declared charset must be UTF-8.
        media_type = re.sub(r'(?i)(?<=charset=)(?!"?utf-8)[^;]*', "utf-8", media_type)
    files: list[str] = []
    schema = written.schema
    if encoding == "multipart":
        schema, files = _with_files(schema, written.fields, document)
    elif encoding == "file":
        schema = FILE
    elif encoding == "text" and not _is_scalar(schema, document):
        schema = {"type": "string", "description": f"The whole body, as {media_type}."}
    fields = written.fields if encoding in ("form", "multipart") else {}
    wire = BodyFormat(media_type, encoding, written.required, fields, files)
    only = choice_of(schema, document.named_schemas).only
    if only and _has_fields(only):
        return RequestBody(wire, only, flat=True)
    return RequestBody(wire, with_description(schema, written.holder), flat=False)


def _warn_of_other_bodies(
    document: Document, operation: Operation, declared: DeclaredParameters
) -> None:
    """Warn of the body and form parameters that a `requestBody` or a later body takes over from."""
    bodies = [node for (location, _), node in declared.items() if location == "body"]
    form = [node for (location, _), node in declared.items() if location == "formData"]
    bodies += [operation.node["requestBody"]] if "requestBody" in operation.node else []
    for node in [*bodies[:-1], *form] if bodies else ():
        message = "The operation has another body, so the parameter is dropped."
        document.diagnostics.warn("malformed-parameter", node, message)


def _has_fields(schema: Schema) -> bool:
    """Say whether a body's fields become arguments. A map or a file stays one argument."""
    if schema.get("type") != "object" or "patternProperties" in schema:
        return False
    if "properties" in schema:
        return bool(schema["properties"] != FILE["properties"])
    return schema.get("additionalProperties") is False


def _from_request_body(
    document: Document, operation: Operation, wanted: str | None
) -> _DeclaredBody | None:
    written = operation.node["requestBody"]
    if not (holder := document.follow(written, "The body is free-form JSON.")):
        return _DeclaredBody(_JSON, {}, False, written, {})
    content = dict(holder["content"].entries())
    if not content:
        if "schema" in holder or "properties" in holder:
            message = "The body's schema is not under `content` and a media type, so it is dropped."
            document.diagnostics.warn("malformed-keyword", holder, message)
        return None
    media_type = _chosen_media_type(content, wanted, operation)
    multipart = next((name for name in content if bare_media_type(name) == _MULTIPART), None)
    if multipart and not wanted and _requires_a_file(content[media_type], document):
        media_type = multipart  # Frameworks list all their media types, but only this carries one.
    media = content[media_type].followed_or_empty()
    schema = document.schema(media["schema"])
    if "itemSchema" in media and "schema" not in media:
        schema = {"type": "array", "items": document.schema(media["itemSchema"])}
    fields = field_styles(
        media, document, multipart=bare_media_type(media_type).startswith("multipart/")
    )
    return _DeclaredBody(media_type, schema, holder.flag("required"), holder, fields)


def _requires_a_file(media: Node, document: Document) -> bool:
    schema = document.schema(media.followed_or_empty()["schema"])
    body = choice_of(schema, document.named_schemas).only or {}
    fields = (body.get("properties", {}).get(name, {}) for name in body.get("required", ()))
    return any(_is_binary(field.get("items") or field, document) for field in fields)


def _from_parameters(
    document: Document, operation: Operation, declared: DeclaredParameters, wanted: str | None
) -> _DeclaredBody | None:
    """Read a Swagger 2.0 body, which is declared as one `body` parameter or as `formData` ones."""
    consumes = media_types(document.root, operation, "consumes")
    if not operation.node["consumes"].texts():  # It is then often declared as a header instead.
        consumes = [*header_values(declared, "content-type"), *consumes]
    bodies = [node for (location, _), node in declared.items() if location == "body"]
    form = {name: node for (location, name), node in declared.items() if location == "formData"}
    if not bodies:
        return _from_form(document, operation, form, consumes, wanted) if form else None
    node = bodies[-1]
    schema = document.schema(node["schema"])
    if _is_binary(schema, document):
        offered = [name for name in consumes if "json" not in name] or consumes or [UNKNOWN_TYPE]
    else:
        offered = consumes or [_JSON]
    media_type = _chosen_media_type(offered, wanted, operation)
    return _DeclaredBody(media_type, schema, node.flag("required"), node, {})


def _from_form(
    document: Document,
    operation: Operation,
    form: dict[str, Node],
    consumes: list[str],
    wanted: str | None,
) -> _DeclaredBody:
    properties = {name: parameter_schema(document, node) for name, node in form.items()}
    required = [name for name, node in form.items() if node.flag("required")]
    schema = object_schema(properties, required)
    values = [field.get("items", field) for field in properties.values()]
    if any(_is_binary(value, document) for value in values):
        offered = [_MULTIPART]
    else:
        offered = [name for name in consumes if bare_media_type(name) in (_FORM, _MULTIPART)] or [
            _FORM
        ]
    styles = {name: style_of(node, document) for name, node in form.items()}
    fields = {name: in_form(style) for name, style in styles.items() if style != WireStyle()}
    media_type = _chosen_media_type(offered, wanted, operation)
    return _DeclaredBody(media_type, schema, bool(required), operation.node, fields)


def _chosen_media_type(declared: Iterable[str], wanted: str | None, operation: Operation) -> str:
    """Return the configured media type, or else the best that is offered."""
    offered = list(declared)
    if wanted is not None and wanted not in offered:
        raise Fatal(f"{operation.origin} does not take {wanted}. It takes: {', '.join(offered)}.")
    return wanted or min(offered, key=_preference)


def _preference(media_type: str) -> int:
    """Return a sort key that puts the media types that a model writes best first."""
    bare = bare_media_type(media_type)
    preferences = [
        bare == _JSON,
        bare == "application/merge-patch+json",
        bare.endswith(("+json", "/json")),
        bare == _FORM,
        bare == "*/*",
        bare.startswith("multipart/"),
        True,
    ]
    return preferences.index(True)


def _encoding(written: _DeclaredBody, document: Document) -> tuple[str, str]:
    """Return the media type to send, and the way to write a value in it."""
    listed = re.split(r", ?(?=[\w*]+/)", " ".join(written.media_type.split()))
    media_type = min(
        listed, key=_preference
    )  # Some documents put several media types in one string.
    bare = bare_media_type(media_type)
    binary = _is_binary(written.schema, document)
    choice = choice_of(written.schema, document.named_schemas)
    untyped, scalar = choice.free, _is_scalar(written.schema, document)
    if bare in ("*/*", "") and (untyped or "string" in choice.types) and not binary:
        return _JSON, "json_or_text"
    if bare in ("*/*", "application/*", "application/*+json", "") and not binary:
        return _JSON, "json"
    if bare.endswith(("+json", "/json")) or "amz-json" in bare:
        return media_type, "json"
    if bare.endswith(("ndjson", "jsonl", "jsonlines", "json-seq")) and not (binary or untyped):
        return media_type, "text" if scalar else "lines"
    if bare == _FORM:
        return media_type, "form"
    if bare.startswith("multipart/"):
        return media_type, "multipart"
    is_text = bare.startswith("text/") or bare.endswith(("xml", "yaml"))
    if binary or (untyped and not is_text):
        return ", ".join(listed), "file"  # The file's name chooses among them.
    media_type = "text/plain" if "*" in bare else media_type
    if untyped or scalar or bare.endswith(("xml", "csv", "event-stream")):
        return media_type, "text"
    return media_type, "json"  # An object under a vague media type, or YAML: JSON is valid YAML.


def _is_scalar(schema: Schema, document: Document) -> bool:
    choice = choice_of(schema, document.named_schemas)
    return not choice.free and choice.types.isdisjoint(("object", "array"))


def _is_binary(schema: Schema, document: Document) -> bool:
    return (choice_of(schema, document.named_schemas).only or {}).get("format") == "binary"


def _with_files(
    body: Schema, fields: Mapping[str, WireStyle], document: Document
) -> tuple[Schema, list[str]]:
    """Return a multipart body's schema, and the names of its fields that hold files."""
    names: dict[str, None] = {}

    def replaced(schema: Schema, name: str, encoding: str, nested: bool = False) -> Schema:
        """Return a schema with `FILE` in place of each binary value.

        `encoding` is the key in `fields` that applies. `nested` means inside a list or a map.
        """
        choice = choice_of(schema, document.named_schemas)
        media_type = fields.get(encoding, WireStyle()).media_type or ""
        raw = media_type and not media_type.startswith("text/plain") and "json" not in media_type
        after = []
        for branch in choice.schemas:
            if branch.get("format") == "binary" or ("type" not in branch and raw):
                names[name] = None
                after.append(FILE)
            elif "type" not in branch and name and not (media_type or document.legacy):
                # From 3.1 a field with no type is a file, but the type may just be forgotten.
                names[name] = None
                after += [FILE, {"type": "string"}]
            elif branch.get("type") == "object" and raw and "xml" in media_type:
                # As for a whole body, the model writes the XML.
                text = join_sentences(branch.get("description", ""), f"Written as {media_type}.")
                after.append({"type": "string", "description": text})
            else:
                after.append(branch | dict(inside(branch, name, encoding, nested)))
        if after == choice.schemas:
            return schema
        return any_of([*after, NULL if choice.nullable else NEVER]) | choice.annotations

    def inside(branch: Schema, name: str, encoding: str, nested: bool) -> Iterator[tuple[str, Any]]:
        """Yield the keywords of a list or an object whose schemas can be parts of their own."""
        is_body = name == WHOLE_BODY
        if isinstance(branch.get("items"), dict) and not nested:
            of_items = OTHER_FIELDS if is_body else encoding
            yield "items", replaced(branch["items"], name, of_items, nested=True)
        if is_body and not nested and (prefix := branch.get("prefixItems")):
            items = [replaced(item, name, str(i), nested=True) for i, item in enumerate(prefix)]
            yield "prefixItems", items
        if is_body and (declared := branch.get("properties")):
            yield "properties", {key: replaced(field, key, key) for key, field in declared.items()}
        others = branch.get("additionalProperties")
        if not isinstance(others, dict) or choice_of(others, document.named_schemas).free:
            return
        if is_body:
            yield "additionalProperties", replaced(others, OTHER_FIELDS, OTHER_FIELDS)
        elif not nested and not branch.get("properties") and _is_binary(others, document):
            yield "additionalProperties", replaced(others, name, encoding, nested=True)

    return replaced(body, WHOLE_BODY, WHOLE_BODY), list(names)
