"""The I/O of a request: one attempt, within the call's deadline and the limits on a reply."""

import re
import time
from collections.abc import Callable
from contextlib import ExitStack, aclosing, closing, suppress
from dataclasses import dataclass, field
from typing import Any

import httpx2

from toolcast import jsontext
from toolcast.concurrency import Deadline, current_deadline
from toolcast.http.auth import NamedValue, named_values
from toolcast.http.clients import AnyClient, for_one_call

MAX_REPLY_BYTES = 32 * 2**20
MAX_REPLY_SECONDS = 300  # A client's timeout is for each read, so it never ends a stream of events.
_MAX_EVENT_BYTES = 2**18  # A longer first line is a document, and not worth parsing twice.
_FIRST_LINE = re.compile(rb"\s*+(.+)\n")  # Blank lines before it only keep a connection alive.
NOT_IN_TEXT = re.compile("[\0-\6\x0e-\x1a\ufffd]")
_STREAM_TYPES = ("event-stream", "ndjson", "jsonl", "json-seq", "stream+json", "stream=")
_LOG_TYPES = ("text/plain", "text/x-log", "application/vnd.docker.raw-stream")
_CONNECTED = (".connect_tcp.complete", ".connect_unix_socket.complete", ".start_tls.complete")


class OverLimit(Exception):
    """A reply is too large, or takes too long to arrive. The argument names the limit."""


_FAILURES = (httpx2.HTTPError, OverLimit, ValueError)  # ValueError is for a malformed Location.


class DeadlinePassed(httpx2.TimeoutException):
    """The call ran out of time."""


class NotSentInTime(DeadlinePassed):
    """The call ran out of time before this request was sent."""


@dataclass
class RequestAttempt:
    """One request to send."""

    client: AnyClient
    request: httpx2.Request
    wait: float  # The seconds to wait first.
    left_origin: bool  # After a redirect to another origin, the client may add nothing.
    before_hooks: set[NamedValue] = field(default_factory=set)  # As the client's `auth` left it.

    @property
    def options(self) -> dict[str, Any]:
        auth = None if self.left_origin else httpx2.USE_CLIENT_DEFAULT
        return {"stream": True, "follow_redirects": False, "auth": auth}

    def prepare_client(self) -> AnyClient:
        """Return a copy of the client, with a hook of ours before and after the application's.

        They run for each request that it makes, those of its own auth flow included.
        """
        client = for_one_call(self.client)
        headers, query = self.request.headers.copy(), self.request.url.query
        is_async = isinstance(client, httpx2.AsyncClient)

        def first(request: httpx2.Request) -> None:
            self.before_hooks = named_values(request)

        def last(request: httpx2.Request) -> None:
            if self.left_origin:  # A hook may have added a credential under any name.
                request.headers = headers.copy()
                request.url = request.url.copy_with(query=query or None)
            _require_time()
            if not is_async:
                _limit_steps(request)

        before, after = map(_as_async, (first, last)) if is_async else (first, last)
        hooks = client.event_hooks
        client.event_hooks = {**hooks, "request": [before, *hooks["request"], after]}
        return client


class Download:
    """A reply, with as much of its body as has arrived."""

    def __init__(self, response: httpx2.Response) -> None:
        self.response = response
        self.content = bytearray()
        self.error: Exception | None = None  # Why the rest of the body did not arrive.
        self._started = time.monotonic()
        content_type = response.headers.get("content-type", "").lower()
        is_open_ended = response.is_success and "content-length" not in response.headers
        self._has_stream_type = any(word in content_type for word in _STREAM_TYPES)
        self._says_json = "json" in content_type
        self._awaits_first_line = is_open_ended
        self.may_stay_open = is_open_ended and (
            self._has_stream_type or content_type.startswith(_LOG_TYPES)
        )
        """Whether this is a stream of events, a log or JSON lines, any start of which is of use."""

    def add(self, chunk: bytes) -> None:
        """Add a piece of the body. Raises if the reply is over a limit."""
        self.content += chunk
        if self._awaits_first_line and b"\n" in chunk:
            if line := _FIRST_LINE.match(self.content, 0, _MAX_EVENT_BYTES):
                self.may_stay_open |= self._starts_stream(line[1].decode(errors="replace").strip())
            self._awaits_first_line = not line and len(self.content) < _MAX_EVENT_BYTES
        _require_time()
        if len(self.content) > MAX_REPLY_BYTES:
            raise OverLimit(f"{MAX_REPLY_BYTES // 2**20} MiB")
        if time.monotonic() - self._started > MAX_REPLY_SECONDS:
            raise OverLimit(f"{MAX_REPLY_SECONDS} seconds")

    def _starts_stream(self, line: str) -> bool:
        """Go by the first line, since a watch is often labelled as JSON, and a log as bytes."""
        with suppress(ValueError):
            jsontext.parse(line)
            return True
        opens_json = line.startswith(("[", "{")) and (self._says_json or not line.strip("[{"))
        is_file = "content-disposition" in self.response.headers or NOT_IN_TEXT.search(line)
        return not (opens_json or is_file or line.startswith(("<", "%PDF")))

    @property
    def is_start_of_stream(self) -> bool:
        """Whether the body was cut short, and what has arrived is the reply all the same.

        Without a stream's media type, only time running out shows that this was no download.
        """
        if self.error is None or not self.may_stay_open:
            return False
        is_slow = isinstance(self.error, OverLimit) and len(self.content) <= MAX_REPLY_BYTES
        return self._has_stream_type or is_slow or isinstance(self.error, httpx2.TimeoutException)


