"""Where a schema stands in its source: what it refers to, and its name as a definition."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from toolcast.documents.loading import DocumentError
from toolcast.documents.nodes import Node
from toolcast_gen.text import naming

HOMES = ("#/components/schemas/", "#/definitions/", "#/$defs/")

_PLAIN_NAME = re.compile(r"[A-Za-z_.-][A-Za-z0-9_.-]*")


def address(node: Node) -> str:
    """The same from every working folder."""
    if node.file == node.files.root:
        return node.at
    return Path(os.path.relpath(node.file, node.files.root.parent)).as_posix() + node.at


def definition_name(node: Node) -> str:
    """Return a name that no other schema has, whichever of them is read first."""
    place = address(node)
    home, name = _home_and_rest(place)
    if home and _PLAIN_NAME.fullmatch(name):
        earlier = HOMES[: HOMES.index(home)]
        if not any(_found(node, other + name) for other in earlier):
            return name
    steps = [step for step in place.split("/") if step not in ("schema", "properties", "items")]
    last = next((step for step in reversed(steps) if not step.isdecimal()), "")
    stem = Path(last).stem if last.endswith("#") else last
    return f"{naming.pascal(stem) or 'Schema'}@{naming.digest(place)}"


def referred(node: Node, keyword: str) -> Node:
    """Return what a schema's reference keyword points at, or raise DocumentError."""
    if keyword == "$recursiveRef":  # It means the named schema that it stands in.
        home, rest = _home_and_rest(node.at)
        return node.target(home + rest.partition("/")[0] if home else "#")
    reference = node.text(keyword)
    if reference.startswith(("#/$defs/", "#/definitions/")):
        return _found(node, reference) or _embedded(node, reference) or node.target(reference)
    return node.target(reference)


def _embedded(node: Node, reference: str) -> Node | None:
    """A whole JSON Schema set into a document still points at its own definitions from `#`."""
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


def _home_and_rest(place: str) -> tuple[str, str]:
    home = next((home for home in HOMES if place.startswith(home)), "")
    return home, place.removeprefix(home)
