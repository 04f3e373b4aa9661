"""Runs the `on_unauthorized` hook, once for all the calls that sent the same expired credential.

A refresh token can often be used only once, so calls that get a 401 together must not each use it.
"""

import os
import re
import threading
from collections.abc import Callable
from contextvars import ContextVar
from weakref import WeakValueDictionary

import httpx2

from toolcast.concurrency import threads
from toolcast.concurrency.deadline import current_deadline
from toolcast.http.auth import AuthValues, NamedValue, is_public, named_values

_PER_REQUEST = re.compile(r"idempoten|correlation|(request|trace).?id|traceparent", re.IGNORECASE)

_in_hook: ContextVar[bool] = ContextVar("toolcast_in_unauthorized_hook", default=False)


class _Shared:
    """What the running calls that sent the same credentials have in common."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.refreshes = 0


_shared: WeakValueDictionary[tuple[int, frozenset[NamedValue]], _Shared] = WeakValueDictionary()


class Refresh:
    """Renews one call's credentials after a 401. Make it before the request is sent."""

    def __init__(
        self, hook: Callable[[], object], request: httpx2.Request, auth: AuthValues
    ) -> None:
        self._hook = hook
        given = (value for named in auth.values() for value in named.items())
        credentials = frozenset(filter(_may_be_credential, given))
        self._sent = _credentials_in(request)
        # The key has the process id, because a lock that is held at a fork stays held in the child.
        self._shared = _shared.setdefault((os.getpid(), credentials), _Shared())
        self._refreshes_before = self._shared.refreshes

    def renew(self, rebuild: Callable[[], httpx2.Request]) -> httpx2.Request | None:
        """Return the request with new credentials, or None if they have not changed.

        The hook is skipped if another call has run it meanwhile, and that has changed them.
        """
        shared, deadline = self._shared, current_deadline()
        if _in_hook.get():  # The hook itself made this call.
            return None
        if not shared.lock.acquire(timeout=min(deadline.remaining(), threading.TIMEOUT_MAX)):
            return None
        try:
            if shared.refreshes > self._refreshes_before and (request := self._changed(rebuild)):
                return request
            if not deadline.remaining():
                return None
            token = _in_hook.set(True)
            try:
                threads.resolve(self._hook())
            finally:
                _in_hook.reset(token)
            shared.refreshes += 1
            return self._changed(rebuild)
        finally:
            shared.lock.release()

    def _changed(self, rebuild: Callable[[], httpx2.Request]) -> httpx2.Request | None:
        request = rebuild()
        return request if _credentials_in(request) != self._sent else None


def _credentials_in(request: httpx2.Request) -> set[NamedValue]:
    return set(filter(_may_be_credential, named_values(request)))


def _may_be_credential(value: NamedValue) -> bool:
    """Say whether a value may be a credential. One that is new for each request is not."""
    name, _ = value
    return not is_public(name) and not _PER_REQUEST.search(name)
