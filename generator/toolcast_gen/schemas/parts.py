"""Reads a source's schemas into a graph, removing the differences between OpenAPI versions."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from toolcast.documents.loading import DocumentError
from toolcast.documents.nodes import Node
from toolcast.documents.references import RemoteReference
from toolcast.json.schemas import Schema
from toolcast_gen.model.diagnostics import Diagnostics
from toolcast_gen.schemas import keywords, places
from toolcast_gen.schemas.flat import TAG
from toolcast_gen.schemas.names import SchemaName

_SINGLE = (
    "items",
    "additionalProperties",
    "propertyNames",
    "contains",
    "not",
    "if",
    "then",
    "else",
)
_NAMED = ("properties", "patternProperties", "dependentSchemas")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_BESIDE_A_LEGACY_REFERENCE = {
    "$ref",
    "description",
    "default",
    "deprecated",
    "readOnly",
    "writeOnly",
    "nullable",
    "x-nullable",
}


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
    never: bool = False  # No value matches, as with the schema `false`.
    nullable: bool = False  # Null is allowed, whatever the other parts say.
    read_only: bool = False
    write_only: bool = False

    @cached_property
    def target(self) -> SchemaPart | None:
        """The schema that `$ref` points at. It is read on first use."""
        return self.reader.target_of(self.node)

    @cached_property
    def subtypes(self) -> tuple[SchemaPart, ...]:
        """The schemas that extend this one, if it has a discriminator, and last itself."""
        return () if self.unions else self.reader.subtypes_of(self.node)

    @property
    def is_blank(self) -> bool:
        """Whether it says nothing of a value's type or structure."""
        return not (self.constraints or self.children or self.target or self.all_of or self.unions)

    @cached_property
    def name(self) -> SchemaName:
        name = places.schema_name(self.node)
        return name._replace(title=self.reader.prefix + name.title)


class PartReader:
    """Reads schemas, each `$ref` target once. `prefix` starts the name of each named schema."""

    def __init__(self, diagnostics: Diagnostics, *, legacy: bool, prefix: str = "") -> None:
        self.prefix = prefix
        self._diagnostics = diagnostics
        self._legacy = legacy  # Before OpenAPI 3.1, constraints beside a $ref mean nothing.
        self._targets: dict[tuple[Path, str], SchemaPart] = {}

    def read(self, node: Node) -> SchemaPart:
        if not isinstance(node.value, dict):
            if node.value is not None and not isinstance(node.value, bool):
                self._diagnostics.warn("malformed-keyword", node, "This is not a schema.")
            return SchemaPart(node, self, never=node.value is False)
        if self._legacy and node.text("$ref"):
            node = node.holding(
                {k: node.value[k] for k in node.value if k in _BESIDE_A_LEGACY_REFERENCE}
            )
        node = _with_enum_on_items(node)
        part = SchemaPart(node, self, keywords.constraints(node, self._diagnostics))
        part.annotations = keywords.annotations(node, part.constraints, self._diagnostics)
        part.children = self._children(node)
        part.all_of = self._listed(node, "allOf")
        unions = (self._listed(node, keyword) for keyword in ("oneOf", "anyOf"))
        part.unions = [_tagged(branches, node) for branches in unions if branches]
        part.never = node.get("not") in ({}, True)
        part.read_only = node.get("readOnly") is True
        part.write_only = node.get("writeOnly") is True
        if node.flag("nullable") or node.flag("x-nullable"):
            if "type" in part.constraints and not (part.all_of or part.unions or "$ref" in node):
                part.constraints["type"] = list(dict.fromkeys([*part.constraints["type"], "null"]))
            else:
                part.nullable = True
        return part

    def target_of(self, node: Node) -> SchemaPart | None:
        keyword = next((keyword for keyword in _REFERENCES if node.text(keyword)), None)
        if keyword is None:
            return None
        try:
            target = places.referred(node, keyword)
        except DocumentError as error:
            self._diagnostics.warn(reference_rule(error), node, f"{error} The value is free-form.")
            return None
        if (target.file, target.at) not in self._targets:
            self._targets[target.file, target.at] = self.read(target)
        return self._targets[target.file, target.at]

    def subtypes_of(self, node: Node) -> tuple[SchemaPart, ...]:
        home, _, name = node.at.rpartition("/")
        if "discriminator" not in node or f"{home}/" not in places.SCHEMA_SECTIONS:
            return ()
        family = [name]
        for parent in family:  # The list grows during the loop, so grandchildren are found too.
            family += [
                child
                for child, schema in node.target(home).entries()
                if child not in family
                and any(
                    one.text("$ref") == f"{home}/{parent}" for one in schema["allOf"].elements()
                )
            ]
        # Each branch needs a distinct location, because schema names are made from locations.
        written = [*({"$ref": f"{home}/{child}"} for child in sorted(family[1:])), {}]
        branches = [self.read(one) for one in node["discriminator"].holding(written).elements()]
        return _tagged(branches, node) if family[1:] else ()

    def _has(self, node: Node, keyword: str, kind: type) -> bool:
        value = node.get(keyword)
        if value is not None and not isinstance(value, kind):
            self._diagnostics.warn("malformed-keyword", node[keyword], f"{keyword} is ignored.")
            return False
        return bool(value)

    def _listed(self, node: Node, keyword: str) -> list[SchemaPart]:
        present = self._has(node, keyword, list)
        return [self.read(child) for child in node[keyword].elements()] if present else []

    def _children(self, node: Node) -> dict[str, Any]:
        found: dict[str, Any] = {}
        spelled = {keyword: keyword for keyword in (*_SINGLE, "prefixItems")}
        if isinstance(node.get("items"), list):  # The older way to write a tuple.
            spelled |= {"prefixItems": "items", "items": "additionalItems"}
        if "additionalProperties" not in node:
            spelled["additionalProperties"] = "unevaluatedProperties"
        for keyword in _SINGLE:
            if node.get(spelled[keyword]) is not None:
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


def _tagged(branches: list[SchemaPart], node: Node) -> tuple[SchemaPart, ...]:
    """Annotate each branch with the discriminator value that selects it."""
    if name := node["discriminator"].text("propertyName") or node.text("discriminator"):
        mapping = node["discriminator"]["mapping"].entries()
        values = {_last_step(str(to.value)): value for value, to in reversed(list(mapping))}
        for branch in branches:
            if schema_name := _last_step(branch.node.text("$ref")):
                branch.annotations[TAG] = [name, values.get(schema_name, schema_name)]
    return tuple(branches)


def reference_rule(error: DocumentError) -> str:
    return "remote-reference" if isinstance(error, RemoteReference) else "dangling-reference"


def _last_step(reference: str) -> str:
    return reference.rpartition("/")[2]


def _with_enum_on_items(node: Node) -> Node:
    """Move an array's enum of scalars to its items, which is what the author meant."""
    values, items = node.get("enum"), node.get("items")
    if node.get("type") != "array" or not isinstance(values, list) or not isinstance(items, dict):
        return node
    if any(isinstance(value, list) for value in values):
        return node
    rest = {keyword: value for keyword, value in node.value.items() if keyword != "enum"}
    return node.holding(rest | {"items": {"enum": values, **items}})
