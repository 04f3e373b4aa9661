"""How a reply is read: JSON, text, binary content, errors and size limits."""

import gzip
import json
from itertools import repeat

import httpx2
import pytest

import toolcast
from tests.http.documents import STRING, get
from tests.http.loopback import clients
from tests.support import document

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


XML = '<?xml version="1.0" encoding="ISO-8859-1"?><town>Malmö</town>'


@pytest.mark.parametrize(
    ("media_type", "content", "body", "kind"),
    [
        ("text/plain", b' [{"id": 1}]', [{"id": 1}], str),
        ("text/html", b'{"id": 1}', {"id": 1}, str),
        ("application/octet-stream", b'{"id": 1}', {"id": 1}, bytes),
        ("application/x-download", "é,b\r\n".encode(), "é,b\r\n", bytes),
        ("application/octet-stream", XML.encode("latin-1"), XML, bytes),
        ("application/xml", XML.encode("latin-1"), XML, str),
        ("text/csv; charset=utf-8", "é,b".encode("utf-16"), "é,b", str),
        ("application/json", "[1]".encode("utf-16"), [1], list),
        ("text/html", '["<meta charset=koi8-r>é"]'.encode(), ["<meta charset=koi8-r>é"], str),
        ("application/octet-stream", '["\ufffd"]'.encode(), ["\ufffd"], bytes),
        (
            "application/json",
            '["<meta charset=koi8-r>é"]'.encode(),
            ["<meta charset=koi8-r>é"],
            list,
        ),
    ],
)
def test_a_readable_reply_is_read_whatever_its_label(result_of, media_type, content, body, kind):
    result = result_of(200, content, media_type)
    assert json.loads(result.output)["body"] == body
    assert (type(result.value), result.content) == (kind, content)


def test_json_under_another_label_has_its_next_page(result_of):
    result = result_of(200, b'{"tickets": [], "next": "/tickets?page=2"}', "text/plain")
    assert json.loads(result.output)["next_page"] == {"page": 2}


def test_declared_headers_reach_the_model_if_they_say_something(generate):
    shown = {"etag": '"9f86d081884c7d659a2f"', "operation-location": "/jobs/7", "x-id": "4711"}
    shown |= {"x-resource-version": "12"}
    hidden = {"set-cookie": "a=b", "x-auth-token": "abc", "x-ratelimit-limit": "5", "date": "today"}
    hidden |= {"x-next": "eyJhbGciOiJub25lIn0.e30.x", "set-cookie2": "a=b", "api-version": "2"}
    declared = {name.title(): {"schema": STRING} for name in [*shown, *hidden, "absent"]}
    api = generate(document({"/things": get("send", responses={"202": {"headers": declared}})}))
    reply = httpx2.Response(202, headers=shown | hidden | {"x-undeclared": "1"})
    output = api.toolset(answer=lambda _: reply).dispatch("send", "{}").output
    assert json.loads(output) == {"status": 202, "headers": shown}


def test_a_credential_that_the_server_renews_is_not_shown(generate):
    reply = {"200": {"headers": {"X-Access": {"schema": STRING}}}}
    scheme = {"Key": {"type": "apiKey", "in": "header", "name": "X-Access"}}
    paths = {"/things": get("send", responses=reply)}
    api = generate(document(paths) | {"components": {"securitySchemes": scheme}})
    renewed = httpx2.Response(200, headers={"X-Access": "the-new-one"})
    tools = api.toolset(answer=lambda _: renewed, credentials={"Key": "the-old-one"})
    assert tools.dispatch("send", "{}").output == '{"status":200}'


@pytest.mark.parametrize(
    ("headers", "total"),
    [
        ({"x-total-count": "57"}, 57),
        ({"x-wp-total": "57"}, 57),
        ({"content-range": "items 0-9/57"}, 57),
        ({"content-range": "bytes 0-9/57"}, None),
        ({"x-total-pages": "57"}, None),
    ],
)
def test_a_total_in_a_header(result_of, headers, total):
    assert json.loads(result_of(200, b"[]", **headers).output).get("total") == total


@pytest.mark.parametrize(
    ("body", "ok"), [({"ok": False, "error": "not_found"}, False), ({"ok": True}, True), ([], True)]
)
def test_a_failure_inside_a_200(helpdesk, dispatch, body, ok):
    reply = httpx2.Response(200, json=body)
    tools = helpdesk.toolset(answer=lambda _: reply, is_failure=lambda b: b.get("ok") is False)
    result = dispatch(tools, "list_tickets", "{}")
    assert (result.ok, result.status, json.loads(result.output)["body"]) == (ok, 200, body)


def test_is_failure_cannot_be_async(helpdesk):
    async def is_failure(body):
        return False

    with pytest.raises(TypeError, match="is_failure must not be an async function"):
        helpdesk.toolset(is_failure=is_failure)


def test_raise_for_error(result_of):
    result = result_of(200)
    assert (result.raise_for_error(), result.content) == (result, b"")
    with pytest.raises(toolcast.APIError, match="404"):
        result_of(404).raise_for_error()


def test_numbers_keep_their_digits_and_a_lone_surrogate_is_replaced(result_of):
    result = result_of(200, rb'[0.12345678901234567890123,"\ud800"]', "application/json")
    assert result.output == '{"status":200,"body":[0.12345678901234567890123,"?"]}'


@pytest.mark.parametrize(
    ("media_type", "content", "shown"),
    [
        ("image/png", PICTURE, "image/png"),
        ("image/png;charset=UTF-8", PICTURE, "image/png"),
        (None, PICTURE, "image/png"),
        ("application/octet-stream", b"%PDF-1.4\n1 0 obj\n", "application/octet-stream"),
        (None, b"\xff\0", "application/octet-stream"),
    ],
)
def test_a_binary_reply_is_described(result_of, media_type, content, shown):
    result = result_of(200, content, media_type)
    binary = json.loads(result.output)["binary"]
    assert (binary["media_type"], binary["bytes"]) == (shown, len(content))
    assert (result.value, "body" in json.loads(result.output)) == (content, False)


@pytest.mark.parametrize(
    ("status", "media_type", "content", "body", "kind"),
    [
        (200, "application/pdf", b'{"reason": "Expired."}', {"reason": "Expired."}, bytes),
        (404, "image/png; charset=utf-8", b'{"reason": "Expired."}', {"reason": "Expired."}, str),
        (404, "application/pdf", b"No such report.", "No such report.", bytes),
    ],
)
def test_the_error_of_a_download_is_read(result_of, status, media_type, content, body, kind):
    result = result_of(status, content, media_type)
    assert (json.loads(result.output)["body"], type(result.value)) == (body, kind)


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
