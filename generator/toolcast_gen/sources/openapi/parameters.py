"""Reads an operation's path template, and its parameters with their styles and examples."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from toolcast.documents.nodes import Node
from toolcast.documents.openapi import Operation, examples_in
from toolcast.jsontext import dump
from toolcast.names import has_credential_format, is_credential_name
from toolcast.package.model import OTHER_FIELDS, PLACEHOLDER, WireStyle
from toolcast.prose import join_sentences
from toolcast.schema.paths import objects_in
from toolcast.schema.view import NEVER, Schema, SchemaChoice, branches_of, choice_of, compile_with
from toolcast_gen.model import is_free_text
from toolcast_gen.schemas import keywords
from toolcast_gen.schemas.flat import without_null
from toolcast_gen.sources.openapi.document import Document
from toolcast_gen.text import markdown

DeclaredParameters = dict[tuple[str, str], Node]
"""Parameters by location and name."""

LOCATIONS = ("path", "query", "header", "cookie")
_KNOWN_LOCATIONS = {*LOCATIONS, "querystring", "formData"}
_SET_BY_THE_RUNTIME = {
    "accept",
    "authorization",
    "content-length",
    "content-type",
    "host",
    "transfer-encoding",
}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_COLLECTION_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}

# A web framework's own syntax, which often reaches the documents that are generated from its
# routes: `{+name}`, `{*name}`, `{name+}`, `{name?}`, `{name:[0-9]{4}}`, `{name=books/*}`.
# `/:name` is not among them, because it is also a legal literal segment.
_FRAMEWORK_PLACEHOLDER = re.compile(
    r"\{(?P<before>[+*]*)(?P<name>[\w.-]+)(?P<after>[+*?]|[:=](?:[^{}]|\{[^{}]*\})*)?\}"
)
_QUERY_EXPANSION = re.compile(r"\{[?&][^{}]*\}")  # RFC 6570's `{?page,size}`.
_TAKES_SLASHES = re.compile(r"[+*]+|:path|:\.[+*]|=.*(/|\*\*).*")
_MAX_EXAMPLE_CHARACTERS = 60
_GIVES_AN_EXAMPLE = re.compile(r"(?i)\bexamples?\b|\be\.?g\b|\bsuch as\b|\bfor instance\b")
# What documentation tools fill in where the author gave no example.
_FILLER_EXAMPLES: tuple[object, ...] = ("", "string", [], ["string"], {})


@dataclass(frozen=True)
class OperationParameter:
    location: str
    name: str
    schema: Schema
    required: bool
    style: WireStyle


def declared_parameters(document: Document, operation: Operation) -> DeclaredParameters:
    """Collect the parameters of a path item and its operation. The operation's win."""
    found: DeclaredParameters = {}
    for holder in (*reversed(operation.items), operation.node):
        listed = holder["parameters"].followed_or_empty()
        if listed.value and not isinstance(listed.value, list):
            message = "The parameters are not a list, so they are dropped."
            document.diagnostics.warn("malformed-parameter", listed, message)
        for written in listed.elements():
            if not (node := document.follow(written, "The parameter is dropped.")):
                continue
            location, name = node.text("in"), node.text("name")
            if location == "header":  # Header names are case-insensitive.
                earlier = {other.lower(): other for at, other in found if at == "header"}
                name = earlier.get(name.lower(), name)
            if _is_legal(location, name):
                found[location, name] = node
            else:
                document.diagnostics.warn("malformed-parameter", node, "The parameter is dropped.")
    return found


def _is_legal(location: str, name: str) -> bool:
    if location == "header":
        return bool(_HEADER_NAME.fullmatch(name))
    return location == "body" or (location in _KNOWN_LOCATIONS and bool(name))


def read_parameters(
    document: Document, operation: Operation, declared: DeclaredParameters
) -> tuple[str, list[OperationParameter]]:
    """Return the path to send, and the parameters that a caller gives."""
    path, multi_segment = _path_template(operation.path, declared)
    selectors: set[str] = set()
    if operation.is_overload:
        path, selectors = _without_declared_query(path, declared)
    placeholders = dict.fromkeys(PLACEHOLDER.findall(path))
    parameters = []
    for placeholder in placeholders:
        if ("path", placeholder) not in declared:
            message = f"{{{placeholder}}} has no parameter, so it is a required string."
            document.diagnostics.warn("undeclared-path-parameter", operation.node, message)
            parameters.append(
                OperationParameter("path", placeholder, {"type": "string"}, True, WireStyle())
            )
    for (location, name), node in declared.items():
        if location in ("body", "formData"):
            continue
        if location == "path" and name not in placeholders:
            message = f"The path has no {{{name}}}, so the parameter is dropped."
            document.diagnostics.warn("unused-path-parameter", node, message)
        elif not _set_by_the_application(document, operation, location, name):
            schema, style = parameter_schema(document, node), style_of(node, document)
            if location == "path" and not style.is_json:  # It has no way to write null.
                schema = without_null(schema, document.named_schemas)
            is_selector = location == "query" and name in selectors
            required = location == "path" or is_selector or node.flag("required")
            if schema != NEVER:
                place = "query" if location == "querystring" else location
                if location == "path" and name in multi_segment:
                    style = replace(style, multi_segment=True)
                parameters.append(OperationParameter(place, name, schema, required, style))
    return path, parameters


