"""Pausing a run for a person's decision, and resuming it."""

import asyncio
import json

import pytest

from tests.loop.support import Loop, calling, outputs, own_tools, user
from tests.loop.test_application_items import APPROVAL
from toolcast import PAUSE, Call, Result, Resume, Run, RunError, ToolError
from toolcast.testing import ScriptedModel, Turn


def pause_writes(call):
    return call.read_only or PAUSE


def deciding(run, *decisions):
    """A Resume with a decision for each of the first waiting calls."""
    return Resume(run.state, {call.id: d for call, d in zip(run.pending, decisions, strict=False)})


def test_no_call_of_a_paused_turn_starts(loop, notes):
    tools = notes.module.toolset(handlers={"look": pytest.fail, "write": pytest.fail})
    run = loop(ScriptedModel(calling("look a", "write b", text="Hm.")), tools, approve=pause_writes)
    assert (run.outcome, run.text, run.calls, run.results) == ("paused", "Hm.", [], [])
    assert [(call.name, call.decoded) for call in run.pending] == [("write", {"key": "b"})]
    assert run.history == [user("Go.")]


def test_a_resumed_run_sends_what_an_unpaused_one_would(loop, tools):
    script = [calling("look a"), calling("look b", "write c"), "Done."]
    straight, model = ScriptedModel(*script), ScriptedModel(*script)
    expected = loop(straight, tools, request={"store": False})
    first = loop(model, tools, approve=pause_writes, request={"store": False})
    run = loop(model, tools, deciding(first, True), approve=pytest.fail)
    assert model.requests == straight.requests
    assert (run.history, run.usage_by_turn) == (expected.history, expected.usage_by_turn)
    assert (run.outcome, run.usage, run.pending, run.state) == (
        "completed",
        expected.usage,
        [],
        None,
    )


def test_a_stream_yields_results_only_after_the_resume(streaming, tools):
    model = ScriptedModel(calling("look a", "write b"), Turn())
    before = streaming.events(model, tools, approve=pause_writes)
    after = streaming.events(model, tools, deciding(before[-1], True))
    assert [type(event) for event in before] == [Call, Call, Run]
    assert [type(event) for event in after] == [Call, Call, Result, Result, Run]


def test_verdicts_from_before_the_pause_are_kept(non_streaming, tools, written):
    async def approve(call):
        return {"a": True, "b": "b is locked.", "c": PAUSE}[call.decoded["key"]]

    model = ScriptedModel(calling("write a", "write b", "wrote x", "write c"), "Done.")
    first = non_streaming(model, tools, approve=approve)
    run = non_streaming(model, tools, deciding(first, "Too late."), approve=pytest.fail)
    ran, denied, unknown, refused = outputs(run)
    assert (written, ran) == (["a"], "wrote a")
    assert denied["error"].endswith("b is locked.")
    assert "no tool named" in unknown["error"]
    assert refused["error"].endswith("Too late.")
    assert isinstance(run.results[1].error, ToolError)


@pytest.mark.parametrize("decision", [False, None, 1, "true"])
def test_only_true_approves(each_api, tools, written, decision):
    model = ScriptedModel(calling("write a"), "Done.")
    run = each_api(model, tools, deciding(each_api(model, tools, approve=pause_writes), decision))
    assert (run.outcome, written) == ("completed", [])


def test_decisions_can_arrive_one_at_a_time(each_api, tools, written):
    model = ScriptedModel(calling("write a", "write b", "write c"), "Done.")
    first = each_api(model, tools, approve=pause_writes)
    second = each_api(model, tools, deciding(first, True, False))
    assert (second.outcome, second.pending, written) == ("paused", first.pending[2:], [])
    everything = deciding(first, True, False, True).decisions
    each_api(model, tools, Resume(second.state, everything))
    assert sorted(written) == ["a", "c"]


