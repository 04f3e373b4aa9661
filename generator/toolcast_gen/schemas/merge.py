"""Merges the parts that one value must all match, once a branch of each union is chosen.

The result has one schema for each type that all the parts allow. Enums are intersected and the
tightest bound wins. Properties are gathered by name, and each goes back to `flatten.py`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from toolcast.jsontext import dump, kind_of
from toolcast.schema.view import (
    CONSTRAINTS,
    NEVER,
    NULL,
    NUMERIC,
    Schema,
    child_schema,
    compile_schema,
    has_type,
)
from toolcast_gen.schemas.conditions import ConditionWriter
from toolcast_gen.schemas.flat import any_of, includes
from toolcast_gen.schemas.keywords import BOUNDS
from toolcast_gen.schemas.parts import (
    Branches,
    Direction,
    SchemaPart,
    applied_parts,
    declared_properties,
    included_parts,
    is_omitted,
)

# Keywords that constrain a value but give it no structure, in groups that must stay together.
_CONDITIONS = (
    ("not",),
    ("if", "then", "else"),
    ("dependentSchemas",),
    ("contains", "minContains", "maxContains"),
)

# These are flattened only for a value that has a type, and do not imply one.
_NEED_A_TYPE = (
    "additionalProperties",
    "unevaluatedProperties",
    "unevaluatedItems",
    "propertyNames",
)


_IMPLIED_BY = {
    "properties": "object",
    "patternProperties": "object",
    "items": "array",
    "prefixItems": "array",
}
_LOWER = {"exclusiveMinimum", *(low for low, _ in BOUNDS)}
_UPPER = {"exclusiveMaximum", *(high for _, high in BOUNDS)}


@dataclass
class PartMerger:
    """Merges `parts` into one schema for each type that they all allow."""

    flatten: Callable[[Sequence[SchemaPart]], Schema]  # For a property or an item.
    writer: ConditionWriter
    parts: list[SchemaPart]
    condition_unions: list[Branches]  # Unions that are checked, but add no structure.
    direction: Direction

    def schema(self, *, lenient: bool) -> Schema:
        kinds = types_allowed(self.parts, lenient=lenient)
        if kinds is None:
            loose = [part.constraints for part in self.parts if part.constraints]
            unflattened = [part for part in self.parts if _restricts(part, *_NEED_A_TYPE)]
            return self._with_conditions(dict(loose[0]) if loose else {}, loose[1:], unflattened)
        found = [self._typed(kind, lenient) for kind in kinds if kind != "null"]
        if self._allows_null():
            found.append(NULL)
        return found[0] if len(found) == 1 else any_of(found)

    def _allows_null(self) -> bool:
        """Say whether null is valid. A null branch has no conditions, so they are checked here."""
        if not _types_allow_null(self.parts):
            return False
        if any(part.nullable for part in self.parts):
            return True
        conditions = self._conditions()
        return not conditions or self.writer.allow_null(conditions)

    def _typed(self, kind: str, lenient: bool) -> Schema:
        """Return the merged schema for one type, or `NEVER` if no value of it is valid."""
        schema = _constraints_for(kind, self.parts, lenient=lenient)
        if schema is None:
            return NEVER
        unflattened = []
        if kind == "string" and self.direction == "reply":  # Its reader must know to decode it.
            for encoding in filter(None, (p.node.text("contentEncoding") for p in self.parts)):
                schema["format"] = encoding
        elif kind == "array":
            unflattened = [part for part in self.parts if _restricts(part, "unevaluatedItems")]
            schema |= self._array()
            if schema.get("minItems", 0) > _most_items(schema):
                if not lenient:
                    return NEVER
                del schema["minItems"]
        elif kind == "object":
            if not lenient and self._requires_an_impossible_property():
                return NEVER
            schema |= self._object()
            unflattened = [part for part in self.parts if self._merges_inexactly(part, schema)]
        return self._with_conditions(schema, schema.pop("allOf", []), unflattened)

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

    def _requires_an_impossible_property(self) -> bool:
        """Say whether a required property can have no value, which rules out a union branch."""
        properties = declared_properties(self.parts)
        needed = (included_parts(properties[n]) for n in self._required() if n in properties)
        return any(
            values_allowed(parts) == [] or any(part.never for part in parts) for parts in needed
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
            pattern: self._value(parts)
            for pattern, parts in declared_properties(self.parts, "patternProperties").items()
        }
        stated = [
            part.others for part in self.parts if part.others and not self._is_fully_evaluated(part)
        ]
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
            text = SchemaPart(names[0].node.with_value({}), names[0].reader, {"type": ["string"]})
            # Keys are strings, so this comes last and overrides any other type.
            schema["propertyNames"] = self._value([*names, text])
        return schema

    def _is_fully_evaluated(self, part: SchemaPart) -> bool:
        """Say whether a schema inside a part leaves nothing for its `unevaluatedProperties`."""
        return "additionalProperties" not in part.children and any(
            inner.others for inner in applied_parts(part, self.parts) if inner is not part
        )

    def _merges_inexactly(self, part: SchemaPart, merged: Schema) -> bool:
        """Say whether a part's `unevaluatedProperties` applies to a property of the merged object.

        Otherwise it means the same as the merged object's `additionalProperties`.
        """
        if not _restricts(part, "unevaluatedProperties"):
            return False
        inside = applied_parts(part, self.parts)
        if any("additionalProperties" in inner.children for inner in inside):
            return False
        if self._is_fully_evaluated(part):
            # If that is due to a branch, it matters which branches match.
            return not any(inner.others for inner in included_parts([part]) if inner is not part)
        return any(
            merged.get(keyword, {}).keys() - declared_properties(inside, keyword).keys()
            for keyword in ("properties", "patternProperties")
        )

    def _with_conditions(
        self, schema: Schema, conditions: list[Schema], unflattened: list[SchemaPart]
    ) -> Schema:
        """Add the conditions, and the source's own schema for each part in `unflattened`."""
        conditions += self._conditions()
        conditions += [self.writer.remainder(part, self.parts) for part in unflattened]
        return schema | {"allOf": conditions} if conditions else schema

    def _conditions(self) -> list[Schema]:
        """Copy the keywords and unions that constrain the value but give it no structure."""
        conditions = [
            self.writer.keywords(part, group, self.parts)
            for part in self.parts
            if part.children
            for group in _CONDITIONS
            if group[0] in part.children
        ]
        unions = [self.writer.union(union, self.parts) for union in self.condition_unions]
        return conditions + unions


