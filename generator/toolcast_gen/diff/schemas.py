"""Compares two flattened schemas, through nested, shared and recursive parts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from toolcast.jsontext import dump
from toolcast.schemas import Schema, reachable
from toolcast_gen.diff.changes import code, from_to
from toolcast_gen.lowering.containers import other_values
from toolcast_gen.schemas.flat import NEVER, Alternative, Choice, choice_of

Finding = tuple[str, str, str]
"""A rule, the path of an argument, and a message."""

_NEEDS = ("optional", "required with a body", "required")
_COUNTS = ("Length", "Items", "Properties")
_OTHER_CONSTRAINTS = ("pattern", "uniqueItems", "dependentRequired", "allOf")


def membership(path: str, was: str | None, now: str | None) -> Iterator[Finding]:
    """Compare how much an argument or a field is needed. None means that it does not exist."""
    if was and not now:
        yield "argument-removed", path, f"{code(path)} is gone."
    elif now and not was:
        rule = "argument-added" if now == "optional" else "required-argument-added"
        yield rule, path, f"{code(path)} is new, and {now}."
    elif was and now and was != now:
        rule = (
            "argument-now-required"
            if _NEEDS.index(now) > _NEEDS.index(was)
            else "argument-now-optional"
        )
        yield rule, path, f"{code(path)} is now {now}."


@dataclass
class SchemaDiff:
    old_definitions: Mapping[str, Schema]
    new_definitions: Mapping[str, Schema]
    _seen: dict[tuple[int, int], object] = field(default_factory=dict)

    def compare(self, old: Schema, new: Schema, path: str) -> Iterator[Finding]:
        was, now = choice_of(old, self.old_definitions), choice_of(new, self.new_definitions)
        yield from _annotations(was.annotations, now.annotations, path)
        if was.free or now.free:
            if was.free != now.free:
                yield _retyped(path, was, now, narrowed=was.free)
            else:
                yield from self.constraints(was.only or {}, now.only or {}, path=path)
            return
        pairs = [(one, self._counterpart(one, was, now)) for one in was.alternatives]
        lost = [one for one, other in pairs if other is None]
        kept = {id(other.schema) for _, other in pairs if other}
        gained = [one for one in now.alternatives if id(one.schema) not in kept]
        wider = any(other and other.schema["type"] != one.schema["type"] for one, other in pairs)
        if lost or (was.nullable and not now.nullable):
            yield _retyped(path, was, now, narrowed=True)
        elif gained or wider or now.nullable != was.nullable:
            yield _retyped(path, was, now, narrowed=False)
        for one, other in pairs:
            if other is None:
                continue
            if len(was.alternatives) > 1 and len(now.alternatives) > 1:
                yield from _annotations(one.annotations, other.annotations, path)
            yield from self.constraints(one.schema, other.schema, path=path)
            if (key := (id(one.schema), id(other.schema))) not in self._seen:
                self._seen[key] = (one, other)  # Held, so that the ids stay theirs.
                yield from self._inside(one.schema, other.schema, path)

    def constraints(self, old: Schema, new: Schema, *, path: str) -> Iterator[Finding]:
        yield from _enum(old.get("enum"), new.get("enum"), path)
        if "enum" in new:
            return  # Its values are all that a constraint could say.
        if old.get("format") != new.get("format"):
            yield (
                "format-changed",
                path,
                f"The format of {code(path)} changed {from_to(old.get('format'), new.get('format'))}.",
            )
        for name, was, now, narrowed in self._bounds(old, new):
            rule = "constraint-narrowed" if narrowed else "constraint-widened"
            yield rule, path, f"The {name} of {code(path)} changed {from_to(was, now)}."

    def _bounds(self, old: Schema, new: Schema) -> Iterator[tuple[str, Any, Any, bool]]:
        for side, sign in (("min", 1), ("max", -1)):
            was, now = _limit(old, side, sign), _limit(new, side, sign)
            if was[0] != now[0]:
                yield f"{side}imum", was[1], now[1], now[0] > was[0]
            for keyword in (side + count for count in _COUNTS):
                before, after = old.get(keyword), new.get(keyword)
                if before != after:
                    yield (
                        keyword,
                        before,
                        after,
                        before is None or (after is not None and after * sign > before * sign),
                    )
        before, after = old.get("multipleOf"), new.get("multipleOf")
        if before != after:
            narrowed = after and (not before or Decimal(str(before)) % Decimal(str(after)))
            yield "multipleOf", before, after, bool(narrowed)
        for keyword in _OTHER_CONSTRAINTS:
            before, after = old.get(keyword), new.get(keyword)
            # In general, nothing can tell whether one pattern takes all that another does.
            if before != after or (
                keyword == "allOf"
                and reachable(before, self.old_definitions)
                != reachable(after, self.new_definitions)
            ):
                yield (
                    "conditions" if keyword == "allOf" else keyword,
                    before,
                    after,
                    after is not None,
                )

    def _inside(self, old: Schema, new: Schema, path: str) -> Iterator[Finding]:
        if old["type"] == "array":
            items = old.get("items", {}), new.get("items", {})
            positions = zip_longest(old.get("prefixItems", ()), new.get("prefixItems", ()))
            for index, (was, now) in enumerate(positions):
                yield from self.compare(was or items[0], now or items[1], f"{path}[{index}]")
            yield from self.compare(*items, f"{path}[]")
        elif old["type"] == "object":
            before, after = _fields(old), _fields(new)
            for name in before | after:
                (was, was_needed), (now, needed) = (
                    f.get(name, ({}, None)) for f in (before, after)
                )
                yield from membership(f"{path}.{name}", was_needed, needed)
                if was_needed and needed:
                    yield from self.compare(was, now, f"{path}.{name}")
            keys = (schema.get("propertyNames", {"type": "string"}) for schema in (old, new))
            yield from self.compare(next(keys), next(keys), f"{path}.<key>")

    def _counterpart(self, one: Alternative, was: Choice, now: Choice) -> Alternative | None:
        """Find the new branch that an old one has become."""
        kinds = (
            {one.schema["type"], "number"}
            if one.schema["type"] == "integer"
            else {one.schema["type"]}
        )
        candidates = [other for other in now.alternatives if other.schema["type"] in kinds]
        if len(was.alternatives) == len(now.alternatives) == 1:
            return next(iter(candidates), None)
        names = one.schema.get("properties", {}).keys()
        tags = _tags(one.schema, self.old_definitions)

        def related(other: Alternative) -> bool:
            others = other.schema.get("properties", {}).keys()
            theirs = _tags(other.schema, self.new_definitions)
            return all(theirs.get(k, v) == v for k, v in tags.items()) and bool(
                names & others or not (names and others)
            )

        def likeness(other: Alternative) -> tuple[bool, bool, int]:
            different = len(names ^ other.schema.get("properties", {}).keys())
            return other.schema == one.schema, bool(one.name) and other.name == one.name, -different

        return max(filter(related, candidates), key=likeness, default=None)


def _tags(schema: Schema, definitions: Mapping[str, Schema]) -> dict[str, Any]:
    fields = schema.get("properties", {}).items()
    values = {name: (choice_of(f, definitions).only or {}).get("enum", ()) for name, f in fields}
    return {name: enum for name, enum in values.items() if len(enum) == 1}


def _fields(schema: Schema) -> dict[str, tuple[Schema, str | None]]:
    """Return each field's schema and need. `*` stands for the undeclared ones."""
    found: dict[str, tuple[Schema, str | None]] = {
        name: (child, "required" if name in schema.get("required", ()) else "optional")
        for name, child in schema.get("properties", {}).items()
        if child != NEVER
    }
    others = other_values(schema)
    return found if others is None else found | {"*": (others, "optional")}


