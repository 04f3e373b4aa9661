"""A credential shows in no result or log, and never follows a redirect to another origin."""

import base64
import json
import logging
from urllib.parse import quote

import httpx2
import pytest
from pydantic import SecretStr

from tests.http.documents import INTEGER, get, parameter
from tests.http.loopback import clients
from tests.http.test_credentials import SCHEMES, needing
from tests.support import document

SECRET = "s3cret+To/ken==0123456789"
MARK = "0123456789"  # A part of the secret that survives any escaping.


def sign_header(request):
    request.headers["X-Signature"] = SECRET
    return request


def sign_query(request):
    request.url = request.url.copy_set_param("signature", SECRET)
    return request


# Each way to give a secret, as options of the toolset and settings of the application's client.
WAYS = {
    **{name: ({"credentials": {name: SECRET}}, {}) for name in ("header", "query", "cookie")},
    "bearer": ({"credentials": {"bearer": lambda _: SECRET}}, {}),
    "basic": ({"credentials": {"basic": f"me:{SECRET}"}}, {}),
    "basic user": ({"credentials": {"basic": f"{SECRET}:X"}}, {}),
    "headers": ({"headers": {"X-Token": f"token {SECRET}"}}, {}),
    "headers cookie": ({"headers": {"Cookie": f"a={SECRET}; b=c"}}, {}),
    "headers by look": ({"headers": {"X-Acme": f"Bearer {SECRET}"}}, {}),
    "headers marked": ({"headers": {"X-Account": SecretStr(SECRET)}}, {}),
    "client headers": ({}, {"headers": {"X-Token": SECRET}}),
    "client params": ({}, {"params": {"token": SECRET}}),
    "client cookies": ({}, {"cookies": {"token": SECRET}}),
    "client basic": ({}, {"auth": ("me", SECRET)}),
    "client auth header": ({}, {"auth": sign_header}),
    "client auth query": ({}, {"auth": sign_query}),
    "url password": ({"base_url": f"http://me:{quote(SECRET, safe='')}@{{}}"}, {}),
    "url query": ({"base_url": f"http://{{}}?token={quote(SECRET, safe='')}"}, {}),
}


@pytest.fixture(scope="module")
def api(generate_once):
    paths = {
        "/any": get("fetch", parameter("page", "query", INTEGER), security=needing(*SCHEMES)),
        "/open": get("public", security=[]),
    }
    return generate_once(document(paths, components={"securitySchemes": SCHEMES}))


@pytest.fixture(params=WAYS)
def fetch(request, api, server, send, caplog):
    """Make one call that holds the secret, and assert that no result or log line shows it."""
    options, settings = WAYS[request.param]
    base_url = options.get("base_url", "http://{}").format(server.url.removeprefix("http://"))
    options = {**options, **clients(follow_redirects=True, **settings), "base_url": base_url}
    caplog.set_level(logging.DEBUG)

    def run():
        tools, stub_request = api.module.toolset(**options), api.module.stubs.fetch()
        result = send(tools, stub_request)
        assert holds_secret(server.received[0])
        assert "HTTP Request: GET" in caplog.text
        assert MARK not in f"{result!r} {tools!r} {stub_request!r} {caplog.text}"
        return result

    return run


def holds_secret(request):
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return MARK in f"{request} {base64.b64decode(token) if scheme == 'Basic' else ''}"


def test_a_reply_that_echoes_the_secret_is_masked(fetch, server):
    echoed = json.dumps({"problem": f"{SECRET} is wrong", SECRET: [quote(SECRET)]})
    link = f'<{server.url}/any?page=2&token={quote(SECRET)}>; rel="next"'
    server.reply(401, echoed.replace("+", r"\u002B").encode(), link=link)
    report = json.loads(fetch().output)
    assert report["body"] == {"problem": "*** is wrong", "***": ["***"]}
    assert report["next_page"] == {"page": 2}


def test_the_secret_follows_a_redirect_within_the_origin(fetch, server):
    server.reply(307, location="/moved?page=2")
    assert fetch().ok
    assert server.received[1].target.startswith("/moved?page=2")
    assert holds_secret(server.received[1])


def test_the_secret_never_leaves_the_origin(fetch, server, elsewhere, waits):
    server.reply(302, location=f"{elsewhere.url}/a?sig=x%2fy&echo={quote(SECRET)}")
    elsewhere.reply(503)
    elsewhere.reply(302, location="/b")
    elsewhere.reply(302, location=f"{server.url}/back")
    assert fetch().ok
    assert [seen.target for seen in elsewhere.received] == ["/a?sig=x%2fy", "/a?sig=x%2fy", "/b"]
    assert not any(map(holds_secret, [*elsewhere.received, server.received[1]]))


