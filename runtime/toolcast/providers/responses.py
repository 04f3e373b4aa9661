"""The Responses API."""

from typing import Any

from toolcast.providers.adapter import Ending, Item, Turn, call_of, error_in, usage_of, without
from toolcast.results.result import Call, log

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

    def subset(self, mode: str, choices: list[Item]) -> Item:
        return {"type": "allowed_tools", "mode": mode, "tools": choices}

    def defaults(self, request: Item, *, stream: bool) -> Item:
        if request.get("store") is not False:
            return {}
        # With nothing stored, reasoning can be replayed only if it comes back encrypted.
        included = [*(request.get("include") or ()), _ENCRYPTED_REASONING]
        return {"include": list(dict.fromkeys(included))}

    def read(self, reply: Item) -> Turn:
        items = [self.as_sent(item) for item in reply.get("output") or []]
        while items and items[-1].get("type") == "reasoning":
            items.pop()  # OpenAI refuses reasoning that is replayed without the item it led to.
        messages = [item for item in items if item.get("type") == "message"]
        answers = [item for item in messages if item.get("phase") != "commentary"]
        text, refused = _text_of(answers or messages)
        ending = _cut_short(reply, items) or ("refusal" if refused else "completed")
        if failure := _failure(reply):
            text, ending = failure, "failed"
        return Turn(
            items=items,
            calls=[call for item in items for call in self.calls_in(item)],
            text=text,
            ending=ending,
            usage=usage_of(reply, "input", "output"),
            response_id=reply.get("id"),
            goes_on=bool(items) and not answers,
        )

    def as_sent(self, item: Item) -> Item:
        """Take out what the SDK's `parse` and `stream` helpers add."""
        if item.get("type") == "message" and isinstance(item.get("content"), list):
            return {**item, "content": [without(part, "parsed") for part in item["content"]]}
        return without(item, "parsed_arguments")

    def calls_in(self, item: Item) -> list[tuple[Call, Item]]:
        if item.get("type") not in ("function_call", "custom_tool_call"):
            return []
        call = call_of(item.get("call_id"), item)
        answer = {"type": f"{item['type']}_output", "call_id": call.id}
        if item.get("caller"):
            answer["caller"] = item["caller"]
        return [(call, answer)]

    def assembler(self) -> "_Assembler":
        return _Assembler()


def _failure(reply: Item) -> str:
    status = reply.get("status") or "completed"
    if status not in ("completed", "incomplete"):
        return error_in(reply) or f"its reply's status is {status}"
    if reply.get("error") or "output" not in reply:
        return error_in(reply) or "its reply has no output"
    return ""


def _text_of(messages: list[Item]) -> tuple[str, bool]:
    """Return the text, and whether it is a refusal."""
    parts = [part for message in messages for part in message.get("content") or []]
    refusals = [part.get("refusal") or "" for part in parts if part.get("type") == "refusal"]
    return "".join(refusals or [part.get("text") or "" for part in parts]), bool(refusals)


def _cut_short(reply: Item, items: list[Item]) -> Ending | None:
    if (reply.get("incomplete_details") or {}).get("reason") == "content_filter":
        return "content_filter"
    calls = [item for item in items if item.get("type") == "function_call"]
    return "cut_off" if any(one.get("status") == "incomplete" for one in (reply, *calls)) else None


class _Assembler:
    def __init__(self) -> None:
        self._finished: list[Item] = []  # The events that hold a whole item.
        self._reply: Item | None = None

    def feed(self, event: Item) -> str:
        kind = event.get("type")
        if kind == "response.output_text.delta":
            return event.get("delta") or ""
        if kind == "response.output_item.done":
            self._finished.append(event)
        elif kind in _LAST_EVENTS:
            response = event["response"]
            status = kind.removeprefix("response.")
            self._reply = {"status": status, **response, "output": self._output(response)}
        elif kind == "error":  # The SDK raises nothing for it.
            log.warning("The model's stream reported an error: %s", event.get("message"))
        return ""

    def reply(self) -> Item | None:
        return self._reply

    def _output(self, response: Item) -> list[Item]:
        """Encrypted reasoning arrives with each finished item, and may not be repeated last."""
        listed = response.get("output") or []
        if len(listed) > len(self._finished):
            return listed
        in_order = sorted(self._finished, key=lambda event: event.get("output_index") or 0)
        return [event["item"] for event in in_order]
