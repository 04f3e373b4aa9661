"""Flattens parts: merges `allOf`, shares what stands beside a union among its branches, and
keeps a reference wherever nothing is added to it, so that each shared schema is handled once."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from toolcast.json.schemas import DEFINITION_PREFIX, Schema
from toolcast_gen.model.diagnostics import Diagnostics
from toolcast_gen.schemas import merge, places
from toolcast_gen.schemas.flat import NEVER, NULL, any_of
from toolcast_gen.schemas.graph import Union, closure, declared, loops
from toolcast_gen.schemas.parts import Part
from toolcast_gen.schemas.structure import Structure
from toolcast_gen.text import naming

MAX_ALTERNATIVES = 1_000
_MAX_COPIES = 100


class _TooManyAlternatives(Exception):
    pass


@dataclass(frozen=True)
class _Goal:
    """A value that must fit all of some parts."""

    parts: tuple[Part, ...]
    chosen: frozenset[Union] = frozenset()  # Unions that have a branch among `parts`.
    nested: bool = False  # Inside a copy of a definition, where a further copy may never end.
    copies: int = 1  # How many branches of the unions around it each repeat it.


class Flattener:
    def __init__(self, diagnostics: Diagnostics) -> None:
        self.definitions: dict[str, Schema] = {}
        self._diagnostics = diagnostics
        self._pending: deque[tuple[str, _Goal]] = deque()
        self._named: set[str] = set()
        self._loops = cache(loops)

    def flatten(self, part: Part) -> Schema:
        """Return a part's flattened schema, with all that it refers to in `definitions`."""
        schema = self._value([part])
        while self._pending:
            name, goal = self._pending.popleft()
            self.definitions[name] = {}  # What stays if it proves too deep to flatten.
            self.definitions[name] = self._whole(goal)
        return schema

    def _value(self, parts: Sequence[Part], *, nested: bool = False, copies: int = 1) -> Schema:
        goal = _Goal(tuple(parts), nested=nested, copies=copies)
        if copies > _MAX_COPIES and any(part.children for part in closure(parts, references=False)):
            return self._as_definition(goal, parts[0])
        return self._whole(goal)

    def _reference(self, target: Part) -> Schema:
        return self._refer(target.name, _Goal((target,)))

    def _refer(self, name: str, goal: _Goal) -> Schema:
        if name not in self._named:
            self._named.add(name)
            self._pending.append((name, goal))
        return {"$ref": DEFINITION_PREFIX + name}

    def _whole(self, goal: _Goal) -> Schema:
        place = goal.parts[-1].node
        try:
            schema = self._goal(goal, iter(range(MAX_ALTERNATIVES)), lenient=False)
            if schema == NEVER and not any(part.never for part in closure(goal.parts)):
                message = "No value fits this schema, so later keywords override earlier ones."
                self._diagnostics.warn("contradiction", place, message)
                schema = self._goal(goal, iter(range(MAX_ALTERNATIVES)), lenient=True)
        except _TooManyAlternatives:
            message = f"Over {MAX_ALTERNATIVES:,} alternatives. The value is free-form."
            self._diagnostics.warn("too-many-alternatives", place, message)
            schema = {}
        return _annotated(schema, goal.parts)

    def _goal(self, goal: _Goal, budget: Iterator[int], *, lenient: bool) -> Schema:
        # One union of constants is an enum, however long.
        is_constant = len(goal.chosen) == 1 and "enum" in goal.parts[-1].constraints
        if not is_constant and next(budget, None) is None:
            raise _TooManyAlternatives
        parts = closure(goal.parts)
        if any(part.never for part in parts):
            return NEVER
        inline = closure(goal.parts, references=False)
        has_reference = any(part.target for part in inline)
        if has_reference and (reference := self._as_reference(goal, inline)):
            return reference
        if has_reference and goal.nested and any(part.children or part.unions for part in parts):
            return self._as_definition(goal, next(part.target for part in inline if part.target))
        conditions = []
        for union in _undecided(goal, parts):
            if declared(parts) and any(branch.target in parts for branch in union):
                continue  # From child to parent and back: the child is the branch.
            if not _only_conditions(union, parts):
                return self._branches(goal, union, parts, budget, lenient=lenient)
            conditions.append(union)
        value = partial(self._value, nested=goal.nested or has_reference, copies=goal.copies)
        return Structure(value, self._reference, parts, conditions).schema(lenient=lenient)

    def _branches(
        self, goal: _Goal, union: Union, parts: list[Part], budget: Iterator[int], *, lenient: bool
    ) -> Schema:
        """Each branch takes in all that stands beside the union."""
        copies = goal.copies * (len(union) if any(part.children for part in parts) else 1)
        found = []
        for branch in union:
            if branch.target not in parts:
                narrower = _Goal((*goal.parts, branch), goal.chosen | {union}, goal.nested, copies)
                found.append(_annotated(self._goal(narrower, budget, lenient=lenient), [branch]))
        return any_of(found) if found else {}

    def _as_reference(self, goal: _Goal, inline: list[Part]) -> Schema | None:
        """Return a plain reference, if the parts add nothing to the one definition they name."""
        targets = {part.target for part in inline if part.target}
        # A subtype may add nothing to its parent, and then each would only refer to the other.
        if len(targets) > 1 or goal.parts[0].subtypes in goal.chosen:
            return None
        (target,) = targets
        if self._loops(target) and (goal.chosen or not closure([target])[0].children):
            return None
        if any(_adds_more_than_a_type(part, goal) for part in inline):
            return None
        types = set(merge.types_allowed(closure([target])) or ["any"]) - {"null"}
        if any(not types <= set(part.constraints.get("type", types)) for part in inline):
            return None
        nullable = any(part.nullable for part in inline)
        return any_of([self._reference(target), NULL if nullable else NEVER])

    def _as_definition(self, goal: _Goal, namesake: Part) -> Schema:
        addresses = " ".join(places.address(part.node) for part in goal.parts)
        name = f"{namesake.name.partition('@')[0]}@{naming.digest(addresses)}"
        return self._refer(name, replace(goal, nested=False, copies=1))


def _undecided(goal: _Goal, parts: list[Part]) -> list[Union]:
    unions = [union for part in parts for union in part.unions]
    # Subtypes count only where the parent is used as it is, and not where it is extended.
    unions += [goal.parts[0].subtypes] if goal.parts[0].subtypes else []
    return [union for union in unions if union not in goal.chosen]


def _adds_more_than_a_type(part: Part, goal: _Goal) -> bool:
    has_open_union = not goal.chosen.issuperset(part.unions)
    return has_open_union or bool(part.children or part.constraints.keys() - {"type"})


def _only_conditions(union: Union, parts: list[Part]) -> bool:
    """Say whether a union only asks for some of the declared properties. It needs no branches."""
    names = declared(parts).keys()
    return bool(names) and all(
        not part.unions
        and part.children.keys() <= {"not"}
        and part.constraints.keys() <= {"required", "type"}
        and part.constraints.get("type", ["object"]) == ["object"]
        and set(part.constraints.get("required", ())) <= names
        for part in closure(union)
    )


def _annotated(schema: Schema, parts: Sequence[Part]) -> Schema:
    """The part nearest to the place of use wins. A reference leaves the rest to its definition."""
    if schema == NEVER:
        return NEVER
    refers = any("$ref" in branch for branch in schema.get("anyOf", [schema]))
    inline = closure(parts, references=False)
    annotations: Schema = {}
    for part in inline if refers else [*closure(parts), *inline]:
        annotations |= part.annotations
    return schema | annotations if annotations else schema
