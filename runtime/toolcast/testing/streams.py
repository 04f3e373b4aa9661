"""Splits a reply of either API into server-sent events."""

import json
from collections.abc import Iterator

from toolcast.providers.adapter import Item

_PIECE = 8  # The number of characters in each text or arguments event.


def event_stream(reply: Item, request: Item, *, broken: bool) -> str:
    """Return the stream's text. If `broken`, it lacks the event that says how the reply ended."""
    chat = "choices" in reply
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
