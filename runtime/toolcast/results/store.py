"""Keeps whole results in memory, so that a model can read what a digest left out."""

import os
import secrets
import threading
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

DEFAULT_MAX_STORED_BYTES = 64 * 1024 * 1024
_BYTES_PER_ENTRY = 4096  # Counted for each result's id and owner, which bounds their number too.

# One lock serves all stores, so that a fork can wait for it and leave the child a usable store.
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@dataclass(frozen=True, repr=False)
class Owner:
    """Who made a call. Only an equal owner can read its stored result."""

    context: Mapping[str, Any]
    scope: object = None


class ResultStore:
    """JSON texts by id. When it is full, the least recently used ones go. Thread-safe."""

    def __init__(self, max_bytes: int = DEFAULT_MAX_STORED_BYTES) -> None:
        self._max_bytes = max_bytes
        self._bytes = 0
        self._entries: OrderedDict[str, tuple[Owner, bytes]] = OrderedDict()

    def put(self, text: str, owner: Owner) -> str | None:
        """Store a text and return its id, or None if it is larger than the whole store."""
        data = text.encode(errors="replace")
        if len(data) + _BYTES_PER_ENTRY > self._max_bytes:
            return None
        result_id = secrets.token_hex(12)
        entry = (Owner(_snapshot(dict(owner.context)), owner.scope), data)
        evicted = []  # Freed outside the lock, since a context's objects may have finalizers.
        with _lock:
            self._entries[result_id] = entry
            self._bytes += len(data) + _BYTES_PER_ENTRY
            while self._bytes > self._max_bytes:
                evicted.append(self._entries.popitem(last=False)[1])
                self._bytes -= len(evicted[-1][1]) + _BYTES_PER_ENTRY
        return result_id

    def get(self, result_id: str, owner: Owner) -> str | None:
        """Return a stored text, or None if there is none or it belongs to another owner."""
        with _lock:
            entry = self._entries.get(result_id)
        if entry is None or not _are_equal(entry[0], owner):
            return None
        with _lock:
            if result_id in self._entries:
                self._entries.move_to_end(result_id)
        return entry[1].decode()

    def holds_any(self, owner: Owner) -> bool:
        with _lock:
            entries = list(self._entries.values())
        return any(_are_equal(stored, owner) for stored, _ in entries)


def _snapshot(value: Any, depth: int = 8) -> Any:
    """Copy plain containers, so that reusing one for another user does not change the owner."""
    if depth and type(value) is dict:
        return {key: _snapshot(item, depth - 1) for key, item in value.items()}
    if depth and type(value) in (list, tuple, set):
        return type(value)(_snapshot(item, depth - 1) for item in value)
    return value


def _are_equal(stored: Owner, asking: Owner) -> bool:
    try:
        return bool(stored.scope == asking.scope and stored.context == dict(asking.context))
    except Exception:  # Some values, such as arrays, refuse to be compared.
        return False
