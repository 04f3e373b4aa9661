"""Takes a stub's request through its credentials, retries and redirects, to a reply.

The policy does no I/O, so sync and async share it. `Exchange.attempts` is a generator, which yields
each request to send, and is sent what came of it:

    yields POST /orders                 is sent 429, Retry-After: 2
    yields POST /orders, after 2 s      is sent 303, Location: /orders/8
    yields GET /orders/8                is sent 200, and returns that reply

httpx2's own handling of redirects is not used: it takes API keys in headers to any origin, and
repeats a DELETE at the place that a 302 names.
"""

import math
import random
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

import httpx2

from toolcast import concurrency
from toolcast.concurrency import Deadline, current_deadline
from toolcast.errors import APIError, OutcomeUnknown
from toolcast.http.auth import (
    AuthValues,
    NamedValue,
    Refresh,
    authenticate,
    fixed_secrets,
    named_values,
    secrets_in,
)
from toolcast.http.clients import AnyClient, Clients, for_one_call
from toolcast.http.transfer import (
    MAX_REPLY_SECONDS,
    DeadlinePassed,
    Download,
    NotSentInTime,
    OverLimit,
    RequestAttempt,
    atransfer,
    transfer,
)
from toolcast.http.wire import RequestBuilder
from toolcast.package.model import SAFE_METHODS, HttpToolSpec, SecurityScheme
from toolcast.package.options import Context, Options
from toolcast.package.requests import Request
from toolcast.results.files import FindFile
from toolcast.results.masking import Secrets
from toolcast.results.result import OUTCOME_UNKNOWN, log

DEFAULT_MAX_RETRIES = 2
_MAX_WAIT_SECONDS = 30  # A longer Retry-After goes to the model instead.
_FIRST_WAIT_SECONDS = 0.5
_IDEMPOTENT_METHODS = SAFE_METHODS | {"PUT", "DELETE"}
_REPLY_LOST = (
    httpx2.ReadTimeout,
    httpx2.WriteTimeout,
    httpx2.ReadError,
    httpx2.WriteError,
    httpx2.RemoteProtocolError,
)
_MAX_REDIRECTS = 10
_SEE_OTHER = 303
_REPEAT_THE_REQUEST = (307, 308)
_HARMLESS_HEADERS = {"accept", "accept-encoding", "connection", "content-type", "user-agent"}
_DERIVED_HEADERS = {"host", "content-length", "transfer-encoding"}
_ABOUT_THE_CONTENT = ("content-", "digest", "repr-digest", "last-modified", "expect")
_MAX_ERROR_DETAIL = 300  # Characters.
# A server may send a 302 or a 303 after it has done the work, and a gateway may give up on it.
_INCONCLUSIVE_STATUSES = (302, _SEE_OTHER, 502, 504)
_NEVER_SENT = (
    NotSentInTime,
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.LocalProtocolError,
    httpx2.PoolTimeout,
    httpx2.ProxyError,
)

_Steps = Generator["RequestAttempt | Callable[[], Any] | Exchange", Any, None]
"""Yields an attempt or blocking work, and is sent its value. At last it yields the exchange."""


