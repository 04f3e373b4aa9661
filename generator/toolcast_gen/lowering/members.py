"""Fills the shapes of objects, maps, arrays and tuples with their members."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from toolcast.dialects import notes
from toolcast.dialects.strict import StrictDialect
from toolcast.package.manifest import StoredStep
from toolcast.schema.view import NULL_IS_DEFAULT, Schema
from toolcast_gen.lowering import constraints, containers, nulls
from toolcast_gen.lowering.budget.facts import ObjectId
from toolcast_gen.lowering.budget.folding import Folding
from toolcast_gen.lowering.enums import Enums, safe_spellings
from toolcast_gen.lowering.shapes import Shape, Slot
from toolcast_gen.text import naming, prose


class ObjectField(NamedTuple):
    """A property of an object, or an argument of a tool, before it is lowered."""

    name: str
    schema: Schema
    required: bool
    carries_null: bool  # Whether the wire format can send a null here.
    note: str = ""  # Added to its description.


class ValueContext(NamedTuple):
    """What lowering a value needs to know about where it stands."""

    name: str  # Of its field or its named schema.
    level: int  # How many objects are around it.
    carries_null: bool


class ValueLowering(Protocol):
    """The part of `Lowering` that `Members` calls for each member."""

    def slot(
        self, schema: Schema, context: ValueContext, *, required: bool = True
    ) -> Slot | None: ...
    def intern(self, shape: Shape) -> Shape: ...


@dataclass
class Members:
    """Adds properties or items to a container's shape, and records the step that undoes it."""

    values: ValueLowering
    enums: Enums
    dialect: StrictDialect
    folding: Folding | None

    def fill(self, shape: Shape, schema: Schema, context: ValueContext) -> None:
        if containers.needs_positions(schema):
            self._fill_tuple(shape, schema, context)
        elif shape.kind == "array":
            self._fill_array(shape, schema, context)
        elif "properties" not in schema and (others := containers.other_values(schema)) is not None:
            self._fill_map(shape, schema.get("propertyNames", {"type": "string"}), others, context)
        else:
            self._fill_object(shape, schema, context)

    def fill_object_fields(
        self, shape: Shape, fields: Sequence[ObjectField], level: int, owner: ObjectId
    ) -> None:
        """Add an object's fields. Those that the budget leaves out share one string."""
        optional = ((one.name, one.schema) for one in fields if not one.required)
        grouped = self.folding.grouped(owner, optional) if self.folding else {}
        self._fill_fields(shape, [one for one in fields if one.name not in grouped], level)
        if self.folding and grouped:
            key = naming.unused("more_fields", {*shape.properties, *grouped})
            slot = self.folded("object", self.folding.group_note(grouped))
            shape.properties[key] = slot._replace(nullable=True)
            shape.step |= {"group": key, "grouped": list(grouped)}

    def folded(self, kind: str, contents: str) -> Slot:
        """Return a string that holds JSON of this type, with a sentence on its contents."""
        shape = Shape("folded", {"type": "string"}, {"json": kind, "folded": True})
        return Slot(self.values.intern(shape), f"{notes.FOLDED} {contents}")

    def _fill_fields(self, shape: Shape, fields: Sequence[ObjectField], level: int) -> None:
        """Add an object's fields. All become required, so the step records what each null means."""
        spellings = safe_spellings([field.name for field in fields], self.dialect)
        step: StoredStep = {}
        settable = []
        for name, schema, required, carries_null, note in fields:
            slot = self.values.slot(
                schema, ValueContext(name, level + 1, carries_null), required=required
            )
            if slot is None:
                continue
            key = spellings.get(name, name)
            if key != name:
                step.setdefault("renamed", {})[key] = name
            if not required:
                step.setdefault("optional", []).append(key)
                is_default = schema.get(NULL_IS_DEFAULT)
                can_send_null = slot.nullable and carries_null
                if can_send_null and not is_default:
                    settable.append(key)
                elif slot.nullable:
                    step.setdefault("null_is_absent", []).append(key)
                if not (can_send_null or is_default) and nulls.asks_for_null(slot.description):
                    note = prose.join_sentences(note, notes.NULL_IS_LEFT_OUT)
            text = prose.join_sentences(slot.description, note) if note else slot.description
            shape.properties[key] = Slot(
                slot.shape, text, slot.nullable or not required, slot.described
            )
        shape.step = step
        if settable:
            self._add_set_null(shape, settable)

    def _add_set_null(self, shape: Shape, keys: list[str]) -> None:
        """Add the list in which a model names the optional fields that it wants to send as null."""
        added = naming.unused("set_null", shape.properties)
        shape.step |= {"set_null": added, "nullable": keys}
        for key in keys:
            slot = shape.properties[key]
            if nulls.mentions_null(slot.description):
                text = prose.join_sentences(slot.description, nulls.set_null_note(added))
                shape.properties[key] = slot._replace(description=text)
        names = Shape("nullable field", {"type": "string"})
        listing = "" if self.enums.fill(names, keys) else constraints.enum_note(keys)
        array = Shape("set null", {"type": "array"}, items=Slot(self.values.intern(names), listing))
        shape.properties[added] = Slot(self.values.intern(array), notes.SET_NULL, nullable=True)

    def _fill_array(self, shape: Shape, schema: Schema, context: ValueContext) -> None:
        items = schema["prefixItems"][0] if "prefixItems" in schema else schema.get("items", {})
        shape.items = self.values.slot(items, context)
        if shape.items is None:  # Only [] is valid, but a strict array needs typed items.
            shape.items = Slot(self.values.intern(Shape(context.name, {"type": "null"})))
            if "maxItems" in self.dialect.constraints["array"]:
                shape.keywords["maxItems"] = 0

    def _fill_map(self, shape: Shape, keys: Schema, values: Schema, context: ValueContext) -> None:
        pair = Shape(f"{context.name} entry", {"type": "object"})
        fields = [
            ObjectField("key", keys, required=True, carries_null=False),
            ObjectField("value", values, required=True, carries_null=context.carries_null),
        ]
        self._fill_fields(pair, fields, context.level)
        if len(pair.properties) == len(fields):  # Otherwise only the empty object is valid.
            shape.keywords, shape.step = {"type": "array"}, {"map": True}
            shape.items = Slot(self.values.intern(pair))

    def _fill_object(self, shape: Shape, schema: Schema, context: ValueContext) -> None:
        required = schema.get("required", ())
        fields = [
            ObjectField(name, child, name in required, context.carries_null)
            for name, child in schema.get("properties", {}).items()
        ]
        self.fill_object_fields(shape, fields, context.level, id(schema.get("properties")))
        if (values := containers.other_values(schema)) is not None:
            others = {"type": "object", "additionalProperties": values}
            self._add_others(shape, "additional_properties", others, "Further fields.", context)

    def _fill_tuple(self, shape: Shape, schema: Schema, context: ValueContext) -> None:
        shape.keywords = {"type": "object"}
        positions = schema["prefixItems"][: schema.get("maxItems")]
        fields = [
            ObjectField(
                f"item_{number}", child, number <= schema.get("minItems", 0), context.carries_null
            )
            for number, child in enumerate(positions, start=1)
        ]
        self._fill_fields(shape, fields, context.level)
        shape.step["tuple"] = True
        if containers.has_further_items(schema):
            others = {"type": "array", "items": schema.get("items", {})}
            self._add_others(shape, "more_items", others, "Further items.", context)

    def _add_others(
        self, shape: Shape, name: str, schema: Schema, text: str, context: ValueContext
    ) -> None:
        """Add the property that holds an object's undeclared keys, or a tuple's further items."""
        key = naming.unused(name, shape.properties)
        inside = context._replace(name=f"{context.name} other")
        if slot := self.values.slot(schema | {"description": text}, inside):
            shape.properties[key] = slot._replace(nullable=True)
            shape.step["others"] = key
