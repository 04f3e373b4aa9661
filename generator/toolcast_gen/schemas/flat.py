"""What other stages need to build flattened schemas: names, maps, unions and discriminators."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from toolcast.jsontext import dump
from toolcast.schema.view import (
    NEVER,
    NULL,
    OTHER_TAGS,
    NamedSchemas,
    Schema,
    choice_of,
    resolve,
    undeclared_values,
)


class SchemaName(NamedTuple):
    """A named schema's key, in its parts. `str()` gives the stored form, `Pet` or `Pet@1a2b3c4d`.

    Manifests hold these keys and `diff` compares them between releases, so the form is fixed.
    """

    title: str  # For a Python source it starts with the function's name: `add_pet.Pet`.
    hash: str = ""  # Of the schema's location, where the title alone may not be unique.

    @classmethod
    def parse(cls, key: str) -> Self:
        title, _, location_hash = key.partition("@")
        return cls(title, location_hash)

    def __str__(self) -> str:
        return f"{self.title}@{self.hash}" if self.hash else self.title


def refusing_tags(name: str, values: list[Any]) -> Schema:
    """Return the annotation for a branch that refuses these values of its discriminator."""
    return {OTHER_TAGS: {name: {"properties": {name: {"not": {"enum": values}}}}}}


def refusing_tags_except(name: str, own: list[Any], all_values: Schema) -> Schema:
    """The same rule for a wide union, whose branches share one `$ref` to the enum of all values."""
    refused = {"allOf": [all_values, {"not": {"enum": own}}]} if own else all_values
    return {OTHER_TAGS: {name: {"properties": {name: {"not": refused}}}}}


def refused_tags(annotations: Schema, named_schemas: NamedSchemas) -> set[tuple[str, str]]:
    """Return the discriminator's name with each value that a branch refuses, as JSON."""
    found = set()
    for name, rule in annotations.get(OTHER_TAGS, {}).items():
        refused = rule["properties"][name]["not"]
        listed, *exceptions = refused.get("allOf", [refused])
        own = {dump(value) for exception in exceptions for value in exception["not"]["enum"]}
        values = set(map(dump, resolve(listed, named_schemas)["enum"])) - own
        found |= {(name, value) for value in values}
    return found


def object_schema(properties: dict[str, Schema], required: list[str]) -> Schema:
    schema = {"type": "object", "properties": properties}
    return schema | {"required": required} if required else schema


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


def includes(wide: str, narrow: str) -> bool:
    """Say whether every value of one type is also of another."""
    return wide == narrow or (wide, narrow) == ("number", "integer")


def other_values(schema: Schema) -> Schema | None:
    """Return the schema of an object's undeclared values, or None if it offers none."""
    if allowed := undeclared_values(schema):
        return any_of(allowed) if len(allowed) > 1 else allowed[0]
    return None if "properties" in schema or "additionalProperties" in schema else {}


def without_null(schema: Schema, named_schemas: NamedSchemas) -> Schema:
    """Return a schema that does not allow null, unless it allows nothing else."""
    choice = choice_of(schema, named_schemas)
    if not (choice.nullable and choice.alternatives):
        return schema
    branches = (branch.schema | branch.annotations for branch in choice.alternatives)
    return any_of(branches) | choice.annotations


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
