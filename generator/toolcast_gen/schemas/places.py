"""Locates schemas in a source: what a reference points at, and what a named schema is called."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from toolcast.documents.loading import DocumentError
from toolcast.documents.nodes import Node
from toolcast_gen.schemas.names import SchemaName
from toolcast_gen.text import naming

SCHEMA_SECTIONS = ("#/components/schemas/", "#/definitions/", "#/$defs/")

_PLAIN_NAME = re.compile(r"[A-Za-z_.-][A-Za-z0-9_.-]*")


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


def referred(node: Node, keyword: str) -> Node:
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
