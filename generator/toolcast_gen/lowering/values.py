"""Chooses the strict shape and the description of each value, and of everything inside it."""

import re
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from toolcast import prose
from toolcast.dialects.descriptions import Describer, enum_note, tag_to_describe, variant_labels
from toolcast.dialects.strict import StrictDialect
from toolcast.names import unused
from toolcast.schema.view import (
    NULL_IS_DEFAULT,
    Alternative,
    Schema,
    SchemaChoice,
    choice_of,
    has_further_items,
)
from toolcast_gen.lowering import constraints
from toolcast_gen.lowering.constraints import Enums, EnumValues, safe_spellings
from toolcast_gen.lowering.folding import ROOT, Folding, ObjectId
from toolcast_gen.lowering.shapes import Shape, Slot
from toolcast_gen.schemas.flat import other_values

# The notes that are true only in strict mode.
_ANY_JSON = 'Any JSON value, encoded as a string: 4 is a number, and "4" with its quotes is text.'
_JSON_OBJECT = "A JSON object, encoded as a string."
_FOLDED = "JSON, encoded as a string."
_SET_NULL = "Fields to set to null. A field that is null and not listed here is left out."
_NULL_IS_LEFT_OUT = "Here, null only leaves the field out."

_NULL = r"""[`'"]?(?:null|(?-i:None))\b[`'"]?"""
_ASKS_FOR_NULL = re.compile(
    r"\b(?:pass|set|send|use|using|specify|provide|providing|supply|give|giving|enter|assign)\w*"
    rf"(?: [^\s.]+){{0,5}}? {_NULL}"
    rf"|(?<!\w){_NULL}(?: value)? "
    r"(?:to|will|removes|clears|resets|unsets|deletes|disables|means)\b",
    re.IGNORECASE,
)
_NO_CONSTRAINTS = {"type", "description"}
_SCALAR_TYPES = ("string", "integer", "number", "boolean")


@dataclass(frozen=True)
class LoweringOptions:
    """What one attempt to lower a tool gives up. `fit.py` chooses all but the dialect."""

    dialect: StrictDialect
    describer: Describer
    share_enums: bool = False  # Move every repeated enum to `$defs`.
    described_enums: Collection[EnumValues] = ()  # These are left to the description.
    string_objects: Collection[ObjectId] = ()  # These become strings that hold JSON.
    folding: Folding | None = None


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


