"""When `read_result` is offered: by the loop, and by a toolset in each state of `read_results`."""

import json

import pytest

import toolcast
from tests.loop.support import offered, outputs, user
from tests.results.support import ISSUES, Reactive, fetch, read, reading, serving
from tests.support import document
from toolcast.testing import ScriptedModel, Turn

FETCH = Turn(calls=[("fetch", {})])


def count(outputs):
    yield reading(outputs[0]["result_id"], "length(@)")


def fetch_and_count(outputs):
    yield FETCH
    yield from count(outputs)


def named(*names):
    return document({f"/{name}": {"get": {"operationId": name}} for name in names})


def test_the_loop_offers_it_from_the_first_turn(loop, api):
    model = ScriptedModel(FETCH, FETCH, "Done.")
    tools = serving(api, ISSUES)
    run = loop(model, tools)
    with_reader = ["fetch", "read_result"]
    assert list(map(offered, model.requests)) == [with_reader] * 3
    assert [result.call_id for result in run.results] == [call.id for call in run.calls]

    # A later run finds the digest in the history, and the result in the toolset.
    model = ScriptedModel(reading(outputs(run)[0]["result_id"], "[3].body"), "Done.")
    later = loop(model, tools, [*run.history, user("And?")], approve=lambda call: False)
    assert offered(model.requests[0]) == with_reader
    assert later.results[0].value == ISSUES[3]["body"]


def test_read_results_false_removes_it(each_api, api):
    model = ScriptedModel(FETCH, "Done.")
    run = each_api(model, serving(api, ISSUES, read_results=False))
    assert list(map(offered, model.requests)) == [["fetch"], ["fetch"]]
    assert "result_id" not in outputs(run)[0]


def test_read_results_true_always_offers_it_exactly_once(each_api, api):
    tools = serving(api, ISSUES, read_results=True)
    model = ScriptedModel(FETCH, "Done.")
    each_api(model, tools)
    assert list(map(offered, model.requests)) == [["fetch", "read_result"]] * 2
    assert [tool["name"] for tool in tools.responses_tools()] == ["fetch", "read_result"]
    assert tools.search("read result") == []


def test_outside_the_loop_a_digest_has_no_id_by_default(api):
    tools = serving(api, ISSUES)
    assert "result_id" not in fetch(tools)
    assert "no tool named" in read(tools, "0" * 24).output


def test_answer_runs_it_without_approval(api):
    tools = serving(api, ISSUES, read_results=True)
    model = ScriptedModel(reading(fetch(tools)["result_id"], "length(@)"))
    reply = model.client().responses.create(model="m", input="Go.", tools=tools.responses_tools())
    [item] = tools.answer(reply, approve=lambda call: False)
    assert json.loads(item["output"]) == {"body": 40}


def test_the_context_of_a_run_owns_its_results(each_api, api):
    tools = serving(api, ISSUES)
    first = each_api(Reactive(fetch_and_count), tools, context={"user": 1})
    assert first.results[1].value == 40
    stolen = [*first.history, user("Again.")]
    other = each_api(Reactive(count), tools, stolen, context={"user": 2})
    assert "expired" in other.results[0].output


@pytest.mark.parametrize("choice", ["fetch", ["fetch"], {"required": ["fetch"]}])
def test_a_tool_choice_leaves_the_digest_readable(each_api, api, choice):
    model = Reactive(fetch_and_count)
    assert each_api(model, serving(api, ISSUES), tool_choice=choice).results[1].value == 40


@pytest.mark.parametrize("state", [None, True])
def test_read_result_needs_no_search(each_api, api, state):
    model = Reactive(fetch_and_count)
    tools = serving(api, ISSUES, read_results=state)
    run = each_api(model, tools, search="local", tool_choice="fetch")
    assert offered(model.requests[1]) == ["search_tools", "fetch", "read_result"]
    assert run.results[1].value == 40


def test_a_resumed_run_stores_and_reads(each_api, api):
    tools = serving(api, ISSUES)
    paused = each_api(ScriptedModel(FETCH), tools, approve=lambda call: toolcast.PAUSE)
    resume = toolcast.Resume(paused.state, {paused.pending[0].id: True})
    run = each_api(Reactive(count), tools, resume)
    assert run.results[-1].value == 40


def test_read_result_is_offered_when_the_server_holds_the_digest(api):
    tools, model = serving(api, ISSUES), ScriptedModel(FETCH, "Done.", "Again.")
    first = toolcast.run(model.client(), tools, model="m", input="Go.")
    request = {"previous_response_id": first.response_id}
    toolcast.run(model.client(), tools, model="m", input="And?", request=request)
    assert offered(model.requests[-1]) == ["fetch", "read_result"]


def test_combined_toolsets_share_one_reader_and_keep_their_options(api, generate):
    first = serving(api, ISSUES, read_results=True, context={"tenant": 1})
    second = serving(generate(named("small")), ISSUES, read_results=True, max_output=900)
    third = serving(generate(named("never")), ISSUES, read_results=False)
    tools = toolcast.combine(toolcast.combine(first, second), third)
    assert tools.names == ["fetch", "small", "never", "read_result"]
    digests = [json.loads(tools.dispatch(name, "{}").output) for name in tools.names[:3]]
    sizes = [len(read(tools, digest["result_id"], "[].id").value) for digest in digests[:2]]
    assert sizes == [40, 40]
    assert len(read(tools, digests[1]["result_id"]).output) <= 900
    assert "result_id" not in digests[2]


def test_a_tool_of_the_same_name_keeps_working(each_api, generate):
    package = generate(named("fetch", "read_result"))
    model = ScriptedModel(FETCH, Turn(calls=[("read_result", {})]), "Done.")
    run = each_api(model, serving(package, ISSUES))
    assert offered(model.requests[-1]) == ["fetch", "read_result"]
    assert (run.results[1].status, "result_id" in outputs(run)[0]) == (200, False)
    with pytest.raises(ValueError, match="read_results=True"):
        serving(package, ISSUES, read_results=True)


def test_a_request_that_is_full_of_tools_gets_no_more(generate):
    tools = serving(generate(named("fetch", *(f"t{n}" for n in range(127)))), ISSUES)
    model = ScriptedModel(FETCH, "Done.")
    run = toolcast.run(model.client(), tools, model="m", input="Go.", api="chat")
    assert (len(offered(model.requests[1])), "result_id" in outputs(run)[0]) == (128, False)


def test_a_call_that_did_not_run_has_its_id_and_no_duration(loop, api):
    model = ScriptedModel(Turn(calls=[("fetch", {}), ("unknown", {})]), "Done.")
    run = loop(model, serving(api, ISSUES), approve=lambda call: False)
    assert [(one.call_id, one.duration) for one in run.results] == [(c.id, 0) for c in run.calls]
