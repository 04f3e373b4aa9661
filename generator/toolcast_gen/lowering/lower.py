"""Chooses the strict shape and the description of each value."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from toolcast.dialects import notes
from toolcast.jsontext import dump
from toolcast.schema.view import TAG, Alternative, Schema, SchemaChoice, choice_of
from toolcast_gen.lowering import constraints, containers
from toolcast_gen.lowering.budget.facts import ROOT
from toolcast_gen.lowering.enums import Enums
from toolcast_gen.lowering.labels import variant_labels
from toolcast_gen.lowering.members import Members, ObjectField, ValueContext
from toolcast_gen.lowering.options import LoweringOptions
from toolcast_gen.lowering.shapes import Shape, Slot
from toolcast_gen.text import prose

_PLAIN_KEYWORDS = {"type", "description"}
_PLAIN_TYPES = ("string", "integer", "number", "boolean")


class Lowering:
    """Lowers one tool. Nothing is shared between tools, so that none depends on another."""

    def __init__(self, named_schemas: Mapping[str, Schema], options: LoweringOptions) -> None:
        self.options = options
        self.enums = Enums(options.dialect, options.described_enums)
        self.object_levels: dict[int, int] = {}  # The depth of each object that could be folded.
        self._named_schemas = named_schemas
        self._members = Members(self, self.enums, options.dialect, options.folding)
        self._interned: dict[object, Shape] = {}
        self._plain_shapes: dict[str, Shape] = {}
        self._named_shapes: dict[tuple[int, bool], Shape] = {}
        self._unfilled: deque[tuple[Shape, Schema, ValueContext]] = deque()

    def root(self, fields: Sequence[ObjectField]) -> Shape:
        """Return the shape of a tool's parameters, with everything inside it."""
        shape = Shape("", {"type": "object"})
        self._members.fill_object_fields(shape, fields, 0, ROOT)
        while self._unfilled:
            self._fill(*self._unfilled.popleft())
        return shape

    def slot(self, schema: Schema, context: ValueContext, *, required: bool = True) -> Slot | None:
        """Lower one value. Return None if its schema allows no value at all."""
        if schema.keys() <= _PLAIN_KEYWORDS and schema.get("type") in _PLAIN_TYPES:
            return self._plain(schema, context)
        choice = choice_of(schema, self._named_schemas)
        if not (choice.alternatives or choice.nullable):
            return None
        default = None if required else choice.annotations.get("default")
        folding = self.options.folding
        if folding and folding.is_folded(schema):
            kinds = {one.schema["type"] for one in choice.alternatives}
            kind = kinds.pop() if len(kinds) == 1 else "any"
            slot = self._members.folded(kind, folding.value_note(schema))
            slot = slot._replace(nullable=choice.nullable)
        else:
            slot = self._choice(choice, context)
        return self._described(slot, choice.annotations, choice.only or {}, default)

    def intern(self, shape: Shape) -> Shape:
        """Return the first shape that equals this one, so that the layout can write it once."""
        return self._interned.setdefault(shape.content(), shape)

    def _plain(self, schema: Schema, context: ValueContext) -> Slot:
        """Lower a scalar with no constraints. Most values are such, so this is a fast path."""
        kind = schema["type"]
        if kind not in self._plain_shapes:
            self._plain_shapes[kind] = self.intern(Shape(context.name, {"type": kind}))
        return Slot(self._plain_shapes[kind], self.options.shortened(schema.get("description", "")))

    def _choice(self, choice: SchemaChoice, context: ValueContext) -> Slot:
        """Lower a value that is not folded: free JSON, null, one type or a union."""
        if choice.free:
            checks = constraints.split({**(choice.only or {}), "type": "string"})
            return self._json("any", context, checks.notes)
        if not choice.alternatives:
            return Slot(self.intern(Shape(context.name, {"type": "null"})), nullable=True)
        if len(choice.alternatives) == 1:
            slot = self._alternative(choice.alternatives[0], context)
            return slot._replace(nullable=True) if choice.nullable else slot
        branches = {
            self._described(self._alternative(one, context), one.annotations, one.schema): one
            for one in choice.alternatives
        }
        labels = variant_labels(list(branches.values()), self._named_schemas)
        labeled = [
            slot._replace(description=prose.join_sentences(label, slot.description))
            for slot, label in zip(branches, labels, strict=True)
        ]
        union = Shape(context.name, branches=labeled)
        tags = [self._tag_to_describe(one.schema, one.annotations) for one in branches.values()]
        if any(tags):
            union.step = {"selected_by": tags}
        return Slot(self.intern(union), nullable=choice.nullable)

    def _alternative(self, one: Alternative, context: ValueContext) -> Slot:
        """Lower a value of one type. The slot's description holds only its constraints."""
        schema, kind = one.schema, one.schema["type"]
        context = context._replace(name=one.name) if one.name else context
        rewritten = kind == "object" or containers.needs_positions(schema)
        enforcing = None if rewritten else self.options.dialect
        split = constraints.split(containers.bounded(schema), enforcing)
        shape = Shape(context.name, {"type": kind, **split.kept})
        if "enum" in schema and not self.enums.fill(shape, schema["enum"]):
            split.notes["enum"] = constraints.enum_note(schema["enum"])
        if kind == "object" and self._is_json_string(schema):
            if names := ", ".join(schema.get("properties", ())):
                split.notes["properties"] = f"Fields: {prose.truncated(names, 300)}"
            return self._json("object", context, split.notes)
        is_container = kind in ("object", "array")
        shape = self._container(shape, one, context) if is_container else self.intern(shape)
        return Slot(
            shape, prose.join_sentences(*split.notes.values()), described=tuple(split.notes)
        )

    def _container(self, shape: Shape, one: Alternative, context: ValueContext) -> Shape:
        """Fill the shape of an object or an array, and return the shape to use for it."""
        if not one.name:
            self._fill(shape, one.schema, context)
            return self.intern(shape)
        key = (id(one.schema), context.carries_null)
        if key not in self._named_shapes:  # A named schema may contain itself, so fill it later.
            self._named_shapes[key] = shape
            self._unfilled.append((shape, one.schema, context))
        return self._named_shapes[key]

    def _fill(self, shape: Shape, schema: Schema, context: ValueContext) -> None:
        if "properties" in schema:
            self.object_levels.setdefault(id(schema["properties"]), context.level)
        self._members.fill(shape, schema, context)

    def _is_json_string(self, schema: Schema) -> bool:
        """Say whether an object is written as a string: it is free-form, or over a limit."""
        if "properties" in schema:
            return id(schema["properties"]) in self.options.string_objects
        values = containers.other_values(schema)
        return values is not None and choice_of(values, self._named_schemas).free

    def _json(self, kind: str, context: ValueContext, checks: dict[str, str]) -> Slot:
        shape = self.intern(Shape(context.name, {"type": "string"}, {"json": kind}))
        note = notes.ANY_JSON if kind == "any" else notes.JSON_OBJECT
        return Slot(shape, prose.join_sentences(note, *checks.values()), described=tuple(checks))

    def _described(
        self, slot: Slot, annotations: Schema, schema: Schema, default: Any = None
    ) -> Slot:
        """Give a slot its description, with notes on its default and its discriminator."""
        text = self.options.shortened(annotations.get("description", ""))
        added = [slot.description]
        if annotations.get("deprecated") and "deprecated" not in text.lower():
            added.append("Deprecated.")
        if default is not None and self.options.description_length != 0:
            added.append(constraints.default_note(default, text))
        if tag := self._tag_to_describe(schema, annotations):
            name, *values = (word if isinstance(word, str) else dump(word) for word in tag)
            added.append(f"Set {name} to {' or '.join(values)}.")
        return slot._replace(description=prose.join_sentences(text, *added))

    def _tag_to_describe(self, schema: Schema, annotations: Schema) -> list[Any]:
        """Return a branch's discriminator and its values, unless its schema has only one value."""
        if TAG not in annotations:
            return []
        declared = schema.get("properties", {}).get(annotations[TAG][0], {})
        field = choice_of(declared, self._named_schemas).only or {}
        is_open = "type" in field and len(field.get("enum", ())) != 1
        return list(annotations[TAG]) if is_open else []
