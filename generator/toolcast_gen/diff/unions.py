"""Matches the old and new branches of a union, for arguments and for replies."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from toolcast.jsontext import dump
from toolcast.schema.view import Schema, SchemaChoice, SchemaView, short_title
from toolcast_gen.schemas.flat import includes


@dataclass(frozen=True, eq=False)
class Branch:
    """One alternative of a union, or the only type of a value."""

    schema: Schema
    annotations: Schema
    position: int
    name: str  # Its named schema's title. Empty if it has none, or another branch has the same.
    constants: dict[str, Any]  # The fields that have one possible value.

    @property
    def kind(self) -> str:
        return str(self.schema.get("type", "any"))

    @property
    def fields(self) -> list[str]:
        return list(self.schema.get("properties", ()))

    @property
    def label(self) -> str:
        """What a report calls the branch: its type, its name, or else its fields."""
        if not self.fields:
            return self.kind
        fields = (
            f"{name}: {dump(self.constants[name])}" if name in self.constants else name
            for name in self.fields
        )
        return self.name or f"{{{', '.join(fields)}}}"


@dataclass(frozen=True)
class Union:
    """All that one value may be, in the old or in the new package."""

    choice: SchemaChoice
    branches: list[Branch]

    @classmethod
    def of(cls, schema: Schema, view: SchemaView) -> "Union":
        choice = view.choice(schema)
        names = [short_title(alternative.name) for alternative in choice.alternatives]
        branches = [
            Branch(
                alternative.schema,
                alternative.annotations,
                position,
                name=names[position] if names.count(names[position]) == 1 else "",
                constants=_constants(alternative.schema, view),
            )
            for position, alternative in enumerate(choice.alternatives)
        ]
        return cls(choice, branches)


def union_text(labels: Iterable[str], *, nullable: bool = False) -> str:
    return " | ".join([*labels, *["null"] * nullable]) or "nothing"


def counterparts(old: Union, new: Union) -> dict[Branch, Branch]:
    """Map each old branch to the most similar new one. A removed branch is left out."""
    is_union = len(old.branches) > 1 or len(new.branches) > 1
    old_schemas = [branch.schema for branch in old.branches]
    untouched = {branch for branch in new.branches if branch.schema in old_schemas}
    found = {}
    for was in old.branches:
        scores = {
            now: _likeness(was, now, is_untouched=now in untouched)
            for now in new.branches
            if includes(now.kind, was.kind) and (not is_union or _related(was, now))
        }
        if scores:
            found[was] = max(scores, key=scores.__getitem__)
    return found


def _constants(schema: Schema, view: SchemaView) -> dict[str, Any]:
    enums = {
        name: (view.choice(field).only or {}).get("enum", ())
        for name, field in schema.get("properties", {}).items()
    }
    return {name: values[0] for name, values in enums.items() if len(values) == 1}


def _related(was: Branch, now: Branch) -> bool:
    """Say whether two branches of a union could be versions of one another."""
    if was.name and was.name == now.name:
        return True
    if any(now.constants.get(field, value) != value for field, value in was.constants.items()):
        return False
    return not (was.fields and now.fields and set(was.fields).isdisjoint(now.fields))


def _likeness(was: Branch, now: Branch, *, is_untouched: bool) -> tuple[int, ...]:
    """Return a sort key that is greatest for the new branch most like the old one."""
    return (
        bool(was.name) and was.name == now.name,
        was.schema == now.schema,
        not is_untouched,  # An untouched branch is more likely to match another old one.
        was.kind == now.kind,
        -len(set(was.fields) ^ set(now.fields)),
        -abs(was.position - now.position),
    )
