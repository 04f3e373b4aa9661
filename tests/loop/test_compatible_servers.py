"""Replies with the quirks of llama.cpp and other servers that speak OpenAI's formats."""

import json

import pytest

from tests.loop.support import Loop, Server, calling, event_stream, outputs, results_in, sse
from toolcast import Usage
from toolcast.testing import ScriptedModel, Turn

A, B, HALF = '{"key": "a"}', '{"key": "b"}', '{"key": "b'


def reply(loop, *arguments, finish="tool_calls"):
    """No item ids, no indexes in a Responses stream, and a status that is always completed."""
    calls = {f"c{n}": {"name": "write", "arguments": text} for n, text in enumerate(arguments)}
    streamed = loop.driver.endswith("stream")
    if loop.api == "chat":
        return completion(calls, finish, streamed)
    items = [
        {"type": "function_call", "status": "completed", "call_id": call_id, **call}
        for call_id, call in calls.items()
    ]
    usage = {"input_tokens": 90, "output_tokens": 20, "input_tokens_details": {"cached_tokens": 70}}
    whole = {"id": "r", "status": "completed", "output": items, "usage": usage}
    events = [
        {"type": "response.created", "response": {"id": "r", "status": "in_progress"}},
        *({"type": "response.output_item.added", "item": i | {"arguments": ""}} for i in items),
        {"type": "response.function_call_arguments.delta", "item_id": "c0", "delta": "{"},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": whole},
    ]
    return events if streamed else whole


def completion(calls, finish, streamed):
    listed = [{"type": "function", "id": key, "function": call} for key, call in calls.items()]
    usage = {"prompt_tokens": 90, "completion_tokens": 20}
    rest = {"usage": usage | {"prompt_tokens_details": {"cached_tokens": 70}}, "timings": {"n": 1}}
    if not streamed:
        message = {"role": "assistant", "content": "", "tool_calls": listed}
        return {"choices": [{"index": 0, "message": message, "finish_reason": finish}], **rest}
    parts = []
    for index, call in enumerate(listed):
        first, *others = call["function"]["arguments"]
        parts.append(call | {"index": index, "function": {"name": "write", "arguments": first}})
        parts += [{"index": index, "function": {"arguments": char}} for char in others]
    return [*chunks(parts, finish), {"choices": [], **rest}]


def chunks(parts, finish="tool_calls"):
    deltas = [{"role": "assistant", "content": None}, *({"tool_calls": [part]} for part in parts)]
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    return [{"choices": [{"index": 0, **choice}]} for choice in choices]


def test_parallel_calls(loop, tools):
    run = loop(Server(reply(loop, A, B)), tools, max_turns=1)
    assert results_in(run.history) == [("c0", "wrote a"), ("c1", "wrote b")]
    assert run.usage == Usage(input_tokens=90, output_tokens=20, cached_tokens=70)
    loop.assert_can_continue(run, tools)


@pytest.mark.parametrize("arguments", [(A, HALF), (A,)], ids=["in a call", "between calls"])
def test_a_turn_that_used_every_token_is_cut_off(loop, tools, written, arguments):
    limit = {"max_tokens" if loop.api == "chat" else "max_output_tokens": 20}
    run = loop(Server(reply(loop, *arguments, finish="length")), tools, request=limit)
    assert (run.outcome, written) == ("cut_off", [])


def test_a_turn_that_openai_completes_on_its_last_token_runs(tools, written):
    loop = Loop("responses", "run")
    server = Server(reply(loop, A) | {"incomplete_details": None})
    loop(server, tools, request={"max_output_tokens": 20}, max_turns=1)
    assert written == ["a"]


def test_broken_json_within_the_limit_goes_back_to_the_model(responses, tools):
    server = Server(reply(responses, A, HALF))
    run = responses(server, tools, request={"max_output_tokens": 99}, max_turns=1)
    assert (run.outcome, [result.ok for result in run.results]) == ("max_turns", [True, False])


