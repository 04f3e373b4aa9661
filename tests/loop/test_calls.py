"""Every call gets one result, and the run reports what happened."""

import logging
import subprocess
import sys

import pytest

import toolcast
from generated import helpdesk
from tests.loop.support import Loop, calling, items_of, outputs, own_tools, results_in, user
from tests.support import HELPDESK
from toolcast import Call, Result, Run, Text, ToolError, Usage
from toolcast.testing import MockAPI, ScriptedModel, Turn


def test_a_run_has_the_text_history_calls_and_summed_usage(loop, tools):
    model = ScriptedModel(calling("look a", "write b"), calling("look c"), "All three are done.")
    run = loop(model, tools)
    assert (run.outcome, run.text) == ("completed", "All three are done.")
    assert [(call.name, call.decoded["key"]) for call in run.calls] == [
        ("look", "a"),
        ("write", "b"),
        ("look", "c"),
    ]
    assert [result.value for result in run.results] == ["saw a", "wrote b", "saw c"]
    assert run.usage == Usage(input_tokens=30, output_tokens=15)
    assert run.history[0] == user("Go.")
    assert run.history[:-1] == items_of(model.requests[-1])
    loop.assert_can_continue(run, tools)


def test_responses_is_the_default(tools):
    model = ScriptedModel("Hello.")
    toolcast.run(model.client(), tools, model="m", input="Hi.")
    offered = [*tools.responses_tools(), model.requests[0]["tools"][-1]]
    assert model.requests == [{"model": "m", "input": [user("Hi.")], "tools": offered}]
    assert offered[-1]["name"] == "read_result"


def test_bad_calls_go_back_to_the_model_in_order(loop, tools, written):
    calls = [("wrote", {}), ("write", '{"key": '), ("write", {"key": 1}), ("look", {"key": "a"})]
    run = loop(ScriptedModel(Turn(calls=calls), "Done."), tools)
    assert [call_id for call_id, _ in results_in(run.history)] == [call.id for call in run.calls]
    unknown, broken, invalid, good = outputs(run)
    assert "Did you mean write?" in unknown["error"]
    assert "JSON" in broken["error"]
    assert "key" in invalid["error"]
    assert (good, written, run.outcome) == ("saw a", [], "completed")


def test_empty_arguments_mean_an_empty_object(loop, tools):
    assert outputs(loop(ScriptedModel(Turn(calls=[("ping", "")]), "Done."), tools)) == ["pong"]


@pytest.mark.parametrize("error", [KeyError("secret"), TimeoutError("secret"), StopIteration()])
def test_only_a_tool_errors_text_reaches_the_model(non_streaming, notes, error):
    def fail(key):
        raise ToolError("No such note.") if key == "a" else error

    tools = notes.module.toolset(handlers={"look": fail})
    run = non_streaming(ScriptedModel(calling("look a", "look b"), "Done."), tools, call_timeout=5)
    assert outputs(run) == [
        {"error": "No such note."},
        {"error": "The tool failed with an internal error."},
    ]


def test_a_denial_is_shortened_to_max_output(notes):
    tools = notes.module.toolset(max_output=300)
    model = ScriptedModel(calling("write a"), "Done.")
    run = Loop("chat", "run")(model, tools, approve=lambda _: "no " * 500)
    assert len(run.results[0].output) <= 300


def test_http_and_python_tools_work_together(loop, tools):
    api = MockAPI(HELPDESK)
    both = [tools, helpdesk.toolset(http_client=api.client())]
    turn = Turn(calls=[("get_ticket", {"ticketId": 7}), ("ping", {})])
    ticket, pong = loop(ScriptedModel(turn, "Done."), both).results
    assert (ticket.value["id"], pong.value) == (7, "pong")


def test_events_come_in_order(streaming, tools):
    model = ScriptedModel(calling("look a", "write b", text="Looking."), "It is all done now.")
    events = streaming.events(model, tools)
    kinds = [Text, Call, Call, Result, Result, Text, Text, Text, Run]
    assert [type(event) for event in events] == kinds
    assert "".join(event.text for event in events[5:-1]) == events[-1].text
    assert events[1:5] == [*events[-1].calls, *events[-1].results]


def test_request_goes_to_the_sdk_on_every_turn(loop, tools):
    model = ScriptedModel(calling("look a"), "Done.")
    loop(model, tools, request={"parallel_tool_calls": False, "extra_body": {"top_k": 3}})
    assert [(r["parallel_tool_calls"], r["top_k"]) for r in model.requests] == [(False, 3)] * 2


def test_built_in_tools_are_sent_after_generated_ones(responses, tools):
    built_in = [{"type": "web_search"}, {"type": "code_interpreter", "container": {"type": "auto"}}]
    model = ScriptedModel("Done.")
    responses(model, [tools, *built_in])
    assert own_tools(model.requests[0])[:3] == ["look", "ping", "write"]
    assert model.requests[0]["tools"][-2:] == built_in


def test_a_request_without_tools_has_no_tools_field(each_api):
    model = ScriptedModel("Done.")
    each_api(model, [])
    assert "tools" not in model.requests[0]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"temperature": 0}, TypeError, "request="),
        ({"request": {"tools": []}}, ValueError, "sets 'tools' itself"),
        ({"api": "completions"}, ValueError, "api must"),
        ({"max_turns": 0}, ValueError, "max_turns"),
        ({"max_parallel": 0}, ValueError, "positive"),
        ({"call_timeout": 0}, ValueError, "positive"),
        ({"search": True}, ValueError, "search must"),
        ({"tools": helpdesk}, TypeError, "toolset()"),
        ({"tools": helpdesk.toolset().responses_tools()}, TypeError, "toolset()"),
        ({"tools": [{"type": "web_search"}], "api": "chat"}, ValueError, "responses"),
        ({"client": ScriptedModel().async_client()}, TypeError, "arun or astream"),
    ],
)
def test_a_mistake_raises_before_the_stream_is_read(tools, options, error, words):
    usual = {"client": ScriptedModel().client(), "tools": tools, "model": "m", "input": "Go."}
    with pytest.raises(error, match=words):
        toolcast.stream(**usual | options)


def test_async_drivers_refuse_a_sync_client(tools):
    with pytest.raises(TypeError, match="AsyncOpenAI"):
        toolcast.astream(ScriptedModel().client(), tools, model="m", input="Go.")


def test_logs_name_tools_and_never_their_arguments(non_streaming, tools, caplog):
    caplog.set_level(logging.DEBUG, "toolcast")
    model = ScriptedModel(calling("look private", "write private"), "Done.")
    non_streaming(model, tools, approve=lambda call: call.read_only)
    lines = [record.getMessage() for record in caplog.records if record.name == "toolcast"]
    assert [line.partition(" in ")[0] for line in lines if line.startswith("Call ")] == [
        "Call 'call_1_2' of 'write' denied (ToolError)",
        "Call 'call_1_1' of 'look' succeeded",
    ]
    assert "private" not in " ".join(lines)


def test_importing_toolcast_loads_no_large_library():
    heavy = "{'openai', 'asyncio', 'pydantic', 'yaml'}"
    code = f"import sys, toolcast; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
