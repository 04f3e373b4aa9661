"""Puts a source's descriptions, defaults and titles on flattened schemas."""

from collections.abc import Sequence

from toolcast.schema.view import NEVER, NULL, TITLE, Schema
from toolcast_gen.schemas import keywords, merge
from toolcast_gen.schemas.graph import included_parts
from toolcast_gen.schemas.parts import SchemaPart
from toolcast_gen.text import prose


def title_of(branch: SchemaPart) -> str:
    named = branch.target if branch.target and "title" not in branch.node else branch
    return prose.clean(named.node.text("title"))


def titled(union: Schema, titles: dict[int, str]) -> Schema:
    """Add titles, by each branch's `id()`. This comes last, so that equal branches still merge."""
    if sum(branch != NULL for branch in union.get("anyOf", ())) < 2:
        return union
    branches = [
        one | {TITLE: titles[id(one)]} if titles.get(id(one)) and "enum" not in one else one
        for one in union["anyOf"]
    ]
    return union | {"anyOf": branches}


def annotated(schema: Schema, parts: Sequence[SchemaPart]) -> Schema:
    """Add descriptions and defaults. The outermost wins, and a `$ref` target keeps its own."""
    if schema == NEVER:
        return NEVER
    refers = any("$ref" in branch for branch in schema.get("anyOf", [schema]))
    inline = included_parts(parts, references=False)
    annotations: Schema = {}
    for part in inline if refers else [*included_parts(parts), *inline]:
        annotations |= part.annotations
    if "default" in annotations and (types := merge.types_allowed(included_parts(parts))):
        annotations["default"] = keywords.as_type(annotations["default"], types)
    return schema | annotations if annotations else schema
