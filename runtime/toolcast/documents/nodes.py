"""Loads a document's files, wraps their values with their location, and follows `$ref` offline.

A reference is resolved by JSON Schema's rules first. Where they find nothing, it is read relative
to its file, as many documents with an `$id` expect.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import jiter

from toolcast.caching import cached_property
from toolcast.documents.identifiers import (
    FileIndex,
    Resource,
    enclosing_resource,
    index_file,
    join_uri,
    member,
)
from toolcast.jsontext import pointer

MAX_FILE_BYTES = 128 * 2**20
_MAX_HOPS = 50
_UNREAD = object()


class DocumentError(Exception):
    """A file or a reference cannot be read. The text says why."""


class RemoteReference(DocumentError):
    """A reference points at a URL. toolcast never fetches one."""


def load(path: Path, data: bytes | None = None) -> tuple[Any, list[str]]:
    """Return a file's content, and a JSON pointer to each key that it gives two different values.

    `data` takes the place of what is on disk. The DocumentError for faulty content gives the line.
    """
    data = _read(path) if data is None else data
    # jiter reads ordinary JSON four times as fast as `parse`. It refuses YAML, encodings other
    # than UTF-8, half a surrogate pair, repeated keys, and nesting past 200 levels.
    with suppress(ValueError):
        return jiter.from_json(data, catch_duplicate_keys=True), []
    from toolcast.documents import parsing  # Imported on use: it loads PyYAML.

    try:
        return parsing.parse(data, path)
    except parsing.ParseError as error:
        raise DocumentError(str(error)) from None


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise DocumentError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise DocumentError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise DocumentError(f"Cannot read {path}: {error.strerror}.") from None


class DocumentFiles:
    """The files of one document. Each is read once, when a reference first needs it."""

    def __init__(self, root: Path, content: Any = _UNREAD) -> None:
        self.root = Path(os.path.normpath(root))
        self.repeated_keys: list[Node] = []  # In the files that were read. The last value is used.
        self._content: dict[Path, Any] = {} if content is _UNREAD else {self.root: content}
        self._indexes: dict[Path, FileIndex] = {}
        self._uris: dict[Path, str] = {}
        self._targets: dict[tuple[Path, str, str], Node] = {}

    def top(self, file: Path) -> Node:
        """Return the top-level value of a file, or raise DocumentError."""
        if file not in self._content:
            self._content[file], repeated = load(file)
            self.repeated_keys += [self.node_at(file, at) for at in repeated]
        return Node(self._content[file], self, file, "#")

    def node_at(self, file: Path, at: str) -> Node:
        """Return the node at a JSON pointer. Its value is None if there is nothing there."""
        value, keys = self.top(file).value, _keys(at)
        for key in keys:
            value = member(value, key)
        return Node(value, self, file, pointer("#", *keys))

    def uri(self, file: Path) -> str:
        if file not in self._uris:
            self._uris[file] = file.absolute().as_uri()
        return self._uris[file]

    def index(self, file: Path) -> FileIndex:
        """Return a file's identifiers. This walks the whole file, which few documents need."""
        if file not in self._indexes:
            self._indexes[file] = index_file(self.top(file).value, self.uri(file))
        return self._indexes[file]

    @cached_property
    def reachable(self) -> list[Path]:
        """Every file of the document. Finding them reads them all."""
        return list(_reachable_files(self.top(self.root)))

    def target(self, node: Node, reference: str) -> Node:
        resource = node.resource()
        key = (node.file, resource.at, reference)
        if key not in self._targets:
            self._targets[key] = _resolve(node, resource, reference)
        return self._targets[key]


@dataclass(slots=True)
class Node:
    """A value in a document, with its file and its JSON pointer, `at`.

    Reading a key that is missing or has the wrong type gives an empty result instead of an error,
    because real documents have many such faults.
    """

    value: Any
    files: DocumentFiles
    file: Path
    at: str

    def __getitem__(self, key: str) -> Node:
        return Node(self.get(key), self.files, self.file, pointer(self.at, key))

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def get(self, key: str) -> Any:
        return self.value.get(key) if isinstance(self.value, dict) else None

    def text(self, key: str) -> str:
        """Return a key's value as text, or "" if it is missing or not a scalar."""
        value = self.get(key)
        return str(value) if isinstance(value, (str, int, float)) else ""

    def flag(self, key: str) -> bool:
        """Say whether a key is true. Some documents write it as the string "true"."""
        return self.get(key) in (True, "true")

    def entries(self) -> Iterator[tuple[str, Node]]:
        """Yield the keys and values of an object."""
        for key in self.value if isinstance(self.value, dict) else ():
            yield key, self[key]

    def elements(self) -> Iterator[Node]:
        """Yield the items of a list."""
        for index, item in enumerate(self.value if isinstance(self.value, list) else ()):
            yield Node(item, self.files, self.file, f"{self.at}/{index}")

    def texts(self) -> list[str]:
        """Return the strings in a list."""
        return [item.value for item in self.elements() if isinstance(item.value, str)]

    def with_value(self, value: Any) -> Node:
        """Return a node at the same location with another value."""
        return Node(value, self.files, self.file, self.at)

    @property
    def location(self) -> tuple[Path, str]:
        return self.file, self.at

    def resource(self) -> Resource:
        """Return the nearest schema around this node that has an `$id`, or else the file."""
        content = self.files.top(self.file).value
        return enclosing_resource(content, self.files.uri(self.file), _keys(self.at))

    def target(self, reference: str | None = None) -> Node:
        """Return what this node's `$ref`, or `reference`, points at. Raises DocumentError."""
        return self.files.target(self, self.text("$ref") if reference is None else reference)

    def chain(self) -> list[Node]:
        """Return this node and each one that its references lead to. Raises DocumentError."""
        nodes = [self]
        while nodes[-1].text("$ref"):
            if len(nodes) > _MAX_HOPS:
                raise DocumentError(f"{self.text('$ref')} refers to itself.")
            nodes.append(nodes[-1].target())
        return nodes

    def followed(self) -> Node:
        """Follow references to their end, or raise DocumentError."""
        return self.chain()[-1] if "$ref" in self else self

    def followed_or_empty(self) -> Node:
        """Like `followed`, but a broken reference gives a node whose value is None."""
        try:
            return self.followed()
        except DocumentError:
            return self.with_value(None)


def _keys(at: str) -> list[str]:
    keys = at.split("/")[1:]
    return [key.replace("~1", "/").replace("~0", "~") for key in keys] if "~" in at else keys


def _resolve(node: Node, resource: Resource, reference: str) -> Node:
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


def _reachable_files(root: Node) -> Iterator[Path]:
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
