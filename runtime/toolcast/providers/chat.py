"""The Chat Completions API."""

from typing import Any

from toolcast.dialects.strict import MAX_CHAT_TOOLS
from toolcast.providers.adapter import (
    Ending,
    Item,
    Turn,
    call_of,
    error_in,
    plain,
    usage_of,
    without,
)
from toolcast.results.result import Call

_ENDINGS: dict[str, Ending] = {
    "length": "cut_off",
    "content_filter": "content_filter",
    "abort": "cut_off",  # These two are from compatible servers.
    "error": "cut_off",
}
_SENT_WHOLE = {"role", "id", "type", "name"}  # Some servers repeat these in every chunk.


class Chat:
    history_key = "messages"
    output_key = "content"
    max_tools: int | None = MAX_CHAT_TOOLS
    has_built_in_tools = False

    def endpoint(self, client: Any) -> Any:
        return client.chat.completions

    def definition(self, function: Item) -> Item:
        return {"type": "function", "function": without(function, "type")}

    def choice(self, name: str) -> Item:
        return {"type": "function", "function": {"name": name}}

    def subset(self, mode: str, choices: list[Item]) -> Item:
        return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": choices}}

    def defaults(self, request: Item, *, stream: bool) -> Item:
        if not stream:
            return {}
        given = request.get("stream_options") or {}
        return {"stream_options": {"include_usage": True, **given}}

    def read(self, reply: Item) -> Turn:
        usage = usage_of(reply, "prompt", "completion")
        if not reply.get("choices"):
            return Turn([], [], error_in(reply) or "its reply has no choices", "failed", usage)
        choice = reply["choices"][0]
        message = self.as_sent(choice.get("message") or {"role": "assistant"})
        refusal = message.get("refusal")
        ending = _ENDINGS.get(choice.get("finish_reason"), "refusal" if refusal else "completed")
        text = refusal or message.get("content") or ""
        calls = self.calls_in(message)
        return Turn([message] if text or calls else [], calls, text, ending, usage)

    def as_sent(self, item: Item) -> Item:
        """Take out what the SDK's `parse` and `stream` helpers add."""
        message = without(item, "parsed", "tool_calls")
        if calls := item.get("tool_calls"):  # OpenAI refuses an empty list on replay.
            message["tool_calls"] = [_call_as_sent(call) for call in calls]
        return message

    def calls_in(self, item: Item) -> list[tuple[Call, Item]]:
        listed = map(plain, item.get("tool_calls") or [])
        calls = [call_of(c.get("id"), c.get("function") or c.get("custom") or {}) for c in listed]
        return [(call, {"role": "tool", "tool_call_id": call.id}) for call in calls]

    def assembler(self) -> "_Assembler":
        return _Assembler()


def _call_as_sent(call: Item) -> Item:
    call = without(call, "index")
    if "function" in call:
        call["function"] = without(call["function"], "parsed_arguments")
    return call


class _Assembler:
    def __init__(self) -> None:
        self._message: Item = {"role": "assistant"}
        self._calls: list[Item] = []
        self._latest: dict[int | None, Item] = {}  # By index.
        self._finish_reason: str | None = None
        self._usage: Item | None = None

    def feed(self, event: Item) -> str:
        self._usage = event.get("usage") or self._usage
        choice: Item = next((c for c in event.get("choices") or [] if not c.get("index")), {})
        self._finish_reason = choice.get("finish_reason") or self._finish_reason
        delta = choice.get("delta") or {}
        _join(self._message, without(delta, "tool_calls"))
        for part in delta.get("tool_calls") or []:
            _join(self._call_for(part), without(part, "index"))
        return delta.get("content") or ""

    def reply(self) -> Item | None:
        if self._finish_reason is None:
            return None
        message = {**self._message, "tool_calls": self._calls}
        choice = {"message": message, "finish_reason": self._finish_reason}
        return {"choices": [choice], "usage": self._usage}

    def _call_for(self, part: Item) -> Item:
        """Some servers give every call the same index, or none, so a new id starts a call too."""
        index, new_id = part.get("index"), part.get("id")
        call = self._latest.get(index)
        if call is None or (new_id and new_id != (call.get("id") or new_id)):
            call = self._latest[index] = {"type": "function"}
            self._calls.append(call)
        return call


def _join(whole: Item, fragment: Item) -> None:
    for key, value in fragment.items():
        if isinstance(value, dict):
            _join(whole.setdefault(key, {}), value)
        elif isinstance(value, str | list) and key in whole and key not in _SENT_WHOLE:
            whole[key] += value
        elif value is not None and not whole.get(key):
            whole[key] = value
