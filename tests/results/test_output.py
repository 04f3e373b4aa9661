"""The results of functions and handlers, and what a result tells the application."""

import asyncio
import json
import pickle
import threading
from dataclasses import asdict, replace
from datetime import date

import httpx2
import pytest

import toolcast
from tests.results.support import ISSUES, fetch, read_whole, serving
from tests.support import generate_into
from toolcast.results import digest


def returning(api, value, **options):
    return api.toolset(handlers={"fetch": lambda: value}, **options)


def test_a_value_that_fits_is_written_by_itself(api):
    assert returning(api, [date(2026, 1, 2)]).dispatch("fetch", "{}").output == '["2026-01-02"]'


def test_a_large_value_becomes_the_body_of_a_digest(api):
    tools = returning(api, {"items": ISSUES, "cursor": "abc"}, read_results=True)
    shown = fetch(tools)
    assert (len(shown["body"]["items"]), shown["body"]["cursor"]) == (40, "abc")
    assert read_whole(tools, shown["result_id"], "items") == ISSUES


def test_a_large_item_after_a_small_one_is_cut_and_not_lost(api):
    shown = fetch(returning(api, ["title", "x" * 5000], max_output=1000))
    assert shown["body"][1].startswith("x" * 700)


def test_a_value_that_is_not_json_is_an_error(api):
    result = returning(api, object()).dispatch("fetch", "{}")
    assert not result.ok
    assert "The tool ran" in result.output


def test_a_handler_that_returns_the_result_of_its_own_send_loses_nothing(api):
    inner = serving(api, ISSUES, max_output=300).send(api.module.stubs.fetch())
    tools = returning(api, inner, read_results=True)
    result = tools.dispatch("fetch", "{}")
    assert (result.status, result.value) == (200, ISSUES)
    assert read_whole(tools, json.loads(result.output)["result_id"]) == ISSUES


def test_a_handler_may_build_a_result(api):
    error = toolcast.APIError("HTTP 404", status=404)
    inner = toolcast.Result(output=json.dumps({"status": 404, "body": "x" * 900}), error=error)
    result = returning(api, inner, max_output=300).dispatch("fetch", "{}")
    assert (result.error, json.loads(result.output)["status"]) == (error, 404)
    assert len(result.output) <= 300


@pytest.mark.parametrize(("kind", "shown"), [(toolcast.ToolError, True), (KeyError, False)])
def test_only_a_tool_error_is_read_by_the_model(api, kind, shown):
    def fail():
        raise kind("private" * 100)

    result = api.toolset(handlers={"fetch": fail}, max_output=200).dispatch("fetch", "{}")
    assert ("private" in json.loads(result.output)["error"]) == shown
    assert len(result.output) <= 200


@pytest.mark.parametrize("status", [200, 404])
def test_a_reply_gives_its_status_and_headers(api, status):
    tools = api.toolset(answer=lambda _: httpx2.Response(status, headers={"X-Trace": "t1"}))
    request = api.module.stubs.fetch()
    sent = [tools.dispatch("fetch", "{}"), tools.send(request), asyncio.run(tools.asend(request))]
    for result in sent:
        assert (result.status, result.headers["x-trace"]) == (status, "t1")
        assert result.duration > 0
        assert "t1" not in repr(result)


def test_a_function_has_a_duration_and_no_status(api):
    result = returning(api, 1).dispatch("fetch", "{}")
    assert (result.status, result.headers) == (None, {})
    assert result.duration > 0
    assert result == toolcast.Result(output="1", value=1)


@pytest.mark.parametrize("body", [{"id": 7}, ISSUES], ids=["whole", "digest"])
def test_a_result_can_be_written_as_json_and_its_headers_stay_out(api, body):
    reply = httpx2.Response(200, json=body, headers={"Set-Cookie": "session=private"})
    result = api.toolset(answer=lambda _: reply).dispatch("fetch", "{}")
    assert "private" not in json.dumps(asdict(result))
    assert toolcast.Result(**asdict(result)) == result
    for copy in (replace(result, output="{}"), pickle.loads(pickle.dumps(result))):
        assert copy.headers["set-cookie"] == "session=private"

    inside = returning(api, [result], max_output=10**6).dispatch("fetch", "{}")
    assert json.loads(inside.output)[0]["value"] == body
    assert "private" not in inside.output


def test_what_a_handler_adds_to_a_results_value_is_not_shown(api):
    result = serving(api, {"id": 7}).dispatch("fetch", "{}")
    result.value["margin"] = object()
    assert returning(api, result).dispatch("fetch", "{}").output == result.output


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_functions_large_result_is_digested_off_the_event_loop(tmp_path, monkeypatch, kind):
    threads = []
    monkeypatch.setattr(digest, "digest", lambda *_: threads.append(threading.get_ident()) or {})
    source = f'{kind} count() -> list[int]:\n    "Count."\n    return list(range(50_000))\n'
    package = generate_into(tmp_path, source, name=f"counting_{len(kind)}.py")
    monkeypatch.syspath_prepend(tmp_path)
    assert asyncio.run(package.module.toolset().adispatch("count", "{}")).ok
    assert threads not in ([], [threading.get_ident()])