def test_no_call_runs_beside_one_that_breaks_off_at_an_unknown_limit(responses, tools, written):
    run = responses(Server(reply(responses, A, HALF), reply(responses, A, B)), tools, max_turns=2)
    assert [result.ok for result in run.results] == [False, False, True, True]
    assert sorted(written) == ["a", "b"]


def test_arguments_may_be_an_object(non_streaming, tools):
    assert outputs(
        non_streaming(Server(reply(non_streaming, {"key": "a"})), tools, max_turns=1)
    ) == ["wrote a"]


@pytest.mark.parametrize("index", [{}, {"index": 0}], ids=["no index", "one index"])
def test_streamed_calls_are_told_apart_by_id_too(tools, index):
    pieces = [("c0", A[:4]), ("c0", A[4:]), ("c1", B[:4]), ("", B[4:])]
    parts = [
        {**index, "id": call_id, "function": {"name": "write", "arguments": text}}
        for call_id, text in pieces
    ]
    run = Loop("chat", "stream")(Server(chunks(parts, "stop")), tools, max_turns=1)
    assert results_in(run.history) == [("c0", "wrote a"), ("c1", "wrote b")]


@pytest.mark.parametrize("finish", ["error", "abort"])
def test_a_chat_turn_that_the_server_aborted_runs_nothing(tools, written, finish):
    loop = Loop("chat", "run")
    assert loop(Server(reply(loop, A, finish=finish)), tools).outcome == "cut_off"
    assert written == []


def test_an_empty_list_of_calls_is_not_replayed(tools):
    message = {"role": "assistant", "content": "Done.", "tool_calls": []}
    loop = Loop("chat", "run")
    loop.assert_can_continue(loop(Server({"choices": [{"message": message}]}), tools), tools)


@pytest.mark.parametrize("ending", ["model_length", "function_call_filter: MALFORMED_CALL"])
def test_no_call_runs_after_an_ending_that_is_not_known(loop, tools, written, ending):
    run = loop(ScriptedModel(calling("write a", ending=ending)), tools)
    assert (run.outcome, written) == ("cut_off", [])


@pytest.mark.parametrize("finish", ["", None, "eos", "STOP"])
def test_a_good_turn_may_have_another_ending_or_none(tools, written, finish):
    loop = Loop("chat", "run")
    loop(Server(reply(loop, A, finish=finish)), tools, max_turns=1)
    assert written == ["a"]


def test_a_bad_ending_in_a_stream_is_not_undone_by_a_later_one(tools, written):
    loop = Loop("chat", "stream")
    events = [*reply(loop, A, finish="network_error"), *chunks([], "stop")]
    assert (loop(Server(events), tools).outcome, written) == ("cut_off", [])


@pytest.mark.parametrize("status", ["in_progress", "incomplete", "discarded"])
def test_a_call_that_is_not_completed_does_not_run(tools, written, status):
    loop = Loop("responses", "run")
    whole = reply(loop, A, B)
    whole["output"][1]["status"] = status
    assert (loop(Server(whole), tools).outcome, written) == ("cut_off", [])


@pytest.mark.parametrize(
    ("written_as", "replayed"),
    [("", {}), (HALF, {"INVALID_JSON": HALF}), ("[]", {"INVALID_JSON": "[]"})],
)
def test_arguments_are_always_replayed_as_an_object(loop, tools, written_as, replayed):
    model = ScriptedModel(Turn(calls=[("ping", written_as)]), "Done.", compatible=True)
    run = loop(model, tools)
    assert (run.text, run.calls[0].arguments) == ("Done.", written_as)
    item = run.history[-3]
    call = item["tool_calls"][0]["function"] if loop.api == "chat" else item
    assert json.loads(call["arguments"]) == replayed


def test_a_stored_history_with_broken_arguments_can_go_on(tools):
    call = {"type": "function_call", "call_id": "c", "name": "write", "arguments": HALF}
    history = [call, {"type": "function_call_output", "call_id": "c", "output": "Not JSON."}]
    run = Loop("responses", "run")(ScriptedModel("Done.", compatible=True), tools, history)
    assert (run.text, call["arguments"]) == ("Done.", HALF)


