"""The I/O of HTTP: owns the clients, and carries out the attempts that an exchange asks for."""

import threading
import time
from collections.abc import Generator, Mapping
from contextlib import aclosing, closing
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx2

from toolcast import threads
from toolcast.errors import APIError
from toolcast.http.auth import authenticate
from toolcast.http.exchange import DEFAULT_MAX_RETRIES, Attempt, Outcome, Reply, exchange
from toolcast.http.replies import result_of
from toolcast.http.request import Request
from toolcast.http.secrets import Secrets
from toolcast.http.wire import Wire
from toolcast.manifest import Entry, Scheme
from toolcast.options import Context, Options
from toolcast.results import DEFAULT_MAX_OUTPUT, Result, failed

MAX_REPLY_BYTES = 32 * 2**20
_DEFAULT_TIMEOUT_SECONDS = 30


class Sender:
    def __init__(self, schemes: Mapping[str, Scheme], options: Options) -> None:
        self._schemes = schemes
        self._options = options
        self._lock = threading.Lock()
        self._own: httpx2.Client | None = None
        self._own_async: dict[object, httpx2.AsyncClient] = {}  # Connections belong to one loop.

    def build(
        self, entry: Entry, request: Request, context: Context
    ) -> tuple[httpx2.Request, Secrets]:
        """Return the HTTP request that `send` would start with, and the secrets in it."""
        return self._build(entry, request, context, self._client())

    def send(self, entry: Entry, request: Request, context: Context) -> Result:
        # A client that the application gave is never bypassed: it may be a mock or hold a proxy.
        if "async_http_client" in self._options and "http_client" not in self._options:
            return threads.wait_for(self.asend(entry, request, context))
        client = self._client()
        built, secrets = self._build(entry, request, context, client)
        steps = self._steps(built, secrets)
        with secrets.masked_in_logs():
            step = next(steps)
            while isinstance(step, Attempt):
                time.sleep(step.wait)
                step = steps.send(_attempt(client, step))
        return step

    async def asend(self, entry: Entry, request: Request, context: Context) -> Result:
        import asyncio

        if "http_client" in self._options and "async_http_client" not in self._options:
            return await threads.off_loop(lambda: self.send(entry, request, context))
        client = self._async_client(asyncio.get_running_loop())
        # Off the loop, because a credential's function may refresh a token and a file may be read.
        built, secrets = await threads.off_loop(
            lambda: self._build(entry, request, context, client)
        )
        steps = self._steps(built, secrets)
        with secrets.masked_in_logs():
            step = next(steps)
            while isinstance(step, Attempt):
                await asyncio.sleep(step.wait)
                step = steps.send(await _aattempt(client, step))
        return step

    def close(self) -> None:
        with self._lock:
            client, self._own = self._own, None
        if client:
            client.close()

    async def aclose(self) -> None:
        import asyncio

        self.close()
        if client := self._own_async.pop(asyncio.get_running_loop(), None):
            await client.aclose()

    def _build(
        self,
        entry: Entry,
        request: Request,
        context: Context,
        client: httpx2.Client | httpx2.AsyncClient,
    ) -> tuple[httpx2.Request, Secrets]:
        auth = authenticate(entry["route"], self._schemes, self._options, context)
        return Wire(entry, self._schemes, self._options).build(request, auth, client), auth.secrets

    def _steps(
        self, request: httpx2.Request, secrets: Secrets
    ) -> Generator[Attempt | Result, Outcome, None]:
        limit = self._options.get("max_output", DEFAULT_MAX_OUTPUT)
        retries = self._options.get("max_retries", DEFAULT_MAX_RETRIES)
        end = yield from exchange(request, secrets, retries)
        yield result_of(end, secrets, limit) if isinstance(end, Reply) else failed(end, limit)

    def _client(self) -> httpx2.Client:
        if "http_client" in self._options:
            return self._options["http_client"]
        with self._lock:
            self._own = self._own or httpx2.Client(**_own_client_options())
            return self._own

    def _async_client(self, loop: Any) -> httpx2.AsyncClient:
        if "async_http_client" in self._options:
            return self._options["async_http_client"]
        with self._lock:
            if loop not in self._own_async:
                live: dict[Any, httpx2.AsyncClient] = self._own_async
                self._own_async = {old: c for old, c in live.items() if not old.is_closed()}
                self._own_async[loop] = httpx2.AsyncClient(**_own_client_options())
            return self._own_async[loop]


def _own_client_options() -> dict[str, Any]:
    # A cookie set in reply to one user's call must not travel with another's.
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    return {"timeout": _DEFAULT_TIMEOUT_SECONDS, "cookies": no_cookies}


def _send_options(attempt: Attempt) -> dict[str, Any]:
    auth = httpx2.USE_CLIENT_DEFAULT if attempt.trusted else None
    return {"stream": True, "follow_redirects": False, "auth": auth}


def _attempt(client: httpx2.Client, attempt: Attempt) -> Outcome:
    try:
        with closing(client.send(attempt.request, **_send_options(attempt))) as response:
            content = bytearray()
            for chunk in response.iter_bytes():
                _append(content, chunk, response)
            return Reply(response, bytes(content))
    except httpx2.HTTPError as error:
        return error


async def _aattempt(client: httpx2.AsyncClient, attempt: Attempt) -> Outcome:
    try:
        async with aclosing(
            await client.send(attempt.request, **_send_options(attempt))
        ) as response:
            content = bytearray()
            async for chunk in response.aiter_bytes():
                _append(content, chunk, response)
            return Reply(response, bytes(content))
    except httpx2.HTTPError as error:
        return error


def _append(content: bytearray, chunk: bytes, response: httpx2.Response) -> None:
    content += chunk
    if len(content) > MAX_REPLY_BYTES:
        raise APIError(
            f"The API answered with status {response.status_code}, but the reply is over the "
            f"limit of {MAX_REPLY_BYTES // 2**20} MiB and was not read. Ask for less.",
            status=response.status_code,
        )
