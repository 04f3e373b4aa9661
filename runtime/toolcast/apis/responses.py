"""The Responses API."""

from typing import Any

from toolcast.apis.adapter import Ending, Item, Turn, call_of, usage_of, without
from toolcast.results import Call

_ENCRYPTED_REASONING = "reasoning.encrypted_content"
_LAST_EVENTS = {"response.completed", "response.incomplete", "response.failed"}


class Responses:
    history_key = "input"
    output_key = "output"
    max_tools: int | None = None
    has_built_in_tools = True

    def endpoint(self, client: Any) -> Any:
        return client.responses

    def definition(self, function: Item) -> Item:
        return function

    def choice(self, name: str) -> Item:
        return {"type": "function", "name": name}

    def subset(self, names: list[str]) -> Item:
        return {"type": "allowed_tools", "mode": "auto", "tools": list(map(self.choice, names))}

    def defaults(self, request: Item, *, stream: bool) -> Item:
        if request.get("store") is not False:
            return {}
        # With nothing stored, reasoning can be replayed only if it comes back encrypted.
        return {"include": list(dict.fromkeys([*request.get("include", ()), _ENCRYPTED_REASONING]))}

    def read(self, reply: Item) -> Turn:
        items = [_as_sent(item) for item in reply.get("output") or []]
        messages = [item for item in items if item.get("type") == "message"]
        answers = [item for item in messages if item.get("phase") != "commentary"]
        parts = [part for item in answers or messages for part in item.get("content") or []]
        refusals = [part.get("refusal", "") for part in parts if part.get("type") == "refusal"]
        text = "".join(refusals or [part.get("text") or "" for part in parts])
        ending = _ending(reply, items, refused=bool(refusals))
        if ending == "failed":
            text = (reply.get("error") or {}).get("message") or f"its status is {reply['status']}"
        return Turn(
            items,
            [call for item in items for call in self.calls_in(item)],
            text,
            ending,
            usage_of(reply, "input", "output"),
            reply.get("id"),
            goes_on=not answers and any(item.get("type") != "reasoning" for item in items),
        )

    def calls_in(self, item: Item) -> list[tuple[Call, Item]]:
        if item.get("type") not in ("function_call", "custom_tool_call"):
            return []
        call = call_of(item.get("call_id"), item)
        answer = {"type": f"{item['type']}_output", "call_id": call.id}
        return [(call, answer | ({"caller": item["caller"]} if item.get("caller") else {}))]

    def assembler(self) -> "_Assembler":
        return _Assembler()


def _as_sent(item: Item) -> Item:
    if item.get("type") == "message" and item.get("content"):
        return {**item, "content": [without(part, "parsed") for part in item["content"]]}
    return without(item, "parsed_arguments")


def _ending(reply: Item, items: list[Item], *, refused: bool) -> Ending:
    status = reply.get("status") or "completed"
    if status not in ("completed", "incomplete"):
        return "failed"
    if (reply.get("incomplete_details") or {}).get("reason") == "content_filter":
        return "content_filter"
    calls = [item for item in items if item.get("type") == "function_call"]
    if status == "incomplete" or any(call.get("status") == "incomplete" for call in calls):
        return "cut_off"
    return "refusal" if refused else "completed"


class _Assembler:
    def __init__(self) -> None:
        self._finished: list[Item] = []
        self._reply: Item | None = None

    def feed(self, event: Item) -> str:
        kind = event.get("type")
        if kind == "response.output_item.done":
            self._finished.append(event["item"])
        elif kind in _LAST_EVENTS:
            # Encrypted reasoning arrives with each finished item, and may not be repeated here.
            listed = event["response"].get("output") or []
            output = self._finished if len(self._finished) >= len(listed) else listed
            status = kind.removeprefix("response.")
            self._reply = {"status": status, **event["response"], "output": output}
        return event.get("delta") or "" if kind == "response.output_text.delta" else ""

    def reply(self) -> Item | None:
        return self._reply
