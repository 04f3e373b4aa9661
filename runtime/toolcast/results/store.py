"""Keeps large results, downloads and omissions in memory, for the user whose call made them.

Each toolset has one `ResultStore`, and those of one package share their omissions. A call uses
it through a `UserStore`, which reaches only what belongs to the call's `Owner`.
"""

import hashlib
import inspect
import os
import secrets
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum
from types import MethodType, SimpleNamespace
from typing import Any, Generic, TypeVar

from toolcast import jsontext
from toolcast.caching import cached_property
from toolcast.objects import SCALARS, is_identity_name
from toolcast.results.files import File
from toolcast.results.result import parsed_output
from toolcast.results.write_back import Omissions

T = TypeVar("T")

_MAX_RESULT_BYTES, _MAX_OMISSION_BYTES = 64 * 2**20, 32 * 2**20
_MAX_PARSED_BYTES = 4 * 2**20  # Of JSON text. The body that was read last stays parsed anyway.
_MAX_CHECKED_OUTPUTS = 1_000  # No model's context holds more.
_BYTES_PER_ENTRY = 1024  # Counted for each value's id and owner, which bounds their number too.
_MAX_OBJECT_DEPTH = 4

# One lock serves all stores, so that a fork can wait for it and leave the child a usable store.
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Owner:
    """A value that says whose call it is, such as a user's id or a whole context, as it is now.

    It keeps no object of the value alive, because a context may hold a database session. Plain
    data is reduced to a hash, and each other object to a `_WeakObject`.

    `is_user` says that the value came from the `user` option. An object in it that has an id is
    then compared by its class and all its attributes, even without `__eq__`. That is stricter than
    the `user_identity` of a paused run, which must also hold in another process.
    """

    def __init__(
        self, value: Any, depth: int = _MAX_OBJECT_DEPTH, *, is_user: bool = False
    ) -> None:
        self._depth, self._is_user = depth, is_user
        self._objects: list[_WeakObject] = []
        self.hash = hashlib.sha256(self._describe(value, ()).encode(errors="replace")).digest()
        """The same for all owners that match."""

    def matches(self, other: "Owner") -> bool:
        """Say whether the two values were equal."""
        pairs = zip(self._objects, other._objects, strict=True)
        return self.hash == other.hash and all(mine.matches(theirs) for mine, theirs in pairs)

    def _describe(self, value: Any, parents: tuple[int, ...]) -> str:
        if isinstance(value, (*SCALARS, bytearray)):
            # The repr of a subclass of str may hide its text, as that of a secret does.
            is_text = isinstance(value, str) and not isinstance(value, Enum)
            return str.__repr__(value) if is_text else repr(value)
        if id(value) in parents:
            return "<cycle>"
        parents = (*parents, id(value))
        if isinstance(value, dict):
            parts = sorted(value.items(), key=lambda entry: repr(entry[0]))
            return f"{{{self._describe(parts, parents)}}}"
        if isinstance(value, Set):
            return f"<{self._describe(sorted(value, key=repr), parents)}>"
        if isinstance(value, list | tuple):
            items = ",".join(self._describe(item, parents) for item in value)
            return f"{type(value)}[{items}]"  # Two kinds of named tuple may be two kinds of user.
        if isinstance(value, MethodType):  # Each lookup makes a new one.
            return self._describe((value.__self__, value.__func__), parents)
        self._objects.append(_WeakObject(value, self._depth, self._is_user))
        return "<object>"


class _WeakObject:
    """Stands for an object in an `Owner`: a weak reference, and its state if that counts."""

    def __init__(self, value: Any, depth: int, is_user: bool) -> None:
        self._type = type(value)
        by_value = inspect.isfunction(self._type.__eq__) or self._type is SimpleNamespace
        if is_user and not by_value:
            attributes = getattr(value, "__dict__", {})
            by_value = any(
                attributes[key] is not None for key in attributes if is_identity_name(key)
            )
        state = object.__getstate__(value) if by_value and depth else None  # Slots included.
        self._state = Owner(state, depth - 1, is_user=is_user) if state else None
        try:
            self._get: Any = weakref.ref(value)
        except TypeError:
            # With no state to go by, the object must stay, or a new one could get its id.
            kept = None if self._state else value
            self._get = lambda: kept

    def matches(self, other: "_WeakObject") -> bool:
        mine, theirs = self._get(), other._get()
        if mine is not None and theirs is not None:
            if mine is theirs:
                return True
            if not (self._state and other._state):
                with suppress(Exception):  # Some values, such as arrays, refuse to be compared.
                    return bool(mine == theirs)
        if self._type is not other._type or not (self._state and other._state):
            return False
        return self._state.matches(other._state)