def _restricts(part: SchemaPart, *keywords: str) -> bool:
    """Say whether one of these keywords has a schema that some value fails."""
    children = [part.children[keyword] for keyword in keywords if keyword in part.children]
    return any(child.never or not child.is_blank for child in children)


def _most_items(array: Schema) -> float:
    positions = [*array.get("prefixItems", ()), array.get("items")]
    return positions.index(NEVER) if NEVER in positions else math.inf


def _undeclared(name: str, patterns: dict[str, Schema], others: Schema | None) -> Schema:
    """Return the schema of a required key that is not among the properties."""
    schema = child_schema({"patternProperties": patterns, "additionalProperties": others}, name)
    return {} if schema is None or schema == NEVER else schema


def types_allowed(parts: Sequence[SchemaPart], *, lenient: bool = False) -> list[str] | None:
    """Return the types that every part allows, or None if the value is untyped.

    When `lenient`, a later part overrides an earlier one that it contradicts.
    """
    allowed: list[str] | None = None
    for part in parts:
        if (types := part.constraints.get("type")) is not None:
            common = types if allowed is None else _common_types(allowed, types)
            allowed = common or (types if lenient else [])
    values = values_allowed(parts, lenient=lenient)
    if allowed is None and values is not None:
        allowed = ["integer" if type(value) is int else kind_of(value) for value in values]
    if allowed is None:
        allowed = [kind for part in parts for kind in _implied_types(part)] or None
    if allowed is None:
        return None
    return [t for t in dict.fromkeys(allowed) if t != "integer" or "number" not in allowed]


