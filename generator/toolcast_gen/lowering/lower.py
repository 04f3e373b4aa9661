"""Picks the strict shape of each value, and the words that go with it."""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from toolcast.json.schemas import Schema
from toolcast_gen.lowering import constraints, containers
from toolcast_gen.lowering.enums import Enums, Values
from toolcast_gen.lowering.members import Field, Members, Where
from toolcast_gen.lowering.shapes import Shape, Slot
from toolcast_gen.schemas.flat import TAG, Alternative, SchemaChoice, choice_of
from toolcast_gen.text import prose

_JSON_NOTES = {
    "any": "Any JSON value, encoded as a string.",
    "object": "A JSON object, encoded as a string.",
}


@dataclass(frozen=True)
class Policy:
    portable: bool = False
    compact: bool = False
    # To meet a size limit, these become described strings.
    loose_enums: Collection[Values] = ()
    opaque_objects: Collection[int] = ()  # The ids of their `properties`.


class Lowering:
    """Lowers one tool. Nothing is shared between tools, so that none depends on another."""

    def __init__(self, definitions: Mapping[str, Schema], policy: Policy) -> None:
        self.policy = policy
        self.enums = Enums(policy.loose_enums)
        self.object_levels: dict[int, int] = {}  # What could be made opaque, and how deep it is.
        self._definitions = definitions
        self._members = Members(self, self.enums, policy.portable)
        self._interned: dict[object, Shape] = {}
        self._referred: dict[tuple[int, bool], Shape] = {}
        self._unfilled: deque[tuple[Shape, Schema, Where]] = deque()

    def root(self, fields: Sequence[Field]) -> Shape:
        shape = Shape("", {"type": "object"})
        self._members.fill_fields(shape, fields, 0)
        while self._unfilled:
            self._fill(*self._unfilled.popleft())
        return shape

    def slot(self, schema: Schema, where: Where, *, required: bool = True) -> Slot | None:
        """Return None if no value fits."""
        choice = choice_of(schema, self._definitions)
        if not (choice.alternatives or choice.nullable):
            return None
        default = None if required else choice.annotations.get("default")
        slot = self._choice(choice, where)
        return self._described(slot, choice.annotations, choice.only or {}, default)

    def intern(self, shape: Shape) -> Shape:
        """Equal shapes become one, so that the layout can write them once."""
        return self._interned.setdefault(shape.content(), shape)

    def _choice(self, choice: SchemaChoice, where: Where) -> Slot:
        if choice.free:
            checks = constraints.split({**(choice.only or {}), "type": "string"}, enforced=False)
            return self._json("any", where, checks.notes)
        if not choice.alternatives:
            return Slot(self.intern(Shape(where.name, {"type": "null"})), nullable=True)
        if len(choice.alternatives) == 1:
            slot = self._alternative(choice.alternatives[0], where)
            return slot._replace(nullable=choice.nullable)
        branches = [
            self._described(self._alternative(one, where), one.annotations, one.schema)
            for one in choice.alternatives
        ]
        union = Shape(where.name, branches=list(dict.fromkeys(branches)))
        return Slot(self.intern(union), nullable=choice.nullable)

    def _alternative(self, one: Alternative, where: Where) -> Slot:
        """The slot's description holds only notes."""
        schema, kind = one.schema, one.schema["type"]
        where = where._replace(name=one.name or where.name)
        rewritten = kind == "object" or containers.needs_positions(schema)
        enforced = not (self.policy.portable or rewritten)
        split = constraints.split(containers.bounded(schema), enforced=enforced)
        shape = Shape(where.name, {"type": kind, **split.kept})
        if "enum" in schema and not self.enums.fill(shape, schema["enum"]):
            split.notes["enum"] = constraints.listing(schema["enum"])
        if kind == "object" and self._is_opaque(schema):
            if names := ", ".join(schema.get("properties", ())):
                split.notes["properties"] = f"Fields: {prose.within(names, 300)}"
            return self._json("object", where, split.notes)
        is_container = kind in ("object", "array")
        shape = self._container(shape, one, where) if is_container else self.intern(shape)
        return Slot(shape, prose.sentences(*split.notes.values()), described=tuple(split.notes))

    def _container(self, shape: Shape, one: Alternative, where: Where) -> Shape:
        if not one.name:
            self._fill(shape, one.schema, where)
            return self.intern(shape)
        key = (id(one.schema), where.carries_null)
        if key not in self._referred:  # A definition may hold itself, so it is filled later.
            self._referred[key] = shape
            self._unfilled.append((shape, one.schema, where))
        return self._referred[key]

    def _fill(self, shape: Shape, schema: Schema, where: Where) -> None:
        if "properties" in schema:
            self.object_levels.setdefault(id(schema["properties"]), where.level)
        self._members.fill(shape, schema, where)

    def _is_opaque(self, schema: Schema) -> bool:
        if "properties" in schema:
            return id(schema["properties"]) in self.policy.opaque_objects
        values = containers.other_values(schema)
        return values is not None and choice_of(values, self._definitions).free

    def _json(self, kind: str, where: Where, notes: dict[str, str]) -> Slot:
        shape = self.intern(Shape(where.name, {"type": "string"}, {"json": kind}))
        text = prose.sentences(_JSON_NOTES[kind], *notes.values())
        return Slot(shape, text, described=tuple(notes))

    def _described(
        self, slot: Slot, annotations: Schema, schema: Schema, default: Any = None
    ) -> Slot:
        text = annotations.get("description", "")
        if self.policy.compact:
            text = prose.first_sentence(text)
        notes = [slot.description]
        if annotations.get("deprecated") and "deprecated" not in text.lower():
            notes.append("Deprecated.")
        if default is not None:
            notes.append(constraints.default_note(default, text))
        if TAG in annotations:
            notes.append(self._discriminator_note(schema, *annotations[TAG]))
        return slot._replace(description=prose.sentences(text, *notes))

    def _discriminator_note(self, schema: Schema, name: str, value: str) -> str:
        """It is needed only where the branch's own schema leaves the value open."""
        declared = schema.get("properties", {}).get(name, {})
        tag = choice_of(declared, self._definitions).only or {}
        is_open = tag.get("type") == "string" and len(tag.get("enum", ())) != 1
        return f"Set {name} to {value}." if is_open else ""
