"""A scripted turn in each API's wire format, whole and as a stream."""

from collections.abc import Iterator
from typing import Any

from toolcast.testing.script import Turn, calls_of, pieces

Item = dict[str, Any]

_INCOMPLETE = {"cut_off": "max_output_tokens", "content_filter": "content_filter"}
_FINISH_REASONS = {"cut_off": "length", "content_filter": "content_filter"}
_INPUT_TOKENS, _OUTPUT_TOKENS = 10, 5


def response(turn: Turn, number: int, model: str) -> Item:
    """Like a reasoning model, it puts a reasoning item before its calls."""
    output: list[Item] = []
    if turn.calls:
        output.append(
            {
                "type": "reasoning",
                "id": f"rs_{number}",
                "summary": [],
                "encrypted_content": "opaque",
            }
        )
    output += map(dict, turn.items)
    if turn.text:
        part: Item = {"type": "output_text", "text": turn.text, "annotations": []}
        content = [{"type": "refusal", "refusal": turn.text} if turn.ending == "refusal" else part]
        message = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
        output.append({**message, "status": "completed", "content": content})
    for call in calls_of(turn, number):
        ids = {"id": f"fc_{call['id']}", "call_id": call["id"]}
        output.append({"type": "function_call", **call, **ids, "status": "completed"})
    reason = _INCOMPLETE.get(turn.ending)
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 0,
        "model": model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "output": output,
        "usage": _usage("input", "output"),
    }


def response_events(whole: Item) -> Iterator[Item]:
    yield {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}}
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index, "item_id": item.get("id")}
        empty: Item = {
            key: value for key, value in (("arguments", ""), ("content", [])) if key in item
        }
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        for piece in pieces(item.get("arguments", "")) if item["type"] == "function_call" else ():
            yield {"type": "response.function_call_arguments.delta", **at, "delta": piece}
        for part in item.get("content", ()) if item["type"] == "message" else ():
            key = "refusal" if part["type"] == "refusal" else "text"
            at["content_index"] = 0
            yield {"type": "response.content_part.added", **at, "part": part | {key: ""}}
            for piece in pieces(part[key]):
                yield {
                    "type": f"response.{part['type']}.delta",
                    **at,
                    "delta": piece,
                    "logprobs": [],
                }
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{whole['status']}", "response": whole}


def completion(turn: Turn, number: int, model: str) -> Item:
    message: Item = {"role": "assistant", "content": None}
    message["refusal" if turn.ending == "refusal" else "content"] = turn.text or None
    if calls := calls_of(turn, number):
        message["tool_calls"] = [
            {"id": call.pop("id"), "type": "function", "function": call} for call in calls
        ]
    reason = _FINISH_REASONS.get(turn.ending, "tool_calls" if calls else "stop")
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": _usage("prompt", "completion"),
    }


def completion_chunks(whole: Item, *, with_usage: bool) -> Iterator[Item]:
    head = {**whole, "object": "chat.completion.chunk", "usage": None}
    (choice,) = whole["choices"]
    message = choice["message"]
    deltas: list[Item] = [{"role": "assistant"}]
    deltas += [
        {key: piece} for key in ("content", "refusal") for piece in pieces(message.get(key) or "")
    ]
    for index, call in enumerate(message.get("tool_calls", ())):
        opening = {**call, "function": {"name": call["function"]["name"], "arguments": ""}}
        rest = [
            {"function": {"arguments": piece}} for piece in pieces(call["function"]["arguments"])
        ]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in (opening, *rest)]
    for delta in deltas:
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if with_usage:
        yield head | {"choices": [], "usage": whole["usage"]}


def _usage(input_word: str, output_word: str) -> Item:
    return {
        f"{input_word}_tokens": _INPUT_TOKENS,
        f"{output_word}_tokens": _OUTPUT_TOKENS,
        "total_tokens": _INPUT_TOKENS + _OUTPUT_TOKENS,
    }
