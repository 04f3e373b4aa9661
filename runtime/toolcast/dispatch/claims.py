"""Makes calls take turns with the mutable objects that they share, such as a database session."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import takewhile
from typing import Any, TypeVar

from toolcast.objects import is_scalar, leaves_of

T = TypeVar("T")

_THREAD_SAFE_MODULES = {"_thread", "threading", "_queue", "queue", "logging"}

_QueueKey = tuple[int, "Claim | None"]
"""An object's id, and the enclosing call that holds it. Calls inside that one queue apart."""

_queues: dict[_QueueKey, OrderedDict["Claim", None]] = {}
_lock = threading.Lock()
_holders: ContextVar[Mapping[int, "Claim"]] = ContextVar("toolcast_holders")


class Claim:
    """A call's place in the queue of each of its objects. Making it joins those queues.

    Two calls must not use the same injected object at once, in any thread or event loop. So each
    mutable object has a queue. A call joins the queues of all its objects in one step, and runs
    when it is first in each. Calls are in the same order in every queue, so they cannot deadlock:

        session: [A, B]    A and C run. B starts when both have ended.
        cache:   [C, B]

    Args:
        objects: The ids of the objects.
        wake: Called when the claim may have been granted, or would now wait for ever.
        blocks_thread: Whether this thread does nothing else while it waits.
    """

    def __init__(
        self,
        objects: Iterable[int] = (),
        wake: Callable[[], object] = lambda: None,
        *,
        blocks_thread: bool = False,
    ) -> None:
        holders = _holders.get({})
        self._keys = [(key, holders.get(key)) for key in objects]
        self._wake = wake
        self._thread, self._blocks_thread = threading.get_ident(), blocks_thread
        self._users = 1  # The scheduler, and each thread that is at work for the call.
        self._is_abandoned = False
        with _lock:
            for key in self._keys:
                _queues.setdefault(key, OrderedDict())[self] = None

    def is_granted(self) -> bool:
        with _lock:
            return all(_first(key) is self for key in self._keys)

    def would_wait_forever(self) -> bool:
        """Whether to stop waiting: for a call that was given up, or for one that cannot go on."""
        with _lock:
            if any(_first(key)._is_abandoned for key in self._keys):
                return True
            # Blocking an event loop's thread would stop that loop's calls for ever.
            return self._blocks_thread and any(
                other._thread == self._thread and not other._blocks_thread
                for key in self._keys
                for other in takewhile(lambda other: other is not self, _queues[key])
            )

    def held_during(self, work: Callable[[], T]) -> Callable[[], T]:
        """Wrap work that a thread is about to do, so that the objects stay taken until it ends."""

        def held() -> T:
            try:
                return work()
            finally:
                self.release()

        with _lock:
            self._users += 1
        return held

    @contextmanager
    def as_current(self) -> Iterator[None]:
        """Let the calls that this call makes use its objects, one after another."""
        token = _holders.set({**_holders.get({}), **{key: self for key, _ in self._keys}})
        try:
            yield
        finally:
            _holders.reset(token)

    def abandon(self) -> None:
        """If a thread is still at work for the call, tell the others not to wait for it."""
        with _lock:
            self._is_abandoned = self._users > 1
            behind = [other for key in self._keys for other in _queues.get(key, ())]
        _wake_all(behind if self._is_abandoned else ())

    def release(self) -> None:
        """End one use of the objects. The last one leaves the queues."""
        with _lock:
            self._users -= 1
            if self._users:
                return
            for key in self._keys:
                queue = _queues.setdefault(key, OrderedDict())  # A forked child has none.
                queue.pop(self, None)
                if not queue:
                    del _queues[key]
            next_up = [_first(key) for key in self._keys if key in _queues]
        _wake_all(next_up)


def _first(key: _QueueKey) -> Claim:
    return next(iter(_queues[key]))


def _wake_all(claims: Iterable[Claim]) -> None:
    for claim in claims:
        with suppress(RuntimeError):  # Its event loop has closed.
            claim._wake()


def _reset_in_child() -> None:
    """Forget the parent's calls, which a forked child does not have."""
    _queues.clear()
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_reset_in_child
    )


def shared_objects(injected: Mapping[str, Any], thread_safe: Collection[str]) -> set[int]:
    """Return the `id` of each mutable object among a call's values, unless it is thread-safe."""
    return {
        id(part)
        for key, value in injected.items()
        if key not in thread_safe
        for part in leaves_of(value)
        if not is_scalar(part) and type(part).__module__ not in _THREAD_SAFE_MODULES
    }
