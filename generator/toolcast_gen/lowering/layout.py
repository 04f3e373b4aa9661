"""Writes a graph of shapes as one strict schema and its plan, with shared parts in `$defs`."""

from collections import Counter, deque

from toolcast.dialects.strict import StrictDialect
from toolcast.jsontext import pointer
from toolcast.package.manifest import Plan
from toolcast.schema.view import DEFS_PREFIX, Schema, described, or_null
from toolcast_gen.lowering.shapes import Shape, Slot, walk
from toolcast_gen.schemas.flat import SchemaName
from toolcast_gen.text import naming

_COST_OF_A_REFERENCE = 50  # Characters, with the anyOf that it often needs.
_COST_OF_AN_OBJECT = 45  # Characters in the keywords that every strict object has.


class Layout:
    """The `schema` and the `plan` for a root shape.

    With `share_enums`, every repeated enum goes to `$defs`, so that it counts once toward the
    dialect's limits.
    """

    def __init__(self, root: Shape, dialect: StrictDialect, *, share_enums: bool) -> None:
        self.plan: Plan = {}
        self._max_depth = dialect.max_depth
        self._share_enums = share_enums
        self._uses: Counter[Shape] = Counter()
        self._common_text: dict[Shape, str] = {}  # The description that all uses share, or "".
        for slot in (slot for shape in walk(root) for slot in shape.slots):
            self._uses[slot.shape] += 1
            if self._common_text.setdefault(slot.shape, slot.description) != slot.description:
                self._common_text[slot.shape] = ""
        self._shared: dict[Shape, bool] = {}
        self._names: dict[Shape, str] = {}
        self._pending: deque[Shape] = deque()
        self.schema = self._shape(root, "#", 0)
        named_schemas = {}
        while self._pending:
            shape = self._pending.popleft()
            written = self._shape(shape, DEFS_PREFIX + self._names[shape], 0)
            named_schemas[self._names[shape]] = described(written, self._common_text[shape])
        if named_schemas:
            self.schema["$defs"] = named_schemas

    def _slot(self, slot: Slot, at: str, level: int) -> Schema:
        """Write one use of a shape, inline or as a reference. `at` is its JSON pointer."""
        shape = slot.shape
        too_deep = shape.kind == "object" and level == self._max_depth
        if too_deep or self._is_shared(shape):
            reference = {"$ref": DEFS_PREFIX + self._name(shape)}
            text = "" if self._common_text[shape] else slot.description
            branches = [reference, {"type": "null"}] if slot.nullable else [reference]
            schema = described({"anyOf": branches}, text) if slot.nullable or text else reference
        else:
            schema = self._shape(shape, at, level)
            schema = described(or_null(schema) if slot.nullable else schema, slot.description)
        if slot.described:
            self.plan[at] = {**self.plan.get(at, {}), "described": list(slot.described)}
        return schema

    def _shape(self, shape: Shape, at: str, level: int) -> Schema:
        """Write a shape's own keywords and members, and record its step in the plan."""
        if shape.step:
            self.plan[at] = shape.step
        schema = dict(shape.keywords)
        if shape.branches:
            listed = enumerate(shape.branches)
            schema["anyOf"] = [self._slot(slot, f"{at}/anyOf/{i}", level) for i, slot in listed]
        elif shape.items:
            schema["items"] = self._slot(shape.items, f"{at}/items", level)
        elif shape.kind == "object":
            schema["properties"] = {
                key: self._slot(slot, pointer(at, "properties", key), level + 1)
                for key, slot in shape.properties.items()
            }
            schema |= {"required": list(shape.properties), "additionalProperties": False}
        return schema

    def _is_shared(self, shape: Shape) -> bool:
        """Say whether a shape goes to `$defs`."""
        uses = self._uses[shape]
        if uses == 1:
            return False
        if shape not in self._shared:
            self._shared[shape] = self._is_worth_sharing(shape, uses)
        return self._shared[shape]

    def _is_worth_sharing(self, shape: Shape, uses: int) -> bool:
        """Say whether a shape that is used `uses` times should be written once, in `$defs`.

        One that holds containers always should, which also breaks every cycle. Any other should if
        references are shorter than copies.
        """
        parts = [shape, *(slot.shape for slot in shape.slots)]
        if any(part.slots for part in parts[1:]):
            return True
        if self._share_enums and any("enum" in part.keywords for part in parts):
            return True
        return (uses - 1) * self._size(shape) > (uses + 1) * _COST_OF_A_REFERENCE

    def _size(self, shape: Shape) -> int:
        """Estimate the characters that it takes to write a shape that holds only scalars."""
        size = len(str(shape.keywords)) + len(self._common_text[shape])
        size += sum(len(str(slot.shape.keywords)) + len(slot.description) for slot in shape.slots)
        size += 2 * len(str(list(shape.properties)))  # Each key is also in `required`.
        return size + (_COST_OF_AN_OBJECT if shape.kind == "object" else 0)

    def _name(self, shape: Shape) -> str:
        if shape not in self._names:
            # A model needs only `Pod` of `io.k8s.api.core.v1.Pod` or `Pod@1a2b3c4d`.
            name = naming.pascal(SchemaName.parse(shape.name).short_title)[:40] or "Value"
            self._names[shape] = naming.unused(name, self._names.values(), separator="")
            self._pending.append(shape)
        return self._names[shape]
