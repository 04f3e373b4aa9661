"""Applies an OpenAPI Overlay to a document in memory.

The rules are those of https://spec.openapis.org/overlay/v1.1.0.html, which extend version 1.0.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathError, JSONPathNode

from toolcast.documents.nodes import DocumentFiles, Node
from toolcast.documents.parsing import MAX_ALIASED_VALUES, MAX_DEPTH, YamlList
from toolcast.jsontext import dump, pointer
from toolcast.names import nearest
from toolcast_gen.diagnostics import Diagnostics, Fatal, place_of

_ACTION_KEYS = ("target", "description", "update", "copy", "remove")


Location = tuple[str | int, ...]


class _EditError(Exception):
    """An action cannot be applied. The text says why."""


class _Queries(JSONPathEnvironment):
    max_recursion_depth = MAX_DEPTH + 1


def apply_overlay(file: Path, root: Node, diagnostics: Diagnostics) -> None:
    """Change the document at `root` in place. Raise `Fatal` if the overlay is invalid."""
    files = DocumentFiles(file)
    overlay = files.top(files.root)
    _check_overlay(overlay)
    diagnostics.warn_of_repeated_keys(files)
    document = _extended(overlay, root)
    if not isinstance(document.value, dict):
        raise Fatal(f"{file} extends {document.file}, which does not hold an object.")
    editor = _DocumentEditor(document.value)
    for action in overlay["actions"].elements():
        try:
            _check_action(action)
            if problem := _apply(action, editor):
                diagnostics.warn("overlay-target", action, f"{action.text('target')} {problem}")
        except _EditError as error:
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
            raise _EditError(f"unknown key {key!r}.{nearest(key, _ACTION_KEYS, most=1)}")
    if not isinstance(action.get("remove"), bool | None):
        raise _EditError("`remove` must be true or false.")
    if "update" in action and "copy" in action and not action.get("remove"):
        raise _EditError("give `update` or `copy`, not both.")


def _extended(overlay: Node, root: Node) -> Node:
    """Return the file of the document that `extends` names, or else its main file."""
    wanted = overlay.file.parent / unquote(overlay.text("extends"))
    if wanted.is_file() and not wanted.samefile(root.file):
        # A separate search, because the references that it caches would outlive the edits.
        for file in DocumentFiles(root.file, root.value).reachable:
            if wanted.samefile(file):
                return root.files.top(file)
    return root


def _apply(action: Node, editor: "_DocumentEditor") -> str | None:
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
            raise _EditError(f"`copy` must select one value, and selects {len(sources)}.")
        update = editor.copy(sources[0].value)  # The source may lie inside a target.
    elif "update" in action:
        update = action.get("update")
    else:
        return None
    if len({_kind_name(target.value) for target in targets}) > 1:
        raise _EditError("the targets must be all objects, all arrays or all primitive values.")
    for target in targets:
        editor.update(target.location, update)
    if any(map(_is_referenced_operation, targets)):
        return "is a $ref to an operation, so keys that are added beside it are ignored."
    return None


def _select(action: Node, key: str, document: Any) -> list[JSONPathNode]:
    query = action.get(key)
    if not isinstance(query, str):
        raise _EditError(f"`{key}` must be a JSONPath query, such as $.paths['/pets'].get")
    try:
        found = _Queries().find(query, document)
    except JSONPathError as error:
        raise _EditError(f"{query} is not RFC 9535 JSONPath: {error}.") from None
    return list({node.location: node for node in found}.values())


def _is_referenced_operation(target: JSONPathNode) -> bool:
    is_operation = len(target.location) == 3 and target.location[0] == "paths"
    return is_operation and isinstance(target.value, dict) and "$ref" in target.value


def _kind_name(value: Any) -> str:
    if isinstance(value, dict):
        return "an object"
    return "an array" if isinstance(value, list) else "a primitive value"


class _DocumentEditor:
    """Edits `document` in place. A change in one place never shows in another."""

    def __init__(self, document: dict[str, Any]) -> None:
        self.document = document
        self._copied = 0
        # A YAML alias makes one value appear in several places, so each place gets its own copy.
        document.update({key: self._copy(value, 1) for key, value in document.items()})
        self._copied = 0

    def copy(self, value: Any, depth: int = 0) -> Any:
        """Return a deep copy. Copies are limited, since each action could double the document."""
        if self._copied > MAX_ALIASED_VALUES:
            raise _EditError(f"the overlay adds over {MAX_ALIASED_VALUES:,} values.")
        return self._copy(value, depth)

    def update(self, location: Location, update: Any) -> None:
        """Merge into an object, append to an array, or replace a primitive value."""
        if isinstance(self._at(location), list) and not isinstance(update, list):
            update = [update]
        self._merge(location, update)

    def remove(self, locations: Iterable[Location]) -> None:
        # In reverse order, a value goes before its container and before the items ahead of it.
        for location in sorted(locations, reverse=True):
            if not location:
                raise _EditError("the whole document cannot be removed.")
            container = self._at(location[:-1])
            del container[location[-1]]
            if isinstance(container, YamlList):
                del container.texts[int(location[-1])]

    def _at(self, location: Location) -> Any:
        value: Any = self.document
        for key in location:
            value = value[key]
        return value

    def _merge(self, location: Location, update: Any) -> None:
        target = self._at(location)
        if isinstance(target, dict) and isinstance(update, dict):
            for key, value in update.items():
                target.setdefault(key, None)
                self._merge((*location, key), value)
        elif isinstance(target, YamlList) and isinstance(update, list):
            added = self.copy(update, len(location))
            target += added
            target.texts += added.texts
        elif isinstance(target, dict | list) and update is None:
            return  # An empty key in YAML, as in the specification's own example.
        elif target is None or _kind_name(target) == _kind_name(update):
            container = self._at(location[:-1])
            container[location[-1]] = self.copy(update, len(location))
            if isinstance(container, YamlList):
                container.texts[int(location[-1])] = _spelling(update)
        else:
            raise _EditError(
                f"{pointer('#', *location)} is {_kind_name(target)}, so {_kind_name(update)} "
                "cannot be merged into it. Remove it in an earlier action."
            )

    def _copy(self, value: Any, depth: int) -> Any:
        self._copied += 1
        if depth > MAX_DEPTH:
            raise _EditError(f"the document would nest more than {MAX_DEPTH} levels deep.")
        if isinstance(value, dict):
            return {key: self._copy(item, depth + 1) for key, item in value.items()}
        if not isinstance(value, list):
            return value
        items = YamlList(self._copy(item, depth + 1) for item in value)
        items.texts = list(getattr(value, "texts", None) or map(_spelling, value))
        return items


def _spelling(value: Any) -> str | None:
    """Return the text that `YamlList` keeps for an item that did not come from a YAML list."""
    if isinstance(value, dict | list):
        return None
    return value if isinstance(value, str) else dump(value)
