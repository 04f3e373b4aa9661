"""Sends one request and downloads its reply, within the call's deadline."""

import math
import time
from collections.abc import Callable
from contextlib import aclosing, closing, suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from toolcast.concurrency.deadline import current_deadline
from toolcast.errors import APIError
from toolcast.http.clients import AnyClient, for_one_call

MAX_REPLY_BYTES = 32 * 2**20
MAX_REPLY_SECONDS = 300  # A client's timeout is for each read, so it never ends a stream of events.
# httpx2 raises ValueError for a malformed Location.
_FAILURES = (httpx2.HTTPError, ValueError, APIError)
_CONNECTED = (".connect_tcp.complete", ".connect_unix_socket.complete", ".start_tls.complete")


class DeadlinePassed(httpx2.TimeoutException):
    """The call ran out of time."""


class NotSentInTime(DeadlinePassed):
    """The call ran out of time before this request was sent."""


@dataclass(frozen=True)
class RequestAttempt:
    """One request to send."""

    client: AnyClient
    request: httpx2.Request
    wait: float  # The seconds to wait first.
    use_client_auth: bool

    @property
    def options(self) -> dict[str, Any]:
        auth = httpx2.USE_CLIENT_DEFAULT if self.use_client_auth else None
        return {"stream": True, "follow_redirects": False, "auth": auth}


class Download:
    """A reply, with as much of its body as has arrived."""

    def __init__(self, response: httpx2.Response) -> None:
        self.response = response
        self.content = bytearray()
        self._started = time.monotonic()

    def add(self, chunk: bytes) -> None:
        """Add a piece of the body. Raises if the reply is over a limit."""
        self.content += chunk
        _require_time()
        if len(self.content) > MAX_REPLY_BYTES:
            raise self._over(f"{MAX_REPLY_BYTES // 2**20} MiB")
        if time.monotonic() - self._started > MAX_REPLY_SECONDS:
            raise self._over(f"{MAX_REPLY_SECONDS} seconds")

    def _over(self, limit: str) -> APIError:
        status = self.response.status_code
        return APIError(
            f"The API answered with status {status}, but the reply is over the limit of {limit} "
            "and was not read. Ask for less.",
            status=status,
        )


def transfer(attempt: RequestAttempt) -> Download | Exception:
    """Make one attempt with a sync client. A failure is returned, for the retry policy to judge."""
    client = for_one_call(attempt.client)
    assert isinstance(client, httpx2.Client)
    _add_last_hook(client, _before_sending)
    if attempt.wait:
        time.sleep(attempt.wait)
    try:
        _require_time(NotSentInTime)
        with closing(client.send(attempt.request, **attempt.options)) as response:
            download = Download(response)
            for chunk in response.iter_bytes():
                download.add(chunk)
        return download
    except _FAILURES as error:
        return _outcome_of(error)


async def atransfer(attempt: RequestAttempt) -> Download | Exception:
    """Make one attempt with an async client."""
    import asyncio

    client = for_one_call(attempt.client)
    assert isinstance(client, httpx2.AsyncClient)
    _add_last_hook(client, _abefore_sending)
    await asyncio.sleep(attempt.wait)
    try:
        left = _require_time(NotSentInTime)
        async with asyncio.timeout(None if left == math.inf else left):
            async with aclosing(await client.send(attempt.request, **attempt.options)) as response:
                download = Download(response)
                async for chunk in response.aiter_bytes():
                    download.add(chunk)
        return download
    except (*_FAILURES, TimeoutError) as error:
        return _outcome_of(error)


def _outcome_of(error: Exception) -> Download | Exception:
    """Return the reply that an exception holds, or else the error for the retry policy."""
    if isinstance(error, httpx2.HTTPStatusError):  # A client's hook raised it for a reply.
        download = Download(error.response)
        with suppress(httpx2.ResponseNotRead):
            download.content += error.response.content
        return download
    timed_out = isinstance(error, TimeoutError | httpx2.ReadTimeout | httpx2.WriteTimeout)
    return DeadlinePassed("") if timed_out and not current_deadline().remaining() else error


def _require_time(error: type[DeadlinePassed] = DeadlinePassed) -> float:
    """Return the seconds that the call has left, or raise if there are none."""
    if left := current_deadline().remaining():
        return left
    raise error("")


def _within_deadline(timeout: float | None) -> float | None:
    left = _require_time()
    return timeout if left == math.inf else min(left, timeout or left)


def _add_last_hook(client: AnyClient, hook: Callable[[httpx2.Request], Any]) -> None:
    """Run a hook before each request of a client, those of its own auth flow included."""
    hooks = client.event_hooks
    client.event_hooks = {**hooks, "request": [*hooks["request"], hook]}


async def _abefore_sending(_: httpx2.Request) -> None:
    _require_time()


def _before_sending(request: httpx2.Request) -> None:
    """Hold a sync request to the deadline. A thread cannot be cancelled, so each step checks it."""
    timeouts = request.extensions.get("timeout", {})
    steps = ("pool", "connect", "write", "read")
    limited = {step: _within_deadline(timeouts.get(step)) for step in steps}
    trace = request.extensions.get("trace")
    trace = trace if isinstance(trace, _Trace) else _Trace(trace)
    request.extensions = {**request.extensions, "timeout": limited, "trace": trace}


@dataclass(frozen=True)
class _Trace:
    """A callback for httpcore's `trace` extension, which is told of each step of a request."""

    inner: Callable[[str, dict[str, Any]], None] | None  # The application's own callback.

    def __call__(self, event: str, details: dict[str, Any]) -> None:
        if self.inner:
            self.inner(event, details)
        if event.endswith(".send_request_headers.started"):
            _require_time()
        elif event.endswith(_CONNECTED):
            _hold_to_deadline(details["return_value"])


def _hold_to_deadline(stream: Any) -> None:
    """Make each read and write of a new connection end by the deadline of the call that uses it.

    httpcore starts its timeout again for every read, so headers that drip in would never time out.
    Outside a call there is no deadline, and the connection works as before.
    """
    read, write = stream.read, stream.write
    stream.read = lambda max_bytes, timeout=None: read(max_bytes, _within_deadline(timeout))
    stream.write = lambda buffer, timeout=None: write(buffer, _within_deadline(timeout))
