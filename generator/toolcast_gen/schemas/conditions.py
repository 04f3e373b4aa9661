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
from toolcast_gen.schemas.graph import (
    Branches,
    Direction,
    declared_properties,
    included_parts,
    is_omitted,
)
from toolcast_gen.schemas.parts import SchemaPart
from toolcast_gen.text import naming

_MEMBERS = ("properties", "patternProperties", "items", "prefixItems")
_CONSEQUENCES = ("then", "else", "dependentSchemas")


@dataclass(frozen=True)
class Surroundings:
    """What a schema's copy needs to know of the other schemas that apply to the same value."""

    declared: tuple[str, ...] = ()  # A closed object allows these properties too.
    omitted: tuple[str, ...] = ()  # These are not required, as they are never sent.
    members_are_checked: bool = False  # The flattened schema validates its properties and items.
    exact_one_of: bool = False  # Otherwise a value may match several branches of a `oneOf`.
    # In a union, the surroundings of the outermost one. Each branch starts from these, since adding
    # up every enclosing branch would need a copy for each route through nested unions.
    outside_unions: "Surroundings | None" = None


class ConditionWriter:
    """Makes the unflattened copies, and adds those that they refer to to `named_schemas`."""

    def __init__(self, named_schemas: dict[str, Schema], direction: Direction) -> None:
        self._named_schemas = named_schemas
        self._direction = direction
        self._pending: deque[tuple[str, SchemaPart, Surroundings]] = deque()

    def whole(self, part: SchemaPart, beside: Sequence[SchemaPart]) -> Schema:
        """Copy a part that could not be flattened. `beside` are all the parts of its value."""
        return self._completed(self._copy(part, self._among(beside, Surroundings())))

    def remainder(self, part: SchemaPart, beside: Sequence[SchemaPart]) -> Schema:
        """Copy a part that was flattened inexactly, without the members that were flattened.

        What `unevaluatedProperties` allows depends on which branch matches, so `oneOf` is exact.
        """
        around = Surroundings(members_are_checked=True, exact_one_of=True)
        return self._completed(self._copy(part, self._among(beside, around)))

    def keywords(
        self, part: SchemaPart, keywords: Sequence[str], beside: Sequence[SchemaPart]
    ) -> Schema:
        """Copy some keywords of a part."""
        around = self._among(beside, Surroundings())
        found = {k: self._child(part, k, around) for k in keywords if k in part.children}
        return self._completed(found | {k: v for k, v in part.constraints.items() if k in keywords})

    def union(self, union: Branches, beside: Sequence[SchemaPart]) -> Schema:
        """Copy a union that only adds conditions."""
        return self._completed(
            {"anyOf": self._branches(union, self._among(beside, Surroundings()))}
        )

    def allow_null(self, conditions: list[Schema]) -> bool:
        """Say whether null meets all the conditions."""
        return compile_with({"allOf": conditions}, self._named_schemas).is_valid(None)

    def _completed(self, schema: Schema) -> Schema:
        """Copy the named schemas that `schema` refers to, and return it."""
        while self._pending:
            name, part, around = self._pending.popleft()
            self._named_schemas[name] = self._copy(part, around)
        return schema

    def _among(self, parts: Sequence[SchemaPart], outer: Surroundings) -> Surroundings:
        """Return the surroundings, with the properties that `parts` declare or omit added."""
        properties = declared_properties(included_parts(parts))
        omitted = {name for name, one in properties.items() if is_omitted(one, self._direction)}
        return replace(
            outer,
            declared=tuple(sorted({*outer.declared, *properties})),
            omitted=tuple(sorted({*outer.omitted, *omitted})),
        )

    def _copy(self, part: SchemaPart, around: Surroundings) -> Schema:
        if part.never:
            return NEVER
        schema = part.constraints | {k: self._child(part, k, around) for k in part.children}
        if "required" in schema:
            schema["required"] = [name for name in schema["required"] if name not in around.omitted]
        if schema.get("format") == "binary":  # In a multipart body it becomes a file object.
            schema["type"] = [*schema["type"], "object"]
        if "additionalProperties" in schema:
            branches = [branch for union in part.unions for branch in union]
            if names := self._among(branches, around).declared:
                schema["properties"] = {name: {} for name in names} | schema.get("properties", {})
        included = [self._copy(member, around) for member in part.all_of]
        for union in part.unions:
            is_exact = around.exact_one_of and union is part.one_of and not part.discriminator
            included.append({"oneOf" if is_exact else "anyOf": self._branches(union, around)})
        included += [self._refer(part.target, around)] if part.target else []
        schema |= {"allOf": included} if included else {}
        return {"anyOf": [schema, NULL]} if part.nullable else schema

    def _branches(self, union: Branches, around: Surroundings) -> list[Schema]:
        outside = around.outside_unions or replace(around, members_are_checked=False)
        around = replace(outside, outside_unions=outside)
        return [self._copy(branch, self._among([branch], around)) for branch in union]

    def _child(self, part: SchemaPart, keyword: str, around: Surroundings) -> Any:
        """Copy the subschema, or the list or map of them, that one keyword holds."""
        outer = Surroundings(
            omitted=around.omitted if keyword in _CONSEQUENCES else (),
            exact_one_of=around.exact_one_of or keyword in ("not", "if"),
        )

        def copy(child: SchemaPart) -> Schema:
            is_checked = around.members_are_checked and keyword in _MEMBERS
            return {} if is_checked else self._copy(child, self._among([child], outer))

        children = part.children[keyword]
        if isinstance(children, dict):
            return {name: copy(child) for name, child in children.items()}
        return list(map(copy, children)) if isinstance(children, list) else copy(children)

    def _refer(self, target: SchemaPart, around: Surroundings) -> Schema:
        """Return a reference to a copy, which is a named schema apart from the flattened one."""
        location_hash = naming.short_hash(repr((str(target.name), astuple(around))))
        name = str(target.name._replace(hash=location_hash))
        if name not in self._named_schemas:
            self._named_schemas[name] = {}  # Reserved, since it may refer to itself.
            self._pending.append((name, target, around))
        return {"$ref": DEFS_PREFIX + name}
