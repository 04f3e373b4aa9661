"""Reads a source's schemas into a graph of parts, the same for every version of OpenAPI.

A part is one schema object as written. Several parts apply to one value when `$ref` or `allOf`
joins them: `{allOf: [{$ref: Pet}, {required: [id]}]}` is itself, its two members and `Pet`.
"""

from __future__ import annotations

import copy
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal

from toolcast.caching import cached_property
from toolcast.documents.nodes import DocumentError, Node, RemoteReference
from toolcast.schema.view import Schema
from toolcast_gen.diagnostics import Diagnostics
from toolcast_gen.schemas import keywords, references
from toolcast_gen.schemas.flat import SchemaName
from toolcast_gen.text import naming

_SINGLE = (
    *("items", "additionalProperties", "unevaluatedProperties", "unevaluatedItems"),
    *("propertyNames", "contains", "not", "if", "then", "else"),
)
_NAMED = ("properties", "patternProperties", "dependentSchemas")
_WITH_CHILDREN = frozenset([*_SINGLE, *_NAMED, "prefixItems", "dependencies"])
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_MAY_HOLD_ANCHORS = frozenset(["$id", "$defs", "$dynamicAnchor"])


Branches = tuple["SchemaPart", ...]
"""The branches of one `oneOf` or `anyOf`."""

Direction = Literal["request", "reply"]


@dataclass(eq=False)
class SchemaPart:
    """One schema object as written. `allOf` and `$ref` make several parts apply to one value."""

    node: Node
    reader: PartReader
    constraints: Schema = field(default_factory=dict)
    annotations: Schema = field(default_factory=dict)
    children: dict[str, Any] = field(default_factory=dict)  # Subschemas by keyword.
    all_of: list[SchemaPart] = field(default_factory=list)
    unions: list[tuple[SchemaPart, ...]] = field(default_factory=list)
    one_of: tuple[SchemaPart, ...] = ()  # Which of the unions was written as `oneOf`.
    reference: str = ""  # Which of `$ref` and its dynamic forms it has.
    discriminator: str = ""  # The name of the property that selects a branch or a subtype.
    never: bool = False  # No value matches, as with the schema `false`.
    nullable: bool = False  # Null is allowed, whatever the other parts say.
    read_only: bool = False
    write_only: bool = False

    @cached_property
    def target(self) -> SchemaPart | None:
        """The schema that the reference points at. It is read on first use."""
        return self.reader.target_of(self.node, self.reference) if self.reference else None

    @cached_property
    def subtypes(self) -> tuple[SchemaPart, ...]:
        """The union that a parent stands for: each schema that extends it, and last itself."""
        return self.reader.subtypes_of(self.node) if self.discriminator and not self.unions else ()

    @property
    def others(self) -> SchemaPart | None:
        """The schema of the properties that are not declared."""
        return self.children.get("additionalProperties", self.children.get("unevaluatedProperties"))

    @property
    def is_leaf(self) -> bool:
        """Whether its own constraints are all that it says."""
        includes = self.reference or self.all_of or self.unions or self.discriminator
        return not (includes or self.children or self.never)

    @property
    def is_blank(self) -> bool:
        """Whether it says nothing of a value's type or structure."""
        return not (self.constraints or self.children or self.target or self.all_of or self.unions)

    @cached_property
    def name(self) -> SchemaName:
        return self.reader.name_of(self.node)


