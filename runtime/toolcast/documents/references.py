"""Resolves a reference to the node that it points at, without the network.

JSON Schema's rules come first. Where they find nothing, the reference is read relative to its
file, as many documents with an `$id` expect.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from toolcast.documents.identifiers import Resource, join_uri
from toolcast.documents.loading import DocumentError

if TYPE_CHECKING:
    from toolcast.documents.nodes import Node


class RemoteReference(DocumentError):
    """A reference points at a URL. toolcast never fetches one."""


def resolve_reference(node: Node, resource: Resource, reference: str) -> Node:
    """Return the target of a reference that stands in `resource`, or raise DocumentError."""
    address, _, fragment = reference.partition("#")
    if address:
        starts = [_addressed(node, resource, address, reference)]
    else:
        starts = [node.files.node_at(node.file, at) for at in dict.fromkeys([resource.at, "#"])]
    for start in starts:
        if (found := _at_fragment(start, unquote(fragment))) and found.value is not None:
            return found
    raise DocumentError(f"{reference} points at nothing.")


def reachable_files(root: Node) -> Iterator[Path]:
    """Yield the root file, and each readable file that relative references lead to from it."""
    files = [root.file]
    for file in files:  # The list grows during the loop.
        with suppress(DocumentError):
            references = root.files.index(file).references
            yield file
            addresses = dict.fromkeys(reference.partition("#")[0] for _, reference in references)
            found = (_beside(file, address) for address in addresses if _is_relative(address))
            files += [other for other in found if other not in files and _is_file(other)]


def _at_fragment(start: Node, fragment: str) -> Node | None:
    """Return the node that a JSON pointer or an anchor's name leads to from `start`."""
    if not fragment or fragment.startswith("/"):
        return start.files.node_at(start.file, start.at + fragment)
    anchors = start.files.index(start.file).anchors
    for named in (anchors.get(start.at, {}), *(anchors.values() if start.at == "#" else ())):
        if fragment in named:
            return start.files.node_at(start.file, named[fragment])
    return None


def _addressed(node: Node, resource: Resource, address: str, reference: str) -> Node:
    """Return the file, or the schema with an `$id`, that a reference starts from."""
    files = node.files
    local = _beside(node.file, address) if _is_relative(address) else None
    if local and resource.uri == files.uri(node.file) and _is_file(local):
        return files.top(local)  # The usual case, which needs no index.
    uri = join_uri(resource.uri, address)
    for file in (node.file, files.root):
        if at := files.index(file).resources.get(uri):
            return files.node_at(file, at)
    for saved in (
        _saved_copy(files.top(node.file), uri),
        _saved_copy(files.top(files.root), uri),
        local,
    ):
        if saved and _is_file(saved):
            return files.top(saved)
    # This reads every file, so that the result does not depend on which tools were chosen.
    for file in files.reachable:
        if at := files.index(file).resources.get(uri):
            return files.node_at(file, at)
    if local:
        return files.top(local)
    raise RemoteReference(f"{reference} is not a relative file, and is not fetched.")


def _saved_copy(top: Node, uri: str) -> Path | None:
    """Return where a local copy of `uri` would be, going by the URI that a file gives itself.

    A file with `$self: https://host/api/a` finds `https://host/api/b` as `b` beside itself.
    """
    own = top.resource().uri
    folder = own.rpartition("/")[0] + "/"
    rest = uri.removeprefix(folder)
    if own == top.files.uri(top.file) or rest == uri or not _is_relative(rest):
        return None
    return _beside(top.file, rest)


def _is_relative(address: str) -> bool:
    return bool(address) and ":" not in address and not unquote(address).startswith(("/", "\\"))


def _beside(file: Path, address: str) -> Path:
    return Path(os.path.normpath(file.parent / unquote(address)))


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises for a name that is too long.
