"""Compares the arguments of two versions of a tool."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from operator import itemgetter

from toolcast.json.schemas import Schema
from toolcast.package.manifest import Argument, Entry
from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.pairing import paired
from toolcast_gen.diff.presence import Requirement, compare_presence
from toolcast_gen.diff.quoting import changed, code
from toolcast_gen.diff.routes import way_sent
from toolcast_gen.diff.schemas import SchemaDiff
from toolcast_gen.diff.snapshot import ToolVersion


def compare_arguments(old: ToolVersion, new: ToolVersion) -> Iterator[Finding]:
    pairs = paired(old.entry["arguments"], new.entry["arguments"], _place, itemgetter("name"))
    for was, now in pairs:
        yield from _context(was, now)
        if was and now and was["at"] and now["at"] and _is_shown(was) == _is_shown(now):
            found = _kept(old, was, new, now)
            yield from (one for one in found if _is_shown(now) or one.rule != "description-changed")
        elif was and _is_shown(was):
            yield from compare_presence(_need(old.entry, was), None, was["name"])
        elif now and _is_shown(now):
            yield from _added(old.entry, new.entry, now)
    if _has_body_fields(old.entry) and _has_body_fields(new.entry):
        before, after = (tool.entry["schema"]["properties"]["body"] for tool in (old, new))
        yield from _schemas(old, new).constraints(before, after, "body")


def _place(argument: Argument) -> Hashable:
    return tuple(argument["at"]) or argument["name"], "spread" in argument


def _is_shown(argument: Argument) -> bool:
    return "context" not in argument


def _has_body_fields(entry: Entry) -> bool:
    return any(len(one["at"]) > 1 and one["at"][0] == "body" for one in entry["arguments"])


def _context(was: Argument | None, now: Argument | None) -> Iterator[Finding]:
    old_key = was.get("context") if was else None
    new_key = now.get("context") if now else None
    if old_key == new_key:
        return
    if now and new_key:
        yield Finding("context-changed", now["name"], f"The context now supplies {code(new_key)}.")
    elif was:
        message = f"The context no longer supplies {code(old_key)}."
        yield Finding("context-changed", was["name"], message)


def _added(old: Entry, new: Entry, argument: Argument) -> Iterator[Finding]:
    need = _need(new, argument)
    # A required field of a new optional body cannot break earlier calls, which had no body.
    harmless = (
        need is Requirement.REQUIRED_WITH_A_BODY and "body" not in old["schema"]["properties"]
    )
    for finding in compare_presence(None, need, argument["name"]):
        yield replace(finding, rule="argument-added") if harmless else finding


def _kept(old: ToolVersion, was: Argument, new: ToolVersion, now: Argument) -> Iterator[Finding]:
    name = now["name"]
    yield from compare_presence(_need(old.entry, was), _need(new.entry, now), name)
    if was["name"] != name and _is_shown(now):
        yield Finding("argument-renamed", name, f"{code(name)} was named {code(was['name'])}.")
    old_way, new_way = way_sent(old.entry, was), way_sent(new.entry, now)
    if old_way != new_way:
        yield Finding("route-changed", name, changed(f"How {code(name)} is sent", old_way, new_way))
    yield from _schemas(old, new).compare(_schema(old.entry, was), _schema(new.entry, now), name)


def _schemas(old: ToolVersion, new: ToolVersion) -> SchemaDiff:
    """Start a separate walk, so that a shared schema is reported for each argument that uses it."""
    return SchemaDiff(old.package.definitions, new.package.definitions)


def _schema(entry: Entry, argument: Argument) -> Schema:
    schema: Schema = entry["schema"]
    for key in argument["at"]:
        schema = schema["properties"][key]
    if "spread" in argument:
        return {"type": "object", "additionalProperties": schema["additionalProperties"]}
    return schema


def _need(entry: Entry, argument: Argument) -> Requirement:
    *parts, key = argument["at"]
    call = entry["schema"]
    holder = call["properties"][parts[0]] if parts else call
    if "spread" in argument or key not in holder.get("required", ()):
        return Requirement.OPTIONAL
    in_optional_body = parts and parts[0] not in call.get("required", ())
    return Requirement.REQUIRED_WITH_A_BODY if in_optional_body else Requirement.REQUIRED
