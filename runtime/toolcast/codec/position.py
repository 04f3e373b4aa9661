"""A position in a definition's schema, together with the plan's step for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import jsonschema_rs

from toolcast.caching import cached_property
from toolcast.errors import ArgumentError
from toolcast.jsontext import dotted, pointer
from toolcast.package.model import UNCHANGED, PlanStep
from toolcast.schema.view import Schema, compile_schema, resolve, types_of

Path = tuple[str | int, ...]


def mismatch(path: Path, problem: str) -> ArgumentError:
    """Return the error that tells a model what is wrong at one path of its arguments."""
    return ArgumentError(f"`{dotted(path) or 'arguments'}` {problem}")


class Position:
    """One subschema. Its children are made on first use and shared, so recursion is finite."""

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
        self._known: dict[str, Position] = root._known if root else {}

    @cached_property
    def properties(self) -> dict[str, Position]:
        declared = self.schema.get("properties", {})
        return {key: self._child(child, "properties", key) for key, child in declared.items()}

    @cached_property
    def items(self) -> Position:
        return self._child(self.schema["items"], "items")

    @cached_property
    def branches(self) -> list[Position]:
        """The branches of a union and of the unions nested in it, except null."""
        if "anyOf" not in self.schema:
            return [] if self.types == ["null"] else [self]
        listed = enumerate(self.schema["anyOf"])
        return [leaf for i, branch in listed for leaf in self._child(branch, "anyOf", i).branches]

    def selected(self, value: Any) -> list[Position]:
        """Return the branches that a value's discriminator names."""
        if "anyOf" not in self.schema or not isinstance(value, dict):
            return []
        children = [self._child(one, "anyOf", i) for i, one in enumerate(self.schema["anyOf"])]
        tags = zip(children, self.step.selected_by, strict=False)
        named = [child for child, tag in tags if tag and value.get(tag[0]) in tag[1:]]
        return named or [branch for child in children for branch in child.selected(value)]

    @cached_property
    def fields(self) -> dict[str, str]:
        """The source's key for each key of an object, except the keys that lowering added."""
        added = (self.step.set_null, self.step.others, self.step.group)
        renamed = self.step.renamed
        keys = [key for key in self.properties if key not in added]
        if self.step.tuple:  # In a union, a later position may have moved to the front.
            keys.sort(key=lambda key: int(key.rpartition("_")[2]))
        return {key: renamed.get(key, key) for key in keys}

    def fits(self, value: Any) -> bool:
        """Say whether a value is valid against this position's strict schema."""
        return self._validator.is_valid(value)

    @cached_property
    def _validator(self) -> jsonschema_rs.Draft202012Validator:
        return compile_schema({**self.schema, "$defs": self._root.schema.get("$defs", {})})

    def _child(self, schema: Schema, *keys: str | int) -> Position:
        at = schema.get("$ref") or pointer(self.at, *keys)
        if at not in self._known:
            target = resolve(schema, self._root.schema.get("$defs", {}))
            self._known[at] = Position(target, self._plan, at, self._root)
        return self._known[at]
