"""`answer`, which runs the calls of a reply for an application with its own loop."""

import asyncio
import threading

import pytest

from tests.loop.support import WAIT, calling, results_in, user
from toolcast.testing import ScriptedModel


@pytest.fixture(params=["answer", "aanswer"])
def answer(request):
    def either(tools, reply, **options):
        if request.param == "answer":
            return tools.answer(reply, **options)
        return asyncio.run(tools.aanswer(reply, **options))

    return either


def ask(client, api, tools, history, how="create"):
    """Return a reply from one of the SDK's methods, and what to replay of it."""
    if api == "chat":
        endpoint, given = (
            client.chat.completions,
            {"messages": history, "tools": tools.chat_tools()},
        )
    else:
        endpoint, given = client.responses, {"input": history, "tools": tools.responses_tools()}
    reply = getattr(endpoint, how)(model="m", **given)
    if how == "stream":
        with reply as events:
            reply = events.get_final_completion() if api == "chat" else events.get_final_response()
    return reply, [reply.choices[0].message] if api == "chat" else reply.output


def reply_to(api, tools, turn):
    return ask(ScriptedModel(turn).client(), api, tools, [user("Go.")])[0]


@pytest.mark.parametrize("how", ["create", "parse", "stream"])
def test_a_hand_written_loop_works_with_each_sdk_method(each_api, answer, tools, how):
    client = ScriptedModel(calling("look a", "write b", text="Hm."), "Done.").client()
    history = [user("Go.")]
    reply, said = ask(client, each_api.api, tools, history, how)
    results = answer(tools, reply)
    assert results_in(results) == [("call_1_1", "saw a"), ("call_1_2", "wrote b")]
    last, _ = ask(client, each_api.api, tools, [*history, *said, *results], how)
    assert answer(tools, last) == []


def test_a_reply_may_be_a_dict(each_api, answer, tools):
    reply = reply_to(each_api.api, tools, calling("look a")).to_dict()
    assert results_in(answer(tools, reply)) == [("call_1_1", "saw a")]


def test_answer_passes_the_context_to_the_approval_hook(each_api, answer, tools, written):
    reply = reply_to(each_api.api, tools, calling("write a"))
    results = answer(tools, reply, approve=lambda call: call.context["why"], context={"why": "No."})
    assert results_in(results)[0][1]["error"].endswith("No.")
    assert written == []


def test_calls_overlap(each_api, answer, notes):
    meeting = threading.Barrier(2, timeout=WAIT)
    tools = notes.module.toolset(handlers={"look": lambda key: meeting.wait()})
    results = answer(tools, reply_to(each_api.api, tools, calling("look a", "look b")))
    assert {output for _, output in results_in(results)} == {0, 1}


def test_calls_time_out(each_api, answer, notes):
    release = threading.Event()
    tools = notes.module.toolset(handlers={"look": lambda key: release.wait(WAIT)})
    results = answer(tools, reply_to(each_api.api, tools, calling("look a")), call_timeout=0.01)
    release.set()
    assert "timed out" in results_in(results)[0][1]["error"]


def test_no_call_of_a_cut_off_turn_runs(each_api, answer, tools, written):
    results = answer(tools, reply_to(each_api.api, tools, calling("write a", ending="cut_off")))
    assert "did not run" in results_in(results)[0][1]["error"]
    assert written == []


def test_a_part_of_a_reply_is_refused(answer, tools):
    reply = reply_to("chat", tools, calling("look a"))
    with pytest.raises(ValueError, match="whole reply"):
        answer(tools, reply.choices[0].message)
    with pytest.raises(TypeError, match="not a list"):
        answer(tools, reply.choices)
