"""Builds and inspects flattened schemas."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from toolcast.json.jsontext import dump
from toolcast.json.schemas import Schema, referred_name

NEVER: Schema = {"not": {}}
NULL: Schema = {"type": "null"}
NULL_IS_DEFAULT = "x-null-is-default"  # Leaving the value out and giving null mean the same.
TAG = "x-tag"  # The discriminator's name and value for a branch of a union.
ANNOTATIONS = ("description", "default", "deprecated", NULL_IS_DEFAULT, TAG)


@dataclass(frozen=True)
class Alternative:
    schema: Schema  # Neither a reference nor a union.
    annotations: Schema
    name: str  # Of the nearest definition on the way to it. Only one that has a name can recur.


@dataclass(frozen=True)
class SchemaChoice:
    """A flattened schema with its references and nested unions opened."""

    alternatives: list[Alternative]  # Other than null.
    annotations: Schema
    nullable: bool

    @property
    def only(self) -> Schema | None:
        return self.alternatives[0].schema if len(self.alternatives) == 1 else None

    @property
    def free(self) -> bool:
        return any("type" not in alternative.schema for alternative in self.alternatives)


def choice_of(schema: Schema, definitions: Mapping[str, Schema]) -> SchemaChoice:
    """Annotations nearer to the place of use win over those of a definition."""
    return _choice(schema, "", definitions, {})


def _choice(
    schema: Schema, name: str, definitions: Mapping[str, Schema], known: dict[str, SchemaChoice]
) -> SchemaChoice:
    own = annotations_of(schema)
    if "$ref" in schema:
        name = referred_name(schema)
        if name not in known:  # Unions of unions may reach one definition in very many ways.
            known[name] = _choice(definitions[name], name, definitions, known)
        inner = known[name]
        return SchemaChoice(inner.alternatives, inner.annotations | own, inner.nullable)
    if "anyOf" not in schema:
        empty = schema.get("type") == "null" or schema.get("not") == {}
        alternatives = [] if empty else [Alternative(schema, {}, name)]
        return SchemaChoice(alternatives, own, schema.get("type") == "null")
    branches = [_choice(branch, name, definitions, known) for branch in schema["anyOf"]]
    nullable = any(branch.nullable for branch in branches)
    branches = [branch for branch in branches if branch.alternatives]
    if len(branches) == 1:
        return SchemaChoice(branches[0].alternatives, branches[0].annotations | own, nullable)
    found = {
        id(one.schema): Alternative(
            one.schema,
            one.annotations if len(branch.alternatives) > 1 else branch.annotations,
            one.name,
        )
        for branch in branches
        for one in branch.alternatives
    }
    return SchemaChoice(list(found.values()), own, nullable)


def annotations_of(schema: Schema) -> Schema:
    return {key: schema[key] for key in ANNOTATIONS if key in schema}


def any_of(branches: Iterable[Schema]) -> Schema:
    """Join schemas in the plainest form: no nesting, no repeats, one enum a type, null last."""
    opened = [leaf for b in branches for leaf in (b["anyOf"] if b.keys() == {"anyOf"} else [b])]
    kept: list[Schema] = []
    for branch in opened:
        if branch != NEVER and branch.get("type") != "null" and not _repeats(branch, kept):
            kept.append(branch)
    kept = _with_joined_enums(kept) if len(kept) > 1 else kept
    if any(branch.get("type") == "null" for branch in opened):
        kept.append(NULL)
    return {"anyOf": kept} if len(kept) > 1 else kept[0] if kept else NEVER


def _repeats(branch: Schema, kept: list[Schema]) -> bool:
    return any(branch == other and dump(branch) == dump(other) for other in kept)  # As True == 1.


def _with_joined_enums(branches: list[Schema]) -> list[Schema]:
    """Documents spell out an enum as a union of constants in order to describe each value."""
    groups: dict[object, list[Schema]] = {}
    for branch in branches:
        is_enum = "enum" in branch and branch.keys() <= {"type", "enum", "description"}
        groups.setdefault(branch["type"] if is_enum else id(branch), []).append(branch)
    return [group[0] if len(group) == 1 else _joined_enum(group) for group in groups.values()]


def _joined_enum(enums: list[Schema]) -> Schema:
    values = {dump(value): value for enum in enums for value in enum["enum"]}
    legend = [
        f"{', '.join(map(dump, enum['enum']))}: {enum['description'].rstrip('.')}."
        for enum in enums
        if "description" in enum
    ]
    joined = {"type": enums[0]["type"], "enum": list(values.values())}
    return joined | ({"description": " ".join(legend)} if legend else {})
