"""Compares the arguments of two versions of a tool."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from operator import attrgetter

from toolcast.package.model import ArgumentSpec, BodyField, OtherBodyFields, ToolSpec
from toolcast.schema.paths import argument_schema
from toolcast.schema.view import Schema
from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.pairing import paired
from toolcast_gen.diff.presence import Requirement, compare_presence
from toolcast_gen.diff.quoting import changed, code
from toolcast_gen.diff.routes import way_sent
from toolcast_gen.diff.schemas import SchemaDiff


def compare_arguments(old: ToolSpec, new: ToolSpec) -> Iterator[Finding]:
    for was, now in paired(old.parameters, new.parameters, _identity, attrgetter("name")):
        old_key, new_key = _context_key(old, was), _context_key(new, now)
        yield from _context(was, old_key, now, new_key)
        was_shown, is_shown = old_key is None, new_key is None
        if was and now and was.place.keys and now.place.keys and was_shown == is_shown:
            found = _kept(old, was, new, now)
            yield from (one for one in found if is_shown or one.rule != "description-changed")
        elif was and was_shown:
            yield from compare_presence(_requirement(old, was), None, was.name)
        elif now and is_shown:
            yield from _added(old, new, now)
    if _has_body_fields(old) and _has_body_fields(new):
        before, after = (tool.schema["properties"]["body"] for tool in (old, new))
        yield from _schemas(old, new).constraints(before, after, "body")


def _identity(argument: ArgumentSpec) -> Hashable:
    """Return what pairs an old argument with a new one: its place, or its name if injected."""
    return argument.place if argument.place.keys else argument.name


def _context_key(tool: ToolSpec, argument: ArgumentSpec | None) -> str | None:
    return next((v.context_key for v in tool.supplied if argument and v.argument == argument), None)


def _has_body_fields(tool: ToolSpec) -> bool:
    return any(isinstance(argument.place, BodyField) for argument in tool.parameters)


def _context(
    was: ArgumentSpec | None, old_key: str | None, now: ArgumentSpec | None, new_key: str | None
) -> Iterator[Finding]:
    """Report a change in whether the context supplies an argument."""
    if old_key == new_key:
        return
    if now and new_key:
        yield Finding("context-changed", now.name, f"The context now supplies {code(new_key)}.")
    elif was:
        message = f"The context no longer supplies {code(old_key)}."
        yield Finding("context-changed", was.name, message)


def _added(old: ToolSpec, new: ToolSpec, argument: ArgumentSpec) -> Iterator[Finding]:
    requirement = _requirement(new, argument)
    # A required field of a new optional body cannot break earlier calls, which had no body.
    had_body = "body" in old.schema["properties"]
    harmless = requirement is Requirement.REQUIRED_WITH_A_BODY and not had_body
    for finding in compare_presence(None, requirement, argument.name):
        yield replace(finding, rule="argument-added") if harmless else finding


def _kept(old: ToolSpec, was: ArgumentSpec, new: ToolSpec, now: ArgumentSpec) -> Iterator[Finding]:
    """Compare an argument that both versions of a tool have."""
    name = now.name
    yield from compare_presence(_requirement(old, was), _requirement(new, now), name)
    if was.name != name and _context_key(new, now) is None:
        yield Finding("argument-renamed", name, f"{code(name)} was named {code(was.name)}.")
    old_way, new_way = way_sent(old, was), way_sent(new, now)
    if old_way != new_way:
        yield Finding("route-changed", name, changed(f"How {code(name)} is sent", old_way, new_way))
    yield from _schemas(old, new).compare(_schema(old, was), _schema(new, now), name)


def _schemas(old: ToolSpec, new: ToolSpec) -> SchemaDiff:
    """Return a new comparison, so that a shared schema is reported for each argument."""
    return SchemaDiff(old.named_schemas, new.named_schemas)


def _schema(tool: ToolSpec, argument: ArgumentSpec) -> Schema:
    schema = argument_schema(tool.schema, argument.place.keys)
    if isinstance(argument.place, OtherBodyFields):
        return {"type": "object", "additionalProperties": schema["additionalProperties"]}
    return schema


def _requirement(tool: ToolSpec, argument: ArgumentSpec) -> Requirement:
    *parts, key = argument.place.keys
    call = tool.schema
    holder = call["properties"][parts[0]] if parts else call
    if isinstance(argument.place, OtherBodyFields) or key not in holder.get("required", ()):
        return Requirement.OPTIONAL
    in_optional_body = parts and parts[0] not in call.get("required", ())
    return Requirement.REQUIRED_WITH_A_BODY if in_optional_body else Requirement.REQUIRED
