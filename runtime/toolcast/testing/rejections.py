"""Finds the errors in a request for which OpenAI answers 400."""

from collections.abc import Iterator, Mapping

from toolcast.dialects.strict import OPENAI, violations
from toolcast.providers.adapter import Item


def tool_errors(request: Item, *, chat: bool) -> Iterator[str]:
    """Yield the errors in a request's `tools` and `tool_choice`."""
    tools = request.get("tools") or []
    if chat and len(tools) > OPENAI.max_chat_tools:
        yield f"Invalid 'tools': array too long. The most is {OPENAI.max_chat_tools}."
    functions = [tool for tool in tools if tool.get("type") == "function"]
    for tool in functions:
        function = OPENAI.function_of(tool)
        if chat != ("function" in tool):
            yield "A function tool is in the other API's format."
        for violation in violations(tool) if function.get("strict") else ():
            name = function.get("name")
            yield f"Invalid schema for function {name!r}: {violation.message} at {violation.place}."
    can_search = any(tool.get("type") == "tool_search" for tool in tools)
    if not can_search and any(tool.get("defer_loading") for tool in tools):
        yield "Deferred tools need a tool_search tool."
    if _function_names(_chosen(request.get("tool_choice"))) - _function_names(functions):
        yield "tool_choice names a function that is not in 'tools'."


def _chosen(choice: Item | str | None) -> list[Item]:
    if not isinstance(choice, dict):
        return []
    chosen: list[Item] = choice.get("allowed_tools", choice).get("tools", [choice])
    return chosen


def _function_names(tools: list[Item]) -> set[str | None]:
    functions = (tool for tool in tools if tool.get("type") == "function")
    return {OPENAI.function_of(tool).get("name") for tool in functions}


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


def item_errors(items: list[Item]) -> Iterator[str]:
    """Yield the errors in the input of a Responses request: unknown keys and unpaired calls."""
    called: list[str] = []
    waiting: list[str] = []
    for index, item in enumerate(items):
        kind = item.get("type")
        for key in sorted(item.keys() & {"parsed_arguments", "async_", "created_by"}):
            yield f"Unknown parameter: 'input[{index}].{key}'."
        if kind == "function_call":
            called.append(item["call_id"])
            waiting.append(item["call_id"])
        elif kind == "function_call_output" and item.get("call_id") in called:
            called.remove(item["call_id"])
            waiting = [call_id for call_id in waiting if call_id != item["call_id"]]
        elif kind == "function_call_output":
            yield f"No tool call found for function call output with call_id {item.get('call_id')}."
    yield from (f"No tool output found for function call {call_id}." for call_id in waiting)