class Sender:
    """Sends the requests of one toolset.

    A client that the application gave is never bypassed, because it may be a mock or hold a proxy.
    """

    def __init__(self, schemes: Mapping[str, SecurityScheme], options: Options) -> None:
        self._schemes = schemes
        self._options = options
        self._clients = Clients(options)

    def secrets_for(self, values: Any) -> Secrets:
        """Return the secrets known before any request: the toolset's, and those in `values`."""
        secrets = Secrets.of_running_call()
        secrets.add(*fixed_secrets(self._schemes, self._options))
        secrets.add_marked(values)
        return secrets

    def build(
        self, spec: HttpToolSpec, request: Request, context: Context, files: FindFile
    ) -> tuple[httpx2.Request, Secrets]:
        """Return the HTTP request that `send` would start with, and the secrets in it."""
        secrets = self.secrets_for(vars(request))
        return self._build(spec, request, context, files, self._sync_client(), secrets)[0], secrets

    def send(
        self, spec: HttpToolSpec, request: Request, context: Context, files: FindFile
    ) -> "Exchange":
        """Send a request, with retries and redirects, or raise APIError if no reply arrives."""
        client = self._sync_client()
        with self.secrets_for(vars(request)) as secrets, self._deadline(client):
            build = partial(self._build, spec, request, context, files, client, secrets)
            steps = self._steps(build, context, client, secrets)
            step = next(steps)
            while not isinstance(step, Exchange):
                step = steps.send(_attempt(step) if isinstance(step, RequestAttempt) else step())
        return step

    async def asend(
        self, spec: HttpToolSpec, request: Request, context: Context, files: FindFile
    ) -> "Exchange":
        clients = self._clients
        if clients.given and not clients.given_async:
            return await concurrency.off_loop(partial(self.send, spec, request, context, files))
        client = clients.given_async or await clients.own.aget()
        with self.secrets_for(vars(request)) as secrets, self._deadline(client):
            build = partial(self._build, spec, request, context, files, client, secrets)
            steps = self._steps(build, context, client, secrets)
            step = next(steps)
            while not isinstance(step, Exchange):
                work = (
                    atransfer(step)
                    if isinstance(step, RequestAttempt)
                    else concurrency.off_loop(step)
                )
                step = steps.send(await work)
        return step

    def close(self) -> None:
        self._clients.own.close()

    async def aclose(self) -> None:
        await self._clients.own.aclose()

    def _sync_client(self) -> AnyClient:
        return self._clients.given or self._clients.given_async or self._clients.own.get()

    def _deadline(self, client: AnyClient) -> Deadline:
        """Return the limit for a call that has none, so that no server can hold it for ever."""
        timeout = httpx2.Timeout(self._options.get("timeout", client.timeout)).read
        if timeout is None or current_deadline().remaining() != math.inf:
            return Deadline()
        return Deadline(timeout + MAX_REPLY_SECONDS)

    def _build(
        self,
        spec: HttpToolSpec,
        request: Request,
        context: Context,
        files: FindFile,
        client: AnyClient,
        secrets: Secrets,
    ) -> tuple[httpx2.Request, AuthValues]:
        auth = authenticate(spec.route, self._schemes, self._options, context, secrets)
        builder = RequestBuilder(spec, self._schemes, self._options, files)
        return builder.build(request, auth, for_one_call(client), secrets), auth

    def _steps(
        self, build: Callable[[], Any], context: Context, client: AnyClient, secrets: Secrets
    ) -> _Steps:
        """The stages of a call, written once for `send` and `asend`."""
        secrets.hide_queries = True
        # Building may block: a credential function may fetch a token, and a file may be read.
        built, auth = yield build
        hook = self._options.get("on_unauthorized")
        refresh = hook and Refresh(partial(hook, context), built, auth)
        exchange = Exchange(secrets, self._options.get("max_retries", DEFAULT_MAX_RETRIES))
        outcome = yield from exchange.attempts(built, client)
        if refresh and exchange.refused_credentials(outcome):
            renewed = yield partial(refresh.renew, lambda: build()[0])
            if renewed:
                outcome = yield from exchange.attempts(renewed, client)
        if not isinstance(outcome, Download):
            raise outcome
        exchange.download = outcome
        yield exchange


def _attempt(attempt: RequestAttempt) -> Download | Exception:
    """Make an attempt for a sync caller, whose only client may be an async one."""
    if isinstance(attempt.client, httpx2.Client):
        return transfer(attempt)
    # The connection belongs to an event loop that ends with this attempt, so it cannot be reused.
    attempt.request.headers["Connection"] = "close"
    return concurrency.wait_for(atransfer(attempt))


