"""Starts `toolcast serve`, and connects the official MCP client to it."""

import asyncio
import json
import subprocess
import sys
from contextlib import contextmanager

from mcp import StdioServerParameters

from tests.support import ROOT


@contextmanager
def served(transport, folder, *flags, **environment):
    """Yield what `Client` takes: a command for stdio, or the URL of a running server.

    The server requires no token, unless the flags give one.
    """
    arguments = ["-m", "toolcast_gen", "serve", str(folder), *map(str, flags)]
    if transport == "stdio":
        yield StdioServerParameters(
            command=sys.executable, args=arguments, cwd=ROOT, env=environment
        )
        return
    command = [sys.executable, *arguments, "--transport", "http", "--port", "0"]
    command += [] if "--token" in flags else ["--no-auth"]
    options = {"cwd": ROOT, "env": environment, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as process:
        try:
            yield process.stderr.readline().split()[-1]
        finally:
            process.terminate()


async def call(client, name, /, **arguments):
    """Return whether a call succeeded, and its parsed output."""
    result = await client.call_tool(name, arguments)
    return not result.is_error, json.loads(result.content[0].text)


async def appeared(path):
    async with asyncio.timeout(30):
        while not path.exists():
            await asyncio.sleep(0.01)
