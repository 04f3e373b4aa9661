"""Lists a document's operations as candidates, and reads a chosen one as a tool with its route."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from toolcast import jsontext
from toolcast.documents.nodes import DocumentError, Node
from toolcast.documents.openapi import (
    Operation,
    examples_in,
    media_types,
    misplaced_operations,
    operations,
)
from toolcast.names import unused
from toolcast.package.model import (
    SAFE_METHODS,
    BodyField,
    HttpRoute,
    OtherBodyFields,
    RequestParameter,
    Skipped,
    WholeBody,
    WireStyle,
)
from toolcast.prose import first_sentence, join_sentences, repeats
from toolcast.schema.view import NEVER, Schema
from toolcast_gen.diagnostics import Diagnostics, Unusable, place_of
from toolcast_gen.model import Argument, Candidate, OperationTool, Source, Tool
from toolcast_gen.schemas.flat import object_schema
from toolcast_gen.schemas.parts import reference_rule
from toolcast_gen.sources.openapi.bodies import RequestBody, read_body
from toolcast_gen.sources.openapi.document import Document
from toolcast_gen.sources.openapi.parameters import (
    LOCATIONS,
    DeclaredParameters,
    OperationParameter,
    declared_parameters,
    header_values,
    read_parameters,
)
from toolcast_gen.text import markdown, naming


def read_openapi(root: Node, diagnostics: Diagnostics) -> Source:
    document = Document(root, diagnostics)
    skipped: list[Skipped] = []

    def broken(origin: str, node: Node, error: DocumentError) -> None:
        diagnostics.warn(reference_rule(error), node, f"{error} {origin} is skipped.")
        skipped.append(Skipped(origin, "Its $ref cannot be followed."))

    candidates = [_candidate(document, operation) for operation in operations(root, broken)]
    for node in misplaced_operations(root):
        diagnostics.warn("misplaced-operation", node, "The operation is not read here.")
    title = " ".join(root["info"].text("title").split()) or root.file.stem
    return Source(
        root.file.name, title, candidates, document.named_schemas, document.schemes, skipped
    )


def _candidate(document: Document, operation: Operation) -> Candidate:
    by_route = naming.route_name(operation.method, operation.path)
    return Candidate(
        name=naming.ascii_snake(operation.node.text("operationId")) or by_route,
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
    server, variables = _server(document.root, operation)
    styles: dict[str, dict[str, WireStyle]] = {}
    for parameter in parameters:
        if parameter.style != WireStyle():
            styles.setdefault(parameter.location, {})[parameter.name] = parameter.style
    route = HttpRoute(
        method=operation.method,
        path=path,
        server=server,
        server_variables=variables,
        accept=_accept(document.root, operation, declared) or None,
        styles=styles,
        body=body.wire if body else None,
        security=document.security(operation, declared),
        reply_headers=_reply_headers(operation),
    )
    return OperationTool(
        origin=operation.origin,
        description=_description(operation),
        arguments=_flat_arguments(parameters, body),
        schema=_call_schema(parameters, body),
        route=route,
        tags=operation.node["tags"].texts(),
        read_examples=partial(_example_calls, operation),
    )


def _description(operation: Operation) -> str:
    for holder in (operation.node, *operation.items):
        summary, details = (markdown.clean(holder.text(key)) for key in ("summary", "description"))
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
    arguments = []
    for parameter in parameters:
        name, carries_null = parameter.name, parameter.style.is_json
        place = RequestParameter(parameter.location, name)
        arguments.append(Argument(name, place, parameter.schema, parameter.required, carries_null))
    arguments += _body_arguments(body) if body else []
    counts = Counter(argument.name for argument in arguments if argument.part)
    taken = {name for name, count in counts.items() if count == 1}
    for argument in arguments:
        is_added = argument.part is None  # toolcast chose this name, so the document's names win.
        if is_added or counts[argument.name] > 1:
            wanted = argument.name if is_added else f"{argument.name}_{argument.part}"
            wanted = "request_body" if wanted == "body" and wanted in taken else wanted
            argument.name = unused(wanted, taken)
            taken.add(argument.name)
    return arguments


def _call_schema(parameters: list[OperationParameter], body: RequestBody | None) -> Schema:
    """Return the schema of a call: an object with `path`, `query`, `body` and so on."""
    parts: dict[str, Schema] = {}
    for location in LOCATIONS:
        if here := [p for p in parameters if p.location == location]:
            required = [p.name for p in here if p.required]
            parts[location] = object_schema({p.name: p.schema for p in here}, required)
    needed = [location for location, part in parts.items() if "required" in part]
    if body:
        parts["body"] = body.schema
        needed += ["body"] if body.wire.required else []
    return object_schema(parts, needed)


def _body_arguments(body: RequestBody) -> Iterator[Argument]:
    carries_null = body.wire.is_json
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
        yield Argument("additional_properties", OtherBodyFields(), schema, False, carries_null)


def _server(root: Node, operation: Operation) -> tuple[str, dict[str, str]]:
    """Return the URL of the first server that applies, and the defaults of its variables."""
    for holder in (operation.node, *operation.items, root):
        for listed in holder["servers"].elements():
            variables = listed["variables"].entries()
            defaults = {name: node.text("default") for name, node in variables if "default" in node}
            return _absolute(listed.text("url"), "https"), defaults
    base_path = root.text("basePath").strip("/")
    base_path = f"/{base_path}" if base_path else ""
    host, defaults = _host(root, operation)
    if not host:
        return base_path, {}
    schemes = operation.node["schemes"].texts() or root["schemes"].texts()
    scheme = "http" if "http" in schemes and "https" not in schemes else "https"
    return _absolute(host, scheme) + base_path, defaults


def _host(root: Node, operation: Operation) -> tuple[str, dict[str, str]]:
    """Return Swagger's host, after `//` if it needs a scheme, and the defaults of its variables."""
    for holder in (operation.node, *operation.items, root):
        azure = holder["x-ms-parameterized-host"]
        if template := azure.text("hostTemplate").rstrip("/"):
            defaults = {}
            for written in azure["parameters"].elements():
                variable = written.followed_or_empty()
                given = variable.text("default") or variable["schema"].text("default")
                if default := given or variable.text("x-ms-client-default"):
                    defaults[variable.text("name")] = _absolute(default, "https")
            has_scheme = "//" in template or azure.get("useSchemePrefix") in (False, "false")
            return template if has_scheme else f"//{template}", defaults
    host = root.text("host").rstrip("/")
    return f"//{host}" if host and "//" not in host else host, {}


