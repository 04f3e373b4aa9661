"""`stop_at`, `token_budget` and the usage of each turn."""

import pytest

from tests.loop.support import calling, own_tools
from tests.loop.test_choice import named, subset
from toolcast import Usage
from toolcast.testing import ScriptedModel, Turn


def test_a_successful_final_call_ends_the_run(loop, tools, written):
    model = ScriptedModel(Turn(calls=[("look", {})]), calling("look a", "write b", "look c"))
    run = loop(model, tools, stop_at="look")
    assert (run.outcome, run.value, written) == ("completed", "saw a", ["b"])
    loop.assert_can_continue(run, tools)


@pytest.mark.parametrize("link", [{}, {"store": False}])
def test_an_answer_in_text_forces_the_final_call(loop, tools, link):
    model = ScriptedModel("It is a.", calling("look a"))
    run = loop(model, tools, stop_at="look", request=link)
    assert [r.get("tool_choice") for r in model.requests] == [None, named(loop.api, "look")]
    assert run.value == "saw a"


def test_the_subset_returns_after_a_forced_call_fails(each_api, tools, written):
    model = ScriptedModel("It is a.", calling("write a"), calling("look a"))
    each_api(model, tools, stop_at="look", tool_choice=["look", "write"])
    assert model.requests[2]["tool_choice"] == subset(each_api.api, "auto", "look", "write")
    assert written == []


@pytest.mark.parametrize(
    ("turn", "outcome"),
    [("Text.", "max_turns"), (Turn(text="No.", ending="refusal"), "refusal")],
)
def test_a_run_without_the_final_call_is_not_completed(each_api, tools, turn, outcome):
    run = each_api(ScriptedModel(turn, turn), tools, stop_at="look", max_turns=2)
    assert (run.outcome, run.value) == (outcome, None)


def test_a_denied_final_call_does_not_end_the_run(each_api, tools):
    model = ScriptedModel(calling("look a"), calling("look b"))
    run = each_api(model, tools, stop_at="look", approve=lambda call: call.decoded["key"] == "b")
    assert run.value == "saw b"


def test_the_final_tool_needs_no_search(each_api, tools):
    model = ScriptedModel(calling("look a"))
    each_api(model, tools, stop_at="look", search="local")
    assert own_tools(model.requests[0]) == ["search_tools", "look"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"stop_at": "lok"}, "not one of the tools"),
        ({"stop_at": "look", "tool_choice": ["write"]}, "does not allow"),
        ({"stop_at": "look", "tool_choice": "none"}, "does not allow"),
        ({"token_budget": 0}, "at least 1"),
    ],
)
def test_an_impossible_option_is_refused(each_api, tools, options, words):
    with pytest.raises(ValueError, match=words):
        each_api(ScriptedModel(), tools, **options)


@pytest.mark.parametrize(("budget", "turns"), [(1, 1), (15, 1), (16, 2)])
def test_no_request_follows_a_spent_budget(loop, tools, written, budget, turns):
    run = loop(ScriptedModel(*[calling("write a")] * 3), tools, token_budget=budget)
    assert (run.outcome, len(written)) == ("token_budget", turns)
    assert run.usage_by_turn == [Usage(10, 5)] * turns
    loop.assert_can_continue(run, tools)


def test_an_answer_over_the_budget_is_completed(each_api, tools):
    assert each_api(ScriptedModel("Done."), tools, token_budget=1).outcome == "completed"


def test_a_request_without_a_reply_has_no_usage(streaming, tools):
    run = streaming(ScriptedModel(calling("look a"), Turn(ending="broken_stream")), tools)
    assert run.usage_by_turn == [Usage(10, 5), Usage()]
