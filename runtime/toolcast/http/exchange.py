"""The policy for one call's retries and redirects. It does no I/O, so sync and async share it."""

from collections.abc import Generator
from dataclasses import dataclass

import httpx2

from toolcast.concurrency.deadline import current_deadline
from toolcast.errors import APIError
from toolcast.http.clients import AnyClient
from toolcast.http.redirects import SEE_OTHER, keeps_credentials, redirected
from toolcast.http.retries import wait_before_retry
from toolcast.http.secrets import is_secret, named_values, secrets_in
from toolcast.http.transfer import DeadlinePassed, Download, NotSentInTime, RequestAttempt
from toolcast.package.routes import SAFE_METHODS
from toolcast.results.masking import Secrets
from toolcast.results.result import OUTCOME_UNKNOWN, log

MAX_REDIRECTS = 10
_MAX_ERROR_DETAIL = 300  # Characters.
# A server may send a 302 or a 303 after it has done the work, and a gateway may give up on it.
_INCONCLUSIVE_STATUSES = (302, SEE_OTHER, 502, 504)
_NEVER_SENT = (
    NotSentInTime,
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.LocalProtocolError,
    httpx2.PoolTimeout,
    httpx2.ProxyError,
)


@dataclass
class Exchange:
    """The attempts of one call, and what they have shown so far."""

    secrets: Secrets
    max_retries: int
    maybe_written: bool = False  # A write may have taken effect, whatever the last status is.
    see_other: str | None = None  # Where a 303 pointed after a write, if it was followed.
    left_origin: bool = False  # A redirect led to another origin, so credentials were left off.
    _retries: int = 0

    def attempts(
        self, request: httpx2.Request, client: AnyClient
    ) -> Generator[RequestAttempt, Download | Exception, Download | APIError]:
        """Yield each attempt to make, and receive its reply or error. Return the last of those."""
        has_auth = client.auth is not None or bool(request.url.userinfo)
        has_added_secret = False  # By a hook or a transport, which would add it at any origin.
        visited = [request.url]
        wait: float | None = 0
        while True:
            before = named_values(request)
            outcome = yield RequestAttempt(
                client, request, wait or 0, use_client_auth=not self.left_origin
            )
            response = outcome.response if isinstance(outcome, Download) else outcome
            sent = request if isinstance(response, Exception) else response.request
            added_by_client = named_values(sent) - before
            self.secrets.add(*secrets_in(added_by_client))
            has_added_secret |= not has_auth and any(is_secret(name) for name, _ in added_by_client)
            writes = request.method not in SAFE_METHODS
            self.maybe_written |= writes and _is_inconclusive(response)

            if (wait := self._retry_wait(request.method, response)) is not None:
                continue
            if isinstance(outcome, Exception):
                return self._no_reply(outcome)

            following = redirected(request, outcome.response, self.secrets)
            if following is None or len(visited) > MAX_REDIRECTS:
                return outcome
            leaves = not keeps_credentials(request.url, following.url)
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

    def _retry_wait(self, method: str, outcome: httpx2.Response | Exception) -> float | None:
        """Count a retry and return the seconds to wait, or return None if there is no retry."""
        wait = wait_before_retry(method, outcome, self._retries)
        if wait is None or self._retries >= self.max_retries:
            return None
        if wait >= current_deadline().remaining():  # This reply says more than a timeout.
            return None
        self._retries += 1
        log.info("Retrying a %s request in %.1f s", method, wait)
        return wait

    def _no_reply(self, error: Exception) -> APIError:
        """Describe a failure. The httpx2 error is not chained, because it holds the secrets."""
        warning = f" {OUTCOME_UNKNOWN}" if self.maybe_written else ""
        if isinstance(error, APIError):
            return error
        if isinstance(error, DeadlinePassed):
            return APIError(current_deadline().explain() + warning)
        what = "timed out" if isinstance(error, httpx2.TimeoutException) else "got no usable reply"
        detail = self.secrets.mask(f"{type(error).__name__}: {error}".removesuffix(": "))
        # The warning comes before the detail, so that it survives if the output is cut.
        return APIError(f"The request {what}.{warning} ({detail[:_MAX_ERROR_DETAIL]})")


def _is_inconclusive(outcome: httpx2.Response | Exception) -> bool:
    """Return whether the request may have been carried out, although no success says so."""
    if isinstance(outcome, Exception):
        return not isinstance(outcome, _NEVER_SENT)
    return outcome.status_code in _INCONCLUSIVE_STATUSES
