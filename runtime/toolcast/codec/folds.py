"""Checks the values that `--budget` folded into JSON strings, and explains the wrong ones.

Decoding refuses an unknown key in a real field. A folded value is only parsed, so its keys are
checked here. Otherwise a misspelled field would be sent, or a dropped one in another spelling.
"""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from toolcast.caching import cached_property
from toolcast.codec.position import Path, Position, mismatch
from toolcast.errors import ArgumentError
from toolcast.jsontext import dotted
from toolcast.package.model import ToolSpec
from toolcast.results.shorten import excerpt
from toolcast.schema.paths import argument_schema
from toolcast.schema.sketch import sketch
from toolcast.schema.view import (
    Schema,
    branches_of,
    has_type,
    is_forbidden,
    types_of,
    undeclared_values,
)

_SKETCH_LENGTH = 1_200
_MAX_SKETCH_LENGTH = 3_000
_MAX_QUOTED_KEY = 80
_MAX_SHAPES = 2


class Folds:
    """The folded values of one tool. Every path starts with an argument's name."""

    def __init__(self, spec: ToolSpec, root: Position) -> None:
        self._spec = spec
        self._root = root
        self._named_schemas = spec.named_schemas
        self._has_folds = any(step.folded for step in spec.plan.values())

    def refuse_unknown_keys(self, values: Mapping[str, Any]) -> None:
        """Raise ArgumentError if the decoded arguments have a key that no schema declares."""
        if self._has_folds and (unknown := self._unknown_keys(values, self._schema, (), {})):
            *holder, key = unknown[0]
            problem = mismatch((*holder, str(key)[:_MAX_QUOTED_KEY]), "is not a known field.")
            raise ArgumentError(" ".join([str(problem), *self.expected_shapes(unknown[:1])]))

    def with_integers(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return the decoded arguments with 80 for 80.0 in a folded integer, as in a real field."""
        return self._integers(values, [self._schema]) if self._has_folds else values

    def expected_shapes(self, paths: Iterable[Path]) -> list[str]:
        """Return sentences that show the shape expected around those paths that are folded."""
        shapes = dict.fromkeys(self._expected_shape(p) for p in paths if self._is_folded(p))
        return [shape for shape in shapes if shape][:_MAX_SHAPES]

    @cached_property
    def _schema(self) -> Schema:
        """The source's schema for the arguments that the model writes, as one object."""
        visible = {*self._root.fields.values(), *self._root.step.grouped}
        by_name = {
            argument.name: argument_schema(self._spec.schema, argument.place.keys)
            for argument in self._spec.arguments
            if argument.name in visible
        }
        return {"type": "object", "properties": by_name}

    def _integers(self, value: Any, schemas: list[Schema]) -> Any:
        if not isinstance(value, dict | list | float | Decimal):
            return value
        options = branches_of(schemas, self._named_schemas)
        if isinstance(value, dict):
            return {key: self._integers(value[key], _members(options, key)) for key in value}
        if isinstance(value, list):
            return [self._integers(item, _members(options, i)) for i, item in enumerate(value)]
        is_integer = value == int(value) and any("integer" in types_of(one) for one in options)
        return int(Decimal(str(value))) if is_integer else value

    def _expected_shape(self, path: Path) -> str:
        shape = self._sketch(path)
        while "{" not in shape and self._is_folded(path[:-1]):  # A lone type says too little.
            path = path[:-1]
            shape = self._sketch(path)
        return f"The shape of `{dotted(path)}` is {shape}." if shape else ""

    def _sketch(self, path: Path) -> str:
        schemas = [self._schema]
        for key in path:
            options = branches_of(schemas, self._named_schemas)
            schemas = _members(options, key)
        shape = sketch({"anyOf": schemas}, self._named_schemas, _SKETCH_LENGTH)
        return excerpt(shape, _MAX_SKETCH_LENGTH)

    def _is_folded(self, path: Path) -> bool:
        """Say whether `path` is a folded value, or inside one."""
        positions = {self._root}
        for key in path:
            if any(one.step.folded or key in one.step.grouped for one in positions):
                return True
            positions = set(_untagged(child for one in positions for child in _children(one, key)))
        return any(one.step.folded for one in positions)

    def _unknown_keys(
        self, value: Any, schema: Schema, path: Path, known: dict[tuple[int, Path], list[Path]]
    ) -> list[Path]:
        """Return the paths of the keys in a value that its schema does not declare.

        In a union, the branch with the fewest counts. `known` caches the answers, or a recursive
        union would take exponential time.
        """
        if not isinstance(value, Mapping | list):
            return []
        if (id(schema), path) not in known:
            keys = list(range(len(value)) if isinstance(value, list) else value)
            by_branch = []
            for branch in branches_of([schema], self._named_schemas):
                if "type" not in branch or has_type(value, types_of(branch)):
                    found = []
                    for key in keys:
                        child = _member(branch, key)
                        if child is None or is_forbidden(child):
                            found.append((*path, key))
                        elif child:
                            found += self._unknown_keys(value[key], child, (*path, key), known)
                    by_branch.append(found)
            known[id(schema), path] = min(by_branch, key=len, default=[])
        return known[id(schema), path]


def _members(schemas: list[Schema], key: str | int) -> list[Schema]:
    return [child for one in schemas if (child := _member(one, key)) is not None]


def _member(schema: Schema, key: str | int) -> Schema | None:
    """Return the schema of a key or an index, or None if the schema has no place for it."""
    if schema.get("type", "array" if isinstance(key, int) else "object") not in ("array", "object"):
        return None
    found: Schema | None
    if isinstance(key, int):
        positions = schema.get("prefixItems", ())
        found = positions[key] if key < len(positions) else schema.get("items", {})
    elif key in schema.get("properties", ()):
        found = schema["properties"][key]
    else:
        allowed = undeclared_values(schema)
        is_free = not schema.keys() & {"properties", "additionalProperties"}
        found = allowed[0] if len(allowed) == 1 else {} if allowed or is_free else None
    return found


def _children(position: Position, key: str | int) -> list[Position]:
    """Return the positions at which a model writes one key or index of a source value."""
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


def _untagged(positions: Iterable[Position]) -> Iterator[Position]:
    """Yield the branches of some positions, looking inside the wrapper of a tagged branch."""
    for branch in (branch for position in positions for branch in position.branches):
        tag = branch.step.tag
        yield from [branch] if tag is None else _untagged([branch.properties[tag]])
