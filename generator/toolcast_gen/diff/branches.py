"""Compares the types that a value may have, and finds what each branch of a union has become."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from toolcast.json.jsontext import dump
from toolcast.json.schemas import Schema
from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.quoting import changed, code
from toolcast_gen.schemas.flat import SchemaChoice, choice_of
from toolcast_gen.schemas.names import SchemaName


@dataclass(frozen=True, eq=False)
class Branch:
    schema: Schema
    annotations: Schema
    position: int
    name: str  # Of its definition, if no other branch shares that.
    constants: dict[str, Any]  # The fields that have one possible value.

    @property
    def kind(self) -> str:
        return str(self.schema.get("type", "any"))

    @property
    def fields(self) -> list[str]:
        return list(self.schema.get("properties", ()))


@dataclass(frozen=True)
class Value:
    """One side of a comparison."""

    choice: SchemaChoice
    branches: list[Branch]


def value_of(schema: Schema, definitions: Mapping[str, Schema]) -> Value:
    choice = choice_of(schema, definitions)
    names = [SchemaName.parse(one.name).short_title for one in choice.alternatives]
    branches = [
        Branch(
            one.schema,
            one.annotations,
            position,
            name=names[position] if names.count(names[position]) == 1 else "",
            constants=_constants(one.schema, definitions),
        )
        for position, one in enumerate(choice.alternatives)
    ]
    return Value(choice, branches)


def _constants(schema: Schema, definitions: Mapping[str, Schema]) -> dict[str, Any]:
    enums = {
        name: (choice_of(field, definitions).only or {}).get("enum", ())
        for name, field in schema.get("properties", {}).items()
    }
    return {name: values[0] for name, values in enums.items() if len(values) == 1}


def counterparts(old: Value, new: Value) -> dict[Branch, Branch]:
    """Return the new branch that each old one has become, if any."""
    is_union = len(old.branches) > 1 or len(new.branches) > 1
    old_schemas = [branch.schema for branch in old.branches]
    untouched = {branch for branch in new.branches if branch.schema in old_schemas}
    found = {}
    for was in old.branches:
        scores = {
            now: _likeness(was, now, is_untouched=now in untouched)
            for now in new.branches
            if _holds(now.kind, was.kind) and (not is_union or _related(was, now))
        }
        if scores:
            found[was] = max(scores, key=scores.__getitem__)
    return found


def _holds(wide: str, narrow: str) -> bool:
    return wide == narrow or (wide, narrow) == ("number", "integer")


def _related(was: Branch, now: Branch) -> bool:
    if was.name and was.name == now.name:
        return True
    if any(now.constants.get(field, value) != value for field, value in was.constants.items()):
        return False
    return not (was.fields and now.fields and set(was.fields).isdisjoint(now.fields))


def _likeness(was: Branch, now: Branch, *, is_untouched: bool) -> tuple[int, ...]:
    return (
        bool(was.name) and was.name == now.name,
        was.schema == now.schema,
        not is_untouched,  # Or it is another old branch, as that was.
        was.kind == now.kind,
        -len(set(was.fields) ^ set(now.fields)),
        -abs(was.position - now.position),
    )


def compare_types(
    old: Value, new: Value, pairs: dict[Branch, Branch], path: str
) -> Iterator[Finding]:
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


def retyped(old: Value, new: Value, path: str, *, narrowed: bool) -> Finding:
    message = changed(f"The type of {code(path)}", _spelled(old), _spelled(new))
    return Finding("type-changed" if narrowed else "type-widened", path, message)


def _spelled(value: Value) -> str:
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
