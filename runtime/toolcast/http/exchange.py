"""The policy for retries and redirects, written once for sync and async senders."""

import random
from collections.abc import Generator
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import unquote

import httpx2

from toolcast.errors import APIError
from toolcast.http.secrets import Secrets
from toolcast.results import OUTCOME_UNKNOWN, log

DEFAULT_MAX_RETRIES = 2
MAX_REDIRECTS = 10
MAX_WAIT_SECONDS = 30  # A longer Retry-After goes to the model instead.
SAFE_METHODS = {"GET", "HEAD", "OPTIONS", "TRACE", "QUERY"}
_IDEMPOTENT_METHODS = SAFE_METHODS | {"PUT", "DELETE"}
_FIRST_WAIT_SECONDS = 0.5
_HARMLESS_HEADERS = {"accept", "accept-encoding", "content-type", "user-agent"}
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)


@dataclass(frozen=True)
class Attempt:
    request: httpx2.Request
    wait: float  # Seconds to let pass before sending.
    trusted: bool  # False once a redirect has left the origin: the client's own auth stays off.


@dataclass(frozen=True)
class Reply:
    response: httpx2.Response
    content: bytes


Outcome = Reply | httpx2.HTTPError


def exchange(
    request: httpx2.Request, secrets: Secrets, max_retries: int
) -> Generator[Attempt, Outcome, Reply | APIError]:
    """Yield attempts, and be sent the outcome of each, until one is final."""
    writes = request.method not in SAFE_METHODS
    attempt = Attempt(request, 0, trusted=True)
    retries = redirects = 0
    maybe_done = False  # Whether an earlier attempt may have reached the application.
    while True:
        outcome = yield attempt
        wait = _wait_before_retry(attempt.request.method, outcome, retries)
        if wait is not None and retries < max_retries:
            retries += 1
            maybe_done |= not isinstance(outcome, Reply)
            log.info("Retrying a %s request in %.1f s", attempt.request.method, wait)
            attempt = Attempt(attempt.request, wait, attempt.trusted)
        elif not isinstance(outcome, Reply):
            maybe_done |= not isinstance(outcome, _NEVER_SENT)
            return _no_reply(outcome, secrets, unknown=writes and maybe_done)
        elif redirects < MAX_REDIRECTS and (following := _redirect(attempt, outcome, secrets)):
            redirects += 1
            maybe_done = True
            attempt = following
        else:
            return outcome


def retry_after(response: httpx2.Response) -> float | None:
    """Return the seconds that a reply asks us to wait."""
    header = response.headers.get("retry-after", "")
    try:
        if header.replace(".", "", 1).isdecimal():
            return min(float(header), 1e9)
        moment = parsedate_to_datetime(header)
        return max(
            0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
        )
    except ValueError:
        return None


def _wait_before_retry(method: str, outcome: Outcome, retries: int) -> float | None:
    backoff: float = min(_FIRST_WAIT_SECONDS * 2**retries, MAX_WAIT_SECONDS) * random.uniform(
        0.75, 1
    )
    idempotent = method in _IDEMPOTENT_METHODS
    if not isinstance(outcome, Reply):
        return backoff if idempotent and isinstance(outcome, httpx2.ReadTimeout) else None
    status = outcome.response.status_code
    if status != 429 and not (status == 503 and idempotent):
        return None
    asked = retry_after(outcome.response)
    if asked is None:
        return backoff
    return asked if asked <= MAX_WAIT_SECONDS else None


def _no_reply(error: httpx2.HTTPError, secrets: Secrets, *, unknown: bool) -> APIError:
    """The httpx2 error is not kept, because it holds the request and so the secrets."""
    what = "timed out" if isinstance(error, httpx2.TimeoutException) else "got no usable reply"
    detail = secrets.mask(f"{type(error).__name__}: {error}".removesuffix(": "))[:300]
    return APIError(f"The request {what} ({detail})." + (f" {OUTCOME_UNKNOWN}" if unknown else ""))


def _redirect(attempt: Attempt, reply: Reply, secrets: Secrets) -> Attempt | None:
    sent, response = attempt.request, reply.response
    if not response.has_redirect_location:
        return None
    try:
        url = sent.url.join(response.headers["location"])
    except httpx2.InvalidURL:
        return None
    if url.scheme not in ("http", "https"):
        return None
    becomes_get = (response.status_code == 303 and sent.method != "HEAD") or (
        response.status_code in (301, 302) and sent.method == "POST"
    )
    trusted = attempt.trusted and _origin(url) == _origin(sent.url)
    headers = [
        (name, value)
        for name, value in sent.headers.multi_items()
        if (trusted or name in _HARMLESS_HEADERS)
        and name not in ("host", "content-length", "transfer-encoding")
        and not (becomes_get and name == "content-type")
    ]
    query = [part for part in url.query.decode().split("&") if not _secret(part, secrets)]
    if trusted:
        query += [part for part in sent.url.query.decode().split("&") if _secret(part, secrets)]
    url = url.copy_with(query="&".join(filter(None, query)).encode() or None)
    if not trusted and secrets.appear_in(unquote(str(url))):
        return None
    request = httpx2.Request(
        "GET" if becomes_get else sent.method,
        url,
        headers=httpx2.Headers(headers, encoding="utf-8"),
        content=None if becomes_get else sent.content,
        extensions={"timeout": sent.extensions.get("timeout", {})},
    )
    return Attempt(request, 0, trusted)


def _secret(query_part: str, secrets: Secrets) -> bool:
    return secrets.appear_in(query_part) or secrets.appear_in(unquote(query_part))


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port
