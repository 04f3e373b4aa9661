"""Opens an OpenAPI document and lists its operations, with their replies and examples."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolcast.documents.nodes import DocumentError, DocumentFiles, Node

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_SECTIONS = ("paths", "x-ms-paths")
# These may stand in a path item, and resemble an operation.
_NOT_OPERATIONS = ("additionalOperations", "parameters", "servers", "externalDocs", "requestBody")
# Azure's generators add a query such as `?_overload=copy` to make a key of `x-ms-paths` unique.
_OVERLOAD = re.compile(r"[?&](\w*(?:overload|disambiguat|dummy)[^&]*)$", re.IGNORECASE)


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    node: Node
    items: tuple[Node, ...]  # Its path item, and then those that the item's `$ref` leads to.
    has_method: bool = True  # False if `method` is some other key, such as a gateway's any-method.
    is_overload: bool = False  # It is under `x-ms-paths`, where a query tells operations apart.

    @property
    def origin(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def replies(self) -> dict[str, Node]:
        """The documented replies by status, such as `200`, `4XX` or `default`."""
        listed = self.node["responses"].followed_or_empty().entries()
        return {status: reply.followed_or_empty() for status, reply in listed}

    @property
    def successes(self) -> dict[str, Node]:
        """The 2xx replies."""
        return {status: reply for status, reply in self.replies.items() if status.startswith("2")}


class NotOpenAPI(DocumentError):
    """A file holds something else, which is `content`."""

    def __init__(self, root: Node) -> None:
        super().__init__(
            f"{root.file} is not an OpenAPI document: it has no `openapi` or `swagger` key."
        )
        self.content = root.value


def open_document(path: Path) -> Node:
    return document_of(DocumentFiles(path))


def document_of(files: DocumentFiles) -> Node:
    """Return the top of the main file, or raise DocumentError if it is not OpenAPI 2 or 3."""
    root = files.top(files.root)
    version = root.text("openapi") or root.text("swagger")
    if not version:
        raise NotOpenAPI(root)
    if not re.match(r"[23](\.|$)", version):
        raise DocumentError(
            f"{root.file} is OpenAPI {version[:20]}. toolcast reads 2.0 and 3.0 to 3.2."
        )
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

    origins: Counter[tuple[str, str]] = Counter()
    for section in _SECTIONS:
        is_overload = section == "x-ms-paths"
        for key, written in _path_items(chain(section, root[section])).items():
            path = _OVERLOAD.sub(r"#\1", key) if is_overload else key
            items = tuple(chain(path, written) or [written])
            for method, member, is_method in _members(items):
                # A fragment is never sent, so it can tell apart two operations of one route.
                origins[method, path] += 1
                count = origins[method, path]
                unique = path if count == 1 else f"{path}#{count}"
                if nodes := chain(f"{method} {unique}", member):
                    yield Operation(method, unique, nodes[-1], items, is_method, is_overload)


def media_types(root: Node, operation: Operation, key: str) -> list[str]:
    """Return Swagger's `consumes` or `produces`. An operation's empty list clears the root's."""
    holder = operation.node if isinstance(operation.node.get(key), list) else root
    return holder[key].texts()


def examples_in(holder: Node) -> Iterator[Any]:
    """Yield the examples of a parameter, a media type or a schema."""
    found = [holder.get("example"), holder.get("x-example")]  # Swagger has only the extension.
    if "examples" in holder:
        found += [item.value for item in holder["examples"].elements()]
        for _, written in holder["examples"].entries():
            example = written.followed_or_empty()
            found += [example.get("dataValue"), example.get("value")]
    return (value for value in found if value is not None)


def misplaced_operations(root: Node) -> Iterator[Node]:
    """Yield each operation that `operations` misses, as after a wrong indent."""
    for key, node in root.entries():
        if key.startswith("/"):
            yield from _operations_inside(node)
    for section in _SECTIONS:
        for key, written in _path_items([root[section].followed_or_empty()]).items():
            item = written.followed_or_empty()
            if key.lower() in METHODS and not _members((item,)) and _is_operation(key, item):
                yield item
            elif key.startswith("/") and item.value and isinstance(item.value, str):
                yield item  # It names a file, without a `$ref`.
            yield from _operations_inside(item, is_path_item=True)


def _operations_inside(node: Node, *, is_path_item: bool = False) -> Iterator[Node]:
    """Search lists, paths and other operations. A path item's own operations are left out."""
    for element in node.elements():
        yield from _operations_inside(element)
    for key, inner in node.entries():
        is_method = key.lower() in METHODS
        if is_method and not is_path_item and _is_operation(key, inner):
            yield inner
        if is_method or key.startswith("/") or key == "allOf":
            yield from _operations_inside(inner)


def _path_items(chain: list[Node]) -> dict[str, Node]:
    """Return the path items in a section, and in those that its `$ref` leads to."""
    entries = (entry for section in reversed(chain) for entry in section.entries())
    return {key: node for key, node in entries if not key.startswith(("x-", "$ref"))}


def _members(items: tuple[Node, ...]) -> list[tuple[str, Node, bool]]:
    """Return a path item's operations, each with its key and whether that is an HTTP method."""
    members: list[tuple[str, Node, bool]] = []
    for item in reversed(items):
        keys = list(item.value) if isinstance(item.value, dict) else []
        methods = sorted((key for key in keys if key.lower() in METHODS), key=_method_order)
        own = [(key.upper(), item[key], True) for key in methods]
        own += [(key, node, True) for key, node in item["additionalOperations"].entries()]
        others = (key for key in keys if key not in (*methods, *_NOT_OPERATIONS) and key[:1] != "/")
        own += [(key, item[key], False) for key in others if _is_operation(key, item[key])]
        # What stands beside a `$ref` overrides its target.
        overridden = {key for key, _, _ in own}
        members = [member for member in members if member[0] not in overridden] + own
    return members


def _method_order(key: str) -> tuple[int, bool]:
    return METHODS.index(key.lower()), not key.islower()


def _is_operation(key: str, node: Node) -> bool:
    """Say whether a key that is not read holds an operation, as a gateway's any-method does."""
    is_any_method = key.lower() in ("any", "all", "*") or key.lower().endswith("any-method")
    signs = ["operationId", "responses"]
    if not key.lower().startswith("x-"):  # An extension may have these for a purpose of its own.
        signs += ["summary", "description", "parameters", "requestBody"]
    return is_any_method or any(sign in node for sign in signs)
