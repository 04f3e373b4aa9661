"""Reads a strict schema together with its plan, which says how each part was rewritten.

For an optional map of strings named `labels`, the schema has a nullable list of `{key, value}`, and
the plan has `{"#": {"optional": ["labels"]}, "#/properties/labels": {"map": true}}`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from toolcast.caching import cached_property
from toolcast.jsontext import pointer
from toolcast.package.model import UNCHANGED, PlanStep
from toolcast.schema.paths import ValuePath
from toolcast.schema.view import BranchFinder, Schema, SchemaView, resolve, types_of


class Position:
    """One subschema and its step. Children are made on first use and shared, so recursion ends."""

    def __init__(
        self,
        schema: Schema,
        plan: Mapping[str, PlanStep],
        at: str = "#",
        root: Position | None = None,
    ):
        self.schema = schema
        self.at = at
        self.step = plan.get(at, UNCHANGED)
        self.types = types_of(schema)
        self._plan = plan
        self._root: Position = root or self
        self._view: SchemaView = root._view if root else SchemaView(schema.get("$defs", {}))
        self._known: dict[str, Position] = root._known if root else {}

    @cached_property
    def properties(self) -> dict[str, Position]:
        declared = self.schema.get("properties", {})
        return {key: self._child(child, "properties", key) for key, child in declared.items()}

    @cached_property
    def fields(self) -> dict[str, str]:
        """The source's key for each key of an object, except the keys that lowering added."""
        added = (self.step.set_null, self.step.others, self.step.group)
        renamed = self.step.renamed
        keys = [key for key in self.properties if key not in added]
        if self.step.tuple:  # In a union, a later position may have moved to the front.
            keys.sort(key=lambda key: int(key.rpartition("_")[2]))
        return {key: renamed.get(key, key) for key in keys}

    @cached_property
    def items(self) -> Position:
        return self._child(self.schema["items"], "items")

    @cached_property
    def branches(self) -> list[Position]:
        """The branches of a union and of the unions nested in it, except null."""
        return [branch for branch, _ in self._tagged_branches]

    @cached_property
    def json_types(self) -> set[str]:
        """The types of the values that some branch writes as JSON text."""
        return {branch.step.json for branch in self.branches if branch.step.json}

    def branch_meant(self, value: Any) -> Position | None:
        """Return the branch that a strict value was written for, or None if none has its type."""
        if (index := self._finder.meant(value)) is None:
            return None
        meant = self.branches[index]
        if isinstance(value, dict) and not value.keys() <= meant.properties.keys():
            # A document's mapping may name the wrong branch.
            return next((branch for branch in self.branches if branch.fits(value)), meant)
        return meant

    def branches_for(self, value: Any) -> list[Position]:
        """Return the branches, with those that a source value's discriminator names first."""
        return [*(self.branches[index] for index in self._finder.named(value)), *self.branches]

    def fits(self, value: Any) -> bool:
        """Say whether a value is valid against this position's strict schema."""
        return self._view.is_valid(value, self.schema)

    def is_folded(self, path: ValuePath) -> bool:
        """Say whether a path in the source's terms leads to a folded value, or into one."""
        positions = [self]
        for key in path:
            if any(found.step.folded or key in found.step.grouped for found in positions):
                return True
            positions = children_of(positions, key)
        return any(found.step.folded for found in positions)

    @cached_property
    def _tagged_branches(self) -> list[tuple[Position, Sequence[Any]]]:
        if "anyOf" not in self.schema:
            return [] if self.types == ["null"] else [(self, ())]
        tags = dict(enumerate(self.step.selected_by))
        return [
            (branch, tag or tags.get(index, ()))
            for index, schema in enumerate(self.schema["anyOf"])
            for branch, tag in self._child(schema, "anyOf", index)._tagged_branches
        ]

    @cached_property
    def _finder(self) -> BranchFinder:
        schemas = [branch.schema for branch in self.branches]
        return BranchFinder(schemas, [tag for _, tag in self._tagged_branches], self._view)

    def _child(self, schema: Schema, *keys: str | int) -> Position:
        at = schema.get("$ref") or pointer(self.at, *keys)
        if at not in self._known:
            target = resolve(schema, self._view.named_schemas)
            self._known[at] = Position(target, self._plan, at, self._root)
        return self._known[at]


def children_of(positions: Iterable[Position], key: str | int) -> list[Position]:
    """Return the branches in which a model writes one key or index of a source value."""
    children = (child for position in positions for child in _children(position, key))
    return list(dict.fromkeys(_unwrapped(children)))


def _children(position: Position, key: str | int) -> list[Position]:
    step = position.step
    if step.map:
        return [position.items.properties["value"]]
    if "array" in position.types:
        return [position.items]
    name = f"item_{key + 1}" if isinstance(key, int) else key
    if declared := [written for written, field in position.fields.items() if field == name]:
        return [position.properties[declared[0]]]
    if step.others is None:
        return []
    others = position.properties[step.others].branches[0]
    return [others] if others.step.json else _children(others, key)


def _unwrapped(positions: Iterable[Position]) -> Iterator[Position]:
    """Yield the branches of some positions, looking inside a wrapper such as `as_object`."""
    for branch in (branch for position in positions for branch in position.branches):
        tag = branch.step.tag
        yield from [branch] if tag is None else _unwrapped([branch.properties[tag]])
