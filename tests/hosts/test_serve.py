"""`toolcast serve` as a process, with the official client over stdio and HTTP."""

import asyncio
import json
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.hosts.conftest import BODY, PAGE
from tests.hosts.serving import appeared, call, served
from tests.http.loopback import Server
from tests.support import ROOT, document, generate_into, toolcast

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


@contextmanager
def on_pipes(folder):
    """Yield a server's process after the handshake."""
    command = [sys.executable, "-m", "toolcast_gen", "serve", folder]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=ROOT, bufsize=0, **pipes) as process:
        try:
            process.stdin.write(json.dumps(HELLO).encode() + b"\n")
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def call_line(name, arguments):
    params = b'{"name":"%s","arguments":%s}' % (name, arguments)
    return b'{"jsonrpc":"2.0","id":2,"method":"tools/call","params":%s}\n' % params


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
def test_cancelling_stops_a_read_and_lets_a_write_finish(transport, mode, desk, tmp_path):
    async def scenario(server):
        async with Client(server, mode=mode) as client:
            for name, first_step in [("transfer", "debited"), ("watch", "started")]:
                waiting = asyncio.create_task(call(client, name, folder=str(tmp_path)))
                await appeared(tmp_path / first_step)
                waiting.cancel()
            await appeared(tmp_path / "cancelled")
            (tmp_path / "go").touch()
            await appeared(tmp_path / "credited")
            assert (await client.list_tools()).tools

    with served(transport, desk.folder) as server:
        asyncio.run(scenario(server))


@pytest.mark.parametrize("leaving", ["closes", "terminates"])
def test_a_write_finishes_when_the_client_leaves(desk, tmp_path, leaving):
    with on_pipes(desk.folder) as process:
        process.stdin.write(call_line(b"transfer", json.dumps({"folder": str(tmp_path)}).encode()))
        asyncio.run(appeared(tmp_path / "debited"))
        process.stdin.close() if leaving == "closes" else process.terminate()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        (tmp_path / "go").touch()
        process.wait(30)
    assert (tmp_path / "credited").exists()


def test_arguments_arrive_as_written_or_not_at_all(desk):
    def reply(arguments):
        process.stdin.write(call_line(b"quote", arguments))
        return process.stdout.readline().decode()

    with on_pipes(desk.folder) as process:
        assert "0.10000000000000000001" in reply(b'{"amount":0.10000000000000000001}')
        assert json.loads(reply(b'{"amount":1,"amount":2}'))["result"]["isError"]
        assert "error" in json.loads(reply(b'{"amount":1,"memo":"caf\xe9"}'))
        assert "1é" in reply('{"amount":1,"memo":"é"}'.encode())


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


def status_with(url, authorization):
    headers = {"Accept": "application/json, text/event-stream", "Authorization": authorization}
    return httpx2.post(url, json=HELLO, headers=headers).status_code


def test_http_requires_the_token_that_it_prints(tickets_folder):
    command = [sys.executable, "-m", "toolcast_gen", "serve", tickets_folder]
    command += ["--transport", "http", "--port", "0"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        try:
            url, token = (process.stderr.readline().split()[-1] for _ in range(2))
            wrong = [b"", b"Bearer", b"Bearer \xe9", token, f"Basic {token}", f"Bearer {token}x"]
            assert {status_with(url, value) for value in wrong} == {401}
            assert httpx2.get(url).status_code == 401
            assert status_with(url, f"bearer {token}") == 200
        finally:
            process.terminate()


def test_http_takes_its_token_from_a_variable(tickets_folder):
    with served("http", tickets_folder, "--token", "TOKEN", TOKEN="sesame\r\n") as url:
        assert [status_with(url, f"Bearer {token}") for token in ("sesame", "TOKEN")] == [200, 401]


@pytest.mark.parametrize("flags", [["EMPTY"], ["a-secret"], ["PATH", "--no-auth"]])
def test_a_token_that_cannot_be_used_is_refused(tickets_folder, monkeypatch, flags):
    monkeypatch.setenv("EMPTY", "")
    done = toolcast("serve", tickets_folder, "--transport", "http", "--token", *flags)
    assert (done.exit_code, "--token" in done.output, "a-secret" in done.output) == (2, True, False)


@pytest.fixture(scope="module")
def chat_folder(tmp_path_factory):
    source = document({"/rooms": {"get": {"operationId": "list_rooms"}}})
    source["servers"] = [{"url": "http://127.0.0.1/chat"}]
    source["security"] = [{"Token": []}]
    source["components"] = {"securitySchemes": {"Token": {"type": "http", "scheme": "bearer"}}}
    return generate_into(tmp_path_factory.mktemp("chat"), source).folder


def test_each_of_several_packages_gets_its_own_flags(tickets_folder, chat_folder, desk, api):
    flags = ["--context", '{"log": []}']
    for folder, key in [(tickets_folder, "A"), (chat_folder, "B")]:
        flags += ["--base-url", f"{folder.name}:{api.url}/{key}"]
        flags += ["--credential", f"{folder.name}:Token={key}"]

    async def scenario(server):
        async with Client(server) as client:
            await call(client, "get_ticket", id=7)
            await call(client, "list_rooms")
            assert await call(client, "note", number=3) == (True, 3)

    folders = [tickets_folder, chat_folder, desk.folder]
    with served("stdio", *folders, *flags, A="first-key", B="second-key") as server:
        asyncio.run(scenario(server))
    assert [(sent.target, sent.headers["Authorization"]) for sent in api.received[-2:]] == [
        ("/A/tickets/7", "Bearer first-key"),
        ("/B/rooms", "Bearer second-key"),
    ]


@pytest.mark.parametrize(
    "flag", ["--credential=Token=PATH", "--header=X-Key=PATH", "--base-url=http://127.0.0.1"]
)
def test_two_apis_do_not_share_a_secret_or_a_server(tickets_folder, chat_folder, flag):
    done = toolcast("serve", tickets_folder, chat_folder, "--transport=http", "--port=0", flag)
    assert (done.exit_code, "which package" in done.output) == (2, True)


def test_two_tools_of_one_name_are_refused(tickets_folder):
    done = toolcast("serve", tickets_folder, tickets_folder, "--transport=http", "--port=0")
    assert (done.exit_code, "Two tools are named" in done.output) == (2, True)


@pytest.mark.parametrize(("flags", "key"), [([], "none"), (["--model-key", "OWN"], "its-own")])
def test_run_sends_another_server_nothing_of_openais(tickets_folder, api, monkeypatch, flags, key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: for-openai")
    monkeypatch.setenv("OWN", "its-own")
    api.reply(401, b"{}")
    toolcast("run", tickets_folder, "Go.", "--model", "m", "--model-url", api.url, *flags)
    assert api.received[-1].headers["Authorization"] == f"Bearer {key}"
    assert "for-openai" not in str(api.received[-1].headers)
