"""Runs an MCP server on standard input and output, or over HTTP."""

import ipaddress
import os
import socket
import sys
from io import TextIOWrapper
from typing import Any

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")


class StandardStreams:
    """Takes standard input and output for the protocol, for the rest of the process.

    Whatever else is printed, even by an import or a subprocess, goes to standard error. The SDK
    does this only while it serves, so text that Python still buffers would follow its messages.
    """

    def __init__(self) -> None:
        self._input = TextIOWrapper(os.fdopen(os.dup(0), "rb"), "utf-8", errors="replace")
        self._output = TextIOWrapper(os.fdopen(os.dup(1), "wb"), "utf-8", newline="\n")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    async def serve(self, server: Server[Any]) -> None:
        """Serve one client, until it closes its end."""
        streams = stdio_server(anyio.wrap_file(self._input), anyio.wrap_file(self._output))
        async with streams as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())


class HttpListener:
    """Serves over HTTP, on a socket that it opens at once.

    So a busy port raises OSError before serving starts, and `url` has the real port if 0 was given.
    """

    def __init__(self, host: str, port: int) -> None:
        is_ipv6 = ":" in host
        family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
        self._socket = socket.create_server((host, port), family=family)
        address, port, *_ = self._socket.getsockname()
        self._name = f"[{host}]" if is_ipv6 else host
        self.url = f"http://{self._name}:{port}/mcp"
        self.is_loopback = ipaddress.ip_address(address).is_loopback

    async def serve(self, server: Server[Any]) -> None:
        """Serve until the process is told to stop."""
        import uvicorn

        # Without these checks, any web page could reach the server through DNS rebinding.
        hosts = [name + port for name in (*_LOOPBACK_NAMES, self._name) for port in ("", ":*")]
        security = TransportSecuritySettings(
            allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts]
        )
        app = server.streamable_http_app(transport_security=security)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)
        await uvicorn.Server(config).serve([self._socket])