def test_a_call_without_a_decision_goes_to_the_hook_again(each_api, tools, written):
    model = ScriptedModel(calling("write a"), "Done.")
    first = each_api(model, tools, approve=pause_writes)
    assert each_api(model, tools, deciding(first, PAUSE), approve=pytest.fail).outcome == "paused"
    assert each_api(model, tools, Resume(first.state), approve=pause_writes).outcome == "paused"
    each_api(model, tools, Resume(first.state), approve=lambda _: True)
    assert written == ["a"]


def test_an_old_decision_cannot_approve_a_later_call(each_api, tools, written):
    first = each_api(ScriptedModel(calling("write a")), tools, approve=pause_writes)
    model = ScriptedModel(calling("write b"))  # It uses the first call's id again.
    second = each_api(model, tools, deciding(first, True), approve=pause_writes)
    with pytest.raises(ValueError, match="is waiting"):
        each_api(model, tools, Resume(second.state, deciding(first, True).decisions))
    assert written == ["a"]


def test_combining_hooks_with_and_cannot_approve_a_paused_call(each_api, tools):
    run = each_api(
        ScriptedModel(calling("write a")), tools, approve=lambda c: pause_writes(c) and True
    )
    assert run.outcome == "paused"


@pytest.mark.parametrize("is_async", [False, True])
def test_answer_cannot_pause_so_it_denies(tools, written, caplog, is_async):
    reply = ScriptedModel(calling("look a", "write b")).client().responses.create(model="m")
    results = (tools.aanswer if is_async else tools.answer)(reply, approve=pause_writes)
    seen, denied = asyncio.run(results) if is_async else results
    assert (seen["output"], written) == ('"saw a"', [])
    assert "needs a person's approval" in denied["output"]
    assert "PAUSE" in caplog.text


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda state: state[:-9], "not JSON"),
        (lambda state: "[]", "no format number"),
        (lambda state: None, "not NoneType"),
        (lambda state: '{"format": 1}', "has changed"),
        (lambda state: state.replace("private", "another"), "has changed"),
        (lambda state: state.replace("waiting", "approved"), "has changed"),
        (lambda state: state.replace('"format":2', '"format":99'), "Upgrade"),
    ],
)
def test_a_damaged_state_is_refused_before_the_stream_is_read(tools, damage, words):
    loop = Loop("responses", "stream")
    first = loop(ScriptedModel(calling("write private")), tools, approve=pause_writes)
    with pytest.raises(ValueError, match=words):
        loop.start(ScriptedModel(), tools, Resume(damage(first.state)))


def test_a_state_survives_a_json_column(each_api, tools, written):
    model = ScriptedModel(calling("write é"), "Done.")
    first = each_api(model, tools, approve=pause_writes)
    first.state = json.dumps(json.loads(first.state), indent=2, sort_keys=True, ensure_ascii=False)
    each_api(model, tools, deciding(first, True))
    assert written == ["é"]


@pytest.mark.parametrize("wrong", [{"other": True}, {"call_1_1": False}, {"call_1_2": True}])
def test_a_decision_for_a_call_that_does_not_wait_is_refused(each_api, tools, written, wrong):
    verdicts = {"a": True, "b": False, "c": PAUSE}
    model = ScriptedModel(calling("write a", "write b", "write c"))
    first = each_api(model, tools, approve=lambda call: verdicts[call.decoded["key"]])
    with pytest.raises(ValueError, match="These are: call_1_3"):
        each_api(model, tools, Resume(first.state, {"call_1_3": True, **wrong}))
    assert written == []


def test_a_failure_after_the_resume_keeps_the_results(each_api, tools, written):
    model = ScriptedModel(calling("write a"), Turn(status=500), "Done.")
    with pytest.raises(RunError) as caught:
        each_api(model, tools, deciding(each_api(model, tools, approve=pause_writes), True))
    assert each_api(model, tools, caught.value.run.history).text == "Done."
    assert written == ["a"]