def _absolute(url: str, scheme: str) -> str:
    url = re.sub(r"(?<=//)[^/]*@", "", url.strip())  # Keep passwords out of generated files.
    return f"{scheme}:{url}" if url.startswith("//") else url


def _accept(root: Node, operation: Operation, declared: DeclaredParameters) -> str:
    """Return the Accept header: JSON if a success can be JSON, since models read it best.

    A `default` reply does not count, since its JSON may be only for errors, beside an image.
    """
    offered = media_types(root, operation, "produces")
    for reply in operation.successes.values():
        offered += [name for name, _ in reply["content"].entries()]
    offered = header_values(declared, "accept") or offered
    offered = [name.strip() for name in offered if name.isascii() and name.isprintable()]
    if "application/json" in offered:
        return "application/json"
    return next((name for name in offered if "json" in name), ", ".join(dict.fromkeys(offered)))


def _reply_headers(operation: Operation) -> list[str]:
    """Return the names of the headers that any of an operation's replies declares."""
    replies = operation.replies.values()
    return sorted({name.lower() for reply in replies for name, _ in reply["headers"].entries()})


def _example_calls(operation: Operation) -> list[dict[str, Any]]:
    """Return a call for each example. The calls have only a body, and may be invalid."""
    content = operation.node["requestBody"].followed_or_empty()["content"]
    holders = [media.followed_or_empty() for _, media in content.entries()]
    parameters = (node.followed_or_empty() for node in operation.node["parameters"].elements())
    holders += [parameter for parameter in parameters if parameter.text("in") == "body"]
    holders += [holder["schema"].followed_or_empty() for holder in holders]
    return [{"body": _parsed(value)} for holder in holders for value in examples_in(holder)]


def _parsed(example: Any) -> Any:
    """Parse an example that is written as JSON text. Return any other as it is."""
    with suppress(ValueError):
        return jsontext.parse(example) if isinstance(example, str) else example
    return example
