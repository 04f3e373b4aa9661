"""The HTTP clients that a toolset opens for itself, each on its first use."""

import threading
from collections.abc import AsyncGenerator
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import TYPE_CHECKING, Any

import httpx2

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_DEFAULT_TIMEOUT_SECONDS = 30

_Held = tuple[httpx2.AsyncClient, AsyncGenerator[None, None]]


class OwnClients:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._client: httpx2.Client | None = None
        self._by_loop: dict[AbstractEventLoop, _Held] = {}  # Connections belong to one loop.

    def get(self) -> httpx2.Client:
        with self._lock:
            self._client = self._client or httpx2.Client(**_settings())
            return self._client

    async def aget(self) -> httpx2.AsyncClient:
        import asyncio

        loop = asyncio.get_running_loop()
        if held := self._by_loop.get(loop):
            return held[0]
        client = httpx2.AsyncClient(**_settings())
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


async def _closer(client: httpx2.AsyncClient) -> AsyncGenerator[None, None]:
    """asyncio finishes a started generator in its own loop, once it is dropped or the loop ends."""
    try:
        yield
    finally:
        await client.aclose()


def _settings() -> dict[str, Any]:
    # A cookie set in reply to one user's call must not travel with another's.
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    return {"timeout": _DEFAULT_TIMEOUT_SECONDS, "cookies": no_cookies}
