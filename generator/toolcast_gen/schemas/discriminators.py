"""Finds a discriminator's subtypes, and the values that select each branch of its union."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from toolcast.documents.loading import DocumentError
from toolcast.documents.nodes import Node
from toolcast.json.jsontext import dump
from toolcast.json.schemas import TAG, Schema
from toolcast_gen.schemas import keywords, merge
from toolcast_gen.schemas.flat import refusing_tags
from toolcast_gen.schemas.graph import Branches, declared_properties, included_parts
from toolcast_gen.schemas.parts import SchemaPart
from toolcast_gen.schemas.subtypes import mapped_schemas


def tag_annotations(
    union: Branches, owner: SchemaPart, parts: Sequence[SchemaPart]
) -> dict[SchemaPart, Schema]:
    """Return the annotations for the branches of a union. `owner`, among `parts`, has the union.

    A value must fit the branch that its discriminator names. So each branch refuses the values
    that name only others. A value that names no branch may fit any.
    """
    holder = owner if owner.discriminator else _common_parent(union)
    if holder is None:
        return {}
    name = holder.discriminator
    mapping = mapped_schemas(holder.node)
    properties = {
        branch: included_parts(declared_properties(included_parts([*parts, branch])).get(name, []))
        for branch in union
        if "object" in (merge.types_allowed(included_parts([branch])) or ["object"])
    }
    named = {}
    for branch, declared in properties.items():
        texts = [text for text, target in mapping.items() if _is_mapped(branch, owner, target)]
        if not texts and (holder is owner or not mapping):
            texts = [text for text in _implicit_names(branch) if text not in mapping]
        named[branch] = _accepted(texts, declared)
    every = {dump(value): value for values in named.values() for value in values}
    return {
        branch: _annotations(name, named[branch], every, merge.values_allowed(declared))
        for branch, declared in properties.items()
    }


def _annotations(
    name: str, own: list[Any], every: dict[str, Any], enum: list[Any] | None
) -> Schema:
    annotations: Schema = {TAG: [name, *own]} if own else {}
    allowed = list(every if enum is None else map(dump, enum))
    refused = [every[text] for text in allowed if text in every and every[text] not in own]
    # A branch that would be left with no value shares one with another, and the mapping lacks it.
    if refused and (enum is None or len(refused) < len(enum)):
        annotations |= refusing_tags(name, refused)
    return annotations


def _common_parent(union: Branches) -> SchemaPart | None:
    """A union may leave the discriminator to a schema that all its branches extend."""
    first, *others = [b for b in union if b.constraints.get("type") != ["null"]] or union
    parents = [part for part in included_parts([first]) if part.discriminator and others]
    shared = (one for one in parents if all(one in included_parts([other]) for other in others))
    return next(shared, None)


def _is_mapped(branch: SchemaPart, owner: SchemaPart, target: Node | str) -> bool:
    if isinstance(
        target, str
    ):  # The mapping's reference is broken, but its last word may be right.
        return target.rpartition("/")[2] in _implicit_names(branch)
    is_parent = branch in owner.subtypes and branch.target is None
    node = owner.node if is_parent else branch.target.node if branch.target else branch.node
    return target.location in _aliases(node) or node.location in _aliases(target)


def _aliases(node: Node) -> Iterator[object]:
    yield node.location
    with suppress(DocumentError):
        yield from (one.location for one in node.chain())


def _implicit_names(branch: SchemaPart) -> list[str]:
    """Without a mapping, the discriminator's value is the name of the schema."""
    finder = branch.reader.subtypes
    return [name] if branch.target and (name := finder.name_of(branch.target.node)) else []


def _accepted(texts: list[str], declared: list[SchemaPart]) -> list[Any]:
    """Return the values that a mapping's keys stand for, if the branch can take them."""
    types, enum = merge.types_allowed(declared) or ["string"], merge.values_allowed(declared)
    values = [keywords.as_type(text, types) for text in texts]
    return values if enum is None else [value for value in values if value in enum]
