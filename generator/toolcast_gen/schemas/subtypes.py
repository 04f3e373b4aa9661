"""Finds the schemas that extend a parent with `allOf`, in any file of a document."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from toolcast.documents.loading import DocumentError
from toolcast.documents.nodes import Node
from toolcast_gen.schemas import places

NodeLocation = tuple[Path, str]
Children = dict[NodeLocation, list[Node]]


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
        places_searched = dict.fromkeys(section.location for section in sections)
        indexes = [*(self._children[place] for place in places_searched), _by_parent(mapped)]
        family, found = [parent], {parent.location}
        for member in family:  # The list grows during the loop, so grandchildren are found too.
            for child in (one for index in indexes for one in index.get(member.location, ())):
                family += [] if child.location in found else [child]
                found.add(child.location)
        return sorted(family[1:], key=places.address)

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
    is_section = around == "#" or f"{around}/" in places.SCHEMA_SECTIONS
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
        return next(one for one in node.chain() if "allOf" in one or not one.text("$ref"))
    return node
