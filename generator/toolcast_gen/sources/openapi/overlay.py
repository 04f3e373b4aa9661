"""Applies an OpenAPI Overlay to a document in memory.

The rules are those of https://spec.openapis.org/overlay/v1.1.0.html, which extend version 1.0.
"""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathError, JSONPathNode

from toolcast.documents.loading import load
from toolcast.documents.nodes import DocumentFiles, Node
from toolcast.documents.yaml12 import MAX_DEPTH
from toolcast_gen.config.settings import nearest
from toolcast_gen.model.diagnostics import Diagnostics, Fatal, place_of
from toolcast_gen.sources.openapi.document_editor import DocumentEditor, EditError, kind_name

_ACTION_KEYS = ("target", "description", "update", "copy", "remove")


class _Queries(JSONPathEnvironment):
    max_recursion_depth = MAX_DEPTH + 1


def apply_overlay(file: Path, root: Node, diagnostics: Diagnostics) -> None:
    """Change the document at `root` in place. Raise `Fatal` if the overlay is invalid."""
    files = DocumentFiles(file, load(file))
    overlay = files.top(files.root)
    _check_overlay(overlay)
    document = _extended(overlay, root)
    if not isinstance(document.value, dict):
        raise Fatal(f"{file} extends {document.file}, which does not hold an object.")
    editor = DocumentEditor(document.value)
    for action in overlay["actions"].elements():
        try:
            _check_action(action)
            if problem := _apply(action, editor):
                diagnostics.warn("overlay-target", action, f"{action.text('target')} {problem}")
        except EditError as error:
            raise Fatal(f"{place_of(action)}: {error}") from None


def _check_overlay(overlay: Node) -> None:
    version = overlay.text("overlay")
    if not version:
        raise Fatal(f"{overlay.file} is not an overlay: it has no `overlay` key.")
    if not re.match(r"1(\.|$)", version):
        raise Fatal(f"{overlay.file} is Overlay {version[:20]}. toolcast reads 1.0 and 1.1.")
    if not list(overlay["actions"].elements()):
        raise Fatal(f"{overlay.file} needs `actions`, a list of at least one action.")


def _check_action(action: Node) -> None:
    for key, _ in action.entries():
        if key not in _ACTION_KEYS and not key.startswith("x-"):
            raise EditError(f"unknown key {key!r}.{nearest(key, _ACTION_KEYS, most=1)}")
    if not isinstance(action.get("remove"), bool | None):
        raise EditError("`remove` must be true or false.")
    if "update" in action and "copy" in action and not action.get("remove"):
        raise EditError("give `update` or `copy`, not both.")


def _extended(overlay: Node, root: Node) -> Node:
    """Return the file of the document that `extends` names, or else its main file."""
    wanted = overlay.file.parent / unquote(overlay.text("extends"))
    if wanted.is_file() and not wanted.samefile(root.file):
        # A separate search, because the references that it caches would outlive the edits.
        for file in DocumentFiles(root.file, root.value).reachable:
            if wanted.samefile(file):
                return root.files.top(file)
    return root


def _apply(action: Node, editor: DocumentEditor) -> str | None:
    """Apply one action. If it cannot have its effect, return the end of a sentence on why."""
    targets = _select(action, "target", editor.document)
    if not targets:
        return "matches nothing."
    if action.get("remove"):
        editor.remove([target.location for target in targets])
        return None
    if "copy" in action:
        sources = _select(action, "copy", editor.document)
        if len(sources) != 1:
            raise EditError(f"`copy` must select one value, and selects {len(sources)}.")
        update = editor.copy(sources[0].value)  # The source may lie inside a target.
    elif "update" in action:
        update = action.get("update")
    else:
        return None
    if len({kind_name(target.value) for target in targets}) > 1:
        raise EditError("the targets must be all objects, all arrays or all primitive values.")
    for target in targets:
        editor.update(target.location, update)
    if any(map(_is_referenced_operation, targets)):
        return "is a $ref to an operation, so keys that are added beside it are ignored."
    return None


def _select(action: Node, key: str, document: Any) -> list[JSONPathNode]:
    query = action.get(key)
    if not isinstance(query, str):
        raise EditError(f"`{key}` must be a JSONPath query, such as $.paths['/pets'].get")
    try:
        found = _Queries().find(query, document)
    except JSONPathError as error:
        raise EditError(f"{query} is not RFC 9535 JSONPath: {error}.") from None
    return list({node.location: node for node in found}.values())


def _is_referenced_operation(target: JSONPathNode) -> bool:
    is_operation = len(target.location) == 3 and target.location[0] == "paths"
    return is_operation and isinstance(target.value, dict) and "$ref" in target.value
