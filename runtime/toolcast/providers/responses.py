"""The Responses API."""

from collections.abc import Container
from typing import Any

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
from toolcast.results import files
from toolcast.results.result import Call, Result

_ENCRYPTED_REASONING = "reasoning.encrypted_content"
_LAST_EVENTS = {"response.completed", "response.incomplete", "response.failed"}


class Responses:
    """The `Adapter` for the Responses API. `adapter.py` says what each method does."""

    is_plain = False
    call_id_key = result_id_key = "call_id"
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

    def history(self, items: list[Item]) -> Item:
        # The API takes a trigger only as the last item. One that other items follow has been used.
        sent = [item for item in items[:-1] if item.get("type") != "compaction_trigger"]
        # The SDK sends a tuple as it is. It would walk a list against dozens of item types on
        # every turn, which is a large share of the time that a request takes here.
        return {"input": (*sent, *items[-1:])}

    def read(self, reply: Item, namespaces: Container[str] = ()) -> ModelReply:
        output = [self.as_input(item) for item in reply.get("output") or []]
        items = repair(_with_whole_calls(list(enumerate(output))))
        while items and items[-1].get("type") == "reasoning":
            items.pop()  # OpenAI refuses reasoning that is replayed without the item it led to.
        messages = [item for item in items if item.get("type") == "message"]
        answers = [item for item in messages if item.get("phase") != "commentary"]
        text, refused = _text_of(answers or messages)
        status = _cut_short(reply, output) or ("refusal" if refused else "completed")
        if failure := _failure(reply):
            text, status = failure, "failed"
        calls = list(filter(_is_function_call, items))
        ours = [call for call in calls if _is_ours(call, reply, namespaces)]
        return ModelReply(
            items=items,
            calls=[call for item in ours for call in self.calls_in(item)],
            call_items=ours,
            text=text,
            status=status,
            usage=usage_of(reply, "input", "output"),
            response_id=repair(reply.get("id")),
            server_continues=bool(items) and not answers,
            unanswered=_unanswered(items) + ["function_call"] * (len(calls) - len(ours)),
        )

    def with_result(self, item: Item, result: Result) -> Item:
        media = [
            _media_part(file) for file in files.accepted_by_host(result.media, files.OPENAI_LIMITS)
        ]
        parts = [{"type": "input_text", "text": result.output}, *media]
        return {**item, self.output_key: parts if media else result.output}

    def as_input(self, item: Item) -> Item:
        # The SDK's `parse` and `stream` helpers add `parsed` and `parsed_arguments`.
        item = without(item, "created_by", "parsed_arguments")
        match item:
            case {"type": "message", "content": list(parts)}:
                item["content"] = [without(as_dict(part), "parsed") for part in parts]
            case {"type": "shell_call_output", "output": list(parts)}:
                item["output"] = [without(as_dict(part), "created_by") for part in parts]
            case {"type": "reasoning"}:
                item.pop("status", None)  # The SDK's input type has it, but OpenAI refuses it.
        return item

    def calls_in(self, item: Item) -> list[tuple[Call, Item]]:
        if not _is_function_call(item):
            return []
        call = call_of(item.get("call_id"), item)
        answer = {"type": "function_call_output", "call_id": call.id}
        if item.get("caller"):
            answer["caller"] = item["caller"]
        return [(call, answer)]

    def for_replay(self, item: Item) -> Item:
        if not _is_function_call(item):
            return item
        return item | {"arguments": replayable_arguments(item.get("arguments"))}

    def assembler(self) -> "_ResponsesAssembler":
        return _ResponsesAssembler()


def _failure(reply: Item) -> str:
    """Return why the server failed to reply, or "" if it did not fail."""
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


def _cut_short(reply: Item, items: list[Item]) -> ReplyStatus | None:
    """Return why a reply ended early, or None if it did not."""
    if reason := (reply.get("incomplete_details") or {}).get("reason"):
        return "content_filter" if reason == "content_filter" else "cut_off"
    statuses = {part.get("status") for part in (reply, *filter(_is_function_call, items))}
    return None if statuses <= {"completed", "", None} else "cut_off"


def _is_function_call(item: Item) -> bool:
    return item.get("type") == "function_call"


def _is_ours(call: Item, reply: Item, namespaces: Container[str]) -> bool:
    """Whether a function call is for a toolset, and not for a namesake in another namespace."""
    namespace = call.get("namespace")
    if not namespace or namespace in namespaces:
        return True
    # A deferred function outside any namespace is called with its own name as the namespace.
    # The reply repeats the request's tools, which tell that from a namespace of the same name.
    return namespace == call.get("name") and not any(
        tool.get("type") == "namespace" and tool.get("name") == namespace
        for tool in reply.get("tools") or ()
    )


