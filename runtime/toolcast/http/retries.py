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


def wait_before_retry(
    method: str, outcome: httpx2.Response | Exception, retries_so_far: int
) -> float | None:
    """Return the seconds to wait before the request is repeated, or None if it must not be."""
    longest: float = min(_FIRST_WAIT_SECONDS * 2**retries_so_far, MAX_WAIT_SECONDS)
    backoff = longest * random.uniform(0.75, 1)
    idempotent = method in _IDEMPOTENT_METHODS
    if isinstance(outcome, Exception):
        return backoff if idempotent and isinstance(outcome, httpx2.ReadTimeout) else None
    if outcome.status_code != 429 and not (outcome.status_code == 503 and idempotent):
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
