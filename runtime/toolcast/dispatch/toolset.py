"""A set of tools: their definitions for a model, and the way to run a model's calls."""

from __future__ import annotations

import difflib
import json
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from toolcast.dispatch.batch import (
    DEFAULT_CALL_TIMEOUT,
    DEFAULT_MAX_PARALLEL,
    Approve,
    Batch,
    Pending,
)
from toolcast.dispatch.tool import Tool
from toolcast.errors import APIError, ArgumentError, ToolError
from toolcast.http.request import Request
from toolcast.http.sender import Sender
from toolcast.package.options import Context
from toolcast.providers import ADAPTERS, adapter_for
from toolcast.providers.adapter import Adapter, Item, Turn, plain
from toolcast.results.result import DEFAULT_MAX_OUTPUT, Call, Result, failed

if TYPE_CHECKING:
    from openai.types.chat import ChatCompletionFunctionToolParam
    from openai.types.responses import FunctionToolParam

    from toolcast.search.index import Index


class Toolset:
    """Made by a generated package's `toolset()`, or by `combine`. Safe to share between threads."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools: dict[str, Tool] = {}
        for tool in tools:
            name = tool.entry["name"]
            if self._tools.setdefault(name, tool) is not tool:
                raise ValueError(
                    f"Two tools are named {name!r}: {self._tools[name].origin}, and {tool.origin}. "
                    "Generate one of them with a prefix or another name."
                )

    @property
    def names(self) -> list[str]:
        return list(self._tools)

    def responses_tools(self) -> list[FunctionToolParam]:
        """Return the definitions for `client.responses.create(tools=...)`."""
        return self._definitions(ADAPTERS["responses"])

    def chat_tools(self) -> list[ChatCompletionFunctionToolParam]:
        """Return the definitions for `client.chat.completions.create(tools=...)`."""
        return self._definitions(ADAPTERS["chat"])

    def search(self, query: str, limit: int = 5) -> list[str]:
        """Return the names of the tools that best match some words, best first."""
        return self._index.search(query, limit)

    def encode(
        self, name: str, call: Mapping[str, Any], *, context: Context | None = None
    ) -> dict[str, Any]:
        """Return the strict arguments that mean `call`. Raises ValueError if there are none."""
        tool = self._tool(name)
        return tool.codec.encode(call, tool.context(context))

    def decode(
        self, name: str, arguments: str, *, context: Context | None = None
    ) -> dict[str, Any]:
        """Return the call that a model's JSON means. Raises ValueError if it is not valid."""
        return self._tool(name).prepare("", arguments, context).call.decoded

    def dispatch(self, name: str, arguments: str, *, context: Context | None = None) -> Result:
        """Run one call in this thread. A failure is in the result and is never raised."""
        pending = prepare(self, Call(id="", name=name, arguments=arguments), context)
        return pending.job.run() if pending.job else pending.result

    async def adispatch(
        self, name: str, arguments: str, *, context: Context | None = None
    ) -> Result:
        pending = prepare(self, Call(id="", name=name, arguments=arguments), context)
        return await pending.job.arun() if pending.job else pending.result

    def send(self, request: Request, *, context: Context | None = None) -> Result:
        """Send a stub's request. The API's failure is in the result; your own mistake raises."""
        tool = self._tool_of(request)
        try:
            return tool.package.sender.send(tool.entry, request, tool.context(context))
        except APIError as error:
            return failed(error, tool.max_output)

    async def asend(self, request: Request, *, context: Context | None = None) -> Result:
        tool = self._tool_of(request)
        try:
            return await tool.package.sender.asend(tool.entry, request, tool.context(context))
        except APIError as error:
            return failed(error, tool.max_output)

    def answer(
        self,
        reply: object,
        *,
        approve: Approve | None = None,
        context: Context | None = None,
        max_parallel: int = DEFAULT_MAX_PARALLEL,
        call_timeout: float | None = DEFAULT_CALL_TIMEOUT,
    ) -> list[Any]:
        """Run the calls in a reply of either API, and return a result item for each, in order.

        `call_timeout` is in seconds. Python cannot stop a sync function, so one that times out
        runs on in the background.
        """
        adapter, turn = _read(reply)
        calls = prepare_turn(self, turn, context)
        Batch(approve, max_parallel, call_timeout).run(calls)
        return result_items(adapter, turn, calls)

    async def aanswer(
        self,
        reply: object,
        *,
        approve: Approve | None = None,
        context: Context | None = None,
        max_parallel: int = DEFAULT_MAX_PARALLEL,
        call_timeout: float | None = DEFAULT_CALL_TIMEOUT,
    ) -> list[Any]:
        """`answer` for asyncio."""
        adapter, turn = _read(reply)
        calls = prepare_turn(self, turn, context)
        await Batch(approve, max_parallel, call_timeout).arun(calls)
        return result_items(adapter, turn, calls)

    def close(self) -> None:
        """Close the HTTP clients that the toolset opened. Yours stay open."""
        for sender in self._senders():
            sender.close()

    async def aclose(self) -> None:
        for sender in self._senders():
            await sender.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<Toolset of {len(self._tools)} tools>"

    def _definitions(self, adapter: Adapter) -> list[Any]:
        """Copies, since the codec reads the originals and callers do edit what they get."""
        definitions = [adapter.definition(tool.definition) for tool in self._tools.values()]
        copies: list[Any] = json.loads(json.dumps(definitions))
        return copies

    def _tool(self, name: str) -> Tool:
        if name not in self._tools:
            near = difflib.get_close_matches(name[:80], self._tools)
            hint = f"Did you mean {' or '.join(near)}?" if near else "Use one that is offered."
            raise ArgumentError(f"There is no tool named {name[:80]!r}. {hint}")
        return self._tools[name]

    def _tool_of(self, request: Request) -> Tool:
        tool = self._tools.get(request.tool)
        if tool is None or tool.entry["source"] != request.source:
            raise ValueError(f"This toolset has no {request.tool} for {request.source}.")
        return tool

    def _senders(self) -> set[Sender]:
        return {tool.package.sender for tool in self._tools.values()}

    @cached_property
    def _index(self) -> Index:
        from toolcast.search.index import Index

        return Index(tool.definition for tool in self._tools.values())


