"""Makes an application's own HTTP client safe in a forked process, or refuses to use it.

A child inherits its parent's open connections. If both use one, a reply can reach the wrong
process. httpx2 has no public way to empty a pool, so this module alone uses its internals.
"""

import copy
import os
from weakref import WeakKeyDictionary, WeakSet

import httpx2

from toolcast.errors import SetupError

_Client = httpx2.Client | httpx2.AsyncClient
_WITHOUT_CONNECTIONS = (httpx2.MockTransport, httpx2.ASGITransport, httpx2.WSGITransport)

_watched: WeakSet[_Client] = WeakSet()
_unsafe: WeakKeyDictionary[_Client, str] = WeakKeyDictionary()  # With the transport's class name.
_inherited: list[object] = []  # Kept, since the garbage collector would close their connections.
_process = os.getpid()


def watch(client: _Client) -> None:
    """Give a client an empty connection pool in every process that is forked from now on."""
    _after_fork()
    _watched.add(client)


def require_safe(client: _Client) -> None:
    """Note that a client is in use. Raise SetupError if it may share another's connections."""
    _after_fork()  # Some servers, such as uWSGI, fork without running Python's hooks.
    if transport := _unsafe.get(client):
        raise SetupError(
            "This HTTP client was used before the process was forked, and toolcast cannot reset "
            f"its transport, {transport}. Processes that share a connection can get each other's "
            "replies. Create the client and the toolset after the fork."
        )
    if not client.is_closed:  # As `send` would, if a call did not use a copy of the client.
        client._state = type(client._state).OPENED


def _after_fork() -> None:
    global _process
    if _process == os.getpid():
        return
    _process = os.getpid()
    for client in list(_watched):
        was_used = client._state.name != "UNOPENED"
        for transport in filter(None, [client._transport, *client._mounts.values()]):
            if isinstance(transport, httpx2.HTTPTransport | httpx2.AsyncHTTPTransport):
                _empty_pool(transport)
            elif was_used and not isinstance(transport, _WITHOUT_CONNECTIONS):
                _unsafe[client] = type(transport).__name__


def _empty_pool(transport: httpx2.HTTPTransport | httpx2.AsyncHTTPTransport) -> None:
    """Replace a transport's pool by one with the same settings, no connections and a free lock."""
    _inherited.append(transport._pool)
    pool = transport._pool = copy.copy(transport._pool)
    pool._connections, pool._requests = [], []
    pool._optional_thread_lock = type(pool._optional_thread_lock)()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
