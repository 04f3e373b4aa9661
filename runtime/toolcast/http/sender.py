"""Takes a stub's request through every stage: credentials, attempts, and reading the reply."""

from collections.abc import Callable, Generator, Mapping
from functools import partial
from typing import Any

import httpx2

from toolcast import concurrency
from toolcast.concurrency import Deadline, current_deadline
from toolcast.http.auth import AuthValues, Refresh, authenticate, fixed_secrets
from toolcast.http.exchange import DEFAULT_MAX_RETRIES, Exchange
from toolcast.http.replies import HttpReply, read_reply
from toolcast.http.transfer import (
    MAX_REPLY_SECONDS,
    AnyClient,
    Clients,
    Download,
    RequestAttempt,
    atransfer,
    for_one_call,
    transfer,
)
from toolcast.http.wire import RequestBuilder
from toolcast.package.model import HttpToolSpec, SecurityScheme
from toolcast.package.options import Context, Options
from toolcast.package.requests import Request
from toolcast.results.files import FindFile
from toolcast.results.masking import Secrets
from toolcast.results.writer import LARGE_TEXT

_Steps = Generator[RequestAttempt | Callable[[], Any] | HttpReply, Any, None]
"""Yields an attempt to make or blocking work to do, and is sent its value. A reply ends it."""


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
    ) -> HttpReply:
        """Send a request, with retries and redirects, or raise APIError if no reply arrives."""
        client = self._sync_client()
        with self.secrets_for(vars(request)) as secrets, self._deadline(client):
            steps = self._steps(spec, request, context, files, client, secrets)
            step = next(steps)
            while not isinstance(step, HttpReply):
                step = steps.send(_attempt(step) if isinstance(step, RequestAttempt) else step())
        return step

    async def asend(
        self, spec: HttpToolSpec, request: Request, context: Context, files: FindFile
    ) -> HttpReply:
        clients = self._clients
        if clients.given and not clients.given_async:
            return await concurrency.off_loop(partial(self.send, spec, request, context, files))
        client = clients.given_async or await clients.own.aget()
        with self.secrets_for(vars(request)) as secrets, self._deadline(client):
            steps = self._steps(spec, request, context, files, client, secrets)
            step = next(steps)
            while not isinstance(step, HttpReply):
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
        if timeout is None or current_deadline().is_limited:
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
        self,
        spec: HttpToolSpec,
        request: Request,
        context: Context,
        files: FindFile,
        client: AnyClient,
        secrets: Secrets,
    ) -> _Steps:
        """The stages of a call, written once for `send` and `asend`."""
        secrets.hide_queries = True
        # Building may block: a credential function may fetch a token, and a file may be read.
        build = partial(self._build, spec, request, context, files, client, secrets)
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
        if len(outcome.content) < LARGE_TEXT:
            yield read_reply(outcome, exchange)
        else:
            yield (yield partial(read_reply, outcome, exchange))


def _attempt(attempt: RequestAttempt) -> Download | Exception:
    """Make an attempt for a sync caller, whose only client may be an async one."""
    if isinstance(attempt.client, httpx2.Client):
        return transfer(attempt)
    # The connection belongs to an event loop that ends with this attempt, so it cannot be reused.
    attempt.request.headers["Connection"] = "close"
    return concurrency.wait_for(atransfer(attempt))