def combine(*toolsets: Toolset) -> Toolset:
    """Join toolsets into one. Each tool keeps its own options. A name clash is a ValueError."""
    return Toolset(tool for toolset in toolsets for tool in tools_of(toolset).values())


def tools_of(toolset: Toolset) -> Mapping[str, Tool]:
    return toolset._tools


def prepare(toolset: Toolset, call: Call, context: Context | None) -> Pending:
    limit = DEFAULT_MAX_OUTPUT
    try:
        tool = toolset._tool(call.name)
        limit = tool.max_output
        return Pending.of(tool.prepare(call.id, call.arguments, context))
    except Exception as error:
        return Pending(call, failed(error, limit))


def prepare_turn(
    toolset: Toolset,
    turn: Turn,
    context: Context | None,
    settle: Callable[[Call], Result | None] = lambda _: None,
) -> list[Pending]:
    """`settle` may answer a call before the toolset sees it."""
    calls = [call for call, _ in turn.calls]
    if turn.ending != "completed":
        # Even the whole calls of such a turn are only part of what the model meant to do.
        error = ToolError("The call did not run, because the turn it was part of did not finish.")
        return [Pending(call, failed(error)) for call in calls]
    return [
        Pending(call, result) if (result := settle(call)) else prepare(toolset, call, context)
        for call in calls
    ]


def result_items(adapter: Adapter, turn: Turn, calls: list[Pending]) -> list[Item]:
    answered = zip(turn.calls, calls, strict=True)
    return [{**item, adapter.output_key: pending.result.output} for (_, item), pending in answered]


def _read(reply: object) -> tuple[Adapter, Turn]:
    sent = plain(reply)
    adapter = adapter_for(sent)
    return adapter, adapter.read(sent)