@dataclass
class Exchange:
    """The attempts of one call, and what they have shown so far."""

    secrets: Secrets
    max_retries: int
    maybe_written: bool = False  # A write may have taken effect, whatever the last status is.
    see_other: str | None = None  # Where a 303 pointed after a write, if it was followed.
    left_origin: bool = False  # A redirect led to another origin, so credentials were left off.
    download: Download = field(init=False, repr=False)  # The reply that ended the call.
    _retries: int = 0

    def attempts(
        self, request: httpx2.Request, client: AnyClient
    ) -> Generator[RequestAttempt, Download | Exception, Download | APIError]:
        """Yield each attempt to make, and receive its reply or error. Return the last of those."""
        has_added_secret = False  # By a hook or a transport, which would add it at any origin.
        visited = [request.url]
        wait: float | None = 0
        while True:
            before = named_values(request)
            attempt = RequestAttempt(client, request, wait or 0, self.left_origin)
            outcome = yield attempt
            sent = outcome.response.request if isinstance(outcome, Download) else request
            has_added_secret |= self._note_added_secrets(before, attempt.before_hooks, sent)
            writes = request.method not in SAFE_METHODS
            if isinstance(outcome, Download) and outcome.error and not outcome.is_start_of_stream:
                status = outcome.response.status_code
                was_written = writes and outcome.response.is_success
                # At the deadline the caller reports a timeout too, and the two must agree.
                is_late = isinstance(outcome.error, DeadlinePassed)
                if isinstance(outcome.error, OverLimit) or (was_written and not is_late):
                    self.maybe_written |= writes and _is_inconclusive(outcome.response)
                    return self._unread(status, outcome.error, writes)
                outcome = outcome.error
            response = outcome.response if isinstance(outcome, Download) else outcome
            self.maybe_written |= writes and _is_inconclusive(response)

            if (wait := self._retry_wait(request.method, response)) is not None:
                continue
            if isinstance(outcome, Exception):
                return self._no_reply(outcome)

            following = _redirected(request, outcome.response, self.secrets)
            if following is None or len(visited) > _MAX_REDIRECTS:
                return outcome
            leaves = not _keeps_credentials(request.url, following.url)
            repeats_write = following.method not in SAFE_METHODS and following.url in visited
            if (leaves and has_added_secret) or repeats_write:
                return outcome
            if writes and following.method in SAFE_METHODS:
                self.see_other = outcome.response.headers["location"]
            self.left_origin |= leaves
            visited.append(following.url)
            request = following

    def refused_credentials(self, outcome: Download | APIError) -> bool:
        """Return whether the call ended in a 401 that new credentials could safely put right."""
        is_401 = isinstance(outcome, Download) and outcome.response.status_code == 401
        # After a 303, the write may be done, and it was only the GET that was refused.
        return is_401 and not self.left_origin and self.see_other is None

    def _note_added_secrets(
        self, built: set[NamedValue], before_hooks: set[NamedValue], sent: httpx2.Request
    ) -> bool:
        """Keep the secrets that the client added. Say whether a hook or a transport added one."""
        added_later = named_values(sent) - before_hooks - built
        self.secrets.add(*secrets_in(before_hooks - built, from_auth=True))
        self.secrets.add(*(found := list(secrets_in(added_later))))
        return bool(found)

    def _retry_wait(self, method: str, outcome: httpx2.Response | Exception) -> float | None:
        """Count a retry and return the seconds to wait, or return None if there is no retry."""
        wait = _wait_before_retry(method, outcome, self._retries)
        if wait is None or self._retries >= self.max_retries:
            return None
        if wait >= current_deadline().remaining():  # This reply says more than a timeout.
            return None
        self._retries += 1
        log.info("Retrying a %s request in %.1f s", method, wait)
        return wait

    def _unread(self, status: int, error: Exception, writes: bool) -> APIError:
        """Describe a reply whose status arrived, and whose body did not."""
        why = f"is over the limit of {error}" if isinstance(error, OverLimit) else "broke off"
        if writes and httpx2.codes.is_success(status):
            advice = " The write was carried out, so do not repeat it."
        elif self.maybe_written:
            advice = f" {OUTCOME_UNKNOWN}"
        else:
            advice = "" if writes else " Ask for less."
        problem = f"The API answered with status {status}, but the reply {why} and was not read."
        # An error that has a status of success stands for a write that did happen.
        may_have_written = self.maybe_written or (writes and httpx2.codes.is_success(status))
        return (OutcomeUnknown if may_have_written else APIError)(problem + advice, status=status)

    def _no_reply(self, error: Exception) -> APIError:
        """Describe a failure. The httpx2 error is not chained, because it holds the secrets."""
        warning = f" {OUTCOME_UNKNOWN}" if self.maybe_written else ""
        kind = OutcomeUnknown if self.maybe_written else APIError
        if isinstance(error, DeadlinePassed):
            return kind(current_deadline().explain() + warning)
        what = "timed out" if isinstance(error, httpx2.TimeoutException) else "got no usable reply"
        detail = self.secrets.mask(f"{type(error).__name__}: {error}".removesuffix(": "))
        # The warning comes before the detail, so that it survives if the output is cut.
        return kind(f"The request {what}.{warning} ({detail[:_MAX_ERROR_DETAIL]})")


def _is_inconclusive(outcome: httpx2.Response | Exception) -> bool:
    """Return whether the request may have been carried out, although no success says so."""
    if isinstance(outcome, Exception):
        return not isinstance(outcome, _NEVER_SENT)
    if outcome.status_code == 503:
        # A server that turns a request away says when to come back. Many proxies also answer 503
        # when the server behind them took the request and then timed out or hung up.
        return "retry-after" not in outcome.headers
    return outcome.status_code in _INCONCLUSIVE_STATUSES


