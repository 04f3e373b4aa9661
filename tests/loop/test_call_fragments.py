"""Calls that a server splits, repeats or gives poor ids: each runs once, with its arguments."""

import json
import random

import pytest

from tests.loop.support import Loop, Server, results_in
from tests.loop.test_compatible_servers import chunks

A, B = '{"key": "a"}', '{"key": "b"}'


def fragment(index, call_id, name, arguments):
    return {"index": index, "id": call_id, "function": {"name": name, "arguments": arguments}}


def function_call(call_id, name, arguments):
    return {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}


def done(index, item):
    return {"type": "response.output_item.done", "output_index": index, "item": item}


def completed(*items):
    return {"type": "response.completed", "response": {"output": list(items)}}


def reply(loop, *calls):
    """A reply with these calls, each an id, a name and arguments."""
    streamed = loop.driver.endswith("stream")
    if loop.api == "responses":
        items = [function_call(*call) for call in calls]
        events = [*(done(*indexed) for indexed in enumerate(items)), completed(*items)]
        return events if streamed else {"id": "r", "output": items}
    parts = [fragment(index, *call) for index, call in enumerate(calls)]
    whole = {"choices": [{"message": {"role": "assistant", "tool_calls": parts}}]}
    return chunks(parts) if streamed else whole


def arguments_of(run):
    return [call.arguments for call in run.calls]


STREAMS = {
    "new ids": ([(0, "1", "write", ""), (0, "2", None, A[:4]), (0, "3", None, A[4:])], [A]),
    "empty names": ([(0, "1", "write", ""), (0, "2", "", A[:4]), (0, "3", "", A[4:])], [A]),
    "repeated names": ([(0, "1", "write", ""), (0, "2", "write", A), (0, "3", "write", "")], [A]),
    "no index": ([(None, "1", "write", ""), (None, "2", None, A), (None, "3", "write", B)], [A, B]),
    "new indexes": ([(0, "1", "write", ""), (1, "2", None, A[:4]), (2, "3", None, A[4:])], [A]),
    "an index at first": ([(0, "1", "write", ""), (None, None, None, A)], [A]),
    "a late name": ([(0, "1", "write", A), (1, "2", None, ""), (1, None, "write", B)], [A, B]),
    "a split name": ([(0, "1", "wr", ""), (0, None, "ite", ""), (0, None, None, A)], [A]),
    "whole calls": ([(0, "1", "ping", ""), (0, "2", "write", A), (0, "3", "write", B)], ["", A, B]),
    "one id": ([(0, "1", "write", A), (0, "1", "write", ""), (0, "1", None, B)], [A, B]),
    "sent again": ([(0, "1", "write", A[:4]), (0, "1", None, A[4:]), (0, "1", "write", A)], [A]),
    "interleaved by id": (
        [(0, "1", "write", ""), (0, "2", "write", ""), (0, "1", None, A), (0, "2", None, B)],
        [A, B],
    ),
    "interleaved by index": (
        [(0, "1", "write", ""), (1, "2", "write", ""), (0, "3", None, A), (1, "4", None, B)],
        [A, B],
    ),
}


@pytest.mark.parametrize("driver", ["stream", "astream"])
@pytest.mark.parametrize("case", STREAMS)
def test_chat_fragments_are_joined(tools, driver, case):
    parts, expected = STREAMS[case]
    loop = Loop("chat", driver)
    run = loop(Server(chunks([fragment(*part) for part in parts])), tools, max_turns=1)
    assert arguments_of(run) == expected
    assert all(result.ok for result in run.results)
    loop.assert_can_continue(run, tools)


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_server_habits_gives_the_calls_that_were_meant(tools, seed):
    choose = random.Random(seed).choice
    indexes, ids = choose(["own", "zero", "none"]), choose(["first", "same", "new", "none"])
    later_name = choose([None, "", "write"])
    meant = [json.dumps({"key": f"{{}}{number}"}) for number in range(3)]
    parts = []
    for number, text in enumerate(meant):
        index, size = {"own": number, "zero": 0, "none": None}[indexes], choose([1, 5, 99])
        for n, piece in enumerate(["", *(text[i : i + size] for i in range(0, 99, size))]):
            call_id = {"first": None if n else f"c{number}", "same": f"c{number}", "none": None}
            call_id["new"] = f"c{len(parts)}"
            parts.append(fragment(index, call_id[ids], later_name if n else "write", piece))
    run = Loop("chat", "stream")(Server(chunks(parts)), tools, max_turns=1)
    assert arguments_of(run) == meant


EMPTY = function_call("1", "write", "")
DELTA = {"type": "response.function_call_arguments.delta", "output_index": 0, "item_id": "other"}
EVENTS = {
    "nameless items": [done(0, EMPTY), done(1, function_call("2", "", A)), completed()],
    "one index": [done(0, EMPTY), done(0, function_call("2", "write", A)), completed()],
    "only deltas": [
        DELTA | {"delta": A[:4]},
        DELTA | {"delta": A[4:]},
        done(0, EMPTY),
        completed(),
    ],
    "only the last event": [done(0, EMPTY), completed(function_call("1", "write", A))],
}


@pytest.mark.parametrize("case", EVENTS)
def test_a_responses_stream_never_runs_a_call_without_its_arguments(tools, case):
    run = Loop("responses", "stream")(Server(EVENTS[case]), tools, max_turns=1)
    assert arguments_of(run) == [A]


@pytest.mark.parametrize("texts", [(A, A), (A, A.replace(" ", "")), ("", A), (A, "")])
def test_a_repeated_call_runs_once(loop, tools, written, texts):
    server = Server(reply(loop, *[("1", "write", text) for text in texts]))
    run = loop(server, tools, max_turns=1)
    assert (written, results_in(run.history)) == (["a"], [("1", "wrote a")])
    assert json.dumps(run.history).count('"write"') == 1
    loop.assert_can_continue(run, tools)


@pytest.mark.parametrize("call_id", ["1", "", None])
def test_different_calls_get_different_ids(loop, tools, call_id):
    turn = reply(loop, (call_id, "write", A), (call_id, "write", B))
    run = loop(Server(turn, turn), tools, max_turns=2)
    ids = [call.id for call in run.calls]
    assert len(set(ids) - {""}) == 4
    assert results_in(run.history) == list(zip(ids, ["wrote a", "wrote b"] * 2, strict=True))
    loop.assert_can_continue(run, tools)


def test_results_keep_the_ids_that_a_server_stored(responses, tools):
    server = Server(reply(responses, ("1", "write", A), ("1", "write", B)))
    run = responses(server, tools, max_turns=1, request={"conversation": "c"})
    assert results_in(run.history) == [("1", "wrote a"), ("1", "wrote b")]
    assert run.calls[0].id != run.calls[1].id


def test_answer_runs_a_repeated_call_once_and_keeps_the_replys_ids(each_api, tools):
    calls = [("1", "write", A), ("1", "write", A), ("1", "write", B)]
    results = tools.answer(reply(each_api, *calls))
    assert results_in(results) == [("1", "wrote a"), ("1", "wrote b")]