def _types_allow_null(parts: Sequence[SchemaPart]) -> bool:
    if any(part.nullable for part in parts):
        return True
    values = values_allowed(parts)
    if typed := [part.constraints["type"] for part in parts if "type" in part.constraints]:
        return all("null" in types for types in typed) and (values is None or None in values)
    return None in (values or ())


def values_allowed(parts: Sequence[SchemaPart], *, lenient: bool = False) -> list[Any] | None:
    """Return the values that every enum allows, or None if there is no enum."""
    allowed: list[Any] | None = None
    for part in parts:
        if (values := part.constraints.get("enum")) is not None:
            before = None if allowed is None else set(map(dump, allowed))
            common = [value for value in values if before is None or dump(value) in before]
            allowed = common or (values if lenient else [])
    return allowed


def _constraints_for(kind: str, parts: Sequence[SchemaPart], *, lenient: bool) -> Schema | None:
    """Return the merged keywords for one type, or None if no value can meet them."""
    merged: Schema = {"type": kind}
    for part in parts:
        for keyword in CONSTRAINTS.get(kind, ()):
            if keyword in part.constraints:
                _add(merged, keyword, part.constraints[keyword])
    if _bounds_cross(merged):
        if not lenient:
            return None
        merged = {k: v for k, v in merged.items() if k not in _LOWER | _UPPER}
    if (values := values_allowed(parts, lenient=lenient)) is None:
        return merged
    values = [value for value in values if has_type(value, [kind])]
    if merged.keys() - {"type", "format"}:  # OpenAI checks each value against its siblings.
        fitting = list(filter(compile_schema(merged).is_valid, values))
        values = fitting or (values if lenient else [])
    if not values:
        return merged if lenient else None
    return {"type": kind, "enum": [int(v) for v in values] if kind == "integer" else values}


def _implied_types(part: SchemaPart) -> list[str]:
    """Infer a missing `type` from keywords such as `properties` and `items`."""
    others = part.others
    is_map = others is not None and not others.is_blank
    kinds = [kind for keyword, kind in _IMPLIED_BY.items() if keyword in part.children]
    return [*kinds, "object"] if is_map else kinds


def _common_types(left: Sequence[str], right: Sequence[str]) -> list[str]:
    def covers(types: Sequence[str], kind: str) -> bool:
        return any(includes(wide, kind) for wide in types)

    return [t for t in dict.fromkeys([*right, *left]) if covers(left, t) and covers(right, t)]


def _add(merged: Schema, keyword: str, value: Any) -> None:
    if keyword in _LOWER and keyword not in NUMERIC and value == 0:
        return
    if keyword not in merged or keyword == "format":
        merged[keyword] = value
    elif keyword in _LOWER | _UPPER:
        merged[keyword] = (max if keyword in _LOWER else min)(merged[keyword], value)
    elif merged[keyword] != value:
        merged.setdefault("allOf", []).append({keyword: value})


def _bounds_cross(schema: Schema) -> bool:
    """Say whether the lower and upper bounds leave no value between them."""
    if any(schema.get(low, -math.inf) > schema.get(high, math.inf) for low, high in BOUNDS):
        return True
    step = schema.get("multipleOf", 1 if schema["type"] == "integer" else None)
    highs = _bounds(schema, "maximum", "exclusiveMaximum")
    for low, low_is_open in _bounds(schema, "minimum", "exclusiveMinimum"):
        if step is not None:  # Move up to the least multiple that the bound allows.
            unit = Fraction(str(step))
            low = (low // unit + 1) * unit if low_is_open or low % unit else low
            low_is_open = False
        if any(low > high or (low == high and (low_is_open or is_open)) for high, is_open in highs):
            return True
    return False


def _bounds(schema: Schema, closed: str, opened: str) -> list[tuple[Fraction, bool]]:
    """Return each bound as an exact fraction, and whether it is exclusive."""
    return [(Fraction(str(schema[k])), k == opened) for k in (closed, opened) if k in schema]