def _annotations(old: Schema, new: Schema, path: str) -> Iterator[Finding]:
    for keyword in ("description", "default"):
        if dump(was := old.get(keyword)) != dump(now := new.get(keyword)):
            yield (
                f"{keyword}-changed",
                path,
                f"The {keyword} of {code(path)} changed {from_to(was, now)}.",
            )
    if old.get("deprecated") != new.get("deprecated"):
        state = "now" if new.get("deprecated") else "no longer"
        yield "description-changed", path, f"{code(path)} is {state} deprecated."


def _retyped(path: str, was: Choice, now: Choice, *, narrowed: bool) -> Finding:
    def spelled(choice: Choice) -> str:
        names = [
            one.name.partition("@")[0]
            if "properties" in one.schema and one.name
            else one.schema.get("type", "any")
            for one in choice.alternatives
        ]
        return " | ".join([*names, *["null"] * choice.nullable]) or "nothing"

    rule = "type-changed" if narrowed else "type-widened"
    return rule, path, f"The type of {code(path)} changed {from_to(spelled(was), spelled(now))}."


def _enum(old: list[Any] | None, new: list[Any] | None, path: str) -> Iterator[Finding]:
    if old is None or new is None:
        if new is not None:
            yield "enum-narrowed", path, f"{code(path)} now takes only {code(new)}."
        elif old is not None:
            yield "enum-widened", path, f"{code(path)} is no longer limited to a list of values."
        return
    if lost := [value for value in old if value not in new]:
        yield "enum-narrowed", path, f"{code(path)} no longer takes {code(dump(lost)[1:-1])}."
    if gained := [value for value in new if value not in old]:
        yield "enum-widened", path, f"{code(path)} now also takes {code(dump(gained)[1:-1])}."


def _limit(schema: Schema, side: str, sign: int) -> tuple[tuple[float, bool], str | None]:
    """Return a numeric bound as a key that is greater for a tighter one, and as text."""
    found: list[tuple[tuple[float, bool], str | None]] = [((float("-inf"), False), None)]
    for keyword, is_open in ((f"{side}imum", False), (f"exclusive{side.title()}imum", True)):
        if keyword in schema:
            text = f"{schema[keyword]}{' (exclusive)' if is_open else ''}"
            found.append(((schema[keyword] * sign, is_open), text))
    return max(found, key=lambda bound: bound[0])
