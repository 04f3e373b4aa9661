"""The plain dialect: ordinary JSON Schema, for MCP, Anthropic, agent frameworks and programs.

It is the base dialect. A plain schema is the manifest's schema of a call, arranged as one object of
arguments, so it needs no file of its own and meets no limit of strict mode. It gives up only what
the user asked for with `--compact` or `--budget`.
"""

import copy
import re
from collections import Counter, deque
from dataclasses import dataclass

from toolcast import prose
from toolcast.dialects import descriptions
from toolcast.dialects.descriptions import Describer
from toolcast.dialects.plan import Position, children_of
from toolcast.jsontext import dump
from toolcast.names import unused
from toolcast.package.model import OtherBodyFields, Requirement, ToolSpec
from toolcast.schema.paths import format_path
from toolcast.schema.sketch import sketch
from toolcast.schema.view import (
    CONSTRAINTS,
    DEFS_PREFIX,
    NEVER,
    NULL,
    Alternative,
    Schema,
    SchemaChoice,
    SchemaView,
    compiles_in_python,
    described,
    has_further_items,
    is_free_form,
    or_null,
    reachable,
    short_title,
    subschemas,
)

# Anthropic refuses any other name for a top-level property. Nested names are free.
_MAX_NAME_LENGTH = 64
_LEGAL_NAME = re.compile(rf"[a-zA-Z0-9_.-]{{1,{_MAX_NAME_LENGTH}}}")
_CONSTRAINTS = {"enum"}.union(*CONSTRAINTS.values())
_MAX_REPEATED = 120  # Characters. A longer part that occurs twice goes to `$defs`.
_MAX_INLINE_DEPTH = 40  # JSON parsers limit nesting, and a chain of named schemas can be long.


def plain_names(spec: ToolSpec) -> dict[str, str]:
    """Return the plain name of each argument that a model may set, by the argument's own name.

    A name that some host refuses gives way to the stub's name for it: `Date<` is `date_below`.
    """
    taken = {argument.name for argument in spec.arguments}
    names = {}
    for argument in spec.arguments:
        name = argument.name
        if not _LEGAL_NAME.fullmatch(name):
            legal = re.sub(r"[^a-zA-Z0-9_]", "_", argument.parameter)
            name = unused(legal, taken, max_length=_MAX_NAME_LENGTH)
            taken.add(name)
        names[argument.name] = name
    return names


def arguments_schema(spec: ToolSpec) -> Schema:
    """Return the flattened schema of what a model writes: one object, by argument name."""
    properties, required = {}, []
    for argument in spec.arguments:
        schema = spec.schema_of(argument)
        if isinstance(argument.place, OtherBodyFields):
            schema["description"] = argument.description
        elif spec.requirement(argument) is Requirement.REQUIRED:
            required.append(argument.name)
        properties[argument.name] = schema
    return {"type": "object", "properties": properties, "required": required}


def plain_schema(spec: ToolSpec, strict: Schema) -> Schema:
    """Return a new plain schema. A budget folds the same parts of it as of the `strict` one."""
    schema = _PlainWriter(spec, strict).write(arguments_schema(spec))
    fields = schema["properties"]
    for argument in spec.arguments:
        if spec.requirement(argument) is Requirement.REQUIRED_WITH_A_BODY:
            note = descriptions.required_in_part_note(argument.place.keys[0])
            text = fields[argument.name].get("description", "")
            fields[argument.name]["description"] = prose.join_sentences(text, note)
    names = plain_names(spec)
    schema["properties"] = {names[name]: field for name, field in fields.items()}
    if "required" in schema:
        schema["required"] = [names[name] for name in schema["required"]]
    return schema


