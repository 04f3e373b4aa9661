"""Helpers that build and inspect flattened schemas."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from toolcast.jsontext import dump
from toolcast.schema.view import TAG, Schema, is_forbidden, referred_name

NEVER: Schema = {"not": {}}
NULL: Schema = {"type": "null"}
NULL_IS_DEFAULT = "x-null-is-default"  # Leaving the value out and giving null mean the same.
# On a union's branch: refuses the discriminator values that select other branches. Validators
# enforce this keyword, but it belongs to the place of use, and so it is copied as an annotation.
OTHER_TAGS = "dependentSchemas"
TITLE = "x-title"  # On a union's branch: its title, which labels it for the model.
ANNOTATIONS = ("description", "default", "deprecated", NULL_IS_DEFAULT, TAG, OTHER_TAGS, TITLE)


@dataclass(frozen=True)
class Alternative:
    """One of the things that a value may be."""

    schema: Schema  # Neither a reference nor a union.
    annotations: Schema
    name: str  # The key of the nearest named schema around it, or "". Only these can be recursive.


@dataclass(frozen=True)
class SchemaChoice:
    """A flattened schema as a plain list of alternatives, with no references or nested unions."""

    alternatives: list[Alternative]  # Null is not among them: see `nullable`.
    annotations: Schema
    nullable: bool

    @property
    def only(self) -> Schema | None:
        """The schema of the single alternative, or None if there are several or none."""
        return self.alternatives[0].schema if len(self.alternatives) == 1 else None

    @property
    def free(self) -> bool:
        """Whether some alternative has no type, so that the value may be any JSON."""
        return any("type" not in alternative.schema for alternative in self.alternatives)


def choice_of(schema: Schema, named_schemas: Mapping[str, Schema]) -> SchemaChoice:
    """List a schema's alternatives. Annotations beside a `$ref` override those of its target."""
    return _choice(schema, "", named_schemas, {})


def _choice(
    schema: Schema, name: str, named_schemas: Mapping[str, Schema], known: dict[str, SchemaChoice]
) -> SchemaChoice:
    own = annotations_of(schema)
    if "$ref" in schema:
        name = referred_name(schema)
        if name not in known:  # Nested unions may reach one named schema by very many routes.
            known[name] = _choice(named_schemas[name], name, named_schemas, known)
        inner = known[name]
        return SchemaChoice(inner.alternatives, inner.annotations | own, inner.nullable)
    if "anyOf" not in schema:
        empty = schema.get("type") == "null" or is_forbidden(schema)
        alternatives = [] if empty else [Alternative(schema, {}, name)]
        return SchemaChoice(alternatives, own, schema.get("type") == "null")
    branches = [_choice(branch, name, named_schemas, known) for branch in schema["anyOf"]]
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


def refusing_tags(name: str, values: list[Any]) -> Schema:
    """Return the annotation for a branch that refuses these values of its discriminator."""
    return {OTHER_TAGS: {name: {"properties": {name: {"not": {"enum": values}}}}}}


def refused_tags(annotations: Schema) -> set[tuple[str, str]]:
    """Return the discriminator's name with each value that a branch refuses, as JSON."""
    return {
        (name, dump(value))
        for name, rule in annotations.get(OTHER_TAGS, {}).items()
        for value in rule["properties"][name]["not"]["enum"]
    }


def any_of(branches: Iterable[Schema]) -> Schema:
    """Return the simplest union of schemas: not nested, no repeats, enums merged, null last."""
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
    # The JSON text is compared too, because Python holds that True equals 1.
    return any(branch == other and dump(branch) == dump(other) for other in kept)


def _with_joined_enums(branches: list[Schema]) -> list[Schema]:
    """Merge enums of one type. Documents split an enum up in order to describe each value."""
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
