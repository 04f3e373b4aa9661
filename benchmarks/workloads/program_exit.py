"""Runs a program under `arun` and exits, closing nothing. Prints the ids of its child processes."""

import asyncio
import sys

import httpx2
import psutil
from mocked import package

import toolcast
from toolcast.testing import ScriptedModel, Turn


def answer(_):
    """The program waits for this reply, so its sandbox is running."""
    print(*(child.pid for child in psutil.Process().children(recursive=True)), flush=True)
    return httpx2.Response(200, json={"price": 2})


async def main():
    client = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
    code = toolcast.code_mode(package(sys.argv[1]).toolset(async_http_client=client))
    model = ScriptedModel(Turn(calls=[("run_code", {"code": 'get_thing(id=1)["price"]'})]), "2")
    run = await toolcast.arun(model.async_client(), code, model="m", input="The price?")
    assert run.results[0].value == 2, run.results[0].output


asyncio.run(main())
