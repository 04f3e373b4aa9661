"""Cached answers about flattened schemas, which each attempt to fit a budget needs."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar

from toolcast.schema.sketch import sketch
from toolcast.schema.view import Schema, SchemaChoice, choice_of
from toolcast_gen.lowering import containers

ObjectId = int
"""The `id()` of an object schema's `properties`, which copies of the schema share."""

ROOT: ObjectId = 0  # A tool's own list of arguments.

_MAX_WEIGHT = 600  # Counting stops here, since in some APIs every object leads to every other.
_Answer = TypeVar("_Answer")


def _cached(
    method: Callable[["SchemaFacts", Schema], _Answer],
) -> Callable[["SchemaFacts", Schema], _Answer]:
    """Cache by the schema's identity. An entry keeps its schema alive, so no id is reused."""

    @wraps(method)
    def lookup(facts: "SchemaFacts", schema: Schema, /) -> _Answer:
        key = (method, id(schema))
        if key not in facts.answers:
            facts.answers[key] = schema, method(facts, schema)
        answer: _Answer = facts.answers[key][1]
        return answer

    return lookup


class SchemaFacts:
    """What is known about the schemas of one tool."""

    def __init__(self, named_schemas: Mapping[str, Schema]) -> None:
        self.named_schemas = named_schemas
        self.answers: dict[object, tuple[Schema, Any]] = {}

    @_cached
    def choice(self, schema: Schema) -> SchemaChoice:
        return choice_of(schema, self.named_schemas)

    def allows_a_value(self, schema: Schema) -> bool:
        choice = self.choice(schema)
        return bool(choice.alternatives or choice.nullable)

    @_cached
    def objects_in(self, schema: Schema) -> dict[ObjectId, Schema]:
        """Return the outermost objects with fields in a value, through lists, maps and unions."""
        found: dict[ObjectId, Schema] = {}
        pending, seen = [schema], set()
        for value in pending:
            choice = self.choice(value)
            for one in () if choice.free else (one.schema for one in choice.alternatives):
                if "properties" in one:
                    found[id(one["properties"])] = one
                elif id(one) not in seen:
                    seen.add(id(one))
                    pending += containers.members_of(one)
        return found

    @_cached
    def weight(self, schema: Schema) -> int:
        """Count a value and the fields at any depth inside it. A shared object counts once."""
        fields, seen = [schema], set()
        for field in fields:
            if len(fields) >= _MAX_WEIGHT:
                return _MAX_WEIGHT
            for key, one in self.objects_in(field).items():
                if key not in seen:
                    seen.add(key)
                    fields += one["properties"].values()
        return len(fields)

    def sketch(self, schema: Schema, length: int) -> str:
        key = (id(schema), length)
        if key not in self.answers:
            self.answers[key] = schema, sketch(schema, self.named_schemas, length)
        return str(self.answers[key][1])

    def group_sketch(self, fields: dict[str, Schema], length: int) -> str:
        """Return the sketch of an object that has only these fields."""
        key = (*((name, id(schema)) for name, schema in fields.items()), length)
        if key not in self.answers:
            # Listing the fields as required saves a question mark for each.
            schema = {"type": "object", "properties": fields, "required": fields}
            self.answers[key] = schema, sketch(schema, self.named_schemas, length)
        return str(self.answers[key][1])
