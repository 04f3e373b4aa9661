"""The scripted model refuses what OpenAI refuses."""

import openai
import pytest

from tests.loop.support import calling, user
from toolcast import Usage
from toolcast.testing import ScriptedModel, Turn

LOOSE = {"name": "f", "parameters": {"type": "object", "properties": {"a": {"type": "string"}}}}
CALL = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}
RESULT = {"type": "function_call_output", "call_id": "c", "output": "1"}
THOUGHT = {"type": "reasoning", "id": "rs", "summary": []}
SEARCH = {"type": "tool_search"}
DEFERRED = {"type": "function", **LOOSE, "defer_loading": True}
GROUP = {"type": "namespace", "name": "crm", "description": "Customers.", "tools": [DEFERRED]}
ADDED = {"type": "additional_tools", "role": "developer", "tools": []}
ONLY_F = {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "f"}]}
CHAT_CALL = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"tools": [{"type": "function", **LOOSE, "strict": True}]}, "Invalid schema"),
        ({"tools": [{"type": "function", "function": LOOSE}]}, "other API's format"),
        ({"tools": [{"type": "function", **LOOSE, "defer_loading": True}]}, "tool_search"),
        ({"tool_choice": {"type": "function", "name": "f"}}, "not in 'tools'"),
        ({"tools": [SEARCH]}, "at least one deferred"),
        ({"tools": [GROUP]}, "need a tool_search"),
        ({"tools": [GROUP | {"tools": []}]}, "at least one tool"),
        ({"tools": [GROUP | {"name": "a.b"}, SEARCH]}, "namespace name"),
        ({"tools": [GROUP | {"tools": [DEFERRED | {"strict": True}]}, SEARCH]}, "Invalid schema"),
        ({"tools": [GROUP, SEARCH], "tool_choice": ONLY_F}, "not in 'tools'"),
        ({"tools": [DEFERRED, SEARCH], "tool_choice": ONLY_F}, "cannot name"),
        ({"tool_choice": ONLY_F | {"tools": [{"type": "mcp"}]}}, "server_label"),
        ({"input": [ADDED | {"role": "user"}]}, "developer"),
        ({"input": [ADDED | {"tools": [DEFERRED | {"strict": True}]}]}, "Invalid schema"),
        ({"input": [{"type": "compaction_trigger"}, user("Go.")]}, "last input item"),
        ({"input": [CALL]}, "No tool output found"),
        ({"input": [RESULT]}, "No tool call found"),
        ({"input": [CALL, RESULT, RESULT]}, "No tool call found"),
        ({"input": [CALL | {"parsed_arguments": {}}, RESULT]}, "Unknown parameter"),
        ({"input": [THOUGHT | {"status": None}, CALL, RESULT]}, "Unknown parameter"),
        ({"input": [THOUGHT, CALL, RESULT], "store": False}, "not persisted"),
        ({"input": [THOUGHT, user("And?")]}, "required following item"),
        ({"previous_response_id": "resp_0"}, "not found"),
    ],
)
def test_invalid_responses_requests_are_refused(request_, words):
    client = ScriptedModel("Done.").client()
    with pytest.raises(openai.BadRequestError, match=words):
        client.responses.create(**{"model": "m", "input": "Go.", **request_})
    assert client.responses.create(model="m", input="Go.").output_text == "Done."


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"tools": [{"type": "function", "function": LOOSE | {"strict": True}}]}, "Invalid schema"),
        ({"tools": [{"type": "function", **LOOSE}]}, "other API's format"),
        ({"tools": [{"type": "function", "function": LOOSE}] * 129}, "too long"),
        ({"messages": [{"role": "assistant", "tool_calls": [CHAT_CALL]}]}, "no tool message"),
        ({"messages": [{"role": "assistant", "tool_calls": []}]}, "empty array"),
        ({"messages": [{"role": "tool", "tool_call_id": "c", "content": "1"}]}, "No tool call"),
    ],
)
def test_invalid_chat_requests_are_refused(request_, words):
    create = ScriptedModel("Done.").client().chat.completions.create
    with pytest.raises(openai.BadRequestError, match=words):
        create(**{"model": "m", "messages": [user("Go.")], **request_})


def test_a_call_needs_its_reasoning_and_its_result():
    create = ScriptedModel(calling("look a"), "Done.").client().responses.create
    reply = create(model="m", input="Go.")
    reasoning, call = reply.output
    result = RESULT | {"call_id": call.call_id}
    with pytest.raises(openai.BadRequestError, match="required 'reasoning' item"):
        create(model="m", input=[call, result])
    with pytest.raises(openai.BadRequestError, match="No tool output"):
        create(model="m", input="And?", previous_response_id=reply.id)
    assert create(model="m", input=[reasoning, call, result]).output_text == "Done."


def test_a_tool_that_does_not_claim_to_be_strict_is_accepted():
    create = ScriptedModel("Done.").client().responses.create
    assert create(model="m", input="Go.", tools=[{"type": "function", **LOOSE}]).output_text


def test_errors_and_the_end_of_the_script():
    model = ScriptedModel(Turn(status=500, text="Down."))
    with pytest.raises(openai.InternalServerError, match="Down"):
        model.client().responses.create(model="m", input="1")
    with pytest.raises(openai.BadRequestError, match="no more turns"):
        model.client().responses.create(model="m", input="2")
    assert [request["input"] for request in model.requests] == ["1", "2"]


def test_the_sdks_stream_helper_rebuilds_text_and_arguments():
    client = ScriptedModel(calling("look something", text="A longer sentence.")).client()
    with client.responses.stream(model="m", input="Go.") as stream:
        last = {event.type: event for event in stream}
    assert last["response.output_text.delta"].snapshot == "A longer sentence."
    assert last["response.output_text.done"].text == "A longer sentence."
    assert last["response.function_call_arguments.delta"].snapshot == '{"key": "something"}'
    assert last["response.function_call_arguments.done"].arguments == '{"key": "something"}'


@pytest.mark.parametrize(("tool", "namespace"), [(GROUP, "crm"), (DEFERRED, "f")])
def test_a_call_has_its_namespace_and_must_be_replayed_with_it(tool, namespace):
    create = ScriptedModel(Turn(calls=[("f", {})]), "Done.").client().responses.create
    call = create(model="m", input="Go.", tools=[tool, SEARCH]).output[1]
    assert call.namespace == namespace
    bare = [item | {"call_id": call.call_id} for item in (CALL, RESULT)]
    with pytest.raises(openai.BadRequestError, match="Missing namespace"):
        create(model="m", input=bare)


@pytest.mark.parametrize("arguments", ["", '{"a": ', "[]"])
def test_only_a_compatible_server_refuses_broken_arguments(arguments):
    history = [CALL | {"arguments": arguments}, RESULT]
    assert ScriptedModel("Done.").client().responses.create(model="m", input=history).output
    with pytest.raises(openai.InternalServerError, match="not a JSON object"):
        ScriptedModel("Done.", compatible=True).client().responses.create(model="m", input=history)


def test_a_changed_prefix_is_a_cache_miss():
    model, tools = ScriptedModel(*"1234"), [{"type": "web_search"}]
    for texts, offered in [("a", []), ("ab", []), ("abc", tools), ("xbc", tools)]:
        model.client().responses.create(model="m", input=list(map(user, texts)), tools=offered)
    assert model.cache_misses == [2, 3]


def test_a_turn_reports_its_own_usage(loop, tools):
    usage = Usage(90, 20, cached_tokens=50, reasoning_tokens=4, cache_write_tokens=30)
    assert loop(ScriptedModel(Turn(text="Done.", usage=usage)), tools).usage == usage
