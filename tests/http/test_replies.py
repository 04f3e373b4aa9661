"""How a reply is read: JSON, text, binary content, errors and size limits."""

import gzip
import json
from itertools import repeat

import httpx2
import pytest

import toolcast
from tests.http.loopback import clients

PICTURE = b"\x89PNG\r\n\x1a\n\0"


@pytest.fixture
def result_of(helpdesk):
    def run(status=200, content=b"", media_type=None, **headers):
        headers |= {"content-type": media_type} if media_type else {}
        reply = httpx2.Response(status, content=content, headers=headers)
        return helpdesk.toolset(answer=lambda _: reply).dispatch("list_tickets", "{}")

    return run


@pytest.mark.parametrize("status", [200, 204, 304])
def test_an_empty_reply(result_of, status):
    result = result_of(status, media_type="application/json")
    assert (result.ok, result.value, json.loads(result.output)) == (True, None, {"status": status})


def test_a_reply_says_where_it_created_something(result_of):
    assert result_of(201, location="/tickets/8").output == '{"status":201,"location":"/tickets/8"}'


@pytest.mark.parametrize(
    ("media_type", "content", "body"),
    [
        ("application/json", b'{"id": "not as documented"}', {"id": "not as documented"}),
        ("Application/Problem+JSON", b"\xef\xbb\xbf[1]", [1]),
        ("application/json", b"null", None),
        ("application/json; charset=utf-16", "[1]".encode("utf-16"), [1]),
        ("application/json", b'{"cut', '{"cut'),
        ("application/json", b"[NaN]", "[NaN]"),
        ("application/json", b"[" * 3000, "[" * 3000),
        ("application/x-ndjson", b"1\n2\n", "1\n2\n"),
        ("application/xml", b"<a/>", "<a/>"),
        ("text/plain", b"007", "007"),
        ("text/plain", b"a\xff", "a\ufffd"),
        ("text/plain; charset=latin-1", b"\xe9", "é"),
        ("text/plain; charset=unheard-of", b"a", "a"),
        ("text/plain; charset=hex", b"a", "a"),
        ("application/vnd.diff; charset=utf-8", b"+a", "+a"),
        (None, b"[1]", [1]),
        (None, b"pong", "pong"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_json_is_parsed_and_other_text_is_kept(result_of, media_type, content, body):
    result = result_of(200, content, media_type)
    assert json.loads(result.output) == {"status": 200, "body": body}
    assert result.value == body


def test_numbers_keep_their_digits_and_a_lone_surrogate_is_replaced(result_of):
    result = result_of(200, rb'[0.12345678901234567890123,"\ud800"]', "application/json")
    assert result.output == '{"status":200,"body":[0.12345678901234567890123,"?"]}'


@pytest.mark.parametrize(
    ("media_type", "content", "shown"),
    [
        ("image/png", PICTURE, "image/png"),
        ("image/png;charset=UTF-8", PICTURE, "image/png"),
        (None, PICTURE, "unknown"),
        (None, b"\xff\xd8\xff", "unknown"),
    ],
)
def test_a_binary_reply_is_described(result_of, media_type, content, shown):
    result = result_of(200, content, media_type)
    assert json.loads(result.output)["binary"] == {"media_type": shown, "bytes": len(content)}
    assert result.value == content


def test_an_error_status(result_of):
    result = result_of(422, b'{"field": "status"}', "application/json")
    assert isinstance(result.error, toolcast.APIError)
    assert (result.ok, result.error.status, result.value) == (False, 422, {"field": "status"})
    assert json.loads(result.output).keys() == {"status", "error", "body"}


def test_an_error_page_is_kept_short(result_of):
    result = result_of(599, b"<p>Down</p>" * 1000, "text/html")
    assert len(result.output) <= 2000
    assert len(result.value) == 11_000


def test_a_cut_page_keeps_its_link_and_the_application_gets_it_whole(result_of):
    tickets = [{"id": number, "subject": "x" * 100} for number in range(1000)]
    result = result_of(200, json.dumps(tickets).encode(), link="</t?page=2>; rel=next")
    report = json.loads(result.output)
    assert len(result.output) <= 16_000
    assert (report["next_page"], result.value) == ({"page": 2}, tickets)
    assert report["body"] == [{"id": number} for number in range(1000)]


@pytest.fixture
def fetch(helpdesk, server, send):
    def run(**settings):
        tools = helpdesk.module.toolset(base_url=server.url, **clients(**settings))
        return send(tools, helpdesk.module.stubs.list_tickets())

    return run


def test_a_reply_that_unpacks_past_the_limit_is_refused(fetch, server):
    server.reply(200, gzip.compress(bytes(2**20)) * 33, content_encoding="gzip")
    result = fetch()
    assert "over the limit of 32 MiB" in result.output
    assert (result.ok, result.error.status) == (False, 200)


def test_a_reply_that_does_not_unpack_is_a_failure(fetch, server):
    server.reply(200, b"plain", content_encoding="gzip")
    assert "DecodingError" in fetch().output


def test_a_reply_that_never_ends_is_cut_off(result_of, monkeypatch):
    monkeypatch.setattr("toolcast.http.transfer.MAX_REPLY_SECONDS", 0)
    assert "0 seconds" in result_of(200, repeat(b"[1,"), "application/json").output


def test_a_client_that_raises_for_status_still_gives_a_reply(helpdesk, server):
    server.reply(429, retry_after="0")
    server.reply(404)
    hooks = {"response": [httpx2.Response.raise_for_status]}
    with httpx2.Client(event_hooks=hooks) as client:
        tools = helpdesk.module.toolset(base_url=server.url, http_client=client)
        assert tools.dispatch("list_tickets", "{}").output == '{"status":404,"error":"Not Found"}'
