"""Writes a scripted turn as a reply of either API."""

import json

from toolcast.providers.adapter import Item
from toolcast.testing.script import Turn

_INCOMPLETE = {"cut_off": "max_output_tokens", "content_filter": "content_filter"}
_FINISH_REASONS = {"cut_off": "length", "content_filter": "content_filter"}
_INPUT_TOKENS, _OUTPUT_TOKENS = 10, 5


def response(turn: Turn, number: int, model: str) -> Item:
    """Return a Responses reply. As from a reasoning model, a reasoning item precedes its calls."""
    output: list[Item] = []
    if turn.calls:
        reasoning = {"type": "reasoning", "id": f"rs_{number}"}
        output.append({**reasoning, "summary": [], "encrypted_content": "opaque"})
    output += map(dict, turn.items)
    if turn.text:
        part: Item = {"type": "output_text", "text": turn.text, "annotations": []}
        content = [{"type": "refusal", "refusal": turn.text} if turn.ending == "refusal" else part]
        message = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
        output.append({**message, "status": "completed", "content": content})
    for call in _calls(turn, number):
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


def completion(turn: Turn, number: int, model: str) -> Item:
    """Return a Chat Completions reply."""
    message: Item = {"role": "assistant", "content": None}
    message["refusal" if turn.ending == "refusal" else "content"] = turn.text or None
    if calls := _calls(turn, number):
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


def _calls(turn: Turn, number: int) -> list[dict[str, str]]:
    return [
        {
            "id": f"call_{number}_{index}",
            "name": name,
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
        for index, (name, arguments) in enumerate(turn.calls, start=1)
    ]


def _usage(input_word: str, output_word: str) -> Item:
    return {
        f"{input_word}_tokens": _INPUT_TOKENS,
        f"{output_word}_tokens": _OUTPUT_TOKENS,
        "total_tokens": _INPUT_TOKENS + _OUTPUT_TOKENS,
    }
