"""The Chat Completions API."""

from typing import Any

from toolcast.dialects.strict import OPENAI
from toolcast.providers.adapter import (
    Item,
    ModelReply,
    ReplyStatus,
    as_dict,
    call_of,
    error_in,
    usage_of,
    without,
)
from toolcast.providers.fragments import Fragment, distinct_calls, join_fragments
from toolcast.providers.surrogates import repair
from toolcast.results.result import Call, Result

_STATUSES: dict[str, ReplyStatus] = {
    "length": "cut_off",
    "content_filter": "content_filter",
    "abort": "cut_off",  # These two are from compatible servers.
    "error": "cut_off",
}
_SENT_WHOLE = {"role", "id", "type", "name"}  # Some servers repeat these in every chunk.


class Chat:
    """The `Adapter` for Chat Completions. `adapter.py` says what each method does."""

    is_plain = False
    output_key = "content"
    max_tools: int | None = OPENAI.max_chat_tools
    has_built_in_tools = False

    def endpoint(self, client: Any) -> Any:
        return client.chat.completions

    def definition(self, function: Item) -> Item:
        return OPENAI.chat_definition(function)

    def choice(self, name: str) -> Item:
        return {"type": "function", "function": {"name": name}}

    def subset(self, mode: str, choices: list[Item]) -> Item:
        return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": choices}}

    def defaults(self, request: Item, *, stream: bool) -> Item:
        if not stream:
            return {}
        given = request.get("stream_options") or {}
        return {"stream_options": {"include_usage": True, **given}}

    def history(self, items: list[Item]) -> Item:
        return {"messages": items}

    def read(self, reply: Item) -> ModelReply:
        usage = usage_of(reply, "prompt", "completion")
        if not reply.get("choices"):
            why = error_in(reply) or "its reply has no choices"
            return ModelReply([], [], why, "failed", usage)
        choice = reply["choices"][0]
        message = self.as_input(choice.get("message") or {"role": "assistant"})
        if listed := message.get("tool_calls"):
            message["tool_calls"] = _whole_calls(list(enumerate(listed)))
        message = repair(message)
        refusal = message.get("refusal")
        status = _STATUSES.get(choice.get("finish_reason"), "refusal" if refusal else "completed")
        text = refusal or message.get("content") or ""
        return ModelReply(
            items=[message] if text or listed else [],
            calls=self.calls_in(message),
            text=text,
            status=status,
            usage=usage,
            unanswered=["custom" for call in listed or [] if _is_custom(call)],
        )

    def with_result(self, item: Item, result: Result) -> Item:
        return {**item, self.output_key: result.output}

    def as_input(self, item: Item) -> Item:
        # The SDK's `parse` and `stream` helpers add `parsed` and `parsed_arguments`.
        message = without(item, "annotations", "parsed", "tool_calls")
        if audio := item.get("audio"):
            message["audio"] = {"id": as_dict(audio).get("id")}
        if calls := item.get("tool_calls"):  # OpenAI refuses an empty list on replay.
            message["tool_calls"] = [_call_as_input(as_dict(call)) for call in calls]
        return message

    def calls_in(self, item: Item) -> list[tuple[Call, Item]]:
        calls = [call_of(c.get("id"), c.get("function") or {}) for c in _function_calls(item)]
        return [(call, {"role": "tool", "tool_call_id": call.id}) for call in calls]

    def set_call_ids(self, items: list[Item], ids: list[str]) -> None:
        calls = [call for item in items for call in _function_calls(item)]
        for call, call_id in zip(calls, ids, strict=True):
            call["id"] = call_id

    def assembler(self) -> "_ChatAssembler":
        return _ChatAssembler()


def _is_custom(call: Item) -> bool:
    return bool(call.get("custom"))


def _function_calls(message: Item) -> list[Item]:
    return [call for call in message.get("tool_calls") or [] if not _is_custom(call)]


def _call_as_input(call: Item) -> Item:
    call = without(call, "index")
    if call.get("function"):
        call["function"] = without(as_dict(call["function"]), "parsed_arguments")
    return call


def _whole_calls(indexed: list[tuple[int | None, Item]]) -> list[Item]:
    """Join the fragments of function calls, and drop repeated calls."""
    fragments = [
        Fragment.read(index, part.get("id"), part.get("function") or {}, part)
        for index, part in indexed
        if not _is_custom(part)
    ]
    calls = []
    for call in distinct_calls(join_fragments(fragments)):
        function = {"name": call.name, "arguments": call.arguments}
        calls.append(call.item | {"id": call.id, "type": "function", "function": function})
    return calls + [part for _, part in indexed if _is_custom(part)]


class _ChatAssembler:
    def __init__(self) -> None:
        self._message: Item = {"role": "assistant"}
        self._fragments: list[tuple[int | None, Item]] = []  # Each with its index.
        self._custom_calls: dict[int | None, Item] = {}  # By index.
        self._finish_reason: str | None = None
        self._fields: Item = {}

    def feed(self, event: Item) -> str:
        self._fields |= {key: event[key] for key in ("id", "model", "usage") if event.get(key)}
        choice: Item = next((c for c in event.get("choices") or [] if not c.get("index")), {})
        self._finish_reason = choice.get("finish_reason") or self._finish_reason
        delta = choice.get("delta") or {}
        _merge(self._message, without(delta, "tool_calls"))
        for part in delta.get("tool_calls") or []:
            if _is_custom(part):
                _merge(self._custom_calls.setdefault(part.get("index"), {}), part)
            else:
                self._fragments.append((part.get("index"), part))
        return delta.get("content") or ""

    def reply(self) -> Item | None:
        if self._finish_reason is None:
            return None
        calls = [*_whole_calls(self._fragments), *self._custom_calls.values()]
        message = {**self._message, "tool_calls": calls}
        choice = {"message": message, "finish_reason": self._finish_reason}
        return {**self._fields, "choices": [choice]}


def _merge(whole: Item, delta: Item) -> None:
    """Add a streamed delta to the message so far. Texts and lists are appended."""
    for key, value in delta.items():
        if isinstance(value, dict):
            _merge(whole.setdefault(key, {}), value)
        elif isinstance(value, str | list) and key in whole and key not in _SENT_WHOLE:
            whole[key] += value
        elif value is not None and not whole.get(key):
            whole[key] = value