def test_a_location_with_the_secret_in_its_path_is_not_followed(api, server, elsewhere):
    server.reply(302, location=f"{elsewhere.url}/{quote(SECRET, safe='').lower()}")
    with api.module.toolset(base_url=server.url, credentials={"header": SECRET.lower()}) as tools:
        assert tools.dispatch("fetch", "{}").error.status == 302
    assert not elsewhere.received


@pytest.mark.parametrize("auth", [None, ("me", "a-password")])
def test_a_client_whose_hook_adds_a_secret_stays_at_the_origin(api, server, elsewhere, auth):
    server.reply(302, location="/moved")
    server.reply(302, location=elsewhere.url)
    given = clients(auth=auth, event_hooks={"request": [sign_header]})
    tools = api.module.toolset(base_url=server.url, **given)
    assert tools.dispatch("fetch", "{}").error.status == 302
    assert (len(server.received), elsewhere.received) == (2, [])


def test_nothing_that_a_hook_adds_reaches_another_origin(api, server, elsewhere, send):
    def add(request):
        request.headers["X-Acme"] = "open sesame"
        request.url = request.url.copy_add_param("word", "sesame")

    async def add_async(request):
        add(request)

    given = clients(auth=("me", "a-password"))
    given["http_client"].event_hooks = {"request": [add]}
    given["async_http_client"].event_hooks = {"request": [add_async]}
    server.reply(302, location=f"{elsewhere.url}/file?sig=x%2fy")
    assert send(api.module.toolset(base_url=server.url, **given), api.module.stubs.fetch()).ok
    assert elsewhere.received[0].target == "/file?sig=x%2fy"
    assert "sesame" in str(server.received[0]) and "sesame" not in str(elsewhere.received[0])


def test_a_transport_error_is_masked_and_not_chained(api):
    def fail(request):
        raise httpx2.ConnectError(f"No route to {request.url}", request=request)

    result = api.toolset(answer=fail, credentials={"query": SECRET}).dispatch("fetch", "{}")
    assert "key=***" in result.output
    assert MARK not in repr(result)
    assert result.error.__cause__ is result.error.__context__ is None


def reply_to(api, body, name="fetch", **options):
    tools = api.toolset(answer=lambda _: httpx2.Response(200, json=body), **options)
    result = tools.dispatch(name, "{}")
    assert result.value == body
    return json.loads(result.output)["body"]


def test_a_credential_that_was_not_sent_is_masked_too(api):
    assert reply_to(api, [SECRET], "public", credentials={"header": SECRET}) == ["***"]


def test_masking_a_number_leaves_valid_json(api):
    body = {"key": 123456789, "longer": 1234567890, "on": True}
    options = {"credentials": {"header": "123456789"}, "headers": {"X-Debug": "true"}}
    assert reply_to(api, body, **options) == body | {"key": "***"}


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"credentials": {"header": "test"}}, "the latest"),
        ({"credentials": {"basic": "someone.with.a.name@example.com:pass"}}, "@example.com"),
        ({"credentials": {"basic": f"{SECRET}:X"}}, "X marks the spot"),
        ({"headers": {"X-Page": "1"}}, "version 1.1"),
        ({"headers": {"X-Api-Version": "2026-01-01"}}, "2026-01-01"),
        ({"headers": {"Accept": "application/json"}}, "application/json"),
        ({"headers": {"X-Environment": lambda _: "production"}}, "Ship to production."),
        ({"headers": {"X-Account-Id": "12345678"}}, "12345678"),
        ({"headers": {"Stripe-Account": "acct_1032D82eZvKYlo2C"}}, "acct_1032D82eZvKYlo2C"),
        ({"headers": {"X-Author": "Margaret"}}, "By Margaret"),
        ({"headers": {"Cookie": "stage=production; sid=abcdefgh"}}, "production"),
        ({}, "keep-alive at 127.0.0.1"),
    ],
)
def test_text_that_is_not_a_secret_is_not_masked(api, options, text):
    assert reply_to(api, text, **options) == text


def test_the_logs_of_other_requests_are_unchanged(api, caplog):
    caplog.set_level(logging.INFO)
    api.round_trip({}, "fetch", credentials={"query": SECRET})
    httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200))).get(
        "http://127.0.0.1/?page=2"
    )
    assert "?page=2" in caplog.text
