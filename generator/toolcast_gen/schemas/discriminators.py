"""Works out which values of a discriminator select each branch of its union."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from toolcast.documents.nodes import DocumentError, Node
from toolcast.jsontext import dump
from toolcast.schema.view import DEFS_PREFIX, TAG, Schema
from toolcast_gen.schemas import keywords, merge
from toolcast_gen.schemas.flat import SchemaName, refusing_tags, refusing_tags_except
from toolcast_gen.schemas.parts import Branches, SchemaPart, declared_properties, included_parts
from toolcast_gen.schemas.references import mapped_schemas
from toolcast_gen.text import naming

_MAX_LISTED = 20  # With more values, a list in each branch would make the manifest quadratic.


def tag_annotations(
    union: Branches,
    owner: SchemaPart,
    parts: Sequence[SchemaPart],
    named_schemas: dict[str, Schema],
) -> dict[SchemaPart, Schema]:
    """Return the annotations for the branches of a union. `owner`, among `parts`, has the union.

    A value must fit the branch that its discriminator names. So each branch refuses the values
    that name only others. A value that names no branch may fit any.
    """
    holder = owner if owner.discriminator else _common_parent(union)
    if holder is None:
        return {}
    name = holder.discriminator
    mapping = {key: _aliases(target) for key, target in mapped_schemas(holder.node).items()}
    declared = {
        branch: included_parts(declared_properties(included_parts([*parts, branch])).get(name, []))
        for branch in union
        if "object" in (merge.types_allowed(included_parts([branch])) or ["object"])
    }
    named = {}
    for branch in declared:
        implicit = _implicit_names(branch)
        aliases = _aliases(_schema_of(branch, owner)) | set(implicit)
        texts = [text for text, targets in mapping.items() if not aliases.isdisjoint(targets)]
        if not texts and (holder is owner or not mapping):
            texts = [text for text in implicit if text not in mapping]
        named[branch] = _accepted(texts, declared[branch])
    every = {dump(value): value for values in named.values() for value in values}
    annotations, all_values = {}, None
    for branch, own in named.items():
        # A nested union may have its own branch for a value that the mapping gives to another.
        is_nested = not declared[branch] and any(part.unions for part in included_parts([branch]))
        enum = merge.values_allowed(declared[branch])
        annotations[branch] = {TAG: [name, *own]} if own else {}
        if is_nested:
            continue
        if enum is None and len(every) > _MAX_LISTED:
            all_values = all_values or _named_enum(list(every.values()), named_schemas)
            annotations[branch] |= refusing_tags_except(name, own, all_values)
        elif refused := _refused(own, every, enum):
            annotations[branch] |= refusing_tags(name, refused)
    return annotations


def _refused(own: list[Any], every: dict[str, Any], enum: list[Any] | None) -> list[Any]:
    """Return the values that a branch's enum allows, and that select only other branches."""
    allowed = list(every if enum is None else map(dump, enum))
    refused = [every[text] for text in allowed if text in every and every[text] not in own]
    # If no value would be left, the mapping must be incomplete, so the branch refuses none.
    return refused if enum is None or len(refused) < len(enum) else []


def _named_enum(values: list[Any], named_schemas: dict[str, Schema]) -> Schema:
    name = str(SchemaName("Tags", naming.short_hash(dump(values))))
    named_schemas[name] = {"enum": values}
    return {"$ref": DEFS_PREFIX + name}


def _common_parent(union: Branches) -> SchemaPart | None:
    """Return the schema with a discriminator that every branch of a union extends, if any."""
    first, *others = [b for b in union if b.constraints.get("type") != ["null"]] or union
    parents = [part for part in included_parts([first]) if part.discriminator and others]
    shared = (p for p in parents if all(p in included_parts([other]) for other in others))
    return next(shared, None)


def _schema_of(branch: SchemaPart, owner: SchemaPart) -> Node:
    """Return the schema that a mapping would point at. A parent is its own last subtype."""
    if branch.target:
        return branch.target.node
    return owner.node if branch in owner.subtypes else branch.node


def _aliases(schema: Node | str) -> set[object]:
    """Return the locations of a schema and of those it only renames with `$ref`."""
    if isinstance(schema, str):  # A mapping's reference is broken, but its last word may be right.
        return {schema.rpartition("/")[2]}
    nodes = [schema]
    with suppress(DocumentError):
        nodes = schema.chain()
    aliases: set[object] = set()
    for node in nodes:
        aliases.add(node.location)
        if any(keyword in node for keyword in ("properties", "required", "allOf")):
            break  # It extends what it refers to, as two subtypes of one parent may.
    return aliases


def _implicit_names(branch: SchemaPart) -> list[str]:
    """Return the value that selects a branch without a mapping: the name of its schema."""
    if not branch.target:
        return []
    node = branch.target.node
    name = node.text("x-ms-discriminator-value") or node.text("x-discriminator-value")
    name = name or branch.reader.subtype_finder.name_of(node)
    return [name] if name else []


def _accepted(texts: list[str], declared: list[SchemaPart]) -> list[Any]:
    """Return the values that a mapping's keys stand for, if the branch can take them."""
    types, enum = merge.types_allowed(declared) or ["string"], merge.values_allowed(declared)
    values = [keywords.as_type(text, types) for text in texts]
    return values if enum is None else [value for value in values if value in enum]
