"""Builds the flattened schema of a value once a branch of each of its unions has been chosen."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from toolcast.json.schemas import Schema, compile_schema
from toolcast_gen.schemas import merge
from toolcast_gen.schemas.flat import NEVER, NULL, any_of
from toolcast_gen.schemas.graph import (
    Branches,
    Direction,
    declared_properties,
    included_parts,
    is_omitted,
)
from toolcast_gen.schemas.parts import SchemaPart

# Keywords that constrain a value but give it no structure, in groups that must stay together.
_CONDITIONS = (
    ("not",),
    ("if", "then", "else"),
    ("dependentSchemas",),
    ("contains", "minContains", "maxContains"),
)


@dataclass
class TypedSchemaBuilder:
    """Merges `parts` into one schema for each type that they all allow."""

    flatten: Callable[[Sequence[SchemaPart]], Schema]  # For a property or an item.
    refer: Callable[[SchemaPart], Schema]  # Returns a `$ref` to a part.
    parts: list[SchemaPart]
    condition_unions: list[Branches]  # Unions whose branches differ only in `required`.
    direction: Direction

    def schema(self, *, lenient: bool) -> Schema:
        kinds = merge.types_allowed(self.parts, lenient=lenient)
        if kinds is None:
            loose = [part.constraints for part in self.parts if part.constraints]
            return self._with_conditions(dict(loose[0]) if loose else {}, loose[1:])
        found = [self._typed(kind, lenient) for kind in kinds if kind != "null"]
        return any_of([*found, NULL if merge.allows_null(self.parts) else NEVER])

    def _typed(self, kind: str, lenient: bool) -> Schema:
        schema = merge.constraints_for(kind, self.parts, lenient=lenient)
        if schema is None:
            return NEVER
        if kind == "array":
            schema |= self._array()
            if schema.get("minItems", 0) > _most_items(schema):
                if not lenient:
                    return NEVER
                del schema["minItems"]
        elif kind == "object":
            if not lenient and self._requires_the_impossible():
                return NEVER
            schema |= self._object()
        return self._with_conditions(schema, schema.pop("allOf", []))

    def _value(self, parts: Sequence[SchemaPart]) -> Schema:
        return self.flatten(parts) if parts else {}

    def _children(self, keyword: str) -> list[Any]:
        return [part.children[keyword] for part in self.parts if keyword in part.children]

    def _required(self) -> list[str]:
        names = (name for part in self.parts for name in part.constraints.get("required", ()))
        return list(dict.fromkeys(names))

    def _array(self) -> Schema:
        items = self._children("items")
        if not (tuples := self._children("prefixItems")):
            return {"items": self._value(items)}
        count = max(map(len, tuples))
        positions = [self._value(self._parts_at(index)) for index in range(count)]
        if NEVER in positions[1:]:  # The list must end before that position.
            return {"prefixItems": positions[: positions.index(NEVER, 1)], "items": NEVER}
        return {"prefixItems": positions} | ({"items": self._value(items)} if items else {})

    def _parts_at(self, index: int) -> list[SchemaPart]:
        """Return the schemas for one position: each part's `prefixItems` entry, or its `items`."""
        found = []
        for part in self.parts:
            if index < len(listed := part.children.get("prefixItems", ())):
                found.append(listed[index])
            elif "items" in part.children:
                found.append(part.children["items"])
        return found

    def _requires_the_impossible(self) -> bool:
        """Say whether a required property can have no value, which rules out a union branch."""
        properties = declared_properties(self.parts)
        needed = (included_parts(properties[n]) for n in self._required() if n in properties)
        return any(
            merge.values_allowed(parts) == [] or any(part.never for part in parts)
            for parts in needed
        )

    def _properties(self) -> dict[str, Schema]:
        properties = {
            name: NEVER if is_omitted(parts, self.direction) else self._value(parts)
            for name, parts in declared_properties(self.parts).items()
        }
        # Some properties are declared only under a condition.
        branches = [*self._children("then"), *self._children("else")]
        for named in self._children("dependentSchemas"):
            branches += named.values()
        for name, parts in declared_properties(included_parts(branches)).items():
            if name not in properties:
                present = (part for part in parts if not is_omitted([part], self.direction))
                properties[name] = any_of(self._value([part]) for part in present)
        return properties

    def _object(self) -> Schema:
        properties = self._properties()
        patterns = {
            pattern: self._value([part])
            for named in self._children("patternProperties")
            for pattern, part in named.items()
        }
        stated = self._children("additionalProperties")
        others = self._value(stated) if stated else None
        if others is None and not (properties or patterns) and self._required():
            others = {}
        for name in self._required():
            if name not in properties:
                properties[name] = _undeclared(name, patterns, others)
        schema: Schema = {"properties": properties} if properties else {}
        if required := [name for name in self._required() if properties[name] != NEVER]:
            schema["required"] = required
        if patterns:
            schema["patternProperties"] = patterns
        if others is not None:
            schema["additionalProperties"] = False if others == NEVER else others
        if names := self._children("propertyNames"):
            text = SchemaPart(names[0].node.holding({}), names[0].reader, {"type": ["string"]})
            # Keys are strings, so this comes last and overrides any other type.
            schema["propertyNames"] = self._value([*names, text])
        return schema

    def _with_conditions(self, schema: Schema, conditions: list[Schema]) -> Schema:
        conditions += [
            self._condition(part, group)
            for part in self.parts
            for group in _CONDITIONS
            if group[0] in part.children
        ]
        conditions += [{"anyOf": self._as_written(list(u))} for u in self.condition_unions]
        return schema | {"allOf": conditions} if conditions else schema

    def _condition(self, part: SchemaPart, group: tuple[str, ...]) -> Schema:
        schemas = {k: self._as_written(part.children[k]) for k in group if k in part.children}
        return schemas | {k: v for k, v in part.constraints.items() if k in group}

    def _as_written(self, child: SchemaPart | list[SchemaPart] | dict[str, SchemaPart]) -> Any:
        """Copy a condition without flattening it. Inferring a type would change its meaning."""
        if isinstance(child, list):
            return [self._as_written(part) for part in child]
        if isinstance(child, dict):
            return {name: self._as_written(part) for name, part in child.items()}
        if child.never:
            return NEVER
        schema = child.constraints | {k: self._as_written(v) for k, v in child.children.items()}
        included = self._as_written(child.all_of)
        included += [{"anyOf": self._as_written(list(union))} for union in child.unions]
        included += [self.refer(child.target)] if child.target else []
        return schema | {"allOf": included} if included else schema


def _most_items(array: Schema) -> float:
    positions = [*array.get("prefixItems", ()), array.get("items")]
    return positions.index(NEVER) if NEVER in positions else math.inf


def _undeclared(name: str, patterns: dict[str, Schema], others: Schema | None) -> Schema:
    """Return the schema of a required key that is not among the properties."""
    matching = (s for p, s in patterns.items() if compile_schema({"pattern": p}).is_valid(name))
    schema = next(matching, others)
    return {} if schema is None or schema == NEVER else schema