class PartReader:
    """Reads schemas, each `$ref` target once. `prefix` starts the name of each named schema."""

    def __init__(
        self,
        diagnostics: Diagnostics,
        *,
        legacy: bool,
        prefix: str = "",
        with_annotations: bool = True,
    ) -> None:
        self.subtype_finder = references.SubtypeFinder()
        self._prefix = prefix
        self._with_annotations = with_annotations  # Descriptions and defaults are slow to read.
        self._diagnostics = diagnostics
        self._legacy = legacy  # Before OpenAPI 3.1, constraints beside a $ref mean nothing.
        self._scope: references.DynamicScope = {}
        self.variant = ""  # Tells apart the readings of one named schema in different scopes.
        self._targets: dict[object, SchemaPart] = {}

    def read(self, node: Node) -> SchemaPart:
        """Read one schema and those inside it. The targets of references are read on first use."""
        if not isinstance(node.value, dict):
            if node.value is not None and not isinstance(node.value, bool):
                self._diagnostics.warn("malformed-keyword", node, "This is not a schema.")
            return SchemaPart(node, self, never=node.value is False)
        node = keywords.repaired(node, legacy=self._legacy)
        if not self._legacy and not _MAY_HOLD_ANCHORS.isdisjoint(node.value):
            scope = {**references.anchors_passed(node), **self._scope}
            return self._within(scope, self.variant)._read_keywords(node)
        return self._read_keywords(node)

    def target_of(self, node: Node, keyword: str) -> SchemaPart | None:
        """Return the part that a reference points at. If it is broken, warn and return None."""
        try:
            target = references.reference_target(node, keyword)
        except DocumentError as error:
            self._diagnostics.warn(reference_rule(error), node, f"{error} The value is free-form.")
            return None
        if keyword != "$ref":
            target = references.dynamic_target(target, node.text(keyword), self._scope)
        return self._read_once(target)

    def subtypes_of(self, parent: Node) -> tuple[SchemaPart, ...]:
        """Return a branch for each subtype of a parent, and a last, empty one for the parent."""
        if not (children := self.subtype_finder.subtypes(parent)):
            return ()
        # Each branch needs a distinct location, because schema names are made from locations.
        nodes = parent["discriminator"].with_value([{}] * (len(children) + 1)).elements()
        branches = tuple(SchemaPart(node, self) for node in nodes)
        for branch, child in zip(branches, children, strict=False):
            branch.target = self._read_once(child)
        return branches

    def name_of(self, node: Node) -> SchemaName:
        title, location_hash = references.schema_name(node)
        if self.variant:
            location_hash = naming.short_hash(references.address(node) + self.variant)
        return SchemaName(self._prefix + title, location_hash)

    def _read_once(self, target: Node) -> SchemaPart:
        """Read the target of a reference, once for each dynamic scope that can affect it."""
        if not self._scope and (known := self._targets.get((target.location, ""))):
            return known
        own = {} if self._legacy else references.anchors_passed(target)
        outer = {name: node for name, node in self._scope.items() if own.get(name) != node}
        if outer and not references.reaches_dynamic_reference(target):
            outer = {}
        variant = " ".join(sorted(references.address(node) for node in outer.values()))
        key = (target.location, variant)
        if key not in self._targets:
            self._targets[key] = self._within({**own, **outer}, variant).read(target)
        return self._targets[key]

    def _within(self, scope: references.DynamicScope, variant: str) -> PartReader:
        """Return a reader for another dynamic scope, which shares what this one has read."""
        if not (scope or self._scope):
            return self
        reader = copy.copy(self)
        reader._scope, reader.variant = scope, variant
        return reader

    def _read_keywords(self, node: Node) -> SchemaPart:
        written = node.value
        part = SchemaPart(node, self, keywords.constraints(node, self._diagnostics))
        if self._with_annotations:
            part.annotations = keywords.annotations(node, part.constraints, self._diagnostics)
        else:  # Without names or a unit, nobody can read a reply's numbers.
            part.annotations = keywords.enum_names(node) or keywords.unit_description(node)
        if written.keys() <= keywords.COMMON:
            return part
        if not _WITH_CHILDREN.isdisjoint(written):
            part.children = self._children(node)
        part.all_of = self._listed(node, "allOf")
        part.one_of = tuple(self._listed(node, "oneOf"))
        any_of = tuple(self._listed(node, "anyOf"))
        part.unions = [union for union in (part.one_of, any_of) if union]
        part.reference = next((k for k in _REFERENCES if k in written and node.text(k)), "")
        if "discriminator" in written:
            name = node["discriminator"].text("propertyName")
            part.discriminator = name or node.text("discriminator")  # Swagger gives only the name.
        part.never = written.get("not") in ({}, True) or keywords.has_const_outside_enum(written)
        part.read_only, part.write_only = node.flag("readOnly"), node.flag("writeOnly")
        if keywords.says_nullable(node):
            _allow_null(part)
        return part

    def _has(self, node: Node, keyword: str, kind: type) -> bool:
        """Say whether a keyword has a value of this kind. Warn of a value of another kind."""
        value = node.get(keyword)
        if value is not None and not isinstance(value, kind):
            self._diagnostics.warn("malformed-keyword", node[keyword], f"{keyword} is ignored.")
            return False
        return bool(value)

    def _listed(self, node: Node, keyword: str) -> list[SchemaPart]:
        present = keyword in node.value and self._has(node, keyword, list)
        return [self.read(child) for child in node[keyword].elements()] if present else []

    def _children(self, node: Node) -> dict[str, Any]:
        found: dict[str, Any] = {}
        spelled = {keyword: keyword for keyword in (*_SINGLE, "prefixItems")}
        if isinstance(node.get("items"), list):  # The older way to write a tuple.
            spelled |= {"prefixItems": "items", "items": "additionalItems"}
        for keyword in _SINGLE:
            if node.value.get(spelled[keyword]) is not None:
                found[keyword] = self.read(node[spelled[keyword]])
        if positions := self._listed(node, spelled["prefixItems"]):
            found["prefixItems"] = positions
        for keyword in _NAMED:
            if self._has(node, keyword, dict):
                found[keyword] = {name: self.read(child) for name, child in node[keyword].entries()}
        for name, child in node["dependencies"].entries():  # The older way to write these.
            if isinstance(child.value, dict):
                found.setdefault("dependentSchemas", {})[name] = self.read(child)
        for pattern in list(found.get("patternProperties", ())):
            if not keywords.compiles(pattern):
                message = f"The pattern {pattern!r} does not compile, so any key is allowed."
                self._diagnostics.warn("invalid-pattern", node["patternProperties"], message)
                found["additionalProperties"] = found["patternProperties"].pop(pattern)
        return found