def deltas(*pieces):
    return [*({"choices": [{"delta": delta}]} for delta in pieces), chunks([], "stop")[-1]]


def thinking(text):
    return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}


def test_content_in_parts_is_text(tools):
    parts = [thinking("Easy."), {"type": "text", "text": "Four."}]
    whole = {"choices": [{"message": {"role": "assistant", "content": parts}}]}
    pieces = ["", [thinking("Ea")], [thinking("sy."), {"type": "text", "text": "Fo"}], "ur.", ""]
    events = deltas(*({"content": piece} for piece in pieces))
    *texts, streamed = Loop("chat", "stream").events(Server(events), tools)
    assert [event.text for event in texts] == ["Fo", "ur."]
    for run in (streamed, Loop("chat", "run")(Server(whole), tools)):
        assert (run.text, run.history[1]["content"]) == ("Four.", parts)


def test_streamed_reasoning_is_replayed_in_whole_blocks(tools):
    text = {"type": "reasoning.text", "index": 0, "format": "v1"}
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "opaque"}
    pieces = [
        *(text | {"text": "I will ", "signature": ""}, text | {"text": "look."}),
        *(text | {"signature": "first"}, text | {"text": "Then", "signature": "second"}),
        *(sealed, sealed),
    ]
    events = deltas(*({"reasoning_details": [piece]} for piece in pieces), {"content": "Done."})
    assert Loop("chat", "stream")(Server(events), tools).history[1]["reasoning_details"] == [
        text | {"text": "I will look.", "signature": "first"},
        text | {"text": "Then", "signature": "second"},
        *(sealed, sealed),
    ]


@pytest.mark.parametrize("kind", ["function", ""])
def test_an_empty_custom_field_does_not_stop_a_function_call(tools, written, kind):
    function = {"name": "write", "arguments": A}
    call = {"id": "c", "type": kind, "function": function, "custom": {"name": "", "input": ""}}
    run = Loop("chat", "stream")(Server(chunks([call])), tools, max_turns=1)
    assert written == ["a"]
    assert run.history[1]["tool_calls"] == [{"id": "c", "type": "function", "function": function}]


def test_thinking_that_is_only_in_the_total_is_counted(tools):
    loop = Loop("chat", "run")
    usage = {"prompt_tokens": 66, "completion_tokens": 6, "total_tokens": 100}
    run = loop(Server(reply(loop, A) | {"usage": usage}), tools, token_budget=100)
    assert (run.outcome, run.usage) == ("token_budget", Usage(66, 34, reasoning_tokens=28))


@pytest.mark.parametrize("driver", ["stream", "astream"])
@pytest.mark.parametrize(("end", "ran"), [(b"data: [DONE]\n\n", ["a"]), (b"", [])])
def test_a_stream_with_no_finish_reason_is_whole_only_if_it_is_closed(
    tools, written, driver, end, ran
):
    loop = Loop("chat", driver)
    server = Server(event_stream(sse(reply(loop, A, finish=None)) + end))
    run = loop(server, tools, max_turns=1)
    assert (run.outcome, written) == ("max_turns" if ran else "broken_stream", ran)


@pytest.mark.parametrize(("kept", "ran"), [(None, ["a"]), (-2, [])], ids=["whole", "broken"])
def test_an_empty_finish_reason_ends_a_stream_once_nothing_is_added(tools, written, kept, ran):
    loop = Loop("chat", "stream")
    events = reply(loop, A)[:kept]
    for choice in (choice for event in events for choice in event["choices"]):
        choice["finish_reason"] = ""
    loop(Server(event_stream(sse(events))), tools, max_turns=1)
    assert written == ran


@pytest.mark.parametrize("fields", [{"namespace": "theirs"}, {"status": "incomplete"}])
def test_what_only_the_last_event_says_of_a_call_counts(tools, written, fields):
    loop = Loop("responses", "stream")
    events = reply(loop, A)
    whole = events[-1]["response"]
    whole["output"] = [whole["output"][0] | fields]
    loop(Server(events), tools, max_turns=1)
    assert written == []