def transfer(attempt: RequestAttempt) -> Download | Exception:
    """Make one attempt with a sync client. A failure is returned, for the retry policy to judge."""
    client, download = attempt.prepare_client(), None
    assert isinstance(client, httpx2.Client)
    if attempt.wait:
        time.sleep(attempt.wait)
    try:
        _require_time(NotSentInTime)
        response = client.send(attempt.request, **attempt.options)
        with closing(response), ExitStack() as stack:
            # The application's client may have opened this connection outside any call.
            _hold_to_deadline(response.extensions.get("network_stream"))
            download, chunks, sooner = Download(response), response.iter_bytes(), None
            while True:
                if download.may_stay_open and not sooner:
                    sooner = stack.enter_context(Deadline(_seconds_for_stream()))
                if (chunk := next(chunks, None)) is None:
                    return download
                download.add(chunk)
    except _FAILURES as error:
        return _outcome_of(error, download)


async def atransfer(attempt: RequestAttempt) -> Download | Exception:
    """Make one attempt with an async client."""
    import asyncio

    client, download = attempt.prepare_client(), None
    assert isinstance(client, httpx2.AsyncClient)
    await asyncio.sleep(attempt.wait)
    try:
        async with asyncio.timeout(_require_time(NotSentInTime)) as timeout:
            async with aclosing(await client.send(attempt.request, **attempt.options)) as response:
                download, chunks, sooner = Download(response), response.aiter_bytes(), None
                while True:
                    if download.may_stay_open and not sooner and (sooner := _seconds_for_stream()):
                        timeout.reschedule(asyncio.get_running_loop().time() + sooner)
                    if (chunk := await anext(chunks, None)) is None:
                        return download
                    download.add(chunk)
    except (*_FAILURES, TimeoutError) as error:
        return _outcome_of(error, download)


def _seconds_for_stream() -> float | None:
    """Return how long a stream may be read, so that its result is ready before the deadline."""
    left = _require_time()
    return None if left is None else left - min(left / 4, 2)


def _outcome_of(error: Exception, download: Download | None) -> Download | Exception:
    """Return as much of a reply as there is, or else the error for the retry policy."""
    if isinstance(error, httpx2.HTTPStatusError):  # A client's hook raised it for a reply.
        download = Download(error.response)
        with suppress(httpx2.ResponseNotRead):
            download.content += error.response.content
        return download
    timed_out = isinstance(error, TimeoutError | httpx2.ReadTimeout | httpx2.WriteTimeout)
    if timed_out and not current_deadline().remaining():
        error = DeadlinePassed("")
    elif isinstance(error, TimeoutError):
        error = httpx2.ReadTimeout("")
    if download is None:
        return error
    download.error = error
    return download


def _require_time(error: type[DeadlinePassed] = DeadlinePassed) -> float | None:
    return current_deadline().check(error)


def _within_deadline(timeout: float | None) -> float | None:
    left = _require_time()
    return timeout if left is None else min(left, timeout or left)


def _as_async(hook: Callable[[httpx2.Request], None]) -> Callable[[httpx2.Request], Any]:
    async def run(request: httpx2.Request) -> None:
        hook(request)

    return run


def _limit_steps(request: httpx2.Request) -> None:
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
    """Make each read and write of a connection end by the deadline of the call that uses it.

    httpcore starts its timeout again for every read, so headers that drip in would never time out.
    Outside a call there is no deadline, and the connection works as before.
    """
    if stream is None or "read" in vars(stream):  # There is no connection, or it is held already.
        return
    read, write = stream.read, stream.write
    stream.read = lambda max_bytes, timeout=None: read(max_bytes, _within_deadline(timeout))
    stream.write = lambda buffer, timeout=None: write(buffer, _within_deadline(timeout))
