"""The policy for retries and redirects, written once for sync and async senders."""

import random
from collections.abc import Generator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx2

from toolcast.errors import APIError
from toolcast.http.redirects import redirected
from toolcast.http.secrets import Secrets, fields_of, is_secret
from toolcast.results.result import OUTCOME_UNKNOWN, log

DEFAULT_MAX_RETRIES = 2
MAX_REDIRECTS = 10
MAX_WAIT_SECONDS = 30  # A longer Retry-After goes to the model instead.
SAFE_METHODS = {"GET", "HEAD", "OPTIONS", "TRACE", "QUERY"}
_IDEMPOTENT_METHODS = SAFE_METHODS | {"PUT", "DELETE"}
_FIRST_WAIT_SECONDS = 0.5
_MAX_DETAIL = 300
_GATEWAY_GAVE_UP = (502, 504)
_NEVER_SENT = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.LocalProtocolError,
    httpx2.PoolTimeout,
    httpx2.ProxyError,
)


@dataclass(frozen=True)
class Attempt:
    request: httpx2.Request
    wait: float  # Seconds to let pass before sending.
    trusted: bool  # False once a redirect has left the origin: the client's own auth stays off.


@dataclass(frozen=True)
class Reply:
    response: httpx2.Response
    content: bytes
    maybe_written: bool = False  # Whether a write may have taken effect, whatever the status.


Outcome = Reply | Exception


def exchange(
    request: httpx2.Request, secrets: Secrets, max_retries: int, *, client_has_auth: bool
) -> Generator[Attempt, Outcome, Reply | APIError]:
    """Yield attempts, and be sent the outcome of each, until one is final."""
    writes = request.method not in SAFE_METHODS
    attempt = Attempt(request, 0, trusted=True)
    retries = redirects = 0
    maybe_written = False
    must_stay = False  # A hook or a transport that adds a secret would add it at any origin.
    while True:
        unsent = fields_of(attempt.request)
        outcome = yield attempt
        sent = outcome.response.request if isinstance(outcome, Reply) else attempt.request
        added_by_client = fields_of(sent) - unsent
        secrets.add_found_in(added_by_client)
        must_stay |= not client_has_auth and any(is_secret(name) for name, _ in added_by_client)
        maybe_written |= writes and _leaves_doubt(outcome)
        wait = _wait_before_retry(attempt.request.method, outcome, retries)
        if wait is not None and retries < max_retries:
            retries += 1
            log.info("Retrying a %s request in %.1f s", attempt.request.method, wait)
            attempt = replace(attempt, wait=wait)
            continue
        if not isinstance(outcome, Reply):
            return _no_reply(outcome, secrets, maybe_written=maybe_written)
        following = redirected(attempt.request, outcome.response, secrets)
        leaves = following is not None and following.url.origin != attempt.request.url.origin
        if following is None or redirects == MAX_REDIRECTS or (leaves and must_stay):
            return replace(outcome, maybe_written=maybe_written)
        redirects += 1
        attempt = Attempt(following, 0, trusted=attempt.trusted and not leaves)


def retry_after(response: httpx2.Response) -> float | None:
    """Return the seconds that a reply asks us to wait."""
    header = response.headers.get("retry-after", "")
    try:
        if header.replace(".", "", 1).isdecimal():
            return min(float(header), 1e9)
        moment = parsedate_to_datetime(header)
        remaining = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)
    except (ValueError, OverflowError):
        return None
    return max(0.0, remaining.total_seconds())


def _leaves_doubt(outcome: Outcome) -> bool:
    """Say whether the request may have been carried out, though no success says so."""
    if isinstance(outcome, Reply):
        return outcome.response.status_code in (302, 303, *_GATEWAY_GAVE_UP)
    return not isinstance(outcome, _NEVER_SENT)


def _wait_before_retry(method: str, outcome: Outcome, retries: int) -> float | None:
    longest: float = min(_FIRST_WAIT_SECONDS * 2**retries, MAX_WAIT_SECONDS)
    backoff = longest * random.uniform(0.75, 1)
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


def _no_reply(error: Exception, secrets: Secrets, *, maybe_written: bool) -> APIError:
    """The httpx2 error is not kept, because it holds the request and so the secrets."""
    what = "timed out" if isinstance(error, httpx2.TimeoutException) else "got no usable reply"
    detail = secrets.mask(f"{type(error).__name__}: {error}".removesuffix(": "))[:_MAX_DETAIL]
    warning = f" {OUTCOME_UNKNOWN}" if maybe_written else ""
    # The warning comes first, so that a cut result keeps it.
    return APIError(f"The request {what}.{warning} ({detail})")