class _Store(Generic[T]):
    """Values by a random id. When it is full, the least recently used ones go. Thread-safe."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self.size = 0
        self._entries: OrderedDict[str, tuple[Owner, T, int]] = OrderedDict()

    def put(self, value: T, size: int, owner: Owner) -> str | None:
        """Store a value of `size` bytes. Return its id, or None if it is larger than the store."""
        size += _BYTES_PER_ENTRY
        if size > self._max_bytes:
            return None
        key = secrets.token_hex(12)
        with _lock:
            self._entries[key] = (owner, value, size)
            self.size += size
            evicted = []  # Freed outside the lock, since an object may have a finalizer.
            while self.size > self._max_bytes:
                evicted.append(self._entries.popitem(last=False)[1])
                self.size -= evicted[-1][2]
        return key

    def get(self, key: str, owner: Owner) -> T | None:
        """Return a stored value, or None if there is none or it belongs to another owner."""
        with _lock:
            entry = self._entries.get(key)
        if entry is None or not entry[0].matches(owner):
            return None
        with _lock:
            if key in self._entries:
                self._entries.move_to_end(key)
        return entry[1]

    def with_hash(self, hash: bytes) -> list[tuple[Owner, T]]:
        """Return the values whose owner has this hash, each with that owner, the newest first."""
        with _lock:
            entries = reversed(self._entries.values())
            return [(owner, value) for owner, value, _ in entries if owner.hash == hash]


@dataclass
class ParsedBody:
    """A stored body that is being read, so that its pages need not parse and query it again."""

    value: Any
    size: int
    selections: dict[str, Any] = field(default_factory=dict)
    """What the latest queries selected."""


@dataclass(frozen=True)
class _Remembered:
    omissions: Omissions
    stable_identity: Owner | None  # See `UserStore`.
    toolset: object
    credentials_hash: bytes


_omissions_by_package: weakref.WeakKeyDictionary[object, _Store[_Remembered]]
_omissions_by_package = weakref.WeakKeyDictionary()


class ResultStore:
    """What one toolset remembers, for all its users.

    An application may make a toolset for each request. So omissions are also known to the other
    toolsets of its `package` that have the same `secrets`.
    """

    def __init__(
        self,
        package: object = None,
        secrets: Set[str] = frozenset(),
        max_bytes: int = _MAX_RESULT_BYTES,
    ) -> None:
        self.identity, self.credentials_hash = object(), Owner(secrets).hash
        self.results: _Store[bytes | File] = _Store(max_bytes)  # JSON texts, and downloads.
        # These have their own bound, so that a few large results cannot make a write unguarded.
        own: _Store[_Remembered] = _Store(_MAX_OMISSION_BYTES)
        self.omissions = _omissions_by_package.setdefault(package or self, own)
        self._parsed: dict[str, ParsedBody] = {}

    def parsed(self, result_id: str, text: bytes) -> ParsedBody:
        body = self._parsed.get(result_id) or ParsedBody(parsed_output(text.decode()), len(text))
        with _lock:
            self._parsed.pop(result_id, None)
            while sum(other.size for other in self._parsed.values()) > _MAX_PARSED_BYTES:
                del self._parsed[next(iter(self._parsed))]
            self._parsed[result_id] = body
        return body


class UserStore:
    """One user's part of a `ResultStore`. `identity` is any value that says who the user is.

    Without a `user` option the identity is the whole context, which may hold a new session in each
    request. Omissions are therefore also matched by `stable_identity`, which returns the context's
    ids and credentials. Results and files are not.
    """

    def __init__(
        self, store: ResultStore, identity: Any, stable_identity: Callable[[], Any] | None = None
    ) -> None:
        self._store = store
        self._identity = identity
        self._stable_identity = stable_identity

    @cached_property
    def _stable_owner(self) -> Owner | None:
        return Owner(self._stable_identity()) if self._stable_identity else None

    @cached_property
    def _owner(self) -> Owner:
        # Most calls store nothing, and need none.
        return Owner(self._identity, is_user=self._stable_identity is None)

    def put_body(self, text: str) -> str | None:
        """Store a body's JSON text. Return its `result_id`, or None if it is too large."""
        data = text.encode(errors="replace")
        return self._store.results.put(data, len(data), self._owner)

    def put_file(self, file: File) -> str | None:
        """Store a file. Return its `handle`, or None if it is too large."""
        return self._store.results.put(file, len(file.data), self._owner)

    def put_output(self, output: str, *, is_reply: bool) -> str | None:
        """Like `put_body`, for an output that the model has seen. A digest keeps its own id."""
        shown = parsed_output(output)
        head = shown if isinstance(shown, dict) else {}
        if isinstance(own_id := head.get("result_id"), str) and self.has(own_id):
            return own_id
        return self.put_body(jsontext.dump(head.get("body", shown) if is_reply else shown))

    def has(self, result_id: str) -> bool:
        return self._store.results.get(result_id, self._owner) is not None

    def body(self, result_id: str) -> ParsedBody | None:
        found = self._store.results.get(result_id, self._owner)
        return self._store.parsed(result_id, found) if isinstance(found, bytes) else None

    def file(self, handle: str) -> File | None:
        found = self._store.results.get(handle, self._owner)
        return found if isinstance(found, File) else None

    def remember(self, omissions: Omissions) -> None:
        if omissions.size:
            store = self._store
            entry = _Remembered(
                omissions, self._stable_owner, store.identity, store.credentials_hash
            )
            store.omissions.put(entry, omissions.size, self._owner)

    def omissions(self, most: int = _MAX_CHECKED_OUTPUTS) -> list[Omissions]:
        """Return what the user's latest outputs cut or masked, the newest first."""
        store, found = self._store, []
        entries = store.omissions.with_hash(self._owner.hash) if store.omissions.size else ()
        for owner, entry in entries:
            omissions, stable_identity = entry.omissions, entry.stable_identity
            if entry.credentials_hash != store.credentials_hash:
                continue
            if entry.toolset is not store.identity:
                omissions = omissions.for_another_toolset()
            if owner.matches(self._owner):
                found.append(omissions)
            elif (
                stable_identity
                and self._stable_owner
                and stable_identity.matches(self._stable_owner)
            ):
                found.append(replace(omissions, result_id=None))  # A refusal must not name it.
            if len(found) == most:
                break
        return found
