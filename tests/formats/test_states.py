"""Paused runs as each released format saved them still resume. Never regenerate them."""

import json
from datetime import date
from functools import partial

import pytest

import toolcast
from tests.formats.states import CITIES, ORDER, SAMPLES, STATES
from tests.loop.support import Server, offered, outputs
from toolcast.loop.pausing import FORMAT
from toolcast.testing import ScriptedModel, Turn

each_format = pytest.mark.parametrize("number", range(1, FORMAT + 1))


def resume(number, name, model=None, **options):
    """Approve whatever waits. Return the run, the API's requests and the model's next request."""
    state = (STATES / f"format_{number}_{name}.json").read_text(encoding="utf-8")
    tools, sent = SAMPLES[name].toolset()
    model = model or ScriptedModel("Done.")
    start = partial(toolcast.run, model.client(), tools, model="m")
    paused = start(input=toolcast.Resume(state), **options | {"approve": None})
    decisions = {call.id: True for call in paused.pending}
    assert (paused.outcome, len(decisions), sent) == ("paused", 1, [])
    run = start(input=toolcast.Resume(state, decisions), **options)
    assert run.outcome == "completed"
    return run, sent, next(iter(model.requests), None)


def test_every_format_has_frozen_states():
    found = {json.loads(file.read_bytes())["format"] for file in STATES.glob("*.json")}
    assert found == set(range(1, FORMAT + 1))


@each_format
def test_a_state_keeps_verdicts_usage_and_reasoning(number):
    run, sent, request = resume(number, "responses")
    assert sorted(request.method for request in sent) == ["GET", "PATCH"]
    assert outputs(run)[2]["error"].endswith("No spam.")
    assert [usage.total_tokens for usage in run.usage_by_turn] == [15, 15, 15]
    assert request["store"] is False
    assert [item.get("encrypted_content") for item in request["input"]].count("opaque") == 2


def test_format_1_has_a_recording_from_its_paused_turn_on():
    run, _, _ = resume(1, "responses")
    paused, last = json.loads(run.recording)["turns"]
    assert [call["ok"] for call in paused["calls"]] == [True, False, True]
    assert ("items" in paused, last["text"]) == (False, "Done.")


@each_format
def test_a_state_keeps_the_api_the_subset_and_an_upload(number):
    _, (upload,), request = resume(number, "chat")
    assert b"line 1\n" in upload.content
    allowed = request["tool_choice"]["allowed_tools"]
    assert (allowed["mode"], len(allowed["tools"])) == ("auto", 2)


@each_format
def test_a_state_keeps_a_chain_of_responses(number):
    _, (write,), request = resume(number, "chained", Server({"output": []}))
    assert json.loads(write.content) == {"status": "solved"}
    assert (request["previous_response_id"], len(request["input"])) == ("resp_2", 1)


@each_format
def test_a_state_keeps_what_search_loaded(number):
    run, _, request = resume(number, "search")
    assert all(result.ok for result in run.results)
    assert {"search_tools", "update_ticket", "attach_file"} <= set(offered(request))


@each_format
def test_a_state_keeps_read_result_but_not_the_stored_result(number):
    run, _, request = resume(number, "digest")
    assert "expired" in run.results[0].output
    assert run.results[1].ok
    assert "read_result" in offered(request)


@each_format
def test_a_state_with_hidden_arguments(number):
    _, (order,), _ = resume(number, "hidden")
    assert (order.url.path, order.headers["X-User"]) == ("/v1/tenants/t1/orders", "42")


@each_format
def test_a_state_keeps_stop_at(number):
    run, _, request = resume(number, "function")
    assert (run.value, request) == (["m1", {"b1": date(2026, 1, 2)}, 14], None)


def test_format_2_has_the_whole_recording():
    run, _, _ = resume(2, "responses")
    turns = json.loads(run.recording)["turns"]
    assert [[call["ok"] for call in turn["calls"]] for turn in turns] == [
        [True],
        [True, False, True],
        [],
    ]


def test_format_2_replays_a_program_and_sends_what_was_approved():
    run, sent, _ = resume(2, "program")
    sibling, program = outputs(run)
    approved = [json.loads(call.arguments) for call in run.results[1].calls[-3:]]
    orders = [json.loads(request.content) for request in sent]
    assert sorted(order["lines"][0]["sku"] for order in orders) == ["free", "tea"]
    assert {order["note"] for order in [*orders, *approved]} == {
        "2026-12-31 07:14:45.419477 0.46635607100931986 279524d9 [1, 2, 3]"
    }
    assert sibling == {"result": {"id": 1}}
    assert "No spam." in program["printed"] and "No spam." in program["error"]
    assert len(program["writes"]["made"]["create_order"]) == 2
    assert program["writes"]["unknown"] == {"send_anything": [{"body": "slow"}]}
    recorded = json.loads(run.recording)["turns"][0]["calls"]
    assert [len(call["calls"]) for call in recorded] == [1, 8]
    assert all("decoded" in inner for call in recorded for inner in call["calls"])


def test_format_2_goes_on_in_the_middle_of_a_list():
    run, (request,), _ = resume(2, "page")
    assert outputs(run) == [{"result": [{"id": 1}, {"id": 2}, {"id": 3}]}]
    assert request.url.params["cursor"] == "c2"


def test_format_2_resumes_only_for_its_user():
    with pytest.raises(ValueError, match="another user"):
        resume(2, "user", context={"member": "m2"})


def test_format_2_remembers_what_a_digest_cut():
    model = ScriptedModel(Turn(calls=[("create_order", ORDER | {"note": CITIES[:650]})]), "Done.")
    run, sent, _ = resume(2, "user", model, context={"member": "m1"}, approve=lambda _: True)
    assert (len(sent), "only a part" in run.results[-1].output) == (1, True)