def _with_whole_calls(indexed: list[tuple[int, Item]]) -> list[Item]:
    """Return the items, with the fragments of function calls joined and repeated calls dropped."""
    fragments = {
        position: Fragment.read(index, item.get("call_id"), item, item)
        for position, (index, item) in enumerate(indexed)
        if _is_function_call(item)
    }
    kept = {id(call) for call in join_fragments(list(fragments.values()))}
    items = []
    for position, (_, item) in enumerate(indexed):
        call = fragments.get(position)
        if call is None:
            items.append(item)
        elif id(call) in kept:
            whole = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
            items.append(item | whole)
    return items


def _unanswered(items: list[Item]) -> list[str]:
    """Return the types of the items that wait for an answer from the application."""
    kinds = [str(item.get("type")) for item in items]
    if {*kinds} <= {"message", "reasoning", "function_call"}:
        return []
    answered = {
        item.get("call_id") if kind.endswith("_output") else item.get("approval_request_id")
        for kind, item in zip(kinds, items, strict=True)
    }
    return [
        kind
        for kind, item in zip(kinds, items, strict=True)
        if (kind == "mcp_approval_request" and item.get("id") not in answered - {None})
        or (_runs_in_application(item) and item.get("call_id") not in answered - {None})
    ]


def _runs_in_application(item: Item) -> bool:
    """Whether an item calls a tool that is neither one of our functions nor run by the server."""
    kind = str(item.get("type"))
    on_server = (
        kind == "clock_call"
        or item.get("execution") == "server"
        or (kind == "shell_call" and "container_id" in (item.get("environment") or {}))
    )
    is_call = kind.endswith("_call") and "call_id" in item
    return is_call and not on_server and not _is_function_call(item)


class _ResponsesAssembler:
    def __init__(self) -> None:
        self._finished: list[tuple[int, Item]] = []  # Each whole item, with its output index.
        self._arguments: dict[object, list[str]] = {}  # The streamed pieces, by item.
        self._reply: Item | None = None
        self._error: object = None

    def feed(self, event: Item) -> str:
        kind = event.get("type")
        if kind == "error" or event.get("error"):  # The details may be nested, or in the event.
            self._error = self._error or event.get("error") or event
        if kind == "response.output_text.delta":
            return event.get("delta") or ""
        if kind == "response.function_call_arguments.delta":
            self._pieces(event, event.get("item_id")).append(event.get("delta") or "")
        elif kind == "response.function_call_arguments.done" and event.get("arguments"):
            self._pieces(event, event.get("item_id"))[:] = [event["arguments"]]
        elif kind == "response.output_item.done":
            self._finish(event)
        elif kind in _LAST_EVENTS:
            response = event["response"]
            status = kind.removeprefix("response.")
            if status == "completed":  # The event and the reply must both say so.
                status = response.get("status") or status
            self._reply = {**response, "status": status, "output": self._output(response)}
        return ""

    def reply(self, *, is_done: bool = False) -> Item | None:
        if self._error:
            return {**(self._reply or {}), "error": self._error}
        return self._reply

    def _pieces(self, event: Item, item_id: str | None) -> list[str]:
        """Return the argument pieces of an event's item. Some servers change its id each time."""
        return self._arguments.setdefault(event.get("output_index", item_id), [])

    def _finish(self, event: Item) -> None:
        item = event["item"]
        if _is_function_call(item):
            # Some servers stream the arguments, and leave them out of the finished item.
            pieces = self._pieces(event, item.get("id") or item.get("call_id"))
            item = item | {"arguments": item.get("arguments") or "".join(pieces)}
            pieces.clear()
        index = event.get("output_index")
        self._finished.append((len(self._finished) if index is None else index, item))

    def _output(self, response: Item) -> list[Item]:
        """Return the items of a finished stream.

        Those from the items' own events are preferred, since the last event may lack their
        encrypted reasoning.
        """
        listed: list[Item] = response.get("output") or []
        items = _with_whole_calls(sorted(self._finished, key=lambda indexed: indexed[0]))
        if len(listed) > len(self._finished):
            items, listed = listed, items
        # What a call lacks in one place may be in the other, and an ending must be good in both.
        others = {item["call_id"]: item for item in listed if item.get("call_id")}
        for call in filter(_is_function_call, items):
            other = others.get(call.get("call_id"), {})
            found = (key for key in ("arguments", "namespace") if other.get(key))
            call.update({key: call.get(key) or other[key] for key in found})
            if other.get("status") == "incomplete":
                call["status"] = "incomplete"
        return items


def _media_part(file: files.File) -> Item:
    if file.media_type != files.PDF:
        return {"type": "input_image", "image_url": files.data_url(file)}
    return {
        "type": "input_file",
        "filename": files.name_of(file),
        "file_data": files.data_url(file),
    }