def parameter_schema(document: Document, node: Node) -> Schema:
    """Return a parameter's flattened schema, with the parameter's description and example."""
    key = (node.location, node.text("description"))  # A `$ref` may override the description.
    if key not in document.parameter_schemas:
        document.parameter_schemas[key] = _parameter_schema(document, node)
    return document.parameter_schemas[key]


def _parameter_schema(document: Document, node: Node) -> Schema:
    holders = [node]
    if content := next((media for _, media in node["content"].entries()), None):
        holders.append(content.followed_or_empty())
    if content or "schema" in node:
        written = holders[-1]["schema"]
        holders += [written, written.followed_or_empty()] if "$ref" in written else [written]
    else:  # Swagger writes the schema's keywords on the parameter.
        untyped = not {"type", "items", "enum"} & node.value.keys()
        written = node.with_value({"type": "string"} | node.value) if untyped else node
    if (schema := document.schema(written)) == NEVER:
        return NEVER
    schema = schema | keywords.enum_names(node)
    if is_credential_name(node.text("name")) and is_free_text(schema, document.named_schemas):
        # Its default or its example may be a working credential.
        return {
            key: value for key, value in with_description(schema, node).items() if key != "default"
        }
    return _with_example(with_description(schema, node), holders, document.named_schemas)


def with_description(schema: Schema, holder: Node) -> Schema:
    """Put the description of a parameter or a body in front of its schema's own."""
    text = markdown.clean(holder.text("description"))
    own = schema.get("description", "")
    text = join_sentences(text, "" if own in text else own)
    added: Schema = {"description": text} if text else {}
    return schema | added | ({"deprecated": True} if holder.flag("deprecated") else {})


def style_of(node: Node, document: Document) -> WireStyle:
    """Return how a parameter is serialized, leaving out the defaults for its location."""
    location = node.text("in")
    default = "simple" if location in ("path", "header") else "form"
    media_type, media = next(iter(node["content"].entries()), ("", node))
    fields = field_styles(media.followed_or_empty(), document) if "urlencoded" in media_type else {}
    nested: tuple[str, ...] = ()
    kind = node.text("style") or default
    explode = keywords.as_type(node.get("explode"), ["boolean"])
    # A document that was converted by hand may mix the keywords of Swagger and OpenAPI 3.
    is_half_converted = "collectionFormat" in node and "style" not in node and explode is None
    if is_half_converted or ("swagger" in document.root and node.get("type") == "array"):
        collection = node.text("collectionFormat")
        kind, explode = _COLLECTION_STYLES.get(collection, default), collection == "multi"
        nested = tuple(_nested_styles(node["items"]))
    if location == "querystring":
        kind, explode = "querystring", True
        media_type = "" if "urlencoded" in media_type else media_type
    explodes_by_default = kind in ("form", "cookie")
    is_stated = isinstance(explode, bool) and explode != explodes_by_default
    return WireStyle(
        style=None if kind == default else kind,
        explode=explode if is_stated and kind != "deepObject" else None,
        media_type=media_type or None,
        allow_reserved=node.flag("allowReserved") and (location != "path" or _is_3_2(document)),
        multi_segment=node.flag("x-multi-segment"),
        nested=nested,
        fields=fields,
    )


def field_styles(
    media: Node, document: Document, *, multipart: bool = False
) -> dict[str, WireStyle]:
    """Return the styles that a form or a multipart body gives its fields, or its items by index."""
    encodings = dict(media["encoding"].entries())
    encodings |= {str(index): node for index, node in enumerate(media["prefixEncoding"].elements())}
    if "itemEncoding" in media:
        encodings[OTHER_FIELDS] = media["itemEncoding"]
    styles = {name: _field_style(node, document, multipart) for name, node in encodings.items()}
    # An empty style at an index is kept, since it exempts that item from `itemEncoding`.
    return {
        name: style for name, style in styles.items() if style != WireStyle() or name.isdecimal()
    }


