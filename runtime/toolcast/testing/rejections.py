"""Finds the errors in a request for which a model's server refuses it."""

import re
from collections.abc import Iterator, Mapping

from toolcast.dialects.strict import OPENAI, violations
from toolcast.providers.adapter import Item
from toolcast.providers.repairs import replayable_arguments

_NAMESPACE = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def tool_errors(request: Item, *, chat: bool) -> Iterator[str]:
    """Yield the errors in a request's `tools` and `tool_choice`."""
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


def argument_errors(items: list[Item]) -> Iterator[str]:
    """Yield an error for each call, of either API, that a compatible server cannot parse."""
    calls = [item for item in items if item.get("type") == "function_call"]
    calls += (call.get("function") for item in items for call in item.get("tool_calls") or ())
    for call in filter(None, calls):
        if replayable_arguments(call.get("arguments")) != call.get("arguments"):
            yield f"The arguments of a call of {call.get('name')} are not a JSON object."


def message_errors(messages: list[Item]) -> Iterator[str]:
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


def reasoning_errors(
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


def item_errors(items: list[Item], namespaces: Mapping[str, str]) -> Iterator[str]:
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
