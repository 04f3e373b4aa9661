"""Builds the typed schemas for parts whose unions have all been decided."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from toolcast.schemas import Schema
from toolcast_gen.schemas import merge
from toolcast_gen.schemas.flat import NEVER, NULL, any_of
from toolcast_gen.schemas.graph import Union, closure, declared
from toolcast_gen.schemas.parts import Part

# Keywords that only judge a value. Those of a group make sense together.
_CONDITIONS = (
    ("not",),
    ("if", "then", "else"),
    ("dependentSchemas",),
    ("contains", "minContains", "maxContains"),
)


@dataclass
class Structure:
    flatten: Callable[[Sequence[Part]], Schema]  # For a property or an item.
    refer: Callable[[Part], Schema]
    parts: list[Part]
    condition_unions: list[Union]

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
        elif kind == "object":
            if not lenient and self._requires_the_impossible():
                return NEVER
            schema |= self._object()
        return self._with_conditions(schema, schema.pop("allOf", []))

    def _value(self, parts: Sequence[Part]) -> Schema:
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
        positions = [
            self._value([listed[index] for listed in tuples if index < len(listed)])
            for index in range(max(map(len, tuples)))
        ]
        return {"prefixItems": positions} | ({"items": self._value(items)} if items else {})

    def _requires_the_impossible(self) -> bool:
        """This is what removes the branches of a union that a constant beside it rules out."""
        properties = declared(self.parts)
        needed = (closure(properties[n]) for n in self._required() if n in properties)
        return any(
            merge.values_allowed(parts) == [] or any(part.never for part in parts)
            for parts in needed
        )

    def _properties(self) -> dict[str, Schema]:
        properties = {
            name: NEVER if any(p.read_only for p in closure(parts)) else self._value(parts)
            for name, parts in declared(self.parts).items()
        }
        # Some properties are declared only under a condition.
        branches = [*self._children("then"), *self._children("else")]
        for named in self._children("dependentSchemas"):
            branches += named.values()
        for name, parts in declared(closure(branches)).items():
            if name not in properties:
                properties[name] = any_of(self._value([part]) for part in parts)
        return properties

    def _object(self) -> Schema:
        properties = self._properties()
        stated = self._children("additionalProperties")
        others = self._value(stated) if stated else None
        if others is None and not properties and self._required():
            others = {}
        for name in self._required():
            properties.setdefault(name, {} if others in (None, NEVER) else others or {})
        schema: Schema = {"properties": properties} if properties else {}
        if required := [name for name in self._required() if properties[name] != NEVER]:
            schema["required"] = required
        for patterns in self._children("patternProperties"):
            flat = {pattern: self._value([part]) for pattern, part in patterns.items()}
            schema["patternProperties"] = schema.get("patternProperties", {}) | flat
        if others is not None:
            schema["additionalProperties"] = False if others == NEVER else others
        if names := self._children("propertyNames"):
            text = Part(names[0].node.holding({}), names[0].reader, {"type": ["string"]})
            schema["propertyNames"] = self._value([text, *names])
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

    def _condition(self, part: Part, group: tuple[str, ...]) -> Schema:
        schemas = {k: self._as_written(part.children[k]) for k in group if k in part.children}
        return schemas | {k: v for k, v in part.constraints.items() if k in group}

    def _as_written(self, child: Part | list[Part] | dict[str, Part]) -> Any:
        """Translate a condition word for word: to imply a type here would change what it says."""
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
