"""`toolcast serve` as a process, with the official client over stdio and HTTP."""

import asyncio
import json
import socket
import subprocess
import sys

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.hosts.conftest import BODY, PAGE
from tests.hosts.serving import call, served
from tests.http.loopback import Server
from tests.support import ROOT, toolcast

each_transport = pytest.mark.parametrize("transport", ["stdio", "http"])
each_revision = pytest.mark.parametrize("mode", ["auto", "legacy"])
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


@pytest.fixture(scope="module")
def api():
    with Server() as server:
        yield server


def serving_tickets(transport, folder, api):
    flags = ["--base-url", api.url, "--credential", "Token=KEY", "--context", '{"tenant": "north"}']
    return served(transport, folder, *flags, KEY="the-servers-token")


@pytest.fixture(scope="module")
def url(tickets_folder, api):
    with serving_tickets("http", tickets_folder, api) as url:
        yield url


def client_with(url, token, mode):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"})
    return Client(streamable_http_client(url, http_client=http), mode=mode)


@each_transport
def test_a_client_lists_calls_and_sees_errors(transport, tickets_folder, api):
    async def scenario(server):
        async with Client(server) as client:
            assert len((await client.list_tools()).tools) == 7
            assert (await call(client, "update_ticket", id=7, **BODY))[0]
            assert await call(client, "get_ticket") == (
                False,
                {"error": "`id` is required. Give it a value."},
            )

    with serving_tickets(transport, tickets_folder, api) as server:
        asyncio.run(scenario(server))
    assert json.loads(api.received[-1].content) == BODY


@each_transport
@each_revision
def test_a_client_cancels_a_call(transport, mode, desk, tmp_path):
    async def appeared(name):
        async with asyncio.timeout(30):
            while not (tmp_path / name).exists():
                await asyncio.sleep(0.01)

    async def scenario(server):
        async with Client(server, mode=mode) as client:
            waiting = asyncio.create_task(call(client, "wait", folder=str(tmp_path)))
            await appeared("started")
            waiting.cancel()
            await appeared("cancelled")
            assert (await client.list_tools()).tools

    with served(transport, desk.folder) as server:
        asyncio.run(scenario(server))


def test_only_the_protocol_reaches_standard_output(desk):
    shout = {"name": "shout", "arguments": {"text": "hi"}}
    lines = [HELLO, {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": shout}]
    command = [sys.executable, "-m", "toolcast_gen", "serve", desk.folder]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as process:
        for line in lines:
            print(json.dumps(line), file=process.stdin, flush=True)
            reply = json.loads(process.stdout.readline())
        rest, errors = process.communicate()
    assert (reply["result"]["content"][0]["text"], rest, process.returncode) == ('"HI"', "", 0)
    assert all(word in errors for word in ("print", "buffered", "descriptor"))


@each_revision
def test_a_clients_token_and_results_stay_its_own(url, api, mode):
    async def scenario():
        async with (
            client_with(url, "first", mode) as one,
            client_with(url, "second", mode) as other,
        ):
            _, digest = await call(one, "list_tickets")
            reading = {"result_id": digest["result_id"], "query": "length(@)"}
            assert await call(one, "read_result", **reading) == (True, {"body": 40})
            assert not (await call(other, "read_result", **reading))[0]

    api.reply(200, json.dumps(PAGE).encode(), Content_Type="application/json")
    asyncio.run(scenario())
    assert api.received[-1].headers.get_all("Authorization") == ["Bearer the-servers-token"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://localhost:3000"}, 200),
        ({"Origin": "http://example.com"}, 403),
        ({"Host": "example.com"}, 421),
    ],
)
def test_http_checks_the_host_and_the_origin(url, headers, status):
    assert url.startswith("http://127.0.0.1:")
    accept = {"Accept": "application/json, text/event-stream"}
    assert httpx2.post(url, json=HELLO, headers=accept | headers).status_code == status


def test_a_busy_port_is_named(tickets_folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = toolcast("serve", tickets_folder, "--transport", "http", "--port", port)
    assert done.exit_code == 2
    assert str(port) in done.output


def test_a_port_needs_http(tickets_folder):
    assert "--transport http" in toolcast("serve", tickets_folder, "--port", 8000).output
