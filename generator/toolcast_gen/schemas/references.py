"""Finds schemas in a document: the targets of references, and the subtypes of a parent.

It also names each schema that is referred to, and resolves `$dynamicRef` at build time. The target
of a dynamic reference is the outermost `$dynamicAnchor` of that name on the way to it. So a schema
that reaches one is read once for each dynamic scope: the anchors that have been passed so far.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from toolcast.documents.identifiers import index_file
from toolcast.documents.nodes import DocumentError, Node
from toolcast_gen.schemas.flat import SchemaName
from toolcast_gen.text import naming

SCHEMA_SECTIONS = ("#/components/schemas/", "#/definitions/", "#/$defs/")

_PLAIN_NAME = re.compile(r"[A-Za-z_.-][A-Za-z0-9_.-]*")


DynamicScope = Mapping[str, Node]


NodeLocation = tuple[Path, str]
Children = dict[NodeLocation, list[Node]]


def address(node: Node) -> str:
    """Return a node's location relative to the root file, so the working folder does not matter."""
    if node.file == node.files.root:
        return node.at
    return Path(os.path.relpath(node.file, node.files.root.parent)).as_posix() + node.at


def schema_name(node: Node) -> SchemaName:
    """Return a unique name that does not depend on the order in which schemas are read."""
    place = address(node)
    section, name = _section_and_rest(place)
    if section and _PLAIN_NAME.fullmatch(name):
        earlier = SCHEMA_SECTIONS[: SCHEMA_SECTIONS.index(section)]
        if not any(_found(node, other + name) for other in earlier):
            return SchemaName(name)
    steps = [step for step in place.split("/") if step not in ("schema", "properties", "items")]
    last = next((step for step in reversed(steps) if not step.isdecimal()), "")
    stem = Path(last).stem if last.endswith("#") else last
    return SchemaName(naming.pascal(stem) or "Schema", naming.short_hash(place))


def reference_target(node: Node, keyword: str) -> Node:
    """Return what a schema's reference keyword points at, or raise DocumentError."""
    if keyword == "$recursiveRef":  # It refers to the `$id` or the named schema that contains it.
        section, rest = _section_and_rest(node.at)
        is_in_section = section and node.resource().at == "#"
        return node.target(section + rest.partition("/")[0] if is_in_section else "#")
    reference = node.text(keyword)
    if reference.startswith(("#/$defs/", "#/definitions/")):
        return _found(node, reference) or _embedded(node, reference) or node.target(reference)
    return node.target(reference)


def _embedded(node: Node, reference: str) -> Node | None:
    """Resolve `#/$defs/...` in a JSON Schema that was pasted whole into a larger document."""
    around = node.at
    while around != "#":
        if found := _found(node, quote(around, safe="#/") + reference.removeprefix("#")):
            return found
        around = around.rpartition("/")[0]
    return None


def _found(node: Node, reference: str) -> Node | None:
    with suppress(DocumentError):
        return node.target(reference)
    return None


def _section_and_rest(place: str) -> tuple[str, str]:
    section = next((section for section in SCHEMA_SECTIONS if place.startswith(section)), "")
    return section, place.removeprefix(section)


def anchors_passed(node: Node) -> DynamicScope:
    """Return the dynamic anchors that come into scope when a schema is entered."""
    at = node.resource().at
    is_document = (node.file, at) == (node.files.root, "#")  # It is in scope from the start.
    # OpenAPI documents often leave `$id` out, and let the anchors in a schema's `$defs` count.
    nearby = [node, *(child for _, child in node["$defs"].entries() if "$id" not in child)]
    own = {name: schema for schema in nearby if (name := schema.text("$dynamicAnchor"))}
    return own if is_document else _unique_anchors(node, at) | own


def dynamic_target(static: Node, reference: str, scope: DynamicScope) -> Node:
    """Return the target of a dynamic reference, given what it would point at as a `$ref`."""
    name = reference.partition("#")[2]
    is_dynamic = static.text("$dynamicAnchor") == name if name else static.flag("$recursiveAnchor")
    if not is_dynamic:
        return static
    outermost = _unique_anchors(static.files.top(static.files.root), "#")
    return outermost.get(name) or scope.get(name) or static