@pytest.mark.parametrize("link", [{"previous_response_id": None}, {"conversation": "conv_1"}])
@pytest.mark.parametrize("given_again", [False, True])
def test_state_on_the_server_carries_on(responses, tools, link, given_again):
    script = [calling("look a"), calling("write b"), "Done."]
    straight, model = ScriptedModel(*script), ScriptedModel(*script)
    responses(straight, tools, request=link)
    first = responses(model, tools, approve=pause_writes, request=link)
    responses(model, tools, deciding(first, True), request=link if given_again else {})
    assert model.requests == straight.requests


@pytest.mark.parametrize(
    ("driver", "options"),
    [
        (Loop("chat", "run"), {}),
        (Loop("responses", "run"), {"request": {"conversation": "conv_2"}}),
        (Loop("responses", "run"), {"request": {"previous_response_id": "resp_1"}}),
    ],
)
def test_a_resumed_run_cannot_move_to_another_api_or_conversation(tools, driver, options):
    first = Loop("responses", "run")(ScriptedModel(calling("write a")), tools, approve=pause_writes)
    with pytest.raises(ValueError, match="paused with"):
        driver(ScriptedModel(), tools, deciding(first, True), **options)


@pytest.mark.parametrize("given_again", [False, True])
def test_a_forced_choice_is_not_forced_again(each_api, tools, written, given_again):
    model = ScriptedModel(calling("look a"), calling("write b"), "Done.")
    choice = {"tool_choice": "look"}
    first = each_api(model, tools, approve=pause_writes, **choice)
    each_api(model, tools, deciding(first, True), **choice if given_again else {})
    assert (written, model.requests[2].get("tool_choice")) == (["b"], None)


def test_a_subset_is_inherited_and_a_new_one_applies_to_the_waiting_calls(each_api, tools, written):
    model = ScriptedModel(calling("write a"), calling("look b"), "Done.", "Done.")
    first = each_api(model, tools, approve=pause_writes, tool_choice={"required": ["write"]})
    assert "Allowed: write" in outputs(each_api(model, tools, deciding(first, False)))[1]["error"]
    each_api(model, tools, deciding(first, True), tool_choice=["look"])
    assert written == []


@pytest.mark.parametrize("limit", [{"max_turns": 1}, {"token_budget": 15}])
def test_limits_count_the_turns_before_the_pause(each_api, tools, written, limit):
    model = ScriptedModel(calling("write a"), "Done.")
    resume = deciding(each_api(model, tools, approve=pause_writes, **limit), True)
    (name,) = limit
    assert (each_api(model, tools, resume).outcome, written) == (name, ["a"])
    assert each_api(model, tools, resume, **{name: 100}).outcome == "completed"


def test_stop_at_is_inherited(each_api, tools):
    model = ScriptedModel("In text.", calling("write a"))
    first = each_api(model, tools, approve=pause_writes, stop_at="write")
    run = each_api(model, tools, deciding(first, True))
    assert (run.outcome, run.value) == ("completed", "wrote a")


def test_what_search_loaded_stays_loaded(each_api, tools):
    turn = Turn(calls=[("search_tools", {"query": "line"}), ("write", {"key": "a"})])
    model = ScriptedModel(Turn(calls=[("search_tools", {"query": "change"})]), turn, "Done.")
    first = each_api(model, tools, approve=pause_writes, search="local")
    run = each_api(model, tools, deciding(first, True))
    assert own_tools(model.requests[2]) == ["search_tools", "write", "ping"]
    assert outputs(run)[1:] == [{"loaded": ["ping"]}, "wrote a"]


def test_an_item_for_the_application_still_ends_the_run(responses, tools):
    model = ScriptedModel(calling("write a", items=[APPROVAL]))
    run = responses(model, tools, deciding(responses(model, tools, approve=pause_writes), True))
    assert (run.outcome, run.history[2]) == ("needs_application", APPROVAL)
