"""Wraps a document's values with their location, which `$ref` and error messages need."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from toolcast.documents.loading import DocumentError, load
from toolcast.json.jsontext import pointer

_MAX_HOPS = 50


class RemoteReference(DocumentError):
    """A reference points at a URL. toolcast never fetches one."""


class DocumentFiles:
    """The files of one document, each read once."""

    def __init__(self, root: Path, content: Any) -> None:
        self.root = Path(os.path.normpath(root))
        self._content: dict[Path, Any] = {self.root: content}
        self._identified: dict[Path, dict[str, Node]] = {}

    def top(self, file: Path) -> Node:
        """Return the top-level value of a file, or raise DocumentError."""
        if file not in self._content:
            self._content[file] = load(file)
        return Node(self._content[file], self, file, "#")

    def identified(self, file: Path) -> dict[str, Node]:
        """Return the schemas of a file that name themselves with `$id` or `$anchor`."""
        if file not in self._identified:
            found = self._identified[file] = {}
            for node in self.top(file).objects():
                for keyword, prefix in (("$id", ""), ("$anchor", "#"), ("$dynamicAnchor", "#")):
                    if name := node.text(keyword):
                        found[prefix + name] = node
        return self._identified[file]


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
        value = self.get(key)
        return str(value) if isinstance(value, str | int | float) else ""

    def flag(self, key: str) -> bool:
        return self.get(key) in (True, "true")

    def entries(self) -> Iterator[tuple[str, Node]]:
        for key in self.value if isinstance(self.value, dict) else ():
            yield key, self[key]

    def elements(self) -> Iterator[Node]:
        for index, item in enumerate(self.value if isinstance(self.value, list) else ()):
            yield Node(item, self.files, self.file, f"{self.at}/{index}")

    def objects(self) -> Iterator[Node]:
        """Yield this node and every one below it that holds a JSON object."""
        pending = [self]
        while pending:
            node = pending.pop()
            if isinstance(node.value, dict):
                yield node
            children = [*(child for _, child in node.entries()), *node.elements()]
            pending += [child for child in children if isinstance(child.value, dict | list)]

    def texts(self) -> list[str]:
        return [item.value for item in self.elements() if isinstance(item.value, str)]

    def holding(self, value: Any) -> Node:
        """Return a node at the same location with another value."""
        return Node(value, self.files, self.file, self.at)

    def target(self, reference: str | None = None) -> Node:
        """Return what this node's `$ref`, or `reference`, points at. Raises DocumentError."""
        reference = self.text("$ref") if reference is None else reference
        address, _, fragment = reference.partition("#")
        node = self._addressed(address, reference)
        if fragment and not fragment.startswith("/"):
            node = self.files.identified(node.file).get(f"#{fragment}") or node.holding(None)
        for part in unquote(fragment).split("/")[1:]:
            key = part.replace("~1", "/").replace("~0", "~")
            items = list(node.elements())
            node = items[int(key)] if key.isdecimal() and int(key) < len(items) else node[key]
        if node.value is None:
            raise DocumentError(f"{reference} points at nothing.")
        return node

    def _addressed(self, address: str, reference: str) -> Node:
        """Return the file, or the schema with an `$id`, that a reference starts from."""
        if not address:
            return self.files.top(self.file)
        if ":" not in address and not address.startswith(("/", "\\")):
            return self.files.top(Path(os.path.normpath(self.file.parent / unquote(address))))
        if node := self.files.identified(self.file).get(address):
            return node
        raise RemoteReference(f"{reference} is not a relative file, and is not fetched.")

    def followed(self) -> Node:
        """Follow references to their end, or raise DocumentError."""
        node = self
        for _ in range(_MAX_HOPS):
            if not node.text("$ref"):
                return node
            node = node.target()
        raise DocumentError(f"{self.text('$ref')} refers to itself.")

    def followed_or_empty(self) -> Node:
        try:
            return self.followed()
        except DocumentError:
            return self.holding(None)