def reaches_dynamic_reference(start: Node) -> bool:
    """Say whether a schema, or any that it refers to, has a dynamic reference."""
    nodes, seen = [start], {start.location}
    for node in nodes:  # The list grows during the loop.
        index = index_file(node.value, "")
        if index.has_dynamic_reference:
            return True
        for at, reference in index.references:
            with suppress(DocumentError):
                target = node.files.node_at(node.file, node.at + at[1:]).target(reference)
                nodes += [] if target.location in seen else [target]
                seen.add(target.location)
    return False


def _unique_anchors(node: Node, resource_at: str) -> dict[str, Node]:
    found = node.files.index(node.file).dynamic_anchors.get(resource_at, {})
    return {
        name: node.files.node_at(node.file, places[0])
        for name, places in found.items()
        if len(places) == 1
    }


def mapped_schemas(holder: Node) -> dict[str, Node | str]:
    """Return the schema for each key of a discriminator's mapping, or its text if it is broken."""
    mapping: dict[str, Node | str] = {}
    for key, written in holder["discriminator"]["mapping"].entries():
        mapping[key] = text = str(written.value)
        named = [section[text] for section in _sections(holder) if text in section]
        with suppress(DocumentError):
            mapping[key] = named[0] if named else written.target(text)
    return mapping


class SubtypeFinder:
    """Finds a parent's subtypes: among the named schemas, beside it, and in its mapping."""

    def __init__(self) -> None:
        self._children: dict[NodeLocation, Children] = {}  # By the section that holds them.
        self._names: dict[NodeLocation, str] | None = None

    def subtypes(self, parent: Node) -> list[Node]:
        """Return a parent's descendants, sorted by name."""
        mapped = [node for node in mapped_schemas(parent).values() if isinstance(node, Node)]
        sections = [*_sections(parent), *filter(None, map(_enclosing_section, [parent, *mapped]))]
        for section in sections:
            if section.location not in self._children:
                self._children[section.location] = _by_parent([n for _, n in section.entries()])
        searched = dict.fromkeys(section.location for section in sections)
        indexes = [*(self._children[place] for place in searched), _by_parent(mapped)]
        family, found = [parent], {parent.location}
        for member in family:  # The list grows during the loop, so grandchildren are found too.
            for child in (node for index in indexes for node in index.get(member.location, ())):
                family += [] if child.location in found else [child]
                found.add(child.location)
        return sorted(family[1:], key=address)

    def name_of(self, node: Node) -> str:
        """Return the name of a schema, which is empty for a file that no section lists."""
        if node.at != "#":
            return node.at.rpartition("/")[2]
        if self._names is None:
            entries = (entry for section in _sections(node) for entry in section.entries())
            self._names = {_declaration(written).location: name for name, written in entries}
        return self._names.get(node.location, "")


def _sections(node: Node) -> Iterator[Node]:
    root = node.files.top(node.files.root)
    yield root["components"].followed_or_empty()["schemas"].followed_or_empty()
    yield root["definitions"].followed_or_empty()


def _enclosing_section(node: Node) -> Node | None:
    """Return the object that lists a schema beside others, such as the top of `schemas.yaml`."""
    around = node.at.rpartition("/")[0]
    is_section = around == "#" or f"{around}/" in SCHEMA_SECTIONS
    return node.files.node_at(node.file, around) if is_section else None


def _by_parent(schemas: list[Node]) -> Children:
    """Group schemas by the location of each schema that they extend with `allOf`."""
    children: Children = {}
    for child in map(_declaration, schemas):
        for member in child["allOf"].elements():
            if "$ref" in member:
                children.setdefault(_declaration(member).location, []).append(child)
    return children


def _declaration(node: Node) -> Node:
    """Follow references as far as they lead, for a name that stands for a schema elsewhere."""
    with suppress(DocumentError):
        return next(link for link in node.chain() if "allOf" in link or not link.text("$ref"))
    return node
