"""A stream that stays open gives what has arrived, and is not requested again."""

import asyncio
import json
from itertools import repeat

import httpx2
import pytest

import toolcast
from tests.http.documents import every_method
from tests.http.loopback import DRIP_EVENTS, ONE_EVENT, clients

GET = {"type": "function_call", "call_id": "a", "name": "get", "arguments": "{}"}
REPLY = {"object": "response", "status": "completed", "output": [GET]}


@pytest.fixture(scope="module")
def api(generate_once):
    return generate_once(every_method())


def falling_silent(api, media_type, start, error=httpx2.ReadTimeout):
    def body():
        yield start
        raise error("")

    api.sent.clear()
    headers = {"Content-Type": media_type}
    return api.toolset(answer=lambda _: httpx2.Response(200, headers=headers, content=body()))


@pytest.mark.parametrize("name", ["get", "post"])
@pytest.mark.parametrize(
    ("media_type", "start"),
    [
        ("text/event-stream", "data: one\n\n"),
        ("application/x-ndjson", '{"n":1}\n{"n":2}\n'),
        ("application/json", '{"type":"ADDED"}\n{"type":"DELETED"}\n'),
        ("application/json", '[1,"up"]\n[2,"down"]\n'),
        ("text/plain", "Listening on port 80\n"),
        ("application/octet-stream", "[info]\tListening on port 80\n"),
        ("", "Listening on port 80\n"),
        ("application/json", '\n\n{"seq":1}\n{"seq":2}\n'),
        ("application/json", "data: one\n\n"),
        ("application/octet-stream", "\x1b[32mListening\x1b[0m\n"),
        ("application/x-log", "Listening on port 80\n"),
    ],
)
def test_a_stream_that_falls_silent(api, name, media_type, start):
    result = falling_silent(api, media_type, start.encode()).dispatch(name, "{}")
    assert json.loads(result.output) == {"status": 200, "incomplete": True, "body": start}
    assert (result.ok, result.incomplete, len(api.sent)) == (True, True, 1)


@pytest.mark.parametrize(
    ("media_type", "start", "error"),
    [
        ("application/json", b'[\n{"n":1},', httpx2.ReadTimeout),
        ("", b'{\n"n":1,', httpx2.ReadTimeout),
        ("application/octet-stream", b"%PDF-1.7\n", httpx2.ReadTimeout),
        ("text/plain", b"a", httpx2.ReadError),
    ],
)
def test_a_document_that_breaks_off_is_a_failure(api, waits, media_type, start, error):
    tools = falling_silent(api, media_type, start, error)
    assert (tools.dispatch("get", "{}").ok, len(api.sent)) == (False, 3)
    assert "was carried out" in tools.dispatch("post", "{}").output


@pytest.mark.parametrize("is_async", [False, True])
def test_a_busy_stream_ends_before_the_deadline(api, server, is_async):
    server.script = [DRIP_EVENTS]
    tools = api.module.toolset(base_url=server.url, **clients())
    answer = tools.aanswer if is_async else tools.answer
    items = answer(REPLY, call_timeout=2)
    output = json.loads((asyncio.run(items) if is_async else items)[0]["output"])
    assert (output["incomplete"], output["body"][:2], len(server.received)) == (True, "xx", 1)


def test_a_stream_that_stops_inside_a_character_is_still_text(api):
    tools = falling_silent(api, "application/octet-stream", "up\né".encode()[:-1])
    assert json.loads(tools.dispatch("get", "{}").output)["body"] == "up\n\ufffd"


def test_a_silent_stream_on_a_connection_that_the_application_opened(api, server):
    server.reply(200)
    server.script.append(ONE_EVENT)
    with httpx2.Client(verify=False, timeout=60) as client:
        client.get(server.url)
        tools = api.module.toolset(base_url=server.url, http_client=client)
        output = json.loads(tools.answer(REPLY, call_timeout=2)[0]["output"])
    assert output == {"status": 200, "incomplete": True, "body": "data: one\n\n"}
    assert len({request.client_port for request in server.received}) == 1


def test_a_stream_is_never_a_whole_list(api, monkeypatch):
    monkeypatch.setattr("toolcast.http.transfer.MAX_REPLY_SECONDS", 0)
    reply = httpx2.Response(200, content=repeat(b'{"n":1}\n'))
    with pytest.raises(toolcast.APIError, match="still arriving"):
        list(api.toolset(answer=lambda _: reply).pages(api.module.stubs.get()))
