"""The graph of shapes that lowering builds, before it is written as JSON Schema."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from toolcast.package.manifest import StoredStep
from toolcast.schema.view import Schema


class Slot(NamedTuple):
    """One use of a shape: as a property, as an array's items or as a branch of a union."""

    shape: Shape
    description: str = ""
    nullable: bool = False
    described: tuple[str, ...] = ()  # Keywords that the strict schema does not enforce.


@dataclass(eq=False)
class Shape:
    """One node of a strict schema, with the plan's step for it. Many slots may share it."""

    name: str  # Used if it goes to `$defs`.
    keywords: Schema = field(default_factory=dict)
    step: StoredStep = field(default_factory=StoredStep)
    properties: dict[str, Slot] = field(default_factory=dict)
    items: Slot | None = None
    branches: list[Slot] = field(default_factory=list)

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
