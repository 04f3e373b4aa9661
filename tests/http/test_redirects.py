"""A redirect never repeats a write wrongly, and a result never claims one that is not confirmed."""

import json

import httpx2
import pytest

from tests.http.documents import every_method
from tests.http.loopback import clients

WRITES = ["post", "put", "patch", "delete"]
UNKNOWN = "outcome is unknown"


@pytest.fixture(scope="module")
def api(generate_once):
    return generate_once(every_method())


@pytest.fixture
def call(api, send, waits):
    """Make a call that gets these replies in turn, then 200. Return its result and its requests."""

    def run(method, *replies, settings=None, **options):
        sent = []

        def answer(request):
            sent.append(request)
            reply = replies[len(sent) - 1] if len(sent) <= len(replies) else (200, "")
            if isinstance(reply, Exception):
                raise reply
            return httpx2.Response(reply[0], headers={"Location": reply[1]} if reply[1] else {})

        given = clients(transport=httpx2.MockTransport(answer), **settings or {})
        tools = api.module.toolset(credentials={"Token": "the-token"}, **given, **options)
        return send(tools, getattr(api.module.stubs, method)()), sent

    return run


@pytest.mark.parametrize("status", [301, 302])
@pytest.mark.parametrize("method", WRITES)
def test_301_and_302_end_a_write_and_say_where_they_pointed(call, method, status):
    result, sent = call(method, (status, "/all"), settings={"follow_redirects": True})
    report = json.loads(result.output)
    assert (len(sent), result.error.status) == (1, status)
    assert (report["status"], report["location"]) == (status, "/all")
    assert "has not confirmed the write" in report["error"]
    assert (UNKNOWN in report["error"]) == (status == 302)


@pytest.mark.parametrize("status", [300, 303, 304, 305, 307, 399])
@pytest.mark.parametrize("method", WRITES)
def test_a_3xx_that_leads_nowhere_does_not_confirm_a_write(call, method, status):
    result, sent = call(method, (status, ""))
    assert (len(sent), result.ok) == (1, False)
    assert "has not confirmed the write" in json.loads(result.output)["error"]


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_read_follows_every_redirect(call, status):
    result, sent = call("get", (status, "/moved"))
    assert result.output == '{"status":200}'
    assert (sent[1].method, sent[1].url.path) == ("GET", "/moved")


@pytest.mark.parametrize("status", [307, 308])
@pytest.mark.parametrize("method", WRITES)
def test_307_and_308_repeat_a_write_with_its_body(call, method, status):
    result, (first, second) = call(method, (status, "/moved"))
    assert result.ok
    assert (second.method, second.content) == (first.method, b"{}")
    assert second.headers["content-type"] == "application/json"


@pytest.mark.parametrize("method", WRITES)
def test_303_is_followed_with_a_get_and_the_model_is_told(call, method):
    result, (_, second) = call(method, (303, "/things/8"))
    assert (second.method, second.content, second.headers.get("content-type")) == ("GET", b"", None)
    assert json.loads(result.output)["redirected"] == {"status": 303, "location": "/things/8"}


def test_a_failure_after_a_303_does_not_say_that_the_write_failed(call):
    result, sent = call("post", (303, "/things/8"), (429, ""), (404, ""))
    assert [request.method for request in sent] == ["POST", "GET", "GET"]
    assert UNKNOWN in result.output


def test_the_get_after_a_303_says_nothing_about_the_content(call):
    about = {"Content-Language": "de", "Digest": "sha-256=abc", "If-Match": '"7"'}
    _, (_, second) = call("put", (303, "/things/8"), headers=about | {"X-Tenant": "north"})
    assert [name for name in [*about, "X-Tenant"] if name in second.headers] == ["X-Tenant"]


def test_a_write_is_not_sent_round_a_loop(call):
    result, sent = call("patch", (307, "/other"), (307, "/v1/things"))
    assert (len(sent), result.error.status) == (2, 307)


@pytest.mark.parametrize(
    ("start", "location", "kept"),
    [
        ("http://127.0.0.1", "https://127.0.0.1/things", True),
        ("http://127.0.0.1:8080", "https://127.0.0.1:8443/things", True),
        ("http://127.0.0.1", "https://127.0.0.1:8443/things", False),
        ("http://127.0.0.1", "https://127.0.0.2/things", False),
        ("https://127.0.0.1", "http://127.0.0.1/things", False),
    ],
)
def test_only_an_upgrade_of_the_same_host_keeps_credentials(call, start, location, kept):
    settings = {"params": {"key": "client-key"}, "cookies": {"session": "client-session"}}
    result, (_, second) = call("get", (301, location), (401, ""), base_url=start, settings=settings)
    carried = [second.headers.get("authorization"), second.headers.get("cookie"), second.url.query]
    expected = ["Bearer the-token", "session=client-session", b"key=client-key"]
    assert carried == (expected if kept else [None, None, b""])
    assert ("gets no credentials" in result.output) != kept
