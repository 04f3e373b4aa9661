"""Compares two flattened schemas, including their nested, shared and recursive parts."""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from toolcast.dialects.descriptions import enum_names_note, variant_labels
from toolcast.jsontext import dump
from toolcast.prose import join_sentences
from toolcast.schema.view import NEVER, TITLE, Schema, reachable
from toolcast_gen.diff.branches import (
    Branch,
    ValueTypes,
    compare_types,
    counterparts,
    retyped,
    types_of_value,
)
from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.constraints import compare_constraints
from toolcast_gen.diff.discriminators import compare_discriminators
from toolcast_gen.diff.presence import Requirement, compare_presence
from toolcast_gen.diff.quoting import changed, code
from toolcast_gen.diff.wording import description_changed
from toolcast_gen.lowering.constraints import other_values

_ANY_KEY: Schema = {"type": "string"}


class _Property(NamedTuple):
    schema: Schema
    need: Requirement | None


_ABSENT = _Property(NEVER, None)


class SchemaDiff:
    """Walks two schemas breadth first, so each object or array is reported by its shortest path."""

    def __init__(self, old: Mapping[str, Schema], new: Mapping[str, Schema]) -> None:
        self._old_named = old
        self._new_named = new
        self._pending: deque[tuple[Schema, Schema, str]] = deque()
        self._entered: set[tuple[int, int]] = set()

    def compare(self, old: Schema, new: Schema, path: str) -> Iterator[Finding]:
        self._pending.append((old, new, path))
        while self._pending:
            yield from self._value(*self._pending.popleft())

    def constraints(self, old: Schema, new: Schema, path: str) -> Iterator[Finding]:
        """Compare the constraints and conditions on a value, but not its fields or items."""
        yield from compare_constraints(old, new, path)
        was = _conditions(old, self._old_named)
        now = _conditions(new, self._new_named)
        if was != now:
            rule = "constraint-widened" if now < was else "constraint-narrowed"
            what = f"The conditions on {code(path)}"
            before, after = (", ".join(map(dump, one.get("allOf", ()))) for one in (old, new))
            # The texts are equal if the change is in a schema that they refer to.
            shown = changed(what, before or None, after or None) if before != after else ""
            yield Finding(rule, path, f"{what} changed.", for_reviewer=shown)

    def _value(self, old: Schema, new: Schema, path: str) -> Iterator[Finding]:
        was, now = types_of_value(old, self._old_named), types_of_value(new, self._new_named)
        pairs = counterparts(was, now)
        for before, after in _annotation_pairs(was, now, pairs):
            yield from _annotations(before, after, path)
        if was.choice.free != now.choice.free:
            yield retyped(was, now, path, narrowed=was.choice.free)
            return
        yield from compare_types(was, now, pairs, path)
        yield from compare_discriminators(pairs, self._old_named, self._new_named, path)
        yield from self._labels(was, now, pairs, path)
        for one, other in pairs.items():
            yield from self._branch(one.schema, other.schema, path)

    def _labels(
        self, old: ValueTypes, new: ValueTypes, pairs: dict[Branch, Branch], path: str
    ) -> Iterator[Finding]:
        """Report a new title of a union's branch, if the model reads it as the branch's label."""
        for one, other in pairs.items():
            if one.annotations.get(TITLE) == other.annotations.get(TITLE) or new.choice.free:
                continue
            was = variant_labels(old.choice.alternatives, self._old_named)[one.position]
            now = variant_labels(new.choice.alternatives, self._new_named)[other.position]
            if now and now != was and len(old.branches) > 1:
                yield description_changed(f"A label in {code(path)}", path, was or None, now)

    def _branch(self, old: Schema, new: Schema, path: str) -> Iterator[Finding]:
        kind = old.get("type")
        if kind in ("array", "object"):
            if (id(old), id(new)) in self._entered:
                return
            self._entered.add((id(old), id(new)))
        yield from self.constraints(old, new, path)
        if kind == "array":
            self._items(old, new, path)
        elif kind == "object":
            yield from self._fields(old, new, path)

    def _items(self, old: Schema, new: Schema, path: str) -> None:
        for index in range(max(len(old.get("prefixItems", ())), len(new.get("prefixItems", ())))):
            self._pending.append((_item(old, index), _item(new, index), f"{path}[{index}]"))
        self._pending.append((old.get("items", {}), new.get("items", {}), f"{path}[]"))

    def _fields(self, old: Schema, new: Schema, path: str) -> Iterator[Finding]:
        before, after = _fields_of(old), _fields_of(new)
        for name in before | after:
            was, now = before.get(name, _ABSENT), after.get(name, _ABSENT)
            yield from compare_presence(was.need, now.need, f"{path}.{name}")
            if was.need and now.need:
                self._pending.append((was.schema, now.schema, f"{path}.{name}"))
        if "propertyNames" in old or "propertyNames" in new:
            keys = old.get("propertyNames", _ANY_KEY), new.get("propertyNames", _ANY_KEY)
            self._pending.append((*keys, f"{path}.<key>"))


def _conditions(schema: Schema, named_schemas: Mapping[str, Schema]) -> set[str]:
    """Return each condition, with what it refers to, as text."""
    return {dump([one, reachable(one, named_schemas)]) for one in schema.get("allOf", ())}


def _item(array: Schema, index: int) -> Schema:
    positions: list[Schema] = array.get("prefixItems", [])
    return positions[index] if index < len(positions) else array.get("items", {})


def _fields_of(schema: Schema) -> dict[str, _Property]:
    """Return an object's fields by name. `*` stands for its additional properties."""
    required = schema.get("required", ())
    found = {
        name: _Property(child, Requirement.REQUIRED if name in required else Requirement.OPTIONAL)
        for name, child in schema.get("properties", {}).items()
        if child != NEVER
    }
    others = other_values(schema)
    return found if others is None else found | {"*": _Property(others, Requirement.OPTIONAL)}


def _annotation_pairs(
    old: ValueTypes, new: ValueTypes, pairs: dict[Branch, Branch]
) -> list[tuple[Schema, Schema]]:
    """Return the old and new annotations to compare: the value's, and those of each branch."""
    whole = old.choice.annotations, new.choice.annotations
    if not pairs or (len(old.branches) > 1 and len(new.branches) > 1):
        return [whole, *((was.annotations, now.annotations) for was, now in pairs.items())]
    # When a single type joins a union, its annotations move from the value to its branch.
    return [(was.annotations | whole[0], now.annotations | whole[1]) for was, now in pairs.items()]


def _annotations(old: Schema, new: Schema, path: str) -> Iterator[Finding]:
    was, now = _description(old), _description(new)
    if was != now:
        yield description_changed(f"The description of {code(path)}", path, was, now)
    if old.get("deprecated") != new.get("deprecated"):
        state = "now" if new.get("deprecated") else "no longer"
        yield Finding("description-changed", path, f"{code(path)} is {state} deprecated.")
    was, now = _default(old), _default(new)
    if was != now:
        yield Finding("default-changed", path, changed(f"The default of {code(path)}", was, now))


def _description(annotations: Schema) -> str | None:
    text = annotations.get("description", "")
    return join_sentences(text, enum_names_note(annotations, text)) or None


def _default(annotations: Schema) -> str | None:
    return dump(annotations["default"]) if "default" in annotations else None