def _field_style(encoding: Node, document: Document, multipart: bool) -> WireStyle:
    media_type = encoding.text("contentType")
    has_style = any(key in encoding for key in ("style", "explode", "allowReserved"))
    # OpenAPI 3.0 ignores a part's style. Real APIs rely on it, so only a content type wins.
    if has_style and not (media_type and multipart and document.legacy):
        return in_form(style_of(encoding, document))
    if "json" in media_type and _is_3_2(document):  # It applies to each item of a list.
        return WireStyle(media_type=media_type, explode=True)
    return WireStyle(media_type=media_type or None)


def in_form(style: WireStyle) -> WireStyle:
    """Name the default style, since a form's field that has none is sent as JSON."""
    return replace(style, style=style.style or "form")


def _nested_styles(items: Node) -> Iterator[str]:
    """Yield the style of each level of lists inside a Swagger list."""
    while items.get("type") == "array":
        yield _COLLECTION_STYLES.get(items.text("collectionFormat"), "form")
        items = items["items"]


def _is_3_2(document: Document) -> bool:
    """Return whether the document follows OpenAPI 3.2 or later."""
    return not document.legacy and not document.root.text("openapi").startswith("3.1")


def _set_by_the_application(
    document: Document, operation: Operation, location: str, name: str
) -> bool:
    is_transport = location == "header" and name.lower() in _SET_BY_THE_RUNTIME
    return is_transport or bool(document.schemes_for(operation, location, name))


def _path_template(key: str, declared: Collection[tuple[str, str]]) -> tuple[str, set[str]]:
    """Return the path with plain `{name}` placeholders, and the names that may hold slashes.

    `declared` has the location and name of each parameter. The fragment is dropped, and so is
    any `?q={q}` that only repeats a query parameter.
    """
    multi_segment = set()

    def plain(found: re.Match[str]) -> str:
        name = found["name"]
        if ("path", found[0][1:-1]) in declared or ("path", name) not in declared:
            return found[0]
        if _TAKES_SLASHES.fullmatch(found["before"] or found["after"] or ""):
            multi_segment.add(name)
        return f"{{{name}}}"

    template = _QUERY_EXPANSION.sub("", _FRAMEWORK_PLACEHOLDER.sub(plain, key))
    path, _, query = template.partition("#")[0].partition("?")
    kept = [
        piece
        for piece in query.split("&")
        if piece and not any(("query", slot) in declared for slot in PLACEHOLDER.findall(piece))
    ]
    return f"{path}?{'&'.join(kept)}" if kept else path, multi_segment


def _without_declared_query(path: str, declared: DeclaredParameters) -> tuple[str, set[str]]:
    """Remove the pairs of a path's query that a parameter sends too, and return their names.

    `x-ms-paths` has `/blobs?comp=list` beside a parameter `comp`, which must be sent exactly once.
    """
    path, _, query = path.partition("?")
    pairs = {pair: pair.partition("=")[0] for pair in query.split("&") if pair}
    kept = "&".join(pair for pair, name in pairs.items() if ("query", name) not in declared)
    return f"{path}?{kept}" if kept else path, set(pairs.values())


def _with_example(schema: Schema, holders: list[Node], named_schemas: dict[str, Schema]) -> Schema:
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
    types = list(choice.types)
    for written in filter(keywords.is_json, examples):
        value = keywords.normalized(keywords.as_type(written, types) if types else written)
        text = dump(value)
        if len(text) > _MAX_EXAMPLE_CHARACTERS or value in _FILLER_EXAMPLES:
            continue
        unquoted = value if isinstance(value, str) else text
        if has_credential_format(unquoted):  # A random example of no known format is usually an id.
            continue
        is_described = re.search(rf"(?<!\w){re.escape(unquoted)}(?!\w)", description)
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
    values = branches_of((branch.get("items", branch) for branch in choice.schemas), named_schemas)
    return all("enum" in schema or schema.get("type") == "boolean" for schema in values)


def header_values(declared: DeclaredParameters, header: str) -> list[str]:
    """Return the default of a header parameter, or else its enum. `header` is in lower case."""
    for (location, name), node in declared.items():
        if (location, name.lower()) == ("header", header):
            schema = node["schema"].followed_or_empty() if "schema" in node else node
            return [default] if (default := schema.text("default")) else schema["enum"].texts()
    return []
