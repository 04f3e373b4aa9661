"""Compares the calls of two versions of a tool: arguments, supplied values and how each is sent."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import asdict, replace
from operator import attrgetter
from typing import TypeVar

from toolcast.jsontext import dump
from toolcast.package.model import (
    ArgumentSpec,
    BodyField,
    Requirement,
    SuppliedValue,
    ToolSpec,
    WireStyle,
)
from toolcast.schema.paths import ANY_KEY, Keys, fields_in, format_path, keys_in_other_values
from toolcast.schema.view import Schema, SchemaView
from toolcast_gen.diff.changes import Change, changed, setting_changed
from toolcast_gen.diff.packages import ToolVersion
from toolcast_gen.diff.schemas import SchemaDiff, WithText, compare_presence, fields_of, item_pairs
from toolcast_gen.diff.unions import Union, counterparts
from toolcast_gen.schemas.flat import without_null

T = TypeVar("T")


def paired(
    old: Sequence[T], new: Sequence[T], *keys: Callable[[T], Hashable]
) -> Iterator[tuple[T | None, T | None]]:
    """Pair by the first key, and what is left by the next. The rest are paired with None."""
    for key in keys:
        waiting = {key(item): item for item in new}
        unpaired = []
        for item in old:
            if key(item) in waiting:
                yield item, waiting.pop(key(item))
            else:
                unpaired.append(item)
        old, new = unpaired, list(waiting.values())
    yield from ((item, None) for item in old)
    yield from ((None, item) for item in new)


class CallDiff:
    """Compares the calls of two versions of one tool."""

    def __init__(self, old: ToolVersion, new: ToolVersion, with_text: WithText) -> None:
        self._old, self._new = old, new
        self._views = SchemaView(old.spec.named_schemas), SchemaView(new.spec.named_schemas)
        self._with_text = with_text
        self._arguments = list(
            paired(old.spec.arguments, new.spec.arguments, attrgetter("place"), attrgetter("name"))
        )

    def argument_changes(self) -> Iterator[Change]:
        """Yield the changes to what the model may write."""
        old, new = self._old.spec, self._new.spec
        for was, now in self._arguments:
            if was and now:
                path = (now.name,)
                yield from compare_presence(old.requirement(was), new.requirement(now), path)
                if was.name != now.name:
                    yield Change("argument-renamed", path, "{path} was named {}.", (was.name,))
                # Each argument has its own walk, so that a shared schema is reported for each.
                walk = SchemaDiff(*self._views, self._with_text)
                yield from walk.compare(_schema(old, was), _schema(new, now), path)
            elif was:
                yield from compare_presence(old.requirement(was), None, (was.name,))
            elif now:
                yield self._added(now)
        if _has_body_fields(old) and _has_body_fields(new):
            before, after = (spec.schema["properties"]["body"] for spec in (old, new))
            yield from SchemaDiff(*self._views).constraints(before, after, ("body",))

    def _added(self, argument: ArgumentSpec) -> Change:
        requirement = self._new.spec.requirement(argument)
        (change,) = compare_presence(None, requirement, (argument.name,))
        had_body = "body" in self._old.spec.schema["properties"]
        if requirement is Requirement.REQUIRED_WITH_A_BODY and not had_body:
            change = replace(change, rule="argument-added")  # Earlier calls had no body.
        return self._with_text(change, _schema(self._new.spec, argument))

    def supplied_and_wire_changes(self) -> Iterator[Change]:
        """Yield the changes that no definition shows: to supplied values, and on the wire."""
        old, new = (
            [v for v in t.spec.supplied if v.kind != "dropped"] for t in (self._old, self._new)
        )
        moved = [
            (was.place.keys, now.place.keys, now.name)
            for was, now in self._arguments
            if was and now
        ]
        for was, now in paired(old, new, lambda v: v.keys or v.path, attrgetter("path")):
            yield from _source_of_value(was, now)
            if was and now and was.keys and now.keys:
                yield from self._supplied_value(was, now)
                moved += [(was.keys, now.keys, now.path)] if not now.keys[2:] else []
        if self._old.route and self._new.route:
            yield from self._wire(moved)

    def _supplied_value(self, was: SuppliedValue, now: SuppliedValue) -> Iterator[Change]:
        """Compare the places that get a value, and what a value from the context must fit."""
        if was.keys != now.keys:
            return
        rule, path = "pin-changed" if now.pin else "context-changed", (now.path,)
        schemas = self._old.spec.source_schema, self._new.spec.source_schema
        for before, after in self._places(*schemas, now.keys, set()):
            if before is None or after is None:
                state = "now" if before is None else "no longer"
                yield Change(rule, path, f"{{path}} is {state} sent with some calls.")
            elif now.context_key:
                found = SchemaDiff(*self._views).compare(before, after, path)
                yield from (replace(c, gain=None) for c in found if c.rule != "description-changed")
        if was.argument and now.argument:
            old, new = self._old.spec, self._new.spec
            needs = old.requirement(was.argument), new.requirement(now.argument)
            yield from compare_presence(*needs, path)

    def _places(
        self, old: Schema, new: Schema, keys: Keys, seen: set[Hashable]
    ) -> Iterator[tuple[Schema | None, Schema | None]]:
        """Yield the old and the new schema of each place that a path leads to, in every branch.

        None stands for a branch that has no such place.
        """
        if not keys:
            yield old, new
            return
        unions = Union.of(old, self._views[0]), Union.of(new, self._views[1])
        for was, now in ((a.schema, b.schema) for a, b in counterparts(*unions).items()):
            if (id(was), id(now), keys) in seen:
                continue
            seen.add((id(was), id(now), keys))
            if was.get("type") == "array":
                for before, after, _ in item_pairs(was, now):
                    yield from self._places(before, after, keys, seen)
            elif was.get("type") == "object":
                fields, key = (fields_of(was), fields_of(now)), keys[0]
                if key != ANY_KEY and key in fields[0] and key in fields[1]:
                    yield from self._places(fields[0][key], fields[1][key], keys[1:], seen)
                elif key != ANY_KEY and (key in fields[0] or key in fields[1]):
                    yield fields[0].get(key), fields[1].get(key)
                elif all(ANY_KEY in side for side in fields) and (
                    rest := keys_in_other_values(now, keys)
                ):
                    yield from self._places(fields[0][ANY_KEY], fields[1][ANY_KEY], rest, seen)

    def _wire(self, values: list[tuple[Keys, Keys, str]]) -> Iterator[Change]:
        """Compare how a call is written. `values` has each one's old keys, new keys and name."""
        old, new = self._old, self._new
        # A body that is one argument, or has undeclared fields, has a style for each of its keys.
        named = {keys for _, keys, _ in values}
        keys_in_body = (("body", key) for key in _body_keys(old, new))
        values = values + [
            (keys, keys, format_path(keys)) for keys in keys_in_body if keys not in named
        ]
        for old_keys, new_keys, name in values:
            if (was := _way_sent(old, old_keys)) != (now := _way_sent(new, new_keys)):
                yield changed(
                    "route-changed", (name.removesuffix("."),), "How {path} is sent", was, now
                )
        before, after = (tool.route and tool.route.body for tool in (old, new))
        if before and after and before.media_type != after.media_type:
            types = before.media_type, after.media_type
            yield changed("route-changed", (), "The body's media type", *types)
        elif before and after and before.encoding != after.encoding:
            yield changed(
                "route-changed", (), "The body's encoding", before.encoding, after.encoding
            )
        if {_sends_empty_body(old), _sends_empty_body(new)} == {True, False}:
            sent = "an empty body" if _sends_empty_body(new) else "no body"
            yield Change("route-changed", (), f"A call without body fields now sends {sent}.")


