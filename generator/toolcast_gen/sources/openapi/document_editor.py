"""Merges values into a loaded document, and removes values from it, for an overlay."""

from collections.abc import Iterable
from typing import Any

from toolcast.documents.yaml12 import MAX_ALIASED_VALUES, MAX_DEPTH, YamlList
from toolcast.jsontext import dump, pointer

Location = tuple[str | int, ...]


class EditError(Exception):
    """An action cannot be applied. The text says why."""


def kind_name(value: Any) -> str:
    if isinstance(value, dict):
        return "an object"
    return "an array" if isinstance(value, list) else "a primitive value"


class DocumentEditor:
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
            raise EditError(f"the overlay adds over {MAX_ALIASED_VALUES:,} values.")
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
                raise EditError("the whole document cannot be removed.")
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
        elif target is None or kind_name(target) == kind_name(update):
            container = self._at(location[:-1])
            container[location[-1]] = self.copy(update, len(location))
            if isinstance(container, YamlList):
                container.texts[int(location[-1])] = _spelling(update)
        else:
            raise EditError(
                f"{pointer('#', *location)} is {kind_name(target)}, so {kind_name(update)} "
                "cannot be merged into it. Remove it in an earlier action."
            )

    def _copy(self, value: Any, depth: int) -> Any:
        self._copied += 1
        if depth > MAX_DEPTH:
            raise EditError(f"the document would nest more than {MAX_DEPTH} levels deep.")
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
