"""Paused runs as each released format saved them still resume. Never regenerate them."""

import json
from datetime import date

import toolcast
from tests.formats.states import SAMPLES, STATES
from tests.loop.support import Server, offered, outputs
from toolcast.loop.pausing import FORMAT
from toolcast.testing import ScriptedModel


def resume(name, model=None):
    """Approve whatever waits. Return the run, the API's requests and the model's next request."""
    state = (STATES / f"format_1_{name}.json").read_text(encoding="utf-8")
    tools, sent = SAMPLES[name].toolset()
    model = model or ScriptedModel("Done.")
    paused = toolcast.run(model.client(), tools, model="m", input=toolcast.Resume(state))
    decisions = {call.id: True for call in paused.pending}
    assert (paused.outcome, len(decisions), sent) == ("paused", 1, [])
    run = toolcast.run(model.client(), tools, model="m", input=toolcast.Resume(state, decisions))
    assert run.outcome == "completed"
    return run, sent, next(iter(model.requests), None)


def test_every_format_has_frozen_states():
    found = {json.loads(file.read_bytes())["format"] for file in STATES.glob("*.json")}
    assert found == set(range(1, FORMAT + 1))


def test_format_1_keeps_verdicts_usage_and_reasoning():
    run, sent, request = resume("responses")
    assert sorted(one.method for one in sent) == ["GET", "PATCH"]
    assert outputs(run)[2]["error"].endswith("No spam.")
    assert [usage.total_tokens for usage in run.usage_by_turn] == [15, 15, 15]
    assert request["store"] is False
    assert [item.get("encrypted_content") for item in request["input"]].count("opaque") == 2


def test_format_1_has_a_recording_from_its_paused_turn_on():
    run, _, _ = resume("responses")
    paused, last = json.loads(run.recording)["turns"]
    assert [call["ok"] for call in paused["calls"]] == [True, False, True]
    assert ("items" in paused, last["text"]) == (False, "Done.")


def test_format_1_keeps_the_api_the_subset_and_an_upload():
    _, (upload,), request = resume("chat")
    assert b"line 1\n" in upload.content
    allowed = request["tool_choice"]["allowed_tools"]
    assert (allowed["mode"], len(allowed["tools"])) == ("auto", 2)


def test_format_1_keeps_a_chain_of_responses():
    _, (write,), request = resume("chained", Server({"output": []}))
    assert json.loads(write.content) == {"status": "solved"}
    assert (request["previous_response_id"], len(request["input"])) == ("resp_2", 1)


def test_format_1_keeps_what_search_loaded():
    run, _, request = resume("search")
    assert all(result.ok for result in run.results)
    assert {"search_tools", "update_ticket", "attach_file"} <= set(offered(request))


def test_format_1_keeps_read_result_but_not_the_stored_result():
    run, _, request = resume("digest")
    assert "expired" in run.results[0].output
    assert run.results[1].ok
    assert "read_result" in offered(request)


def test_format_1_with_hidden_arguments():
    _, (order,), _ = resume("hidden")
    assert (order.url.path, order.headers["X-User"]) == ("/v1/tenants/t1/orders", "42")


def test_format_1_keeps_stop_at():
    run, _, request = resume("function")
    assert (run.value, request) == (["m1", {"b1": date(2026, 1, 2)}, 14], None)
