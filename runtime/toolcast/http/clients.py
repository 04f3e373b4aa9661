"""The HTTP clients of a toolset, and how they survive a fork.

A toolset uses the application's clients, or its own, which it opens on first use. A forked child
inherits its parent's open connections, and if both use one, a reply can reach the wrong process.
So a child opens its own clients, and empties the pools of the application's.
"""

import copy
import os
import threading
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary, WeakSet

import httpx2

from toolcast.errors import SetupError
from toolcast.package.options import Options

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

AnyClient = httpx2.Client | httpx2.AsyncClient
ClientT = TypeVar("ClientT", bound=AnyClient)

_DEFAULT_TIMEOUT_SECONDS = 30
_OPTION_FOR = {httpx2.Client: "http_client", httpx2.AsyncClient: "async_http_client"}
_WITHOUT_CONNECTIONS = (httpx2.MockTransport, httpx2.ASGITransport, httpx2.WSGITransport)

_given: WeakSet[AnyClient] = WeakSet()  # The application's clients.
_used: WeakSet[AnyClient] = WeakSet()  # httpx2 cannot tell, since calls go through copies.
_unsafe: WeakKeyDictionary[AnyClient, str] = WeakKeyDictionary()  # With the reason.
_inherited: list[object] = []  # Kept, since the garbage collector would close their connections.
_process = os.getpid()


class Clients:
    """The clients that the application gave, and the toolset's own for each process.

    Making it raises TypeError if an option holds a client of the wrong kind.
    """

    def __init__(self, options: Options) -> None:
        self.given = _checked(options.get("http_client"), httpx2.Client)
        self.given_async = _checked(options.get("async_http_client"), httpx2.AsyncClient)
        # A forked child gets its own entry. It keeps its parent's too, because the garbage
        # collector would otherwise close connections that the parent still uses.
        self._by_process: dict[int, OwnClients] = {}

    @property
    def own(self) -> "OwnClients":
        """The clients that the toolset opens in this process."""
        process = os.getpid()
        return self._by_process.get(process) or self._by_process.setdefault(process, OwnClients())


class OwnClients:
    """One sync client, and an async client for each event loop, since connections belong to one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._client: httpx2.Client | None = None
        self._by_loop: dict[
            AbstractEventLoop, tuple[httpx2.AsyncClient, AsyncGenerator[None, None]]
        ] = {}

    def get(self) -> httpx2.Client:
        with self._lock:
            self._client = self._client or httpx2.Client(timeout=_DEFAULT_TIMEOUT_SECONDS)
            return self._client

    async def aget(self) -> httpx2.AsyncClient:
        import asyncio

        loop = asyncio.get_running_loop()
        if held := self._by_loop.get(loop):
            return held[0]
        client = httpx2.AsyncClient(timeout=_DEFAULT_TIMEOUT_SECONDS)
        closer = _closer(client)
        await anext(closer)
        with self._lock:
            live = {other: held for other, held in self._by_loop.items() if not other.is_closed()}
            self._by_loop = live | {loop: (client, closer)}
        return client

    def close(self) -> None:
        with self._lock:
            client, self._client, self._by_loop = self._client, None, {}
        if client:
            client.close()

    async def aclose(self) -> None:
        import asyncio

        held = self._by_loop.get(asyncio.get_running_loop())
        self.close()
        if held:
            await held[1].aclose()


def for_one_call(client: ClientT) -> ClientT:
    """Return a copy of a client that shares its connections and settings, but not its cookie jar.

    The copy starts with the cookies that the application put in the client. Cookies that a server
    sets stay in the copy, so they cannot travel with another user's call.
    """
    _after_fork()  # Some servers, such as uWSGI, fork without running Python's hooks.
    if reason := _unsafe.get(client):
        raise SetupError(
            f"This HTTP client was made before the process was forked, and {reason}. Processes "
            "that share a connection can get each other's replies. Create the client and the "
            "toolset after the fork."
        )
    _used.add(client)
    copied = copy.copy(client)
    copied.cookies = httpx2.Cookies(client.cookies)
    return copied


async def _closer(client: httpx2.AsyncClient) -> AsyncGenerator[None, None]:
    """Close a client when its loop ends or the toolset is dropped.

    asyncio finalizes a started async generator at those times, and does so in the right loop.
    """
    try:
        yield
    finally:
        await client.aclose()


def _checked(client: Any, expected: type[ClientT]) -> ClientT | None:
    if client is None:
        return None
    if hasattr(client, "token_auth"):  # Authlib adds its token in `request`, and not in `send`.
        raise TypeError(
            f"{_OPTION_FOR[expected]} cannot be Authlib's {type(client).__name__}, which would "
            "send no token. Give a function that returns its access token, as in "
            'credentials={"OAuth": access_token}. docs/http.md has a recipe.'
        )
    if isinstance(client, expected):
        _after_fork()
        _given.add(client)
        return client
    found, hint = type(client), ""
    if any(base.__module__.partition(".")[0] == "httpx" for base in found.__mro__):
        hint = " toolcast uses the httpx2 package, which cannot send through a client of httpx."
    for kind, option in _OPTION_FOR.items():
        if isinstance(client, kind):
            hint = f" Pass it as {option}."
    raise TypeError(
        f"{_OPTION_FOR[expected]} must be an httpx2.{expected.__name__}, and this is "
        f"{found.__module__}.{found.__qualname__}.{hint}"
    )


def _after_fork() -> None:
    """In a new process, reset each of the application's clients, or mark it as unsafe."""
    global _process
    if _process == os.getpid():
        return
    _process = os.getpid()
    for client in list(_given):
        try:
            if transport := _empty_pools(client):
                _unsafe[client] = f"toolcast cannot reset its transport, {transport}"
        except AttributeError:
            _unsafe[client] = f"toolcast cannot reset a client of httpx2 {httpx2.__version__}"


def _empty_pools(client: AnyClient) -> str | None:
    """Give a client empty connection pools. Return the name of a used transport that has none.

    httpx2 has no public way to do this, so this is the one function that uses its private names.
    Each is read before it is set, so that a version without it raises AttributeError.
    """
    unknown = None
    was_used = client in _used or client._state.name != "UNOPENED"
    for transport in filter(None, [client._transport, *client._mounts.values()]):
        if isinstance(transport, httpx2.HTTPTransport | httpx2.AsyncHTTPTransport):
            _inherited.append(transport._pool)
            pool = transport._pool = copy.copy(transport._pool)
            for name in ("_connections", "_requests", "_optional_thread_lock"):
                setattr(pool, name, type(getattr(pool, name))())
        elif was_used and not isinstance(transport, _WITHOUT_CONNECTIONS):
            unknown = type(transport).__name__
    return unknown


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
