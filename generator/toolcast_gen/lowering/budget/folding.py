"""Says which parts of a tool are real fields, and which are folded into strings that hold JSON.

An object is *open* if the definition spells it out. Its required fields are then real, and so are
the optional ones that were chosen. Its other fields share one string. A value is folded whole
unless every object in it is open. A choice holds wherever a schema is used, so that a shared schema
is still written once.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from toolcast.schema.view import Schema
from toolcast_gen.lowering.budget.facts import ObjectId, SchemaFacts
from toolcast_gen.text import prose

_TERSE_SKETCH_LENGTH = 60


@dataclass(frozen=True)
class Folding:
    """One choice of what to fold."""

    facts: SchemaFacts
    real_fields: Mapping[ObjectId, Collection[str]]  # Has a key for each open object.
    sketch_length: int  # A longer sketch gives only names. At 0 even the names are cut short.

    def is_folded(self, schema: Schema) -> bool:
        return any(one not in self.real_fields for one in self.facts.objects_in(schema))

    def grouped(self, owner: ObjectId, optional: Iterable[tuple[str, Schema]]) -> dict[str, Schema]:
        """Return the optional fields of an open object that share one string."""
        real = self.real_fields.get(owner, ())
        rest = {n: s for n, s in optional if n not in real and self.facts.allows_a_value(s)}
        # One field, or two that are not both folded, are about as short by themselves.
        is_shorter = len(rest) > 2 or (len(rest) == 2 and all(map(self.is_folded, rest.values())))
        return rest if is_shorter else {}

    def value_note(self, schema: Schema) -> str:
        """Return a sentence that says what a folded value may hold."""
        return f"Shape: {self._cut(self.facts.sketch(schema, self.sketch_length))}"

    def group_note(self, fields: dict[str, Schema]) -> str:
        """Return a sentence that says which fields share a string."""
        return f"Any of {self._cut(self.facts.group_sketch(fields, self.sketch_length))}"

    def _cut(self, text: str) -> str:
        return text if self.sketch_length else prose.truncated(text, _TERSE_SKETCH_LENGTH)
