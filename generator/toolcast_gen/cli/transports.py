"""How `toolcast serve` reaches its clients: standard streams or HTTP. Needs the `mcp` extra."""

import asyncio
import hmac
import json
import os
import signal
import socket
import sys
from contextlib import suppress
from io import TextIOWrapper
from typing import Any

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from toolcast.mcp import RAW_MESSAGE

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")


class StandardStreams:
    """Takes standard input and output for the protocol, for the rest of the process.

    Whatever else is printed, even by an import or a subprocess, goes to standard error. The SDK
    does this only while it serves, so text that Python still buffers would follow its messages.
    """

    def __init__(self) -> None:
        # The SDK refuses a line with an escaped byte. A replacement character would be sent on.
        self._input = _Messages(os.fdopen(os.dup(0), "rb"), "utf-8", errors="surrogateescape")
        self._output = TextIOWrapper(os.fdopen(os.dup(1), "wb"), "utf-8", newline="\n")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    async def serve(self, server: Server[Any]) -> None:
        """Serve one client, until it closes its end or a signal arrives.

        Either way the server shuts down in order, which lets running writes finish. A second signal
        ends the process at once.
        """
        loop, serving = asyncio.get_running_loop(), anyio.CancelScope()
        received: list[int] = []

        def stop(number: int, _: object) -> None:
            received.append(number)
            signal.signal(number, signal.SIG_DFL)
            loop.call_soon_threadsafe(serving.cancel)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        streams = stdio_server(anyio.wrap_file(self._input), anyio.wrap_file(self._output))
        async with streams as (incoming, outgoing):
            with serving:
                await server.run(incoming, outgoing, server.create_initialization_options())
            if received:  # Leaving this block would wait for the next line of input.
                signal.raise_signal(received[0])


class _Messages(TextIOWrapper):
    """Lines of JSON-RPC. Each call also carries its own text, which has its numbers unrounded."""

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        line = super().readline(size)
        with suppress(Exception):  # The SDK answers a line that is malformed.
            message = json.loads(line)
            if message["method"] == "tools/call":
                message["params"].setdefault("_meta", {})[RAW_MESSAGE] = line
                return json.dumps(message)
        return line


class HttpListener:
    """Serves over HTTP, on a socket that it opens at once.

    So a busy port raises OSError before serving starts, and `url` has the real port if 0 was given.
    Every request must carry `token` as its bearer token, unless that is None.
    """

    def __init__(self, host: str, port: int, token: str | None) -> None:
        self._token = token
        is_ipv6 = ":" in host
        family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
        self._socket = socket.create_server((host, port), family=family)
        port = self._socket.getsockname()[1]
        self._name = f"[{host}]" if is_ipv6 else host
        self.url = f"http://{self._name}:{port}/mcp"

    async def serve(self, server: Server[Any]) -> None:
        """Serve until the process is told to stop."""
        import uvicorn

        # Without these checks, any web page could reach the server through DNS rebinding.
        hosts = [name + port for name in (*_LOOPBACK_NAMES, self._name) for port in ("", ":*")]
        security = TransportSecuritySettings(
            allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts]
        )
        app: ASGIApp = server.streamable_http_app(transport_security=security)
        if self._token is not None:
            app = _requiring_token(app, self._token)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)
        await uvicorn.Server(config).serve([self._socket])


def _requiring_token(app: ASGIApp, token: str) -> ASGIApp:
    """Wrap an application, so that it answers 401 to a request without this bearer token."""
    refusal = PlainTextResponse(
        "Send the server's token, in the header Authorization: Bearer TOKEN.",
        status_code=401,
        headers={"WWW-Authenticate": 'Bearer realm="mcp"'},
    )

    def has_token(scope: Scope) -> bool:
        scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode(), token.encode())
        return matches and scheme.lower() == "bearer"

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        is_allowed = scope["type"] == "lifespan" or has_token(scope)
        await (app if is_allowed else refusal)(scope, receive, send)

    return guarded