def _source_of_value(was: SuppliedValue | None, now: SuppliedValue | None) -> Iterator[Change]:
    """Compare where a supplied value comes from: a pin, or a key of the context."""
    path = tuple(value.path for value in (now, was) if value)[:1]
    old_pin, new_pin = (value.pin if value else None for value in (was, now))
    if old_pin != new_pin:
        yield setting_changed("pin-changed", path, "The pin of {path}", old_pin, new_pin)
    old_key, new_key = (value.context_key if value else None for value in (was, now))
    if old_key != new_key:
        template = f"The context {'now' if new_key else 'no longer'} supplies {{}}."
        yield Change("context-changed", path, template, (new_key or old_key,))


def _has_body_fields(spec: ToolSpec) -> bool:
    return any(isinstance(argument.place, BodyField) for argument in spec.parameters)


def _schema(spec: ToolSpec, argument: ArgumentSpec) -> Schema:
    schema = spec.schema_of(argument)
    if argument.place.keys[0] == "path":  # Before format 3 null was offered, but always refused.
        return without_null(schema, spec.named_schemas)
    return schema


def _body_keys(old: ToolVersion, new: ToolVersion) -> list[str]:
    """Return the keys that have a style or hold a file, except fields that one version lacks."""
    styled: set[str] = set()
    declared = []
    for tool in (old, new):
        if not (tool.route and tool.route.body):
            return []
        styled |= {*tool.route.body.fields, *tool.route.body.files}
        body = tool.spec.source_schema["properties"].get("body") or {}
        declared.append(fields_in([body], tool.spec.named_schemas))
    return sorted(key for key in styled if (key in declared[0]) == (key in declared[1]))


def _way_sent(tool: ToolVersion, keys: Keys) -> str:
    """Return a value's location in a request, with any style that is not the default."""
    assert tool.route
    location, *name = keys
    style, is_file = WireStyle(), False
    if name and location != "body":
        style = tool.route.style_of(location, name[0])
    elif name and (body := tool.route.body):
        style, is_file = body.style_of(name[0]), name[0] in body.files
    defaults = asdict(WireStyle())
    stated = {key: value for key, value in asdict(style).items() if value != defaults[key]}
    stated |= {"file": True} if is_file else {}
    return f"{location} {dump(stated)}" if stated else location


def _sends_empty_body(tool: ToolVersion) -> bool | None:
    """Say whether a call that gives no body sends an empty one. None if there is no such call."""
    spec, body = tool.spec, tool.route and tool.route.body
    in_body = [argument for argument in spec.parameters if argument.place.keys[:1] == ("body",)]
    if any(spec.requirement(argument) is Requirement.REQUIRED for argument in in_body):
        return None
    if any(value.pin and value.keys[0] == "body" for value in spec.supplied):
        return None
    return bool(body and body.required)
