"""The graph of shapes that lowering builds, and its layout as one strict schema with a plan."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from toolcast.dialects.descriptions import is_named_for_one_use
from toolcast.dialects.strict import StrictDialect
from toolcast.jsontext import pointer
from toolcast.names import unused
from toolcast.package.model import UNCHANGED, PlanStep
from toolcast.schema.view import DEFS_PREFIX, Schema, described, or_null, short_title
from toolcast_gen.text import naming

_COST_OF_A_REFERENCE = 50  # Characters, with the anyOf that it often needs.
_COST_OF_AN_OBJECT = 45  # Characters in the keywords that every strict object has.
_LINKING_WORDS = {"to", "of", "for", "by", "in", "on", "from", "with", "entry", "other"}


class Slot(NamedTuple):
    """One use of a shape: as a property, as an array's items or as a branch of a union."""

    shape: Shape
    description: str = ""
    nullable: bool = False
    described: tuple[str, ...] = ()  # Keywords that the strict schema does not enforce.


@dataclass(eq=False)
class Shape:
    """One node of a strict schema, with the plan's step for it. Many slots may share it."""

    name: str  # Of its first use: a field, or a named schema.
    keywords: Schema = field(default_factory=dict)
    step: dict[str, Any] = field(default_factory=dict)  # The fields of its `PlanStep`.
    properties: dict[str, Slot] = field(default_factory=dict)
    items: Slot | None = None
    branches: list[Slot] = field(default_factory=list)
    other_names: set[str] = field(default_factory=set)  # Of its later uses.
    fields: set[str] = field(default_factory=set)  # Those that hold it, also under a schema's name.

    @property
    def kind(self) -> str:
        return str(self.keywords.get("type", "union"))

    @property
    def slots(self) -> list[Slot]:
        """The shapes directly inside this one. It has only one of items, branches or properties."""
        return [self.items] if self.items else self.branches or [*self.properties.values()]

    def content(self) -> object:
        """Return a hashable value that is equal for interchangeable shapes."""
        return repr(self.keywords), repr(self.step), tuple(self.properties), tuple(self.slots)


def walk(root: Shape) -> Iterator[Shape]:
    """Yield each shape once, breadth first."""
    found = [root]
    seen = {root}
    for shape in found:
        yield shape
        for slot in shape.slots:
            if slot.shape not in seen:
                seen.add(slot.shape)
                found.append(slot.shape)


def has_finite_value(root: Shape) -> bool:
    """Return False if required properties form a cycle, so that no finite value is valid."""
    finite: set[Shape] = set()

    def ends(slot: Slot) -> bool:
        return slot.nullable or slot.shape in finite

    def can_end(shape: Shape) -> bool:
        if shape.branches:
            return any(map(ends, shape.branches))
        may_be_empty = bool(shape.items) and not shape.keywords.get("minItems")
        return may_be_empty or all(map(ends, shape.slots))

    pending = list(walk(root))[::-1]
    while True:
        before = len(finite)
        finite.update(shape for shape in pending if can_end(shape))
        if root in finite or len(finite) == before:
            return root in finite


class Layout:
    """The `schema` and the `plan` for a root shape.

    With `share_enums`, every repeated enum goes to `$defs`, so that it counts once toward the
    dialect's limits.
    """

    def __init__(self, root: Shape, dialect: StrictDialect, *, share_enums: bool) -> None:
        self.plan: dict[str, PlanStep] = {}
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
            self.plan[at] = replace(self.plan.get(at, UNCHANGED), described=list(slot.described))
        return schema

    def _shape(self, shape: Shape, at: str, level: int) -> Schema:
        """Write a shape's own keywords and members, and record its step in the plan."""
        if shape.step:
            self.plan[at] = PlanStep(**shape.step)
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
            name = _name_for_all_uses(shape)[:40]
            self._names[shape] = unused(name, self._names.values(), separator="")
            self._pending.append(shape)
        return self._names[shape]


def _name_for_all_uses(shape: Shape) -> str:
    """Name an entry of `$defs` by the words that its uses share, so that it misleads about none.

    `tags_to_add` and `tags_to_delete` give `Tags`. Uses with no word in common give `Value`.
    """
    first = naming.ascii_words(short_title(shape.name))
    uses = shape.other_names
    if is_named_for_one_use(shape.name, shape.fields):
        uses = uses | shape.fields
    others = [{word.lower() for word in naming.ascii_words(short_title(name))} for name in uses]
    shared = [word for word in first if all(word.lower() in words for words in others)]
    if len(shared) < len(first):
        shared = [word for word in shared if word.lower() not in _LINKING_WORDS]
    return "".join(map(naming.pascal, shared)) or "Value"
