"""Rewrites what strict mode cannot say into what it can, and records the way back."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from toolcast import strict
from toolcast.manifest import Step
from toolcast.schemas import Schema
from toolcast_gen import naming, prose
from toolcast_gen.lowering import constraints, containers
from toolcast_gen.lowering.shapes import Shape, Slot
from toolcast_gen.schemas.flat import NULL_IS_DEFAULT, TAG, Alternative, choice_of

_UNSAFE = re.compile(r'["\\\x00-\x1f\x7f]')
_SET_NULL_NOTE = "Fields to set to null. A field that is null and not listed here is left out."
_JSON_NOTES = {
    "any": "Any JSON value, encoded as a string.",
    "object": "A JSON object, encoded as a string.",
}


@dataclass(frozen=True)
class Policy:
    portable: bool = False
    compact: bool = False
    # To meet a size limit, these become described strings.
    loose_enums: Collection[tuple[Any, ...]] = ()
    opaque_objects: Collection[int] = ()  # The ids of their `properties`.


class Field(NamedTuple):
    name: str
    schema: Schema
    required: bool
    carries_null: bool
    note: str = ""


class _Where(NamedTuple):
    name: str
    level: int
    carries_null: bool


@dataclass
class Lowering:
    """Lowers one tool. Nothing is shared between tools, so that none depends on another."""

    definitions: Mapping[str, Schema]
    policy: Policy
    enums: dict[tuple[Any, ...], None] = field(default_factory=dict)  # What could be loosened.
    object_levels: dict[int, int] = field(default_factory=dict)
    _interned: dict[object, Shape] = field(default_factory=dict)
    _referred: dict[tuple[int, bool], Shape] = field(default_factory=dict)
    _unfilled: deque[Callable[[], None]] = field(default_factory=deque)

    def root(self, fields: Iterable[Field]) -> Shape:
        shape = Shape("", {"type": "object"})
        self._fill_fields(shape, fields, 0)
        while self._unfilled:
            self._unfilled.popleft()()
        return shape

    def _slot(self, schema: Schema, where: _Where, *, required: bool = True) -> Slot | None:
        """Return None if no value fits."""
        choice = choice_of(schema, self.definitions)
        annotations = choice.annotations
        if choice.free:
            checks = constraints.split({**(choice.only or {}), "type": "string"}, enforced=False)
            slot = self._json("any", where, checks.notes)
        elif len(choice.alternatives) > 1:
            branches = [
                self._described(self._alternative(one, where), one.annotations, one.schema)
                for one in choice.alternatives
            ]
            union = Shape(where.name, branches=list(dict.fromkeys(branches)))
            slot = Slot(self._intern(union), nullable=choice.nullable)
        elif choice.alternatives:
            slot = self._alternative(choice.alternatives[0], where)._replace(
                nullable=choice.nullable
            )
        elif choice.nullable:
            slot = Slot(self._intern(Shape(where.name, {"type": "null"})), nullable=True)
        else:
            return None
        default = None if required else annotations.get("default")
        return self._described(slot, annotations, choice.only or {}, default)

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
            name, value = annotations[TAG]
            tag = choice_of(schema.get("properties", {}).get(name, {}), self.definitions).only or {}
            if tag.get("type") == "string" and len(tag.get("enum", ())) != 1:
                notes.append(f"Set {name} to {value}.")
        return slot._replace(description=prose.sentences(text, *notes))

    def _alternative(self, one: Alternative, where: _Where) -> Slot:
        """The slot's description holds only notes."""
        schema = one.schema
        where = where._replace(name=one.name or where.name)
        kind = schema["type"]
        rewritten = kind == "object" or (
            "prefixItems" in schema and not containers.is_uniform(schema)
        )
        split = constraints.split(
            containers.bounded(schema), enforced=not (self.policy.portable or rewritten)
        )
        shape = Shape(where.name, {"type": kind, **split.kept})
        if "enum" in schema and not self._fill_enum(shape, schema["enum"]):
            split.notes["enum"] = constraints.listing(schema["enum"])
        if kind == "object" and self._is_opaque(schema):
            if names := list(schema.get("properties", ())):
                split.notes["properties"] = f"Fields: {prose.within(', '.join(names), 300)}"
            return self._json("object", where, split.notes)
        if kind not in ("object", "array"):
            shape = self._intern(shape)
        elif one.referred:  # It may hold itself, so it is filled later.
            key = (id(schema), where.carries_null)
            if self._referred.setdefault(key, shape) is shape:
                self._unfilled.append(lambda: self._fill(self._referred[key], schema, where))
            shape = self._referred[key]
        else:
            self._fill(shape, schema, where)
            shape = self._intern(shape)
        return Slot(shape, prose.sentences(*split.notes.values()), described=tuple(split.notes))

    def _is_opaque(self, schema: Schema) -> bool:
        if "properties" in schema:
            return id(schema["properties"]) in self.policy.opaque_objects
        values = containers.other_values(schema)
        return values is not None and choice_of(values, self.definitions).free

    def _json(self, kind: str, where: _Where, notes: dict[str, str]) -> Slot:
        shape = self._intern(Shape(where.name, {"type": "string"}, {"json": kind}))
        text = prose.sentences(_JSON_NOTES[kind], *notes.values())
        return Slot(shape, text, described=tuple(notes))

    def _intern(self, shape: Shape) -> Shape:
        return self._interned.setdefault(shape.content(), shape)

    def _fill_enum(self, shape: Shape, values: list[Any]) -> bool:
        if shape.kind in ("object", "array") or tuple(values) in self.policy.loose_enums:
            return False
        spellings = _safe_spellings(values) if shape.kind == "string" else {}
        spelled = [spellings.get(value, value) for value in values]
        if strict.too_long([*spelled, None]):
            return False
        self.enums[tuple(values)] = None
        shape.keywords["enum"] = spelled
        if spellings:
            shape.step["aliases"] = {alias: value for value, alias in spellings.items()}
        return True

    def _fill(self, shape: Shape, schema: Schema, where: _Where) -> None:
        if shape.kind == "object":
            if "properties" in schema:
                self.object_levels.setdefault(id(schema["properties"]), where.level)
            self._fill_object(shape, schema, where)
        elif "prefixItems" in schema and not containers.is_uniform(schema):
            self._fill_tuple(shape, schema, where)
        else:
            shape.items = self._slot(schema.get("prefixItems", [schema.get("items", {})])[0], where)
            if shape.items is None:
                shape.items = Slot(self._intern(Shape(where.name, {"type": "null"})))
                shape.keywords |= {} if self.policy.portable else {"maxItems": 0}

    def _fill_object(self, shape: Shape, schema: Schema, where: _Where) -> None:
        values = containers.other_values(schema)
        if "properties" not in schema and values is not None:
            pair = Shape(f"{where.name} entry", {"type": "object"})
            key = schema.get("propertyNames", {"type": "string"})
            fields = [
                Field("key", key, True, False),
                Field("value", values, True, where.carries_null),
            ]
            self._fill_fields(pair, fields, where.level)
            if len(pair.properties) == len(fields):
                shape.keywords, shape.step = {"type": "array"}, {"map": True}
                shape.items = Slot(self._intern(pair))
            return
        required = schema.get("required", ())
        fields = [
            Field(name, child, name in required, where.carries_null)
            for name, child in schema.get("properties", {}).items()
        ]
        self._fill_fields(shape, fields, where.level)
        if values is not None:
            others = {"type": "object", "additionalProperties": values}
            self._add_others(shape, "additional_properties", others, "Further fields.", where)

    def _fill_tuple(self, shape: Shape, schema: Schema, where: _Where) -> None:
        shape.keywords = {"type": "object"}
        positions = schema["prefixItems"][: schema.get("maxItems")]
        fields = [
            Field(f"item_{index + 1}", child, index < schema.get("minItems", 0), where.carries_null)
            for index, child in enumerate(positions)
        ]
        self._fill_fields(shape, fields, where.level)
        shape.step["tuple"] = True
        if containers.has_further_items(schema):
            others = {"type": "array", "items": schema.get("items", {})}
            self._add_others(shape, "more_items", others, "Further items.", where)

    def _add_others(
        self, shape: Shape, name: str, schema: Schema, text: str, where: _Where
    ) -> None:
        key = naming.unused(name, shape.properties)
        slot = self._slot(
            schema | {"description": text}, where._replace(name=f"{where.name} other")
        )
        if slot:
            shape.properties[key] = slot._replace(nullable=True)
            shape.step["others"] = key

    def _fill_fields(self, shape: Shape, fields: Iterable[Field], level: int) -> None:
        listed = list(fields)
        keys = _safe_spellings([one.name for one in listed])
        step: Step = {}
        settable = []
        for name, schema, required, carries_null, note in listed:
            slot = self._slot(schema, _Where(name, level + 1, carries_null), required=required)
            if slot is None:
                continue
            key = keys.get(name, name)
            if key != name:
                step.setdefault("renamed", {})[key] = name
            if not required:
                step.setdefault("optional", []).append(key)
                if slot.nullable and carries_null and not schema.get(NULL_IS_DEFAULT):
                    settable.append(key)
                elif slot.nullable:
                    step.setdefault("null_is_absent", []).append(key)
            text = prose.sentences(slot.description, note)
            shape.properties[key] = slot._replace(
                description=text, nullable=slot.nullable or not required
            )
        if settable:
            key = step["set_null"] = naming.unused("set_null", shape.properties)
            step["nullable"] = settable
            shape.properties[key] = self._set_null(settable)
        shape.step = step

    def _set_null(self, keys: list[str]) -> Slot:
        names = Shape("nullable field", {"type": "string"})
        listed = self._fill_enum(names, keys)
        items = Slot(self._intern(names), "" if listed else constraints.listing(keys))
        shape = Shape("set null", {"type": "array"}, items=items)
        return Slot(self._intern(shape), _SET_NULL_NOTE, nullable=True)


def _safe_spellings(texts: list[str]) -> dict[str, str]:
    """Respell the texts that strict mode refuses as enum values, or may refuse as keys."""
    taken = set(texts)
    spellings = {}
    for text in filter(_UNSAFE.search, texts):
        plain = _UNSAFE.sub(" ", text.replace('"', "'").replace("\\", "/"))
        spellings[text] = naming.unused(plain, taken)
        taken.add(spellings[text])
    return spellings
