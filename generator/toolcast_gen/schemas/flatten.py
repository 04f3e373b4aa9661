"""Turns schemas as written into flattened schemas.

Take this value, where `Base` has the property `id`:

    {allOf: [{$ref: Base}], oneOf: [{properties: {card: {$ref: Card}}}, {properties: {iban: {}}}]}

`Flattener._flatten` is given the parts that a value must match, and does the first that applies:

1. If they only refer to one named schema, keep the `$ref`, and queue its target. So a shared or
   recursive schema is flattened once. That is not so here, since `oneOf` adds to `Base`.
2. If they have a union with no branch chosen yet, choose each branch in turn: add it to the parts
   and start again. Here that makes two values, `Base` with `card` and `Base` with `iban`.
3. Otherwise merge the parts. Each property is a value of its own, and `card` ends at step 1.

    {anyOf: [{type: object, properties: {id: ..., card: {$ref: Card}}},
             {type: object, properties: {id: ..., iban: {}}}]}

Step 2 multiplies, so it has two limits. A value with over `MAX_ALTERNATIVES` branches is left
unflattened. A property, such as `id`, that would be copied over `_MAX_COPIES` times gets a name.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from toolcast.schema.view import DEFS_PREFIX, ENUM_NAMES, NEVER, NULL, TITLE, Schema
from toolcast_gen.diagnostics import Diagnostics
from toolcast_gen.schemas import keywords, merge, references
from toolcast_gen.schemas.conditions import ConditionWriter
from toolcast_gen.schemas.discriminators import tag_annotations
from toolcast_gen.schemas.flat import SchemaName, any_of
from toolcast_gen.schemas.parts import (
    Branches,
    CycleFinder,
    Direction,
    SchemaPart,
    declared_properties,
    included_parts,
)
from toolcast_gen.text import markdown, naming

MAX_ALTERNATIVES = 1_000
_MAX_COPIES = 100  # A schema that unions would repeat more often becomes a named schema.


class _TooManyAlternatives(Exception):
    pass


@dataclass(frozen=True)
class _Intersection:
    """The schemas that one value must match together."""

    parts: tuple[SchemaPart, ...]
    chosen: frozenset[int] = frozenset()  # The `id()` of each union with a branch in `parts`.
    nested: bool = False  # Inside an inlined named schema, where more inlining might never end.
    copies: int = 1  # How many times the enclosing unions repeat this value.


class Flattener:
    """Flattens the schemas of one source, and collects the named schemas that they refer to.

    A request's schemas lose their `readOnly` properties, and a reply's their `writeOnly` ones.
    """

    def __init__(self, diagnostics: Diagnostics, direction: Direction = "request") -> None:
        self.named_schemas: dict[str, Schema] = {}
        self._diagnostics = diagnostics
        self._direction = direction
        self._pending: deque[tuple[str, _Intersection]] = deque()
        self._leaves: dict[str, Schema] = {}
        self._cycles = CycleFinder()
        self._writer = ConditionWriter(self.named_schemas, direction)

    def flatten(self, part: SchemaPart) -> Schema:
        """Return the flattened schema, and add everything that it refers to to `named_schemas`."""
        count = len(self.named_schemas)
        try:
            schema = self._value([part])
            while self._pending:
                name, value = self._pending.popleft()
                self.named_schemas[name] = self._flatten_with_retry(value)
        except Exception:  # An unfinished named schema would let another tool send anything.
            for name in list(self.named_schemas)[count:]:
                del self.named_schemas[name]
            self._pending.clear()
            self._writer = ConditionWriter(self.named_schemas, self._direction)
            raise
        return schema

    def _value(
        self, parts: Sequence[SchemaPart], *, nested: bool = False, copies: int = 1
    ) -> Schema:
        """Flatten the parts that apply to one value, as a named schema if it repeats too often."""
        value = _Intersection(tuple(parts), nested=nested, copies=copies)
        if len(parts) == 1 and parts[0].is_leaf:
            return self._leaf(value)
        if copies > _MAX_COPIES and any(
            part.children for part in included_parts(parts, follow_refs=False)
        ):
            return self._as_named_schema(value, parts[0])
        return self._flatten_with_retry(value)

    def _leaf(self, value: _Intersection) -> Schema:
        """Flatten a part with no subschemas. Most are such, and many differ only in their text."""
        (part,) = value.parts
        key = repr((part.constraints, part.nullable, part.node.get("contentEncoding")))
        if key not in self._leaves:
            self._leaves[key] = self._flatten(value, iter(range(1)), lenient=False)
        if self._leaves[key] == NEVER:
            return self._flatten_with_retry(value)
        return _with_annotations(dict(self._leaves[key]), value.parts)

    def _refer(self, name: SchemaName, value: _Intersection) -> Schema:
        """Return a `$ref` to a named schema, and queue that schema for flattening if it is new."""
        if str(name) not in self.named_schemas:
            self.named_schemas[str(name)] = {}  # Reserved, since it may refer to itself.
            self._pending.append((str(name), value))
        return {"$ref": f"{DEFS_PREFIX}{name}"}

    def _flatten_with_retry(self, value: _Intersection) -> Schema:
        """Flatten a value. If its keywords contradict each other, warn and try again leniently."""
        place = value.parts[-1].node
        try:
            schema = self._flatten(value, iter(range(MAX_ALTERNATIVES)), lenient=False)
            if schema == NEVER and not any(part.never for part in included_parts(value.parts)):
                message = "No value fits this schema, so later keywords override earlier ones."
                self._diagnostics.warn("contradiction", place, message)
                schema = self._flatten(value, iter(range(MAX_ALTERNATIVES)), lenient=True)
        except _TooManyAlternatives:
            message = f"Over {MAX_ALTERNATIVES:,} alternatives. The value is given as JSON text."
            self._diagnostics.warn("too-many-alternatives", place, message)
            schema = {"allOf": [self._writer.whole(part, value.parts) for part in value.parts]}
        return _with_annotations(schema, value.parts)

    def _flatten(
        self, value: _Intersection, alternatives_left: Iterator[int], *, lenient: bool
    ) -> Schema:
        """Flatten a value: as a `$ref`, by splitting on a union, or by merging its parts.

        Each alternative takes one item from `alternatives_left`. When none is left, this raises
        `_TooManyAlternatives`.
        """
        # The branches of a single union of constants become one enum, so they are not counted.
        is_constant = len(value.chosen) == 1 and "enum" in value.parts[-1].constraints
        if not is_constant and next(alternatives_left, None) is None:
            raise _TooManyAlternatives
        parts = included_parts(value.parts)
        if any(part.never for part in parts):
            return NEVER
        inline = included_parts(value.parts, follow_refs=False)
        has_reference = any(part.target for part in inline)
        if has_reference and (reference := self._as_reference(value, inline)):
            return reference
        if has_reference and value.nested and any(part.children or part.unions for part in parts):
            return self._as_named_schema(value, next(part.target for part in inline if part.target))
        conditions = []
        for union, owner in _undecided_unions(value, parts):
            included = [branch for branch in union if branch.target in parts]
            if included and (declared_properties(parts) or len(included) == len(union)):
                # A subtype extends a parent that lists it, so the branch is decided.
                conditions += [] if any(map(_only_refers, included)) else [union]
            elif _differ_only_in_required(union, parts):
                conditions.append(union)
            else:
                tags = tag_annotations(union, owner, parts, self.named_schemas)
                return self._branches(value, union, tags, parts, alternatives_left, lenient=lenient)
        flatten_child = partial(
            self._value, nested=value.nested or has_reference, copies=value.copies
        )
        merger = merge.PartMerger(flatten_child, self._writer, parts, conditions, self._direction)
        return merger.schema(lenient=lenient)

    def _branches(
        self,
        value: _Intersection,
        union: Branches,
        tags: dict[SchemaPart, Schema],
        parts: list[SchemaPart],
        alternatives_left: Iterator[int],
        *,
        lenient: bool,
    ) -> Schema:
        """Flatten each branch of a union together with the keywords beside the union."""
        copies = value.copies * (len(union) if any(part.children for part in parts) else 1)
        found, titles = [], {}
        for branch in union:
            if branch.target not in parts:
                narrower = _Intersection(
                    (*value.parts, branch), value.chosen | {id(union)}, value.nested, copies
                )
                schema = self._flatten(narrower, alternatives_left, lenient=lenient)
                schema = _with_annotations(schema, [branch])
                found.append(schema if schema == NEVER else schema | tags.get(branch, {}))
                titles[id(found[-1])] = _title_of(branch)
        return _with_titles(any_of(found), titles)

    def _as_reference(self, value: _Intersection, inline: list[SchemaPart]) -> Schema | None:
        """Return a plain `$ref` if the parts refer to one named schema and add nothing to it."""
        targets = {part.target for part in inline if part.target}
        # A subtype may add nothing to its parent, and then each would only refer to the other.
        if len(targets) > 1 or id(value.parts[0].subtypes) in value.chosen:
            return None
        (target,) = targets
        if self._cycles.includes_itself(target) and (
            value.chosen or not included_parts([target])[0].children
        ):
            return None
        if any(_adds_more_than_a_type(part, value) for part in inline):
            return None
        referred = included_parts([target])
        types = set(merge.types_allowed(referred) or ["any"])
        if any(keywords.says_nullable(part.node) for part in (*inline, *referred)):
            types.discard("null")  # `nullable` is meant to hold, whatever type stands beside it.
        if any(not types <= set(part.constraints.get("type", types)) for part in inline):
            return None
        nullable = any(part.nullable for part in inline)
        reference = self._refer(target.name, _Intersection((target,)))
        return any_of([reference, NULL if nullable else NEVER])

    def _as_named_schema(self, value: _Intersection, titled_after: SchemaPart) -> Schema:
        """Return a `$ref` to a new named schema for a value, with the title of one part."""
        addresses = " ".join(references.address(p.node) + p.reader.variant for p in value.parts)
        name = SchemaName(titled_after.name.title, naming.short_hash(addresses))
        return self._refer(name, replace(value, nested=False, copies=1))


def _undecided_unions(
    value: _Intersection, parts: list[SchemaPart]
) -> list[tuple[Branches, SchemaPart]]:
    """Return each union for which no branch has been chosen yet, with the part that has it."""
    unions = [(union, part) for part in parts for union in part.unions]
    # A parent stands for its subtypes where it is used directly, but not where it is extended.
    first = value.parts[0]
    unions += [(first.subtypes, first)] if first.discriminator and first.subtypes else []
    return [(union, part) for union, part in unions if id(union) not in value.chosen]


def _only_refers(part: SchemaPart) -> bool:
    return not (part.never or part.constraints or part.children or part.all_of or part.unions)


def _adds_more_than_a_type(part: SchemaPart, value: _Intersection) -> bool:
    has_undecided_union = not value.chosen.issuperset(map(id, part.unions))
    return has_undecided_union or bool(part.children or part.constraints.keys() - {"type"})


def _differ_only_in_required(union: Branches, parts: list[SchemaPart]) -> bool:
    """Say whether the branches only differ in `required`, so that one object can serve all."""
    names = declared_properties(parts).keys()
    return bool(names) and all(
        not part.unions
        and part.children.keys() <= {"not"}
        and part.constraints.keys() <= {"required", "type"}
        and part.constraints.get("type", ["object"]) == ["object"]
        and set(part.constraints.get("required", ())) <= names
        for part in included_parts(union)
    )


def _title_of(branch: SchemaPart) -> str:
    named = branch.target if branch.target and "title" not in branch.node else branch
    return markdown.clean(named.node.text("title"))


def _with_titles(union: Schema, titles: dict[int, str]) -> Schema:
    """Add titles, by each branch's `id()`. This comes last, so that equal branches still merge."""
    if sum(branch != NULL for branch in union.get("anyOf", ())) < 2:
        return union
    branches = [
        branch | {TITLE: titles[id(branch)]}
        if titles.get(id(branch)) and "enum" not in branch
        else branch
        for branch in union["anyOf"]
    ]
    return union | {"anyOf": branches}


def _with_annotations(schema: Schema, parts: Sequence[SchemaPart]) -> Schema:
    """Add descriptions and defaults. The outermost wins, and a `$ref` target keeps its own."""
    if schema == NEVER or not any(part.annotations for part in included_parts(parts)):
        return schema
    refers = any("$ref" in branch for branch in schema.get("anyOf", [schema]))
    inline = included_parts(parts, follow_refs=False)
    annotations: Schema = {}
    for part in inline if refers else [*included_parts(parts), *inline]:
        annotations |= part.annotations
    if "default" in annotations and (types := merge.types_allowed(included_parts(parts))):
        annotations["default"] = keywords.as_type(annotations["default"], types)
    if ENUM_NAMES in annotations and "enum" in schema:  # Another part may allow fewer values.
        pairs = annotations[ENUM_NAMES]
        annotations[ENUM_NAMES] = [pair for pair in pairs if pair[0] in schema["enum"]]
    return schema | annotations if annotations else schema
