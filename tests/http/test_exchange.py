"""Retries, timeouts, and what a model is told when a write's outcome is unknown."""

import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx2
import pytest

from tests.http.documents import every_method
from tests.http.loopback import HANG, HANG_UP, clients, refusing_socket

IDEMPOTENT = ["get", "put", "delete"]
METHODS = [*IDEMPOTENT, "post", "patch"]
UNKNOWN = "outcome is unknown"


@pytest.fixture(scope="module")
def api(generate_once):
    return generate_once(every_method())


@pytest.fixture
def call(api, server, send, waits):
    def run(method, **options):
        tools = api.module.toolset(**{"base_url": server.url, **clients(), **options})
        return send(tools, getattr(api.module.stubs, method)())

    return run


def failing(*steps):
    """Return clients that get each of these exceptions or statuses in turn."""
    left = list(steps)

    def answer(_):
        step = left.pop(0)
        if isinstance(step, int):
            return httpx2.Response(step)
        raise step("")

    return clients(transport=httpx2.MockTransport(answer))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("status", [429, 503, 500])
def test_429_is_always_retried_and_503_only_if_idempotent(call, server, method, status):
    server.reply(status, Retry_After="0")
    retried = status == 429 or (status == 503 and method in IDEMPOTENT)
    assert call(method).ok == retried
    assert len(server.received) == 1 + retried
    assert len({str(request) for request in server.received}) == 1


@pytest.mark.parametrize(("options", "attempts"), [({}, 3), ({"max_retries": 0}, 1)])
def test_retries_are_bounded(call, server, options, attempts):
    server.reply(429, times=9)
    assert call("post", **options).error.status == 429
    assert len(server.received) == attempts


def test_each_wait_is_longer_than_the_last(call, server, waits):
    server.reply(503, times=2)
    assert call("get").ok
    assert 0 < waits[0] < waits[1] <= 1


@pytest.mark.parametrize(
    ("header", "least", "most"),
    [
        ("7", 7, 7),
        ("1.5", 1.5, 1.5),
        (timedelta(seconds=29), 2, 29),
        (timedelta(seconds=-5), 0, 0),
        *[(nonsense, 0.1, 0.5) for nonsense in ("soon", "-1", "nan", f"1 Jan {10**20} 00:00 GMT")],
    ],
)
def test_retry_after_is_obeyed(call, server, waits, header, least, most):
    if isinstance(header, timedelta):
        header = format_datetime(datetime.now(UTC) + header, usegmt=True)
    server.reply(429, retry_after=header)
    assert call("post").ok
    assert least <= sum(waits) <= most


def test_a_long_wait_goes_to_the_model(call, server, waits):
    server.reply(429, retry_after="3600")
    assert json.loads(call("get").output)["retry_after_seconds"] == 3600
    assert not waits


@pytest.mark.parametrize(("method", "attempts"), [("get", 2), ("put", 1), ("delete", 1)])
def test_only_a_read_is_retried_after_a_timeout(call, server, method, attempts):
    server.script = [HANG] * 2
    sent = []
    given = clients(timeout=httpx2.Timeout(10, read=0.02), auth=lambda r: sent.append(r) or r)
    result = call(method, max_retries=1, **given)
    assert "timed out" in result.output
    assert (UNKNOWN in result.output) == (method != "get")
    assert (len(sent), result.error.status) == (attempts, None)


@pytest.mark.parametrize(
    ("timeout", "read"), [(3, 3), (httpx2.Timeout(1, read=900), 900), (None, None)]
)
def test_the_timeout_option_reaches_the_request(api, timeout, read):
    assert api.round_trip({}, "get", timeout=timeout).extensions["timeout"]["read"] == read


@pytest.mark.parametrize("method", METHODS)
def test_after_a_lost_connection_a_read_is_retried_and_a_write_is_uncertain(call, server, method):
    server.script = [HANG_UP]
    result = call(method)
    expected = (True, False, 2) if method == "get" else (False, True, 1)
    assert (result.ok, UNKNOWN in result.output, len(server.received)) == expected


@pytest.mark.parametrize(
    ("method", "status", "advice"),
    [("get", 200, "Ask for less"), ("post", 201, "was carried out"), ("put", 502, UNKNOWN)],
)
def test_a_reply_over_the_limit_says_what_became_of_the_call(
    call, server, monkeypatch, method, status, advice
):
    monkeypatch.setattr("toolcast.http.transfer.MAX_REPLY_BYTES", 4)
    server.reply(status, b"too long")
    result = call(method)
    assert advice in result.output
    assert ("Ask for less" in result.output, result.status) == (method == "get", status)


def test_a_write_that_never_connected_has_simply_failed(call):
    with refusing_socket() as held:
        result = call("post", base_url=f"http://127.0.0.1:{held.getsockname()[1]}")
    assert "ConnectError" in result.output
    assert UNKNOWN not in result.output


@pytest.mark.parametrize(
    ("method", "steps", "unknown"),
    [
        ("post", [httpx2.ConnectTimeout], False),
        ("post", [httpx2.WriteTimeout], True),
        ("post", [504], True),
        ("post", [429, 400], False),
        ("get", [504], False),
        ("delete", [httpx2.ReadTimeout], True),
        ("put", [httpx2.ReadError], True),
    ],
)
def test_the_model_is_told_when_a_write_may_have_happened(call, method, steps, unknown):
    assert (UNKNOWN in call(method, **failing(*steps)).output) == unknown


def test_a_redirect_that_repeats_the_query_does_not_double_it(call, server):
    server.reply(302, location="/moved?token=abcdefgh&page=2")
    assert call("get", **clients(params={"token": "abcdefgh"})).ok
    assert server.received[1].target == "/moved?token=abcdefgh&page=2"


def test_a_loop_of_redirects_ends(call, server):
    server.reply(302, location="/things", times=20)
    assert call("get").error.status == 302
    assert len(server.received) == 11


@pytest.mark.parametrize(
    "location",
    [
        "http://[::1",
        "http://[a]",
        "http://127.0.0.1:port",
        "https:a",
        "ftp://127.0.0.1/",
        "mailto:a",
    ],
)
def test_a_malformed_location_is_a_failed_result(api, send, location):
    sent = []

    def answer(request):
        sent.append(request)
        return httpx2.Response(303, headers={"Location": location})

    tools = api.module.toolset(**clients(transport=httpx2.MockTransport(answer)))
    assert UNKNOWN in send(tools, api.module.stubs.post()).output
    assert len(sent) == 1
