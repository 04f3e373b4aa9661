"""Copies a source's schema, unflattened, for the checks that flattening cannot express.

Flattening infers types and merges objects, which would change the meaning of a schema under `not`
or `if`, and loses what `unevaluatedProperties` depends on. The copy goes into the flattened
schema's `allOf`, so it is validated, compared and stored like any other keyword.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

from toolcast.schema.view import DEFS_PREFIX, NEVER, NULL, Schema, compile_with
from toolcast_gen.schemas.parts import (
    Branches,
    Direction,
    SchemaPart,
    declared_properties,
    included_parts,
    is_omitted,
)
from toolcast_gen.text import naming

_MEMBERS = ("properties", "patternProperties", "items", "prefixItems")
_CONSEQUENCES = ("then", "else", "dependentSchemas")


@dataclass(frozen=True)
class CopyContext:
    """What a schema's copy needs to know of the other schemas that apply to the same value."""

    declared: tuple[str, ...] = ()  # A closed object allows these properties too.
    omitted: tuple[str, ...] = ()  # These are not required, as they are never sent.
    members_are_checked: bool = False  # The flattened schema validates its properties and items.
    exact_one_of: bool = False  # Otherwise a value may match several branches of a `oneOf`.
    # In a union, the context of the outermost one. Each branch starts from these, since adding
    # up every enclosing branch would need a copy for each route through nested unions.
    outside_unions: "CopyContext | None" = None


_ALONE = CopyContext()


class ConditionWriter:
    """Makes the unflattened copies, and adds those that they refer to to `named_schemas`."""

    def __init__(self, named_schemas: dict[str, Schema], direction: Direction) -> None:
        self._named_schemas = named_schemas
        self._direction = direction
        self._pending: deque[tuple[str, SchemaPart, CopyContext]] = deque()

    def whole(self, part: SchemaPart, siblings: Sequence[SchemaPart]) -> Schema:
        """Copy a part that could not be flattened. `siblings` are all the parts of its value."""
        return self._with_targets(self._copy(part, self._with_siblings(siblings)))

    def remainder(self, part: SchemaPart, siblings: Sequence[SchemaPart]) -> Schema:
        """Copy a part that was flattened inexactly, without the members that were flattened.

        What `unevaluatedProperties` allows depends on which branch matches, so `oneOf` is exact.
        """
        context = CopyContext(members_are_checked=True, exact_one_of=True)
        return self._with_targets(self._copy(part, self._with_siblings(siblings, context)))

    def keywords(
        self, part: SchemaPart, keywords: Sequence[str], siblings: Sequence[SchemaPart]
    ) -> Schema:
        """Copy some keywords of a part."""
        context = self._with_siblings(siblings)
        found = {k: self._child(part, k, context) for k in keywords if k in part.children}
        return self._with_targets(
            found | {k: v for k, v in part.constraints.items() if k in keywords}
        )

    def union(self, union: Branches, siblings: Sequence[SchemaPart]) -> Schema:
        """Copy a union that only adds conditions."""
        return self._with_targets({"anyOf": self._branches(union, self._with_siblings(siblings))})

    def allow_null(self, conditions: list[Schema]) -> bool:
        """Say whether null meets all the conditions."""
        return compile_with({"allOf": conditions}, self._named_schemas).is_valid(None)

    def _with_targets(self, schema: Schema) -> Schema:
        """Copy the named schemas that `schema` refers to, and return it."""
        while self._pending:
            name, part, context = self._pending.popleft()
            self._named_schemas[name] = self._copy(part, context)
        return schema

    def _with_siblings(
        self, parts: Sequence[SchemaPart], outer: CopyContext = _ALONE
    ) -> CopyContext:
        """Return the context, with the properties that `parts` declare or omit added."""
        properties = declared_properties(included_parts(parts))
        omitted = {name for name, found in properties.items() if is_omitted(found, self._direction)}
        return replace(
            outer,
            declared=tuple(sorted({*outer.declared, *properties})),
            omitted=tuple(sorted({*outer.omitted, *omitted})),
        )

    def _copy(self, part: SchemaPart, context: CopyContext) -> Schema:
        if part.never:
            return NEVER
        schema = part.constraints | {k: self._child(part, k, context) for k in part.children}
        if "required" in schema:
            schema["required"] = [key for key in schema["required"] if key not in context.omitted]
        if schema.get("format") == "binary":  # In a multipart body it becomes a file object.
            schema["type"] = [*schema["type"], "object"]
        if "additionalProperties" in schema:
            branches = [branch for union in part.unions for branch in union]
            if names := self._with_siblings(branches, context).declared:
                schema["properties"] = {name: {} for name in names} | schema.get("properties", {})
        included = [self._copy(member, context) for member in part.all_of]
        for union in part.unions:
            is_exact = context.exact_one_of and union is part.one_of and not part.discriminator
            included.append({"oneOf" if is_exact else "anyOf": self._branches(union, context)})
        included += [self._refer(part.target, context)] if part.target else []
        schema |= {"allOf": included} if included else {}
        return {"anyOf": [schema, NULL]} if part.nullable else schema

    def _branches(self, union: Branches, context: CopyContext) -> list[Schema]:
        outside = context.outside_unions or replace(context, members_are_checked=False)
        context = replace(outside, outside_unions=outside)
        return [self._copy(branch, self._with_siblings([branch], context)) for branch in union]

    def _child(self, part: SchemaPart, keyword: str, context: CopyContext) -> Any:
        """Copy the subschema, or the list or map of them, that one keyword holds."""
        outer = CopyContext(
            omitted=context.omitted if keyword in _CONSEQUENCES else (),
            exact_one_of=context.exact_one_of or keyword in ("not", "if"),
        )

        def copy(child: SchemaPart) -> Schema:
            is_checked = context.members_are_checked and keyword in _MEMBERS
            return {} if is_checked else self._copy(child, self._with_siblings([child], outer))

        children = part.children[keyword]
        if isinstance(children, dict):
            return {name: copy(child) for name, child in children.items()}
        return list(map(copy, children)) if isinstance(children, list) else copy(children)

    def _refer(self, target: SchemaPart, context: CopyContext) -> Schema:
        """Return a reference to a copy, which is a named schema apart from the flattened one."""
        location_hash = naming.short_hash(repr((str(target.name), astuple(context))))
        name = str(target.name._replace(hash=location_hash))
        if name not in self._named_schemas:
            self._named_schemas[name] = {}  # Reserved, since it may refer to itself.
            self._pending.append((name, target, context))
        return {"$ref": DEFS_PREFIX + name}
