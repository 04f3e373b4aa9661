"""`answer` with Anthropic's own SDK, on a mock transport."""

import asyncio
import json

import anthropic
import httpx2
import pytest

from tests.hosts.conftest import BODY, PAGE, answer


def message(*uses, stop_reason="tool_use"):
    blocks = [
        {"type": "tool_use", "id": id, "name": name, "input": given} for id, name, given in uses
    ]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [{"type": "text", "text": "One moment."}, *blocks],
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def test_a_two_turn_conversation(tickets, tools):
    uses = [("a", "update_ticket", {"id": 7, **BODY}), ("b", "get_ticket", {"id": 404})]
    replies, requests = iter([message(*uses), message(stop_reason="end_turn")]), []

    def model(request):
        requests.append(json.loads(request.content))
        return httpx2.Response(200, json=next(replies))

    http = httpx2.Client(transport=httpx2.MockTransport(model))
    client = anthropic.Anthropic(api_key="none", base_url="http://127.0.0.1", http_client=http)
    messages = [{"role": "user", "content": "Go."}]
    for _ in range(2):
        reply = client.messages.create(
            model="m", max_tokens=100, tools=tools.anthropic_tools(), messages=messages
        )
        results = tools.answer(reply)
        messages += [
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": results},
        ]

    assert results == []
    assert requests[0]["tools"] == tools.anthropic_tools()
    first, second = requests[1]["messages"][-1]["content"]
    assert first == {
        "type": "tool_result",
        "tool_use_id": "a",
        "content": '{"status":200,"body":{"id":7}}',
        "is_error": False,
    }
    assert (second["tool_use_id"], second["is_error"]) == ("b", True)
    assert [json.loads(one.content) for one in tickets.sent if one.content] == [BODY]


@pytest.mark.parametrize("reason", ["max_tokens", "model_context_window_exceeded", "refusal"])
def test_no_call_of_an_unfinished_message_runs(tickets, tools, reason):
    [block] = tools.answer(message(("a", "delete_ticket", {"id": 7}), stop_reason=reason))
    assert (block["is_error"], tickets.sent) == (True, [])


def test_a_message_that_is_still_streaming_is_refused(tickets, tools):
    [block] = tools.answer(message(("a", "update_ticket", {"id": 7}), stop_reason=None))
    assert (block["is_error"], tickets.sent) == (True, [])


def test_a_repeated_block_runs_once(tickets, tools):
    use = ("a", "delete_ticket", {"id": 7})
    assert len(tools.answer(message(use, use))) == len(tickets.sent) == 1


def test_the_hook_sees_the_call_and_its_metadata(tickets, tools):
    def approve(call):
        return f"{call.decoded['path']['id']} {call.metadata['risk']}"

    [block] = asyncio.run(
        tools.aanswer(message(("a", "delete_ticket", {"id": 7})), approve=approve)
    )
    assert "7 loses-data" in block["content"]
    assert not tickets.sent


def test_the_rest_of_a_digest_can_be_read(tickets):
    tools = tickets.toolset(answer=answer, context={"tenant": "north"}, read_results=True)
    assert tools.anthropic_tools()[-1]["input_schema"]["required"] == ["result_id"]
    [digest] = tools.answer(message(("a", "list_tickets", {})))
    arguments = {"result_id": json.loads(digest["content"])["result_id"], "query": "[39].body"}
    [page] = tools.answer(message(("b", "read_result", arguments)))
    assert json.loads(page["content"])["body"] == PAGE[39]["body"]
