"""Builds a tool's argument list and its call schema from an operation's parameters and body."""

from collections import Counter
from collections.abc import Iterator

from toolcast.package.model import (
    BodyField,
    OtherBodyFields,
    RequestParameter,
    WholeBody,
)
from toolcast.schema.view import NEVER, Schema
from toolcast_gen.model.tools import Argument
from toolcast_gen.sources.openapi.bodies import RequestBody
from toolcast_gen.sources.openapi.parameters import LOCATIONS, OperationParameter
from toolcast_gen.text import naming

_OTHER_FIELDS = "additional_properties"


def flat_arguments(
    parameters: list[OperationParameter], body: RequestBody | None
) -> list[Argument]:
    """List parameters and body fields together, renaming any whose names clash."""
    arguments = [
        Argument(
            p.name,
            RequestParameter(p.location, p.name),
            p.schema,
            p.required,
            "media_type" in p.style,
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


def call_schema(parameters: list[OperationParameter], body: RequestBody | None) -> Schema:
    """Return the schema of a call: an object with `path`, `query`, `body` and so on."""
    parts: dict[str, Schema] = {}
    for location in LOCATIONS:
        if here := [p for p in parameters if p.location == location]:
            required = [p.name for p in here if p.required]
            parts[location] = _object({p.name: p.schema for p in here}, required)
    needed = [location for location, part in parts.items() if "required" in part]
    if body:
        parts["body"] = body.schema
        needed += ["body"] if body.wire["required"] else []
    return _object(parts, needed)


def _object(properties: dict[str, Schema], required: list[str]) -> Schema:
    schema = {"type": "object", "properties": properties}
    return schema | {"required": required} if required else schema


def _body_arguments(body: RequestBody) -> Iterator[Argument]:
    carries_null = body.wire["encoding"] in ("json", "json_or_text", "lines")
    if not body.flat:
        yield Argument("body", WholeBody(), body.schema, body.wire["required"], carries_null)
        return
    for name, schema in body.schema.get("properties", {}).items():
        if schema != NEVER:
            required = name in body.schema.get("required", ()) and body.wire["required"]
            yield Argument(name, BodyField(name), schema, required, carries_null)
    others = body.schema.get("additionalProperties", False)
    if others is not False:
        schema = {"type": "object", "additionalProperties": others}
        schema["description"] = "Further fields of the body."
        yield Argument(_OTHER_FIELDS, OtherBodyFields(), schema, False, carries_null)
