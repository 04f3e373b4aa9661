"""Recordings as each released format wrote them still play. Never regenerate them."""

import json

from tests.formats.runs import RECORDED_RUNS, play
from toolcast import Usage
from toolcast.loop.recording import FORMAT, read_recording, recorded_calls
from toolcast.testing import ScriptedModel


def replay(name):
    """Return the new run, the API's requests, and the calls as they were recorded."""
    text = (RECORDED_RUNS / f"format_1_{name}.json").read_text(encoding="utf-8")
    run, sent = play(name, ScriptedModel.from_recording(text))
    return run, sent, list(recorded_calls(read_recording(text)))


def test_every_format_has_frozen_recordings():
    found = {json.loads(file.read_bytes())["format"] for file in RECORDED_RUNS.glob("*.json")}
    assert found == set(range(1, FORMAT + 1))


def test_format_1_keeps_turns_usage_and_failed_calls():
    run, sent, calls = replay("responses")
    assert (run.outcome, run.text, run.usage) == ("completed", "Done.", Usage(110, 30, 50))
    assert run.history[1]["type"] == "web_search_call"
    assert sorted(request.method for request in sent) == ["GET", "PATCH"]
    assert [call["ok"] for call in calls] == [result.ok for result in run.results]
    assert ["decoded" in call for call in calls] == [True, True, True, False]


def test_format_1_keeps_an_ending_and_no_hidden_value():
    run, (order,), (call,) = replay("chat")
    assert (run.outcome, order.url.path) == ("cut_off", "/v1/tenants/t1/orders")
    assert call["decoded"]["body"] == {"item": "tea"}
    assert "t1" not in json.dumps(call)


def test_format_1_keeps_a_programs_calls():
    run, sent, calls = replay("program")
    assert (run.failures, json.loads(sent[1].content)) == ([], {"assignee": None})
    assert [(call["name"], call.get("plain", False)) for call in calls] == [
        ("run_code", False),
        ("get_ticket", True),
        ("update_ticket", True),
    ]
    assert calls[2]["decoded"] == {"path": {"ticketId": 7}, "body": {"assignee": None}}
