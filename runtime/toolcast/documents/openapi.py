"""Opens an OpenAPI document and lists its operations."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from toolcast.documents.loading import DocumentError, load
from toolcast.documents.nodes import DocumentFiles, Node

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    node: Node
    items: tuple[Node, ...]  # Its path item, and then those that the item's `$ref` leads to.

    @property
    def origin(self) -> str:
        return f"{self.method} {self.path}"


def open_document(path: Path) -> Node:
    return document_of(load(path), path)


def document_of(content: object, path: Path) -> Node:
    """Check that `content` is an OpenAPI document. Its references are relative to `path`."""
    files = DocumentFiles(path, content)
    root = files.top(files.root)
    version = root.text("openapi") or root.text("swagger")
    if not version:
        raise DocumentError(
            f"{path} is not an OpenAPI document: it has no `openapi` or `swagger` key."
        )
    if not re.match(r"[23](\.|$)", version):
        raise DocumentError(f"{path} is OpenAPI {version[:20]}. toolcast reads 2.0 and 3.0 to 3.2.")
    return root


def operations(
    root: Node, broken: Callable[[str, Node, DocumentError], None]
) -> Iterator[Operation]:
    """Yield each operation. `broken` is called for each `$ref` that cannot be followed."""

    def chain(origin: str, node: Node) -> list[Node]:
        try:
            return node.chain()
        except DocumentError as error:
            broken(origin, node, error)
            return []

    for paths in chain("paths", root["paths"])[-1:]:
        for path, written in paths.entries():
            if path.startswith("x-"):
                continue
            items = tuple(chain(path, written) or [written])
            members: dict[str, Node] = {}
            for item in reversed(items):  # What stands beside a `$ref` overrides its target.
                members |= {method.upper(): item[method] for method in METHODS if method in item}
                members |= dict(item["additionalOperations"].entries())
            for method, member in members.items():
                if nodes := chain(f"{method} {path}", member):
                    yield Operation(method, path, nodes[-1], items)
