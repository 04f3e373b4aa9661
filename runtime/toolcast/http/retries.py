"""Decides whether a request is retried, and after how long."""

import random
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx2

from toolcast.package.routes import SAFE_METHODS

DEFAULT_MAX_RETRIES = 2
MAX_WAIT_SECONDS = 30  # A longer Retry-After goes to the model instead.
_FIRST_WAIT_SECONDS = 0.5
_IDEMPOTENT_METHODS = SAFE_METHODS | {"PUT", "DELETE"}
_REPLY_LOST = (httpx2.ReadTimeout, httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError)


def wait_before_retry(
    method: str, outcome: httpx2.Response | Exception, retries_so_far: int
) -> float | None:
    """Return the seconds to wait before the request is repeated, or None if it must not be."""
    longest: float = min(_FIRST_WAIT_SECONDS * 2**retries_so_far, MAX_WAIT_SECONDS)
    backoff = longest * random.uniform(0.75, 1)
    if isinstance(outcome, Exception):
        # Even a PUT or a DELETE is not repeated: it could undo what someone has written since.
        return backoff if method in SAFE_METHODS and isinstance(outcome, _REPLY_LOST) else None
    is_unavailable = outcome.status_code == 503 and method in _IDEMPOTENT_METHODS
    if outcome.status_code != 429 and not is_unavailable:
        return None
    asked = retry_after(outcome.headers)
    if asked is None:
        return backoff
    return asked if asked <= MAX_WAIT_SECONDS else None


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
