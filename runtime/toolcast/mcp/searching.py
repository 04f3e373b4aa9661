"""`search_tools` and `call_tool`, which stand in for a list of tools that is too long to offer.

Many clients never refresh a server's list. So a search returns whole definitions as its result,
and the model runs one through `call_tool`.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from toolcast.dispatch.built_in import tool_searcher
from toolcast.dispatch.dispatcher import Dispatcher
from toolcast.dispatch.tool import LoadedTool
from toolcast.errors import ArgumentError
from toolcast.jsontext import dump
from toolcast.results.report import Report
from toolcast.search import tool as search_tool

CALL_TOOL = "call_tool"


def searcher(dispatcher: Dispatcher) -> LoadedTool:
    description = (
        f"Find tools for a task, among {len(dispatcher.tools):,}. The best matches come "
        f"with their definitions: run one with {CALL_TOOL}. Further candidates are listed "
        "under `more`: for the definition of one, search for its exact name."
    )
    return tool_searcher(dispatcher.packages, partial(_search, dispatcher), description)


def call_tool_definition(dispatcher: Dispatcher) -> dict[str, Any]:
    only_reads = all(tool.spec.read_only for tool in dispatcher.tools.values())
    return {
        "name": CALL_TOOL,
        "description": f"Run a tool that {search_tool.NAME} found.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "name": {"type": "string", "description": "The tool's name."},
                "arguments": {"type": "object", "description": "As its inputSchema describes."},
            },
            "required": ["name"],
            "additionalProperties": False,
        },
        "annotations": {"readOnlyHint": only_reads},
    }


def _search(dispatcher: Dispatcher, query: str) -> Report:
    max_output = min(package.max_output for package in dispatcher.packages)
    sizes: list[int] = []

    def show(name: str) -> dict[str, Any]:
        """The best match is shown whatever its size, since the model has no other way to see it."""
        definition = dispatcher.tools[name].mcp_definition()
        size = len(dump(definition))
        if sizes and sum(sizes) + size > max_output:
            return {"name": name, "note": "Search for this name alone to see its definition."}
        sizes.append(size)
        return definition

    return search_tool.answer(dispatcher.index, query, show, max_output)


def inner_call(arguments: Mapping[str, Any]) -> tuple[str, Any]:
    """Return the name and the arguments inside a `call_tool`, or raise ArgumentError."""
    name, inner = arguments.get("name"), arguments.get("arguments")
    if not isinstance(name, str) or arguments.keys() - {"name", "arguments"}:
        raise ArgumentError('The arguments must be {"name": "a_tool", "arguments": {...}}.')
    return name, {} if inner is None else inner
