"""The Chat Completions API."""

from collections.abc import Container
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
from toolcast.providers.repairs import Fragment, join_fragments, repair, replayable_arguments
from toolcast.results.result import Call, Result

# The endings after which calls may run: OpenAI's, and the words of compatible servers for them.
# Some servers give no reason at all. Any ending that is not listed counts as cut off.
_GOOD_ENDINGS = {
    *("stop", "tool_calls", "function_call"),
    *("", "eos", "eos_token", "end_turn", "stop_sequence", "tool_call", "tool_use"),
}
_FILTERED_ENDINGS = {"content_filter", "sensitive"}
_SENT_WHOLE = {"role", "id", "type", "name"}  # Some servers repeat these in every chunk.
_BLOCK_TEXTS = {"text", "summary", "thinking", "refusal"}  # A block's fields that come in pieces.


class Chat:
    """The `Adapter` for Chat Completions. `adapter.py` says what each method does."""

    is_plain = False
    call_id_key = "id"
    result_id_key = "tool_call_id"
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

    def read(self, reply: Item, namespaces: Container[str] = ()) -> ModelReply:
        usage = usage_of(reply, "prompt", "completion")
        choice = (reply.get("choices") or [{}])[0]
        if not choice or choice.get("error") or reply.get("error"):
            why = error_in(reply) or error_in(choice) or "its reply has no choices"
            return ModelReply([], [], why, "failed", usage)
        message = self.as_input(choice.get("message") or {"role": "assistant"})
        if listed := message.get("tool_calls"):
            message["tool_calls"] = _whole_calls(list(enumerate(listed)))
        message = repair(message)
        refusal = message.get("refusal") or _text_of(message.get("content"), "refusal")
        status = _status_of(choice.get("finish_reason"))
        text = refusal or _text_of(message.get("content"), "text")
        return ModelReply(
            items=[message] if text or listed else [],
            calls=self.calls_in(message),
            call_items=_function_calls(message),
            text=text,
            status="refusal" if refusal and status == "completed" else status,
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

    def for_replay(self, item: Item) -> Item:
        if not item.get("tool_calls"):
            return item
        return item | {"tool_calls": list(map(_call_for_replay, item["tool_calls"]))}

    def assembler(self) -> "_ChatAssembler":
        return _ChatAssembler()


def _status_of(finish_reason: object) -> ReplyStatus:
    ending = str(finish_reason or "").lower()
    if ending in _GOOD_ENDINGS:
        return "completed"
    return "content_filter" if ending in _FILTERED_ENDINGS else "cut_off"


def _text_of(content: str | list[Item] | None, kind: str) -> str:
    """Join a content's parts of one kind. Mistral sends its thinking beside the text."""
    return "".join(part.get(kind) or "" for part in _parts(content) if part.get("type") == kind)


def _parts(content: str | list[Item] | None) -> list[Item]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _is_custom(call: Item) -> bool:
    """Whether a call is of a custom tool. Snowflake gives every call an empty `custom` field."""
    if call.get("type"):
        return bool(call["type"] == "custom")
    custom = call.get("custom") or {}  # A later fragment in a stream has no type.
    return any(custom.values()) or bool(custom and not call.get("function"))


def _function_calls(message: Item) -> list[Item]:
    return [call for call in message.get("tool_calls") or [] if not _is_custom(call)]


def _call_as_input(call: Item) -> Item:
    call = without(call, "index") if _is_custom(call) else without(call, "index", "custom")
    if call.get("function"):
        call["function"] = without(as_dict(call["function"]), "parsed_arguments")
    return call


def _call_for_replay(call: Item) -> Item:
    if _is_custom(call):
        return call
    function = call.get("function") or {}
    arguments = replayable_arguments(function.get("arguments"))
    return call | {"function": function | {"arguments": arguments}}


def _whole_calls(indexed: list[tuple[int | None, Item]]) -> list[Item]:
    """Join the fragments of function calls, and drop repeated calls."""
    fragments = [
        Fragment.read(index, part.get("id"), part.get("function") or {}, part)
        for index, part in indexed
        if not _is_custom(part)
    ]
    calls = []
    for call in join_fragments(fragments):
        function = {"name": call.name, "arguments": call.arguments}
        calls.append(call.item | {"id": call.id, "type": "function", "function": function})
    return calls + [part for _, part in indexed if _is_custom(part)]


class _ChatAssembler:
    def __init__(self) -> None:
        self._message: Item = {"role": "assistant"}
        self._fragments: list[tuple[int | None, Item]] = []  # Each with its index.
        self._custom_calls: dict[int | None, Item] = {}  # By index.
        self._finish_reason: str | None = None
        self._has_empty_ending = False
        self._error: object = None
        self._fields: Item = {}

    def feed(self, event: Item) -> str:
        self._fields |= {key: event[key] for key in ("id", "model", "usage") if event.get(key)}
        choice: Item = next((c for c in event.get("choices") or [] if not c.get("index")), {})
        self._error = self._error or event.get("error") or choice.get("error")
        if "error" in (event.get("object"), event.get("type")):  # The details are in the event.
            self._error = self._error or event
        if choice.get("finish_reason") and _status_of(self._finish_reason) == "completed":
            self._finish_reason = choice["finish_reason"]  # A bad ending is never overwritten.
        delta = choice.get("delta") or {}
        if choice:  # Some servers put "" in every chunk, so it ends only one that adds nothing.
            adds = any(without(delta, "role").values())
            self._has_empty_ending = choice.get("finish_reason") == "" and not adds
        _merge(self._message, without(delta, "tool_calls"))
        for part in delta.get("tool_calls") or []:
            if _is_custom(part):
                _merge(self._custom_calls.setdefault(part.get("index"), {}), part)
            else:
                self._fragments.append((part.get("index"), part))
        return _text_of(delta.get("content"), "text")

    def reply(self, *, is_done: bool = False) -> Item | None:
        if self._error:
            return {**self._fields, "error": self._error}
        is_done = is_done or self._has_empty_ending
        ends_without_reason = is_done and (self._fragments or self._message.get("content"))
        if self._finish_reason is None and not ends_without_reason:
            return None
        calls = [*_whole_calls(self._fragments), *self._custom_calls.values()]
        message = {**self._message, "tool_calls": calls}
        choice = {"message": message, "finish_reason": self._finish_reason}
        return {**self._fields, "choices": [choice]}


def _merge(whole: Item, delta: Item) -> None:
    """Add a streamed delta to the message so far. Texts and lists are appended."""
    for key, value in delta.items():
        if not whole.get(key):
            if value is not None:
                whole[key] = _joined([], value) if isinstance(value, list) else value
        elif isinstance(value, dict):
            _merge(whole[key], value)
        elif value and isinstance(value, str | list) and key not in _SENT_WHOLE:
            whole[key] = _joined(whole[key], value)


def _joined(start: Any, rest: Any) -> Any:
    """Append a piece of text, or a list of blocks such as content parts or `reasoning_details`.

    The pieces of one block become one block again, since a signature is for the whole of it:

        [{"index": 0, "text": "I will "}] + [{"index": 0, "text": "look.", "signature": "s"}]
        = [{"index": 0, "text": "I will look.", "signature": "s"}]
    """
    if isinstance(start, str) and isinstance(rest, str):
        return start + rest
    blocks = _parts(start)
    for piece in _parts(rest):
        if (block := _block_continued_by(piece, blocks)) is None:
            blocks.append(piece)
            continue
        for key, value in piece.items():
            if not block.get(key):
                block[key] = value
            elif value and key in _BLOCK_TEXTS:
                block[key] = _joined(block[key], value)
    return blocks


def _block_continued_by(piece: object, blocks: list[Item]) -> Item | None:
    """Return the block that a piece belongs to, or None if the piece starts a new one."""
    if not isinstance(piece, dict) or not piece.keys() & {*_BLOCK_TEXTS, "signature"}:
        return None
    candidates = blocks[-1:] if piece.get("index") is None else reversed(blocks)
    for block in candidates:
        if all(block.get(key) == piece.get(key) for key in ("type", "index")):
            has_other_id = block.get("id") and piece.get("id") not in (None, "", block["id"])
            is_signed = block.get("signature") not in (None, "", piece.get("signature"))
            return None if has_other_id or is_signed else block
    return None
