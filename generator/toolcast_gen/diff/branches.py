"""Compares the types that a value may have, and matches a union's old and new branches."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from toolcast.jsontext import dump
from toolcast.schema.view import Schema, SchemaChoice, choice_of
from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.quoting import changed, code
from toolcast_gen.schemas.flat import SchemaName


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


@dataclass(frozen=True)
class ValueTypes:
    """The types that one value may have, in the old or in the new package."""

    choice: SchemaChoice
    branches: list[Branch]


def types_of_value(schema: Schema, named_schemas: Mapping[str, Schema]) -> ValueTypes:
    choice = choice_of(schema, named_schemas)
    names = [SchemaName.parse(one.name).short_title for one in choice.alternatives]
    branches = [
        Branch(
            one.schema,
            one.annotations,
            position,
            name=names[position] if names.count(names[position]) == 1 else "",
            constants=_constants(one.schema, named_schemas),
        )
        for position, one in enumerate(choice.alternatives)
    ]
    return ValueTypes(choice, branches)


def _constants(schema: Schema, named_schemas: Mapping[str, Schema]) -> dict[str, Any]:
    enums = {
        name: (choice_of(field, named_schemas).only or {}).get("enum", ())
        for name, field in schema.get("properties", {}).items()
    }
    return {name: values[0] for name, values in enums.items() if len(values) == 1}


def counterparts(old: ValueTypes, new: ValueTypes) -> dict[Branch, Branch]:
    """Map each old branch to the most similar new one. A removed branch is left out."""
    is_union = len(old.branches) > 1 or len(new.branches) > 1
    old_schemas = [branch.schema for branch in old.branches]
    untouched = {branch for branch in new.branches if branch.schema in old_schemas}
    found = {}
    for was in old.branches:
        scores = {
            now: _likeness(was, now, is_untouched=now in untouched)
            for now in new.branches
            if _includes(now.kind, was.kind) and (not is_union or _related(was, now))
        }
        if scores:
            found[was] = max(scores, key=scores.__getitem__)
    return found


def _includes(wide: str, narrow: str) -> bool:
    return wide == narrow or (wide, narrow) == ("number", "integer")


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


def compare_types(
    old: ValueTypes, new: ValueTypes, pairs: dict[Branch, Branch], path: str
) -> Iterator[Finding]:
    """Report the types that a value gained or lost. `pairs` comes from `counterparts`."""
    lost = [_label(branch) for branch in old.branches if branch not in pairs]
    gained = [_label(branch) for branch in new.branches if branch not in pairs.values()]
    if old.choice.nullable != new.choice.nullable:
        (lost if old.choice.nullable else gained).append("null")
    if not pairs or any(was.kind != now.kind for was, now in pairs.items()):
        if pairs or lost or gained:
            yield retyped(old, new, path, narrowed=bool(lost))
        return
    if lost:
        yield Finding("type-changed", path, f"{code(path)} no longer takes {_either(lost)}.")
    if gained:
        yield Finding("type-widened", path, f"{code(path)} now also takes {_either(gained)}.")


def retyped(old: ValueTypes, new: ValueTypes, path: str, *, narrowed: bool) -> Finding:
    message = changed(f"The type of {code(path)}", _type_text(old), _type_text(new))
    return Finding("type-changed" if narrowed else "type-widened", path, message)


def _type_text(value: ValueTypes) -> str:
    labels = [_label(branch) for branch in value.branches]
    return " | ".join([*labels, "null"] if value.choice.nullable else labels) or "nothing"


def _either(labels: list[str]) -> str:
    return code(" | ".join(labels))


def _label(branch: Branch) -> str:
    if not branch.fields:
        return branch.kind
    fields = (
        f"{name}: {dump(branch.constants[name])}" if name in branch.constants else name
        for name in branch.fields
    )
    return branch.name or f"{{{', '.join(fields)}}}"
