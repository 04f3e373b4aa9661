"""The I/O of HTTP: carries out the attempts that an exchange asks for."""

import time
from collections.abc import Generator, Mapping
from contextlib import aclosing, closing, suppress
from typing import Any

import httpx2

from toolcast.concurrency import threads
from toolcast.errors import APIError
from toolcast.http.auth import authenticate
from toolcast.http.clients import OwnClients
from toolcast.http.exchange import DEFAULT_MAX_RETRIES, Attempt, Outcome, Reply, exchange
from toolcast.http.replies import result_of
from toolcast.http.request import Request
from toolcast.http.secrets import Secrets
from toolcast.http.wire import AnyClient, Wire
from toolcast.package.manifest import Entry, Scheme
from toolcast.package.options import Context, Options
from toolcast.results.result import DEFAULT_MAX_OUTPUT, Result, failed

MAX_REPLY_BYTES = 32 * 2**20
MAX_REPLY_SECONDS = 300  # A timeout is for each read, so it never ends a stream of events.
_NO_REPLY = (httpx2.HTTPError, ValueError)  # httpx2 raises the second for a malformed Location.


class Sender:
    """A client that the application gave is never bypassed: it may be a mock or hold a proxy."""

    def __init__(self, schemes: Mapping[str, Scheme], options: Options) -> None:
        self._schemes = schemes
        self._options = options
        self._given = options.get("http_client")
        self._given_async = options.get("async_http_client")
        self._own = OwnClients()

    def build(
        self, entry: Entry, request: Request, context: Context, client: AnyClient | None = None
    ) -> tuple[httpx2.Request, Secrets]:
        """Return the HTTP request that `send` would start with, and the secrets in it."""
        client = client or self._given or self._given_async or self._own.get()
        auth = authenticate(entry["route"], self._schemes, self._options, context)
        return Wire(entry, self._schemes, self._options).build(request, auth, client), auth.secrets

    def send(self, entry: Entry, request: Request, context: Context) -> Result:
        built, secrets = self.build(entry, request, context)
        if self._given_async and not self._given:
            built.headers["Connection"] = "close"  # It would outlive the loop that it belongs to.
            return threads.wait_for(self._aexchange(self._given_async, built, secrets))
        client = self._given or self._own.get()
        steps = self._steps(client, built, secrets)
        with secrets.masked_in_logs():
            step = next(steps)
            while isinstance(step, Attempt):
                time.sleep(step.wait)
                step = steps.send(_attempt(client, step))
        return step

    async def asend(self, entry: Entry, request: Request, context: Context) -> Result:
        if self._given and not self._given_async:
            return await threads.off_loop(lambda: self.send(entry, request, context))
        client = self._given_async or await self._own.aget()
        # Off the loop, because a credential's function may refresh a token and a file may be read.
        built, secrets = await threads.off_loop(lambda: self.build(entry, request, context, client))
        return await self._aexchange(client, built, secrets)

    def close(self) -> None:
        self._own.close()

    async def aclose(self) -> None:
        await self._own.aclose()

    async def _aexchange(
        self, client: httpx2.AsyncClient, request: httpx2.Request, secrets: Secrets
    ) -> Result:
        import asyncio

        steps = self._steps(client, request, secrets)
        with secrets.masked_in_logs():
            step = next(steps)
            while isinstance(step, Attempt):
                await asyncio.sleep(step.wait)
                step = steps.send(await _aattempt(client, step))
        return step

    def _steps(
        self, client: AnyClient, request: httpx2.Request, secrets: Secrets
    ) -> Generator[Attempt | Result, Outcome, None]:
        limit = self._options.get("max_output", DEFAULT_MAX_OUTPUT)
        retries = self._options.get("max_retries", DEFAULT_MAX_RETRIES)
        has_auth = client.auth is not None or bool(request.url.userinfo)
        end = yield from exchange(request, secrets, retries, client_has_auth=has_auth)
        yield result_of(end, secrets, limit) if isinstance(end, Reply) else failed(end, limit)


class _Download:
    """Collects a reply's body, within the limits."""

    def __init__(self, response: httpx2.Response) -> None:
        self._response = response
        self._content = bytearray()
        self._deadline = time.monotonic() + MAX_REPLY_SECONDS

    def add(self, chunk: bytes) -> None:
        self._content += chunk
        if len(self._content) > MAX_REPLY_BYTES:
            raise self._over(f"{MAX_REPLY_BYTES // 2**20} MiB")
        if time.monotonic() > self._deadline:
            raise self._over(f"{MAX_REPLY_SECONDS} seconds")

    def reply(self) -> Reply:
        return Reply(self._response, bytes(self._content))

    def _over(self, limit: str) -> APIError:
        status = self._response.status_code
        return APIError(
            f"The API answered with status {status}, but the reply is over the limit of {limit} "
            "and was not read. Ask for less.",
            status=status,
        )


def _attempt(client: httpx2.Client, attempt: Attempt) -> Outcome:
    try:
        response = client.send(attempt.request, **_send_options(attempt))
        with closing(response):
            download = _Download(response)
            for chunk in response.iter_bytes():
                download.add(chunk)
        return download.reply()
    except _NO_REPLY as error:
        return _outcome_of(error)


async def _aattempt(client: httpx2.AsyncClient, attempt: Attempt) -> Outcome:
    try:
        response = await client.send(attempt.request, **_send_options(attempt))
        async with aclosing(response):
            download = _Download(response)
            async for chunk in response.aiter_bytes():
                download.add(chunk)
        return download.reply()
    except _NO_REPLY as error:
        return _outcome_of(error)


def _send_options(attempt: Attempt) -> dict[str, Any]:
    auth = httpx2.USE_CLIENT_DEFAULT if attempt.trusted else None
    return {"stream": True, "follow_redirects": False, "auth": auth}


def _outcome_of(error: Exception) -> Outcome:
    """A client may have a hook that raises for an error status, which is still a reply."""
    if not isinstance(error, httpx2.HTTPStatusError):
        return error
    with suppress(httpx2.ResponseNotRead):
        return Reply(error.response, error.response.content)
    return Reply(error.response, b"")