def _redirected(
    sent: httpx2.Request, response: httpx2.Response, secrets: Secrets
) -> httpx2.Request | None:
    """Return the next request, or None if the reply is not a redirect that is safe to follow.

    After a write, a 301 or a 302 is not followed. Repeating the write could change the wrong
    resource, and the success of a GET would suggest that the write was carried out.
    """
    status = response.status_code
    if sent.method not in SAFE_METHODS and status not in (_SEE_OTHER, *_REPEAT_THE_REQUEST):
        return None
    url = _target(sent.url, response, secrets) if response.has_redirect_location else None
    if url is None:
        return None
    becomes_get = status == _SEE_OTHER and sent.method != "HEAD"
    names = set(sent.headers) - _DERIVED_HEADERS
    if not _keeps_credentials(sent.url, url):
        names &= _HARMLESS_HEADERS
    if becomes_get:
        # A condition was about the resource that was written, and not about this one.
        names = {name for name in names if not name.startswith((*_ABOUT_THE_CONTENT, "if-"))}
    return httpx2.Request(
        "GET" if becomes_get else sent.method,
        url,
        headers=[
            (name, value) for name, value in sent.headers.raw if name.decode().lower() in names
        ],
        content=None if becomes_get else sent.content,
        extensions={"timeout": sent.extensions.get("timeout", {})},
    )


def _keeps_credentials(current: httpx2.URL, target: httpx2.URL) -> bool:
    """Return whether a redirect stays at its origin, or only upgrades that host to HTTPS."""
    if (current.scheme, target.scheme) == ("http", "https") and current.host == target.host:
        # A server on the standard port upgrades to the standard port. Any other is another service.
        return current.port is not None or target.port is None
    return current.origin == target.origin


def _target(current: httpx2.URL, response: httpx2.Response, secrets: Secrets) -> httpx2.URL | None:
    """Return the URL to go to, with the query's secrets only if it may have them."""
    try:
        url = current.join(response.headers["location"])
        if url.scheme not in ("http", "https") or not url.host:
            return None
        if _keeps_credentials(current, url):
            named = {part.partition("=")[0] for part in _query(url)}
            unnamed = [part for part in _query(current) if part.partition("=")[0] not in named]
            return _with_query(url, [*_query(url), *filter(secrets.appear_in, unnamed)])
        url = _with_query(url, [part for part in _query(url) if not secrets.appear_in(part)])
    except (httpx2.InvalidURL, ValueError):
        return None
    return None if secrets.appear_in(str(url)) else url


def _query(url: httpx2.URL) -> list[str]:
    """Return the query's pairs as written, since escaping them again would break a signed URL."""
    return [part for part in url.query.decode().split("&") if part]


def _with_query(url: httpx2.URL, parts: list[str]) -> httpx2.URL:
    return url.copy_with(query="&".join(parts).encode() or None)


def _wait_before_retry(
    method: str, outcome: httpx2.Response | Exception, retries_so_far: int
) -> float | None:
    """Return the seconds to wait before the request is repeated, or None if it must not be."""
    longest: float = min(_FIRST_WAIT_SECONDS * 2**retries_so_far, _MAX_WAIT_SECONDS)
    backoff = longest * random.uniform(0.75, 1)
    if isinstance(outcome, Exception):
        # Even a PUT or a DELETE is not repeated: it could undo what someone has written since.
        return backoff if method in SAFE_METHODS and isinstance(outcome, _REPLY_LOST) else None
    repeatable = SAFE_METHODS if _is_inconclusive(outcome) else _IDEMPOTENT_METHODS
    if outcome.status_code != 429 and not (outcome.status_code == 503 and method in repeatable):
        return None
    asked = retry_after(outcome.headers)
    if asked is None:
        return backoff
    return asked if asked <= _MAX_WAIT_SECONDS else None


def retry_after(headers: httpx2.Headers) -> float | None:
    """Return the seconds that a reply's Retry-After header asks for, if it has a valid one."""
    header = headers.get("retry-after", "")
    try:
        if header.replace(".", "", 1).isdecimal():
            return min(float(header), 1e9)
        moment = parsedate_to_datetime(header)
        remaining = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)
    except (ValueError, OverflowError):
        return None
    return max(0.0, remaining.total_seconds())
