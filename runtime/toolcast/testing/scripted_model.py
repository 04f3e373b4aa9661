"""A fake model API that plays back a script. Tests reach it through the real OpenAI SDK."""

from __future__ import annotations

import json
import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import httpx2

from toolcast.dialects.strict import OPENAI, violations
from toolcast.loop.recording import RecordedTurn, read_recording
from toolcast.providers.adapter import Item, Usage, output_text
from toolcast.providers.repairs import replayable_arguments
from toolcast.testing.turns import Turn, completion, event_stream, response

if TYPE_CHECKING:
    from openai import AsyncOpenAI, OpenAI

_CLIENT_OPTIONS: Item = {"api_key": "none", "base_url": "http://model.invalid/v1", "max_retries": 0}
_STORED_ID = re.compile(r'"(?:result_id|handle)":"([\w-]+)"')


class ScriptedModel:
    """A fake model that answers each request with the next turn. A string is a turn of text.

    It serves both APIs, streamed or not, and answers 400 where OpenAI would: to a strict tool
    that breaks the rules, to an unanswered call, and to a call replayed without its reasoning. A
    request after the last turn gets a 400 too. It opens no socket.

    Args:
        turns: The replies, in order.
        compatible: Also refuse a history that has a call whose arguments are not a JSON object,
            with status 500. OpenAI accepts one, and servers such as llama.cpp do not.
    """

    def __init__(self, *turns: Turn | str, compatible: bool = False) -> None:
        self.requests: list[Item] = []
        """The JSON body of every request so far."""
        self.transport = httpx2.MockTransport(self._answer)
        self._turns = deque(Turn(text=turn) if isinstance(turn, str) else turn for turn in turns)
        self._is_compatible = compatible
        self._stored: dict[str, list[Item]] = {}  # By the id of a response or a conversation.
        self._reasoning_before: dict[str, str] = {}  # For an item's id, that of its reasoning.
        self._namespaces: dict[str, str] = {}  # By call id.

    @staticmethod
    def from_recording(text: str | bytes) -> ScriptedModel:
        """Return a model that plays the turns of a `run.recording` again, on either API.

        The calls run again, so check the new run's `failures`. Raises ValueError if the text is
        not a recording.
        """
        return _RecordedModel(read_recording(text)["turns"])

    @property
    def cache_misses(self) -> list[int]:
        """The indexes of the `requests` that changed the tools or the history of the one before.

        Such a request loses the prompt cache and, on newer models, the earlier reasoning.
        """
        pairs = enumerate(pairwise(self.requests), start=1)
        return [index for index, (before, after) in pairs if not _extends(before, after)]

    def client(self) -> OpenAI:
        """Return an SDK client that talks to this model and makes no retries."""
        from openai import OpenAI

        return OpenAI(**_CLIENT_OPTIONS, http_client=httpx2.Client(transport=self.transport))

    def async_client(self) -> AsyncOpenAI:
        """Like `client`, for asyncio."""
        from openai import AsyncOpenAI

        http_client = httpx2.AsyncClient(transport=self.transport)
        return AsyncOpenAI(**_CLIENT_OPTIONS, http_client=http_client)

    def _answer(self, request: httpx2.Request) -> httpx2.Response:
        chat = request.url.path.endswith("/chat/completions")
        if not chat and not request.url.path.endswith("/responses"):
            return _error(404, "A scripted model serves Responses and Chat Completions only.")
        body = json.loads(request.content)
        self.requests.append(body)
        if problem := next(self._errors(body, chat=chat), None):
            return _error(400, problem)
        broken_calls = _argument_errors(_history(body))
        if self._is_compatible and (problem := next(broken_calls, None)):
            return _error(500, problem)
        turn = self._next_turn(body)
        if turn.status != 200:
            return _error(turn.status, turn.text or "A scripted error.")
        number = len(self.requests)
        broken = turn.ending == "broken_stream"
        if broken and not body.get("stream"):
            raise httpx2.ReadError("A scripted break.", request=request)
        if chat:
            reply = completion(turn, number, body)
        else:
            reply = response(turn, number, body)
            self._remember(body, reply)
        if not body.get("stream"):
            return _json_reply(reply)
        text = event_stream(reply, body, broken=broken)
        return httpx2.Response(200, text=text, headers={"content-type": "text/event-stream"})

    def _next_turn(self, body: Item) -> Turn:
        return self._turns.popleft()

    def _errors(self, body: Item, *, chat: bool) -> Iterator[str]:
        yield from _tool_errors(body, chat=chat)
        if chat:
            yield from _message_errors(body["messages"])
        elif (previous := body.get("previous_response_id")) and previous not in self._stored:
            yield f"Previous response with id {previous!r} not found."
        else:
            items, stored = self._input(body), body.get("store") is not False
            yield from _reasoning_errors(items, self._reasoning_before, stored=stored)
            yield from _item_errors(items, self._namespaces)
        if not self._turns:
            yield "The script has no more turns."

    def _input(self, body: Item) -> list[Item]:
        earlier = body.get("previous_response_id") or _conversation(body)
        return [*self._stored.get(earlier, []), *_history(body)]

    def _remember(self, body: Item, reply: Item) -> None:
        output = reply["output"]
        if body.get("store") is not False:
            kept = [item for item in self._input(body) if item.get("type") != "compaction_trigger"]
            self._stored[_conversation(body) or reply["id"]] = [*kept, *output]
        for item in output:
            if item["type"] == "function_call" and item.get("namespace"):
                self._namespaces[item["call_id"]] = item["namespace"]
        if output and output[0]["type"] == "reasoning":
            following = [item["id"] for item in output[1:] if "id" in item]
            self._reasoning_before |= dict.fromkeys(following, output[0]["id"])