@dataclass(frozen=True)
class _OldDescriber(Describer):
    """For formats 1 and 2, which do not record how their descriptions were shortened."""

    strict_json: str = ""

    def shortened(self, text: str) -> str:
        """Keep the sentences that the strict definition has."""
        kept = [text] if self._is_shown(text) else prose.split_sentences(text)
        return " ".join(filter(self._is_shown, kept))

    def _is_shown(self, text: str) -> bool:
        return dump(text)[1:-1] in self.strict_json


class _PlainWriter:
    """Writes one plain schema.

    Each object, list, enum and union first becomes a numbered part, and each use of it is
    `{"$ref": number}`. Equal parts get one number. `_lay_out` then puts a part in its place, or in
    `$defs` if it is repeated.

    Methods take the value's `positions` in the strict schema. These matter only under a budget,
    where they say what is folded. Otherwise the list is empty.
    """

    def __init__(self, spec: ToolSpec, strict: Schema) -> None:
        self._view = SchemaView(spec.named_schemas)
        if (abridged := spec.abridged) is None:
            self._describer: Describer = _OldDescriber(length=80, strict_json=dump(strict))
            self._has_budget = any(step.folded for step in spec.plan.values())
        else:
            self._describer = Describer(abridged.compact, abridged.length)
            self._has_budget = abridged.length is not None
        self._root = [Position(strict, spec.plan)] if self._has_budget else []
        self._parts: list[Schema] = []
        self._names: dict[int, str] = {}  # Of the parts that are named schemas.
        self._numbers: dict[int | str, int] = {}  # By a named schema's `id()`, or by JSON text.
        self._unwritten: deque[tuple[int, Schema, list[Position]]] = deque()

    def write(self, arguments: Schema) -> Schema:
        root = self._typed(arguments, self._root)
        while self._unwritten:
            number, schema, positions = self._unwritten.popleft()
            self._parts[number] = self._typed(schema, positions)
        named_schemas = self._lay_out(root)
        return root | {"$defs": named_schemas} if named_schemas else root

    def _value(self, schema: Schema, positions: list[Position], *, required: bool = True) -> Schema:
        """Write one value, with its description."""
        choice = self._view.choice(schema)
        note = ""
        if choice.free:
            plain = {}
        elif not choice.alternatives:
            plain = dict(NULL)
        elif self._has_budget and all(position.step.json for position in positions):
            plain, note = self._folded(choice), self._shape_note(schema)
        elif choice.only:
            plain, note = self._alternative(choice.alternatives[0], positions, choice.nullable)
        else:
            plain = self._union(choice, positions)
        named_schemas = self._view.named_schemas
        tag = descriptions.tag_to_describe(choice.only or {}, choice.annotations, named_schemas)
        text = self._describer.description(choice.annotations, note, tag, required=required)
        return described(plain, text)

    def _union(self, choice: SchemaChoice, positions: list[Position]) -> Schema:
        named_schemas = self._view.named_schemas
        labels = descriptions.variant_labels(choice.alternatives, named_schemas)
        branches = []
        for variant, label in zip(choice.alternatives, labels, strict=True):
            plain, note = self._alternative(variant, positions, nullable=False)
            tag = descriptions.tag_to_describe(variant.schema, variant.annotations, named_schemas)
            text = self._describer.description(variant.annotations, note, tag)
            branches.append(described(plain, prose.join_sentences(label, text)))
        return self._numbered({"anyOf": branches + [dict(NULL)] * choice.nullable})

    def _alternative(
        self, alternative: Alternative, positions: list[Position], nullable: bool
    ) -> tuple[Schema, str]:
        """Write a value of one type. Also return a note on what its schema leaves out."""
        schema, kind = alternative.schema, alternative.schema["type"]
        if "properties" in schema and self._has_budget:
            fields = self._fields(schema).keys()
            positions = [
                position
                for position in positions
                if {*position.fields.values(), *position.step.grouped} == fields
            ]
            if not positions and fields:
                folded = or_null({"type": kind}) if nullable else {"type": kind}
                return folded, self._shape_note(schema)
        if alternative.name and kind in ("object", "array"):
            if id(schema) not in self._numbers:  # It may contain itself, so write it later.
                number = self._numbers[id(schema)] = len(self._parts)
                self._parts.append({})
                self._names[number] = alternative.name
                self._unwritten.append((number, schema, positions))
            use = {"$ref": self._numbers[id(schema)]}
            return {"anyOf": [use, dict(NULL)]} if nullable else use, ""
        plain, note = self._typed(schema, positions), ""
        if "enum" in plain and self._has_budget and not any("enum" in p.schema for p in positions):
            note = descriptions.enum_note(plain.pop("enum"))
        if "pattern" in plain and not compiles_in_python(plain["pattern"]):
            note = prose.join_sentences(note, f"Must match {plain.pop('pattern')}")
        plain = or_null(plain) if nullable else plain
        if kind in ("object", "array") or "enum" in plain:
            plain = self._numbered(plain)
        return plain, note

    def _typed(self, schema: Schema, positions: list[Position]) -> Schema:
        """Write the constraints and the members of a schema that has one type."""
        plain = {"type": schema["type"]}
        for keyword, rule in schema.items():
            if keyword in _CONSTRAINTS and not descriptions.is_uninformative(keyword, rule):
                plain[keyword] = copy.deepcopy(rule)
        conditions = schema.get("allOf")
        is_short = conditions and len(dump(conditions)) <= descriptions.MAX_QUOTED
        if is_short and not reachable(conditions, self._view.named_schemas):
            plain["allOf"] = copy.deepcopy(conditions)
        if schema["type"] == "array":
            return plain | self._items(schema, positions)
        if schema["type"] == "object" and not is_free_form(schema):
            return plain | self._properties(schema, positions) | self._others(schema, positions)
        return plain

    def _items(self, schema: Schema, positions: list[Position]) -> Schema:
        prefix = schema.get("prefixItems", [])[: schema.get("maxItems")]
        rest = schema.get("items", {})

        def item(index: int, child: Schema) -> Schema:
            return self._value(child, children_of(positions, index))

        listed = [item(index, child) for index, child in enumerate(prefix)]
        plain: Schema = {"prefixItems": listed} if listed else {}
        if has_further_items(schema) if listed else rest != NEVER:
            return plain | {"items": item(len(listed), rest)}
        # Some clients refuse an array without `items`, and others read nothing else.
        distinct = copy.deepcopy(list({dump(child): child for child in listed}.values()))
        items = {"anyOf": distinct} if len(distinct) > 1 else next(iter(distinct), {})
        return plain | {"items": items, "maxItems": len(listed)}

    def _properties(self, schema: Schema, positions: list[Position]) -> Schema:
        if "properties" not in schema:
            return {}
        fields = self._fields(schema)
        required = [name for name in fields if name in schema.get("required", ())]
        grouped = positions[0].step.grouped if positions else ()
        sketched = self._sketched({name: fields[name] for name in grouped})
        properties = {
            name: sketched[name]
            if name in sketched
            else self._value(field, children_of(positions, name), required=name in required)
            for name, field in fields.items()
        }
        return {"properties": properties} | ({"required": required} if required else {})

    def _others(self, schema: Schema, positions: list[Position]) -> Schema:
        """Write what an object allows for the keys that it does not declare."""
        inside = children_of(positions, "\0")  # No declared key is spelled so.
        plain: Schema = {}
        if patterns := schema.get("patternProperties"):
            plain["patternProperties"] = {
                pattern: self._value(values, inside) if values != NEVER else False
                for pattern, values in patterns.items()
            }
        others = schema.get("additionalProperties", False if "properties" in schema else {})
        is_closed = others is False or others == NEVER
        plain["additionalProperties"] = False if is_closed else self._value(others, inside) or True
        if (keys := schema.get("propertyNames")) and (text := self._view.choice(keys).only):
            plain["propertyNames"] = self._typed({"type": "string"} | text, [])
        return plain

    def _fields(self, schema: Schema) -> dict[str, Schema]:
        """Return an object's properties, without those that are dropped or read-only."""
        declared = schema["properties"].items()
        return {name: field for name, field in declared if self._view.choice(field).allows_a_value}

    def _folded(self, choice: SchemaChoice) -> Schema:
        """Return a schema that gives only a value's type, if it has just one."""
        if choice.free or len(choice.types) != 1:
            return {}
        plain: Schema = {"type": next(iter(choice.types))}
        plain = plain | {"items": {}} if "array" in choice.types else plain
        return or_null(plain) if choice.nullable else plain

    def _shape_note(self, schema: Schema) -> str:
        return self._describer.folded_note("Shape:", schema, self._view.named_schemas)

    def _sketched(self, fields: dict[str, Schema]) -> dict[str, Schema]:
        """Write the fields that strict mode folds into one string. They share one sketch's room."""
        room = self._describer.sketch_length - sum(map(len, fields))
        holder = {"type": "object", "properties": fields}
        warnings = descriptions.warnings_inside(holder, self._view.named_schemas)
        written = {}
        for name, field in fields.items():
            choice = self._view.choice(field)
            shape = sketch(field, self._view.named_schemas, room) if room > 0 else ""
            is_shown = 0 < len(shape) <= room and shape.removesuffix("|null") not in choice.types
            note = f"Shape: {shape}" if is_shown else ""
            warned = (
                f"{format_path(inside)}: {warning}" if inside else warning
                for (first, *inside), warning in warnings.items()
                if first == name
            )
            text = prose.join_sentences(*warned, note)
            written[name] = described(self._folded(choice) if room > 0 else {}, text)
            room -= len(shape) if is_shown else 0
        return written

    def _numbered(self, schema: Schema) -> Schema:
        number = self._numbers.setdefault(dump(schema), len(self._parts))
        if number == len(self._parts):
            self._parts.append(schema)
        return {"$ref": number}

    def _lay_out(self, root: Schema) -> dict[str, Schema]:
        """Replace each part's number by the part or by a reference, and return the `$defs`."""
        uses: Counter[int] = Counter()
        fields: dict[int, set[str]] = {}  # Those that hold each part.
        found = [(root, "")]
        for schema, field in found:
            keys = {id(child): key for key, child in schema.get("properties", {}).items()}
            found += [(child, keys.get(id(child), field)) for child in subschemas(schema)]
            if (number := schema.get("$ref")) is not None:
                found += [] if uses[number] else [(self._parts[number], field)]
                uses[number] += 1
                fields.setdefault(number, set()).add(field)
        titles = {
            number: re.sub(r"\W", "", short_title(name), flags=re.ASCII)
            for number, name in self._names.items()
            if not descriptions.is_named_for_one_use(name, fields.get(number, ()))
        }
        repeated = {number: dump(self._parts[number]) for number in uses if uses[number] > 1}
        names: dict[int, str] = {}
        named_schemas: dict[str, Schema] = {}
        pending = [(root, 0)]
        for schema, depth in pending:
            if (number := schema.pop("$ref", None)) is not None:
                part, text = self._parts[number], repeated.get(number, "")
                if len(text) > _MAX_REPEATED or '"$ref"' in text or depth > _MAX_INLINE_DEPTH:
                    if number not in names:
                        title = titles.get(number) or "Value"
                        names[number] = unused(title, named_schemas, max_length=_MAX_NAME_LENGTH)
                        named_schemas[names[number]] = part
                        pending.append((part, 0))
                    schema["$ref"] = DEFS_PREFIX + names[number]
                else:
                    part = copy.deepcopy(part) if text else part
                    schema.update(described(part, schema.pop("description", "")))
            pending += [(child, depth + 1) for child in subschemas(schema)]
        return named_schemas
