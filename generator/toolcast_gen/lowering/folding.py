"""Says which parts of a tool are real fields, and which are folded into strings that hold JSON.

An object is *open* if the definition spells it out. Its required fields are then real, and so are
the optional ones that were chosen. Its other fields share one string. A value is folded whole
unless every object in it is open. A choice holds wherever a schema is used, so that a shared schema
is still written once.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from toolcast.json.schemas import Schema
from toolcast.json.sketch import sketch
from toolcast_gen.lowering import containers
from toolcast_gen.schemas.flat import choice_of
from toolcast_gen.text import prose

ObjectId = int
"""The `id()` of an object schema's `properties`, which copies of the schema share."""

ROOT: ObjectId = 0  # A tool's own list of arguments.

_SKETCH_LENGTH = 240  # A longer sketch gives only names.
_TERSE_SKETCH_LENGTH = 60


class SchemaFacts:
    """Answers the questions that every attempt to fit one tool asks again."""

    def __init__(self, named_schemas: Mapping[str, Schema]) -> None:
        self.named_schemas = named_schemas
        # Each entry keeps its schema alive, so that Python cannot reuse the id.
        self._objects: dict[int, tuple[Schema, dict[ObjectId, Schema]]] = {}
        self._sketches: dict[object, tuple[Schema, str]] = {}

    def objects_in(self, schema: Schema) -> dict[ObjectId, Schema]:
        """Return the outermost objects with fields in a value, through lists, maps and unions."""
        if id(schema) not in self._objects:
            found: dict[ObjectId, Schema] = {}
            pending, seen = [schema], set()
            for value in pending:
                choice = choice_of(value, self.named_schemas)
                for one in () if choice.free else (one.schema for one in choice.alternatives):
                    if "properties" in one:
                        found[id(one["properties"])] = one
                    elif id(one) not in seen:
                        seen.add(id(one))
                        pending += containers.members_of(one)
            self._objects[id(schema)] = schema, found
        return self._objects[id(schema)][1]

    def allows_a_value(self, schema: Schema) -> bool:
        choice = choice_of(schema, self.named_schemas)
        return bool(choice.alternatives or choice.nullable)

    def sketch(self, schema: Schema, key: object) -> str:
        if key not in self._sketches:
            self._sketches[key] = schema, sketch(schema, self.named_schemas, _SKETCH_LENGTH)
        return self._sketches[key][1]


@dataclass(frozen=True)
class Folding:
    """One choice of what to fold."""

    facts: SchemaFacts
    real_fields: Mapping[ObjectId, Collection[str]]  # Has a key for each open object.
    is_terse: bool = False  # Cut the sketches short, as a last resort.

    def is_folded(self, schema: Schema) -> bool:
        return any(one not in self.real_fields for one in self.facts.objects_in(schema))

    def grouped(self, owner: ObjectId, optional: Iterable[tuple[str, Schema]]) -> dict[str, Schema]:
        """Return the optional fields of an open object that share one string."""
        real = self.real_fields.get(owner, ())
        rest = {n: s for n, s in optional if n not in real and self.facts.allows_a_value(s)}
        # One field, or two plain ones, are about as short by themselves.
        is_shorter = len(rest) > 2 or (len(rest) == 2 and any(map(self.is_folded, rest.values())))
        return rest if is_shorter else {}

    def value_note(self, schema: Schema) -> str:
        """Return a sentence that says what a folded value may hold."""
        return f"Shape: {self._cut(self.facts.sketch(schema, id(schema)))}"

    def group_note(self, owner: ObjectId, fields: dict[str, Schema]) -> str:
        # Listing the fields as required leaves out a question mark for each.
        schema = {"type": "object", "properties": fields, "required": list(fields)}
        return f"Any of {self._cut(self.facts.sketch(schema, (owner, *fields)))}"

    def _cut(self, text: str) -> str:
        return prose.within(text, _TERSE_SKETCH_LENGTH) if self.is_terse else text
