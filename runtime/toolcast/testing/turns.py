"""A scripted turn, and how it is written as a reply of either API, whole or as a stream."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from toolcast.providers.adapter import Item, Usage

_FINISHED = ("completed", "refusal", "broken_stream")  # A broken stream only loses its last event.
_PIECE = 8  # The number of characters in each text or arguments event.
_USAGE = Usage(input_tokens=10, output_tokens=5)


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One reply of a `ScriptedModel`."""

    text: str = ""
    """The model's text, its refusal, or the message of an API error."""
    calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()
    """Tool names with their arguments. A string is sent as it is, so it can be broken JSON."""
    items: Sequence[Mapping[str, Any]] = ()
    """Further output items for the Responses API, such as a `web_search_call`."""
    ending: str = "completed"
    """Or "refusal", "cut_off", "content_filter", "failed" or "broken_stream".

    "failed" is an error after status 200, such as a used-up quota in a stream. "broken_stream"
    drops the connection early. Any other text is sent as the server's own reason for stopping.
    """
    status: int = 200
    """The HTTP status. With any but 200, the API returns an error and no reply."""
    usage: Usage = _USAGE
    """The tokens that the reply reports: by default 10 of input and 5 of output."""


def response(turn: Turn, number: int, request: Item) -> Item:
    """Return a Responses reply. As from a reasoning model, a reasoning item precedes its calls."""
    reply = {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 0,
        "model": request["model"],
        "status": "completed",
        "incomplete_details": None,
        "output": [],
        "usage": _usage(turn.usage, "input", "output"),
    }
    if turn.ending == "failed":
        return reply | {"status": "failed", "error": _error(turn)}
    if turn.ending not in _FINISHED:
        reason = "max_output_tokens" if turn.ending == "cut_off" else turn.ending
        reply |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    return reply | {"output": list(_output(turn, number, request.get("tools") or []))}


def _output(turn: Turn, number: int, tools: list[Item]) -> Iterator[Item]:
    if turn.calls:
        reasoning = {"type": "reasoning", "id": f"rs_{number}"}
        yield {**reasoning, "summary": [], "encrypted_content": "opaque"}
    yield from map(dict, turn.items)
    if turn.text:
        part: Item = {"type": "output_text", "text": turn.text, "annotations": []}
        content = [{"type": "refusal", "refusal": turn.text} if turn.ending == "refusal" else part]
        message = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
        yield {**message, "status": "completed", "content": content}
    for call in _calls(turn, number):
        ids = {"id": f"fc_{call['id']}", "call_id": call["id"]}
        namespace = _namespace_field(call["name"], tools)
        yield {"type": "function_call", **call, **ids, **namespace, "status": "completed"}


def _namespace_field(name: str, tools: list[Item]) -> Item:
    """Return the `namespace` of a call. A deferred function outside any has its own name there."""
    for tool in tools:
        if tool.get("type") == "function" and tool.get("name") == name:
            return {"namespace": name} if tool.get("defer_loading") else {}
    for tool in tools:
        if any(member.get("name") == name for member in tool.get("tools", ())):
            return {"namespace": tool["name"]}
    return {}


def completion(turn: Turn, number: int, request: Item) -> Item:
    """Return a Chat Completions reply."""
    if turn.ending == "failed":
        return {"error": _error(turn)}
    message: Item = {"role": "assistant", "content": None}
    message["refusal" if turn.ending == "refusal" else "content"] = turn.text or None
    if calls := _calls(turn, number):
        message["tool_calls"] = [
            {"id": call.pop("id"), "type": "function", "function": call} for call in calls
        ]
    if turn.ending in _FINISHED:
        reason = "tool_calls" if calls else "stop"
    else:
        reason = "length" if turn.ending == "cut_off" else turn.ending
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": _usage(turn.usage, "prompt", "completion"),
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


def _error(turn: Turn) -> Item:
    return {"code": "server_error", "message": turn.text or "A scripted error."}


def _usage(usage: Usage, input_word: str, output_word: str) -> Item:
    return {
        f"{input_word}_tokens": usage.input_tokens,
        f"{input_word}_tokens_details": {
            "cached_tokens": usage.cached_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        f"{output_word}_tokens": usage.output_tokens,
        f"{output_word}_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "total_tokens": usage.total_tokens,
    }


def event_stream(reply: Item, request: Item, *, broken: bool) -> str:
    """Split a reply into server-sent events. If `broken`, the one that ends it is missing."""
    chat = "messages" in request
    if chat and "error" in reply:
        return f"data: {json.dumps(reply)}\n\n"
    events = list(_chunks(reply) if chat else _numbered(_events(reply)))
    if broken:
        events.pop()
    elif chat and (request.get("stream_options") or {}).get("include_usage"):
        events.append(events[-1] | {"choices": [], "usage": reply["usage"]})
    lines = [json.dumps(event) for event in events]
    if chat and not broken:
        lines.append("[DONE]")
    return "".join(f"data: {line}\n\n" for line in lines)


def _events(reply: Item) -> Iterator[Item]:
    yield {"type": "response.created", "response": {**reply, "status": "in_progress", "output": []}}
    for index, item in enumerate(reply["output"]):
        at = {"output_index": index}
        opening, middle = item, []
        if item["type"] == "function_call":
            opening, middle = item | {"arguments": ""}, list(_argument_events(item))
        elif item["type"] == "message":
            opening, middle = item | {"content": []}, list(_content_events(item))
        yield {"type": "response.output_item.added", **at, "item": opening}
        yield from ({**event, **at, "item_id": item.get("id")} for event in middle)
        yield {"type": "response.output_item.done", **at, "item": item}
    if "error" in reply:
        yield {"type": "error", "error": reply["error"]}
    yield {"type": f"response.{reply['status']}", "response": reply}


def _argument_events(call: Item) -> Iterator[Item]:
    for piece in _pieces(call["arguments"]):
        yield {"type": "response.function_call_arguments.delta", "delta": piece}
    yield {"type": "response.function_call_arguments.done", "arguments": call["arguments"]}


def _content_events(message: Item) -> Iterator[Item]:
    for index, part in enumerate(message["content"]):
        at = {"content_index": index}
        key = "refusal" if part["type"] == "refusal" else "text"
        yield {"type": "response.content_part.added", **at, "part": part | {key: ""}}
        for piece in _pieces(part[key]):
            yield {"type": f"response.{part['type']}.delta", **at, "delta": piece, "logprobs": []}
        yield {"type": f"response.{part['type']}.done", **at, key: part[key], "logprobs": []}
        yield {"type": "response.content_part.done", **at, "part": part}


def _numbered(events: Iterator[Item]) -> Iterator[Item]:
    return (event | {"sequence_number": number} for number, event in enumerate(events))


def _chunks(reply: Item) -> Iterator[Item]:
    head = {**reply, "object": "chat.completion.chunk", "usage": None}
    (choice,) = reply["choices"]
    for delta in _deltas(choice["message"]):
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}


def _deltas(message: Item) -> Iterator[Item]:
    yield {"role": "assistant"}
    for key in ("content", "refusal"):
        yield from ({key: piece} for piece in _pieces(message.get(key) or ""))
    for index, call in enumerate(message.get("tool_calls", ())):
        function = call["function"]
        yield {"tool_calls": [{"index": index, **call, "function": function | {"arguments": ""}}]}
        for piece in _pieces(function["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _pieces(text: str) -> list[str]:
    return [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]