class _RecordedModel(ScriptedModel):
    """Plays a recording. A stored result has another id in each run, and the calls follow it."""

    def __init__(self, turns: list[RecordedTurn]) -> None:
        super().__init__(*map(_scripted, turns))
        self._recorded = iter(turns)
        self._old_outputs: list[str] = []  # Those of the last turn that was played.
        self._new_ids: dict[str, str] = {}

    def _next_turn(self, body: Item) -> Turn:
        for old, new in zip(reversed(self._old_outputs), reversed(_outputs(body)), strict=False):
            self._new_ids |= zip(_STORED_ID.findall(old), _STORED_ID.findall(new), strict=False)
        self._old_outputs = [call.get("output", "") for call in next(self._recorded)["calls"]]
        turn = super()._next_turn(body)
        return replace(turn, calls=[(name, self._renewed(str(text))) for name, text in turn.calls])

    def _renewed(self, arguments: str) -> str:
        for old, new in self._new_ids.items():
            arguments = arguments.replace(old, new)
        return arguments


def _scripted(turn: RecordedTurn) -> Turn:
    text, items = turn["text"], turn.get("items", [])
    if turn.get("commentary"):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"type": "message", "role": "assistant", "phase": "commentary"}
        text, items = "", [*items, {**message, "content": content}]
    counts = {name: count for name, count in turn["usage"].items() if name in vars(Usage())}
    calls = [(call["name"], call["arguments"]) for call in turn["calls"]]
    return Turn(text=text, calls=calls, items=items, ending=turn["ending"], usage=Usage(**counts))


def _outputs(body: Item) -> list[str]:
    """Return the text of each result in a request of either API."""
    outputs = (
        item.get("output") or item.get("content") or ""
        for item in _history(body)
        if item.get("type") == "function_call_output" or item.get("role") == "tool"
    )
    return list(map(output_text, outputs))


def _history(body: Item) -> list[Item]:
    given = body.get("messages") or body.get("input", [])
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


def _extends(before: Item, after: Item) -> bool:
    """Whether a request starts with all that the one before it sent."""
    earlier = _history(before)
    is_stored = after.get("previous_response_id") or after.get("conversation")
    same_start = is_stored or _history(after)[: len(earlier)] == earlier
    return bool(same_start) and before.get("tools") == after.get("tools")


def _conversation(body: Item) -> str:
    given = body.get("conversation") or ""
    return str(given["id"] if isinstance(given, dict) else given)


def _json_reply(reply: Item) -> httpx2.Response:
    # Not `json=`, which cannot write half of a surrogate pair.
    headers = {"content-type": "application/json"}
    return httpx2.Response(200, text=json.dumps(reply), headers=headers)


def _error(status: int, message: str) -> httpx2.Response:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return httpx2.Response(status, json={"error": {"message": message, "type": kind}})


_NAMESPACE = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def _tool_errors(request: Item, *, chat: bool) -> Iterator[str]:
    """Yield the errors for which a server refuses a request's `tools` or `tool_choice`."""
    tools = request.get("tools") or []
    if chat and len(tools) > OPENAI.max_chat_tools:
        yield f"Invalid 'tools': array too long. The most is {OPENAI.max_chat_tools}."
    yield from _definition_errors(tools, chat=chat)
    searches = [tool for tool in tools if tool.get("type") == "tool_search"]
    defers = any(tool.get("defer_loading") for tool in _with_members(tools))
    if defers and not searches:
        yield "Deferred tools need a tool_search tool."
    if not defers and any(search.get("execution") != "client" for search in searches):
        yield "A tool_search tool needs at least one deferred tool."
    if isinstance(choice := request.get("tool_choice"), dict):
        yield from _choice_errors(choice, tools)


def _with_members(tools: list[Item]) -> list[Item]:
    """Return the tools, and the members of those that are namespaces."""
    return [*tools, *(member for tool in tools for member in tool.get("tools", ()))]