class Lowering:
    """Lowers one tool. Nothing is shared between tools, so that none depends on another."""

    def __init__(self, named_schemas: Mapping[str, Schema], options: LoweringOptions) -> None:
        self.options = options
        self.enums = Enums(options.dialect, options.described_enums)
        self.object_levels: dict[int, int] = {}  # The depth of each object that could be folded.
        self._named_schemas = named_schemas
        self._describer = options.describer
        self._interned: dict[object, Shape] = {}
        self._scalar_shapes: dict[str, Shape] = {}
        self._named_shapes: dict[tuple[int, bool], Shape] = {}
        self._unfilled: deque[tuple[Shape, Schema, ValueContext]] = deque()

    def root(self, fields: Sequence[ObjectField]) -> Shape:
        """Return the shape of a tool's parameters, with everything inside it."""
        shape = Shape("", {"type": "object"})
        self._fill_within_budget(shape, fields, 0, ROOT)
        while self._unfilled:
            self._fill(*self._unfilled.popleft())
        return shape

    def _slot(self, schema: Schema, context: ValueContext, *, required: bool = True) -> Slot | None:
        """Lower one value. Return None if its schema allows no value at all."""
        if schema.keys() <= _NO_CONSTRAINTS and schema.get("type") in _SCALAR_TYPES:
            return self._scalar(schema, context)
        choice = choice_of(schema, self._named_schemas)
        if not choice.allows_a_value:
            return None
        folding = self.options.folding
        if folding and folding.is_folded(schema):
            kind = choice.types.pop() if len(choice.types) == 1 else "any"
            slot = self._folded(kind, folding.view.value_note(schema, self._describer))
            slot = slot._replace(nullable=choice.nullable)
        else:
            slot = self._choice(choice, context)
        return self._described(slot, choice.annotations, choice.only or {}, required=required)

    def _intern(self, shape: Shape) -> Shape:
        """Return the first shape that equals this one, so that the layout can write it once."""
        first = self._interned.setdefault(shape.content(), shape)
        first.other_names.add(shape.name)
        return first

    def _scalar(self, schema: Schema, context: ValueContext) -> Slot:
        """Lower a scalar with no constraints. Most values are such, so this is a fast path."""
        kind = schema["type"]
        if kind not in self._scalar_shapes:
            self._scalar_shapes[kind] = self._intern(Shape(context.name, {"type": kind}))
        text = self._describer.shortened(schema.get("description", ""))
        return Slot(self._scalar_shapes[kind], text)

    def _choice(self, choice: SchemaChoice, context: ValueContext) -> Slot:
        """Lower a value that is not folded: free JSON, null, one type or a union."""
        if choice.free:
            checks = constraints.split({**(choice.only or {}), "type": "string"})
            return self._json("any", context, checks.notes)
        if not choice.alternatives:
            return Slot(self._intern(Shape(context.name, {"type": "null"})), nullable=True)
        if len(choice.alternatives) == 1:
            slot = self._alternative(choice.alternatives[0], context)
            return slot._replace(nullable=True) if choice.nullable else slot
        branches = {
            self._described(
                self._alternative(variant, context), variant.annotations, variant.schema
            ): variant
            for variant in choice.alternatives
        }
        labels = variant_labels(list(branches.values()), self._named_schemas)
        labeled = [
            slot._replace(description=prose.join_sentences(label, slot.description))
            for slot, label in zip(branches, labels, strict=True)
        ]
        union = Shape(context.name, branches=labeled)
        tags = [
            tag_to_describe(variant.schema, variant.annotations, self._named_schemas)
            for variant in branches.values()
        ]
        if any(tags):
            union.step = {"selected_by": tags}
        return Slot(self._intern(union), nullable=choice.nullable)

    def _alternative(self, variant: Alternative, context: ValueContext) -> Slot:
        """Lower a value of one type. The slot's description holds only its constraints."""
        schema, kind = variant.schema, variant.schema["type"]
        field, context = context.name, context._replace(name=variant.name or context.name)
        rewritten = kind == "object" or constraints.needs_positions(schema)
        enforcing = None if rewritten else self.options.dialect
        split = constraints.split(constraints.bounded(schema), enforcing)
        shape = Shape(context.name, {"type": kind, **split.kept})
        if "enum" in schema and not self.enums.fill(shape, schema["enum"]):
            split.notes["enum"] = enum_note(schema["enum"])
        if kind == "object" and self._is_json_string(schema):
            if names := ", ".join(schema.get("properties", ())):
                split.notes["properties"] = f"Fields: {prose.cut_at_sentence(names, 300)}"
            return self._json("object", context, split.notes)
        is_container = kind in ("object", "array")
        shape = self._container(shape, variant, context) if is_container else self._intern(shape)
        shape.fields.add(field)
        text = prose.join_sentences(*split.notes.values())
        return Slot(shape, text, described=tuple(split.notes))

    def _container(self, shape: Shape, variant: Alternative, context: ValueContext) -> Shape:
        """Fill the shape of an object or an array, and return the shape to use for it."""
        if not variant.name:
            self._fill(shape, variant.schema, context)
            return self._intern(shape)
        key = (id(variant.schema), context.carries_null)
        if key not in self._named_shapes:  # A named schema may contain itself, so fill it later.
            self._named_shapes[key] = shape
            self._unfilled.append((shape, variant.schema, context))
        return self._named_shapes[key]

    def _is_json_string(self, schema: Schema) -> bool:
        """Say whether an object is written as a string: it is free-form, or over a limit."""
        if "properties" in schema:
            return id(schema["properties"]) in self.options.string_objects
        values = other_values(schema)
        return values is not None and choice_of(values, self._named_schemas).free

    def _json(self, kind: str, context: ValueContext, checks: dict[str, str]) -> Slot:
        shape = self._intern(Shape(context.name, {"type": "string"}, {"json": kind}))
        note = _ANY_JSON if kind == "any" else _JSON_OBJECT
        return Slot(shape, prose.join_sentences(note, *checks.values()), described=tuple(checks))

    def _described(
        self, slot: Slot, annotations: Schema, schema: Schema, *, required: bool = True
    ) -> Slot:
        """Put the source's description around the notes that a slot has so far."""
        tag = tag_to_describe(schema, annotations, self._named_schemas)
        text = self._describer.description(annotations, slot.description, tag, required=required)
        return slot._replace(description=text)

    def _fill(self, shape: Shape, schema: Schema, context: ValueContext) -> None:
        """Add a container's properties or items, and record the step that undoes the rewrite."""
        if "properties" in schema:
            self.object_levels.setdefault(id(schema["properties"]), context.level)
        if constraints.needs_positions(schema):
            self._fill_tuple(shape, schema, context)
        elif shape.kind == "array":
            self._fill_array(shape, schema, context)
        elif "properties" in schema or (others := other_values(schema)) is None:
            self._fill_object(shape, schema, context)
        else:
            self._fill_map(shape, schema.get("propertyNames", {"type": "string"}), others, context)

    def _fill_within_budget(
        self, shape: Shape, fields: Sequence[ObjectField], level: int, owner: ObjectId
    ) -> None:
        """Add an object's fields. Those that the budget leaves out share one string."""
        folding = self.options.folding
        optional = ((field.name, field.schema) for field in fields if not field.required)
        grouped = folding.grouped(owner, optional) if folding else {}
        self._fill_fields(shape, [field for field in fields if field.name not in grouped], level)
        if folding and grouped:
            key = unused("more_fields", {*shape.properties, *grouped})
            slot = self._folded("object", folding.view.group_note(grouped, self._describer))
            shape.properties[key] = slot._replace(nullable=True)
            shape.step |= {"group": key, "grouped": list(grouped)}

    def _folded(self, kind: str, contents: str) -> Slot:
        """Return a string that holds JSON of this type, with a sentence on its contents."""
        shape = Shape("folded", {"type": "string"}, {"json": kind, "folded": True})
        return Slot(self._intern(shape), f"{_FOLDED} {contents}")

    def _fill_fields(self, shape: Shape, fields: Sequence[ObjectField], level: int) -> None:
        """Add an object's fields. All become required, so the step records what each null means."""
        spellings = safe_spellings([field.name for field in fields], self.options.dialect)
        step: dict[str, Any] = {}
        settable: dict[str, str] = {}  # The source's description of each field that may be null.
        for name, schema, required, carries_null, note in fields:
            context = ValueContext(name, level + 1, carries_null)
            if (slot := self._slot(schema, context, required=required)) is None:
                continue
            key = spellings.get(name, name)
            if key != name:
                step.setdefault("renamed", {})[key] = name
            if not required:
                step.setdefault("optional", []).append(key)
                own_text = self._own_text(schema)
                is_default = schema.get(NULL_IS_DEFAULT)
                can_send_null = slot.nullable and carries_null
                if can_send_null and not is_default:
                    settable[key] = own_text
                elif slot.nullable:
                    step.setdefault("null_is_absent", []).append(key)
                if not (can_send_null or is_default) and asks_for_null(own_text):
                    note = prose.join_sentences(note, _NULL_IS_LEFT_OUT)
            text = prose.join_sentences(slot.description, note) if note else slot.description
            nullable = slot.nullable or not required
            shape.properties[key] = Slot(slot.shape, text, nullable, slot.described)
        shape.step = step
        if settable:
            self._add_set_null(shape, settable)

    def _own_text(self, schema: Schema) -> str:
        """Return what a definition shows of the source's description, without our notes."""
        annotations = choice_of(schema, self._named_schemas).annotations
        return self._describer.shortened(annotations.get("description", ""))

    def _add_set_null(self, shape: Shape, descriptions: Mapping[str, str]) -> None:
        """Add the list in which a model names the optional fields that it wants to send as null."""
        added, keys = unused("set_null", shape.properties), list(descriptions)
        shape.step |= {"set_null": added, "nullable": keys}
        for key in keys:
            slot = shape.properties[key]
            if _mentions_null(descriptions[key]):
                text = prose.join_sentences(slot.description, set_null_note(added))
                shape.properties[key] = slot._replace(description=text)
        names = Shape("nullable field", {"type": "string"})
        listing = "" if self.enums.fill(names, keys) else enum_note(keys)
        array = Shape("set null", {"type": "array"}, items=Slot(self._intern(names), listing))
        shape.properties[added] = Slot(self._intern(array), _SET_NULL, nullable=True)

    def _fill_array(self, shape: Shape, schema: Schema, context: ValueContext) -> None:
        items = schema["prefixItems"][0] if "prefixItems" in schema else schema.get("items", {})
        shape.items = self._slot(items, context)
        if shape.items is None:  # Only [] is valid, but a strict array needs typed items.
            shape.items = Slot(self._intern(Shape(context.name, {"type": "null"})))
            if "maxItems" in self.options.dialect.constraints["array"]:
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
            shape.items = Slot(self._intern(pair))

    def _fill_object(self, shape: Shape, schema: Schema, context: ValueContext) -> None:
        required = schema.get("required", ())
        fields = [
            ObjectField(name, child, name in required, context.carries_null)
            for name, child in schema.get("properties", {}).items()
        ]
        self._fill_within_budget(shape, fields, context.level, id(schema.get("properties")))
        if (values := other_values(schema)) is not None:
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
        if has_further_items(schema):
            others = {"type": "array", "items": schema.get("items", {})}
            self._add_others(shape, "more_items", others, "Further items.", context)

    def _add_others(
        self, shape: Shape, name: str, schema: Schema, text: str, context: ValueContext
    ) -> None:
        """Add the property that holds an object's undeclared keys, or a tuple's further items."""
        key = unused(name, shape.properties)
        inside = context._replace(name=f"{context.name} other")
        if slot := self._slot(schema | {"description": text}, inside):
            shape.properties[key] = slot._replace(nullable=True)
            shape.step["others"] = key


def _mentions_null(description: str) -> bool:
    is_possible = "null" in description.lower() or "None" in description  # Quicker than a search.
    return is_possible and bool(re.search(r"\b(?:(?i:null)|(?<!^)(?<!\. )None)\b", description))


def asks_for_null(description: str) -> bool:
    """Say whether a description tells its reader to send null, which in strict mode is absent."""
    return _mentions_null(description) and bool(_ASKS_FOR_NULL.search(description))


def set_null_note(key: str) -> str:
    return f"To send null, list the field in {key}."
