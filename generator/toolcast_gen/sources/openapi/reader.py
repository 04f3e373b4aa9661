"""Lists a document's operations as candidates, and reads a chosen one as a tool."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from toolcast.documents.loading import DocumentError
from toolcast.documents.nodes import Node
from toolcast.documents.openapi import Operation, operations
from toolcast.package.model import (
    BodyField,
    OtherBodyFields,
    RequestParameter,
    Skipped,
    WholeBody,
)
from toolcast.package.routes import SAFE_METHODS, HttpRoute, WireStyle
from toolcast.prose import first_sentence, join_sentences, repeats
from toolcast.schema.view import NEVER, Schema
from toolcast_gen.model.diagnostics import Diagnostics, Unusable, place_of
from toolcast_gen.model.tools import Argument, Candidate, OperationTool, Source, Tool
from toolcast_gen.schemas.parts import reference_rule
from toolcast_gen.sources.openapi import transport
from toolcast_gen.sources.openapi.bodies import RequestBody, read_body
from toolcast_gen.sources.openapi.document import Document
from toolcast_gen.sources.openapi.examples import example_calls
from toolcast_gen.sources.openapi.parameters import (
    LOCATIONS,
    OperationParameter,
    declared_parameters,
    read_parameters,
)
from toolcast_gen.text import naming, prose

_OTHER_FIELDS = "additional_properties"


def read_openapi(root: Node, diagnostics: Diagnostics) -> Source:
    document = Document(root, diagnostics)
    skipped: list[Skipped] = []

    def broken(origin: str, node: Node, error: DocumentError) -> None:
        diagnostics.warn(reference_rule(error), node, f"{error} {origin} is skipped.")
        skipped.append(Skipped(origin, "Its $ref cannot be followed."))

    candidates = [_candidate(document, operation) for operation in operations(root, broken)]
    title = " ".join(root["info"].text("title").split()) or root.file.stem
    return Source(
        root.file.name, title, candidates, document.named_schemas, document.schemes, skipped
    )


def _candidate(document: Document, operation: Operation) -> Candidate:
    by_route = naming.route_name(operation.method, operation.path)
    return Candidate(
        name=naming.snake(operation.node.text("operationId")) or by_route,
        origin=operation.origin,
        place=place_of(operation.node),
        read_only=operation.method in SAFE_METHODS,
        read=partial(_tool, document, operation),
        read_reply=partial(document.read_reply, operation),
        route_name=by_route,
        summary=operation.node.text("summary"),
        labels={
            "tag": operation.node["tags"].texts(),
            "method": [operation.method],
            "path": [operation.path],
        },
        deprecated=operation.node.flag("deprecated"),
    )


def _tool(document: Document, operation: Operation, media_type: str | None) -> Tool:
    if not operation.has_method:
        raise Unusable("Its key names no one HTTP method.", "unknown-method")
    if not isinstance(operation.node.value, dict):
        raise Unusable("The operation is not an object.")
    declared = declared_parameters(document, operation)
    path, parameters = read_parameters(document, operation, declared)
    body = read_body(document, operation, declared, media_type)
    server, variables = transport.server(document.root, operation)
    styles: dict[str, dict[str, WireStyle]] = {}
    for parameter in parameters:
        if parameter.style != WireStyle():
            styles.setdefault(parameter.location, {})[parameter.name] = parameter.style
    route = HttpRoute(
        method=operation.method,
        path=path,
        server=server,
        server_variables=variables,
        accept=transport.accept(document.root, operation, declared) or None,
        styles=styles,
        body=body.wire if body else None,
        security=document.security(operation, declared),
        reply_headers=transport.reply_headers(operation),
    )
    return OperationTool(
        origin=operation.origin,
        description=_description(operation),
        arguments=_flat_arguments(parameters, body),
        schema=_call_schema(parameters, body),
        route=route,
        tags=operation.node["tags"].texts(),
        read_examples=lambda: example_calls(operation),
    )


def _description(operation: Operation) -> str:
    for holder in (operation.node, *operation.items):
        summary, details = (prose.clean(holder.text(key)) for key in ("summary", "description"))
        if summary or details:
            break
    if repeats(summary, first_sentence(details)):
        summary = ""
    text = join_sentences(summary, details)
    return f"Deprecated: {text or operation.origin}" if operation.node.flag("deprecated") else text


def _flat_arguments(
    parameters: list[OperationParameter], body: RequestBody | None
) -> list[Argument]:
    """List parameters and body fields together, renaming any whose names clash."""
    arguments = [
        Argument(
            p.name,
            RequestParameter(p.location, p.name),
            p.schema,
            p.required,
            p.style.media_type is not None,
        )
        for p in parameters
    ]
    arguments += _body_arguments(body) if body else []
    counts = Counter(argument.name for argument in arguments if argument.part)
    taken = {name for name, count in counts.items() if count == 1}
    for argument in arguments:
        is_added = argument.part is None  # toolcast chose this name, so the document's names win.
        if is_added or counts[argument.name] > 1:
            wanted = argument.name if is_added else f"{argument.name}_{argument.part}"
            wanted = "request_body" if wanted == "body" and wanted in taken else wanted
            argument.name = naming.unused(wanted, taken)
            taken.add(argument.name)
    return arguments


def _call_schema(parameters: list[OperationParameter], body: RequestBody | None) -> Schema:
    """Return the schema of a call: an object with `path`, `query`, `body` and so on."""
    parts: dict[str, Schema] = {}
    for location in LOCATIONS:
        if here := [p for p in parameters if p.location == location]:
            required = [p.name for p in here if p.required]
            parts[location] = _object({p.name: p.schema for p in here}, required)
    needed = [location for location, part in parts.items() if "required" in part]
    if body:
        parts["body"] = body.schema
        needed += ["body"] if body.wire.required else []
    return _object(parts, needed)


def _object(properties: dict[str, Schema], required: list[str]) -> Schema:
    schema = {"type": "object", "properties": properties}
    return schema | {"required": required} if required else schema


def _body_arguments(body: RequestBody) -> Iterator[Argument]:
    carries_null = body.wire.encoding in ("json", "json_or_text", "lines")
    if not body.flat:
        yield Argument("body", WholeBody(), body.schema, body.wire.required, carries_null)
        return
    for name, schema in body.schema.get("properties", {}).items():
        if schema != NEVER:
            required = name in body.schema.get("required", ()) and body.wire.required
            yield Argument(name, BodyField(name), schema, required, carries_null)
    others = body.schema.get("additionalProperties", False)
    if others is not False:
        schema = {"type": "object", "additionalProperties": others}
        schema["description"] = "Further fields of the body."
        yield Argument(_OTHER_FIELDS, OtherBodyFields(), schema, False, carries_null)