def reference_rule(error: DocumentError) -> str:
    return "remote-reference" if isinstance(error, RemoteReference) else "dangling-reference"


def _allow_null(part: SchemaPart) -> None:
    """Apply `nullable`. Authors mean it to override an enum, a reference or a union beside it."""
    own = part.constraints
    if "type" not in own or part.all_of or part.unions or part.reference:
        part.nullable = True
        return
    own["type"] = list(dict.fromkeys([*own["type"], "null"]))
    if None not in own.get("enum", [None]):
        own["enum"] = [*own["enum"], None]


def included_parts(parts: Iterable[SchemaPart], *, follow_refs: bool = True) -> list[SchemaPart]:
    """Return the parts and those that their `$ref` and `allOf` include, base schemas first."""
    seen: set[SchemaPart] = set()
    found: list[SchemaPart] = []
    for part in parts:
        _include(part, follow_refs, seen, found)
    return found


def _include(
    part: SchemaPart, follow_refs: bool, seen: set[SchemaPart], found: list[SchemaPart]
) -> None:
    if part not in seen:
        seen.add(part)
        if follow_refs and part.target:
            _include(part.target, follow_refs, seen, found)
        for member in part.all_of:
            _include(member, follow_refs, seen, found)
        found.append(part)


def applied_parts(start: SchemaPart, chosen: Container[SchemaPart]) -> list[SchemaPart]:
    """Return a part and those that it includes, also through the `chosen` branches of unions."""
    found = dict.fromkeys(included_parts([start]))
    pending = list(found)
    while pending:
        branches = [
            branch for union in pending.pop().unions for branch in union if branch in chosen
        ]
        added = [part for part in included_parts(branches) if part not in found]
        found |= dict.fromkeys(added)
        pending += added
    return list(found)


def declared_properties(
    parts: Iterable[SchemaPart], keyword: str = "properties"
) -> dict[str, list[SchemaPart]]:
    """Return each property's parts, in source order."""
    properties: dict[str, list[SchemaPart]] = {}
    for part in parts:
        for name, child in part.children.get(keyword, {}).items():
            properties.setdefault(name, []).append(child)
    return properties


def is_omitted(parts: Iterable[SchemaPart], direction: Direction) -> bool:
    """Say whether a property is `readOnly` in a request, or `writeOnly` in a reply.

    The keyword also counts inside a union with null, which is how 3.1 makes a `$ref` nullable.
    """
    included = included_parts(parts)
    for union in [union for part in included for union in part.unions]:
        others = [branch for branch in union if branch.constraints.get("type") != ["null"]]
        included += included_parts(others) if len(others) == 1 else []
    return any(part.read_only if direction == "request" else part.write_only for part in included)


class CycleFinder:
    """Finds the parts that include themselves without passing through a property or an item."""

    def __init__(self) -> None:
        self._known: dict[SchemaPart, bool] = {}
        self._reach_no_cycle: set[SchemaPart] = set()  # Each is walked once, however often used.

    def includes_itself(self, start: SchemaPart) -> bool:
        if start not in self._known:
            graph: dict[SchemaPart, list[SchemaPart]] = {}
            pending = [start]
            while pending:
                part = pending.pop()
                if part not in graph and part not in self._reach_no_cycle:
                    branches = (branch for union in part.unions for branch in union)
                    graph[part] = list(filter(None, (part.target, *part.all_of, *branches)))
                    pending += graph[part]
            self._known[start] = any(start in included for included in graph.values())
            with suppress(CycleError):
                self._reach_no_cycle.update(TopologicalSorter(graph).static_order())
        return self._known[start]
