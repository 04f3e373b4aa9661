"""Fills the shapes of objects, maps, arrays and tuples with their members."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from toolcast.json.schemas import Schema
from toolcast.package.manifest import Step
from toolcast_gen.lowering import constraints, containers
from toolcast_gen.lowering.enums import Enums, safe_spellings
from toolcast_gen.lowering.shapes import Shape, Slot
from toolcast_gen.schemas.flat import NULL_IS_DEFAULT
from toolcast_gen.text import naming, prose

_SET_NULL_NOTE = "Fields to set to null. A field that is null and not listed here is left out."


class Field(NamedTuple):
    name: str
    schema: Schema
    required: bool
    carries_null: bool
    note: str = ""


class Where(NamedTuple):
    """What a value takes from its surroundings."""

    name: str
    level: int  # How many objects hold it.
    carries_null: bool


class Values(Protocol):
    def slot(self, schema: Schema, where: Where, *, required: bool = True) -> Slot | None: ...
    def intern(self, shape: Shape) -> Shape: ...


@dataclass
class Members:
    values: Values
    enums: Enums
    portable: bool

    def fill(self, shape: Shape, schema: Schema, where: Where) -> None:
        if containers.needs_positions(schema):
            self._fill_tuple(shape, schema, where)
        elif shape.kind == "array":
            self._fill_array(shape, schema, where)
        elif "properties" not in schema and (others := containers.other_values(schema)) is not None:
            self._fill_map(shape, schema.get("propertyNames", {"type": "string"}), others, where)
        else:
            self._fill_object(shape, schema, where)

    def fill_fields(self, shape: Shape, fields: Sequence[Field], level: int) -> None:
        """Every key becomes required, so the step records what null means for each."""
        spellings = safe_spellings([field.name for field in fields])
        step: Step = {}
        settable = []
        for name, schema, required, carries_null, note in fields:
            slot = self.values.slot(schema, Where(name, level + 1, carries_null), required=required)
            if slot is None:
                continue
            key = spellings.get(name, name)
            if key != name:
                step.setdefault("renamed", {})[key] = name
            if not required:
                step.setdefault("optional", []).append(key)
                if slot.nullable and carries_null and not schema.get(NULL_IS_DEFAULT):
                    settable.append(key)
                elif slot.nullable:
                    step.setdefault("null_is_absent", []).append(key)
            shape.properties[key] = slot._replace(
                description=prose.sentences(slot.description, note),
                nullable=slot.nullable or not required,
            )
        if settable:
            key = step["set_null"] = naming.unused("set_null", shape.properties)
            step["nullable"] = settable
            shape.properties[key] = self._set_null(settable)
        shape.step = step

    def _set_null(self, keys: list[str]) -> Slot:
        names = Shape("nullable field", {"type": "string"})
        listing = "" if self.enums.fill(names, keys) else constraints.listing(keys)
        shape = Shape("set null", {"type": "array"}, items=Slot(self.values.intern(names), listing))
        return Slot(self.values.intern(shape), _SET_NULL_NOTE, nullable=True)

    def _fill_array(self, shape: Shape, schema: Schema, where: Where) -> None:
        items = schema["prefixItems"][0] if "prefixItems" in schema else schema.get("items", {})
        shape.items = self.values.slot(items, where)
        if shape.items is None:  # Only the empty array fits, but strict mode wants typed items.
            shape.items = Slot(self.values.intern(Shape(where.name, {"type": "null"})))
            shape.keywords |= {} if self.portable else {"maxItems": 0}

    def _fill_map(self, shape: Shape, keys: Schema, values: Schema, where: Where) -> None:
        pair = Shape(f"{where.name} entry", {"type": "object"})
        fields = [
            Field("key", keys, required=True, carries_null=False),
            Field("value", values, required=True, carries_null=where.carries_null),
        ]
        self.fill_fields(pair, fields, where.level)
        if len(pair.properties) == len(fields):  # Else no entry fits, and it stays an empty object.
            shape.keywords, shape.step = {"type": "array"}, {"map": True}
            shape.items = Slot(self.values.intern(pair))

    def _fill_object(self, shape: Shape, schema: Schema, where: Where) -> None:
        required = schema.get("required", ())
        fields = [
            Field(name, child, name in required, where.carries_null)
            for name, child in schema.get("properties", {}).items()
        ]
        self.fill_fields(shape, fields, where.level)
        if (values := containers.other_values(schema)) is not None:
            others = {"type": "object", "additionalProperties": values}
            self._add_others(shape, "additional_properties", others, "Further fields.", where)

    def _fill_tuple(self, shape: Shape, schema: Schema, where: Where) -> None:
        shape.keywords = {"type": "object"}
        positions = schema["prefixItems"][: schema.get("maxItems")]
        fields = [
            Field(f"item_{number}", child, number <= schema.get("minItems", 0), where.carries_null)
            for number, child in enumerate(positions, start=1)
        ]
        self.fill_fields(shape, fields, where.level)
        shape.step["tuple"] = True
        if containers.has_further_items(schema):
            others = {"type": "array", "items": schema.get("items", {})}
            self._add_others(shape, "more_items", others, "Further items.", where)

    def _add_others(self, shape: Shape, name: str, schema: Schema, text: str, where: Where) -> None:
        key = naming.unused(name, shape.properties)
        inside = where._replace(name=f"{where.name} other")
        if slot := self.values.slot(schema | {"description": text}, inside):
            shape.properties[key] = slot._replace(nullable=True)
            shape.step["others"] = key