def _definition_errors(tools: list[Item], *, chat: bool) -> Iterator[str]:
    for tool in _with_members(tools):
        if tool.get("type") == "namespace":
            if not tool.get("tools") or "description" not in tool:
                yield "A namespace needs a description and at least one tool."
            if not _NAMESPACE.fullmatch(tool.get("name", "")):
                yield f"Invalid namespace name {tool.get('name')!r}."
        if tool.get("type") != "function":
            continue
        function = OPENAI.function_of(tool)
        if chat != ("function" in tool):
            yield "A function tool is in the other API's format."
        for violation in violations(tool) if function.get("strict") else ():
            name = function.get("name")
            yield f"Invalid schema for function {name!r}: {violation.message} at {violation.place}."


def _choice_errors(choice: Item, tools: list[Item]) -> Iterator[str]:
    chosen = choice.get("allowed_tools", choice).get("tools", [choice])
    if _function_names(chosen) - _function_names(tools):
        yield "tool_choice names a function that is not in 'tools'."
    if any(tool.get("type") == "mcp" and "server_label" not in tool for tool in chosen):
        yield "tool_choice needs the server_label of an MCP server."
    if choice.get("type") == "allowed_tools":
        deferred = _function_names([tool for tool in tools if tool.get("defer_loading")])
        kinds = {tool.get("type") for tool in chosen}
        if kinds & {"tool_search", "namespace"} or deferred & _function_names(chosen):
            yield "allowed_tools cannot name a search, a namespace or a deferred tool."


def _function_names(tools: list[Item]) -> set[str | None]:
    functions = (tool for tool in tools if tool.get("type") == "function")
    return {OPENAI.function_of(tool).get("name") for tool in functions}


def _argument_errors(items: list[Item]) -> Iterator[str]:
    """Yield an error for each call, of either API, that a compatible server cannot parse."""
    calls = [item for item in items if item.get("type") == "function_call"]
    calls += (call.get("function") for item in items for call in item.get("tool_calls") or ())
    for call in filter(None, calls):
        if replayable_arguments(call.get("arguments")) != call.get("arguments"):
            yield f"The arguments of a call of {call.get('name')} are not a JSON object."


def _message_errors(messages: list[Item]) -> Iterator[str]:
    """Yield an error for each call and tool message of Chat Completions that lacks the other."""
    waiting: list[str] = []
    for message in [*messages, {}]:
        if message.get("role") == "tool":
            if message.get("tool_call_id") not in waiting:
                yield f"No tool call found for the tool message {message.get('tool_call_id')}."
            waiting = [call_id for call_id in waiting if call_id != message.get("tool_call_id")]
            continue
        if waiting:
            yield f"These tool calls have no tool message: {', '.join(waiting)}."
        if message.get("tool_calls") == []:
            yield "Invalid 'tool_calls': empty array."
        waiting = [call["id"] for call in message.get("tool_calls") or []]


def _reasoning_errors(
    items: list[Item], reasoning_before: Mapping[str, str], *, stored: bool
) -> Iterator[str]:
    """Check reasoning items. `reasoning_before` maps an item's id to that of its reasoning."""
    ids = [item.get("id") for item in items]
    for index, item in enumerate(items):
        needed = reasoning_before.get(item.get("id", ""))
        if needed and needed not in ids[:index]:
            yield f"Item {item['id']} was provided without its required 'reasoning' item: {needed}."
        if item.get("type") != "reasoning":
            continue
        if "status" in item:
            yield f"Unknown parameter: 'input[{index}].status'."
        if not stored and not item.get("encrypted_content"):
            yield f"Item {ids[index]} not found. Items are not persisted when `store` is false."
        if index + 1 == len(items) or items[index + 1].get("role") == "user":
            yield f"Item {ids[index]} was provided without its required following item."


def _item_errors(items: list[Item], namespaces: Mapping[str, str]) -> Iterator[str]:
    """Check the input of a Responses request. `namespaces` has those of the calls, by call id."""
    called: list[str] = []
    waiting: list[str] = []
    for index, item in enumerate(items):
        kind = item.get("type")
        for key in sorted(item.keys() & {"parsed_arguments", "async_", "created_by"}):
            yield f"Unknown parameter: 'input[{index}].{key}'."
        if kind == "compaction_trigger" and index + 1 < len(items):
            yield "A compaction_trigger must be the last input item."
        elif kind == "additional_tools":
            if item.get("role") != "developer":
                yield f"Invalid 'input[{index}].role': additional_tools needs 'developer'."
            yield from _definition_errors(item.get("tools") or [], chat=False)
        elif kind == "function_call":
            if item["call_id"] in namespaces and not item.get("namespace"):
                yield f"Missing namespace for function_call {item.get('name')!r}."
            called.append(item["call_id"])
            waiting.append(item["call_id"])
        elif kind == "function_call_output" and item.get("call_id") in called:
            called.remove(item["call_id"])
            waiting = [call_id for call_id in waiting if call_id != item["call_id"]]
        elif kind == "function_call_output":
            yield f"No tool call found for function call output with call_id {item.get('call_id')}."
    yield from (f"No tool output found for function call {call_id}." for call_id in waiting)
