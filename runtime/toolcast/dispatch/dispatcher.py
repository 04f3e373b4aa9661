"""Finds the tool for a call and prepares the call to run."""

from __future__ import annotations

import copy
import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from toolcast.caching import cached_property
from toolcast.codec.hidden import with_functions_called
from toolcast.codec.parsing import as_text
from toolcast.dispatch.approval import Pending
from toolcast.dispatch.job import TOOL_FAILURES, Job, as_exception
from toolcast.dispatch.reader import ResultReader
from toolcast.dispatch.searcher import ToolSearcher, index_of
from toolcast.dispatch.tool import HttpTool, LoadedPackage, LoadedTool
from toolcast.errors import ArgumentError, ToolError
from toolcast.http.request import Request
from toolcast.package.options import Context
from toolcast.providers.adapter import Item, ModelReply, Provider
from toolcast.results.result import DEFAULT_MAX_OUTPUT, Call, Metadata, failed
from toolcast.results.store import Reading

if TYPE_CHECKING:
    from toolcast.search.index import Index

_MAX_QUOTED_NAME = 80


class Dispatcher:
    """The machinery behind a `Toolset`. The loop, the command line and every host use it.

    `read_result` is among `tools` if a toolset has `read_results=True`. A host that offers it by
    default takes its definition from `reader`, and passes a `Reading` with every call.
    """

    def __init__(self, tools: Iterable[LoadedTool], *, strict: Dispatcher | None = None) -> None:
        self._strict = strict  # Set only in the plain counterpart of a dispatcher.
        self.tools: dict[str, LoadedTool] = {}
        for tool in tools:
            if not tool.is_built_in:  # A combined toolset gets one reader for all its packages.
                self._add(tool)
        self.reader: ResultReader | None = None
        """None if every toolset has `read_results=False`, or one of the tools has its name."""
        if readable := [package for package in self.packages if package.read_results is not False]:
            reader = ResultReader(readable, is_plain=strict is not None)
            if any(package.read_results for package in readable):
                self._add(reader)
            if self.tools.get(reader.spec.name, reader) is reader:
                self.reader = reader

    def _add(self, tool: LoadedTool) -> None:
        first = self.tools.setdefault(tool.spec.name, tool)
        if first is not tool:
            raise ValueError(
                f"Two tools are named {tool.spec.name!r}: {_where(first)}, and {_where(tool)}. "
                "Generate one of them with a prefix or another name."
            )

    @cached_property
    def packages(self) -> list[LoadedPackage]:
        return list(dict.fromkeys(tool.package for tool in self.tools.values()))

    def in_dialect(self, plain: bool) -> Dispatcher:
        """Return this dispatcher, or one for the same tools that takes plain arguments."""
        return self._plain if plain else self

    @cached_property
    def _plain(self) -> Dispatcher:
        own = (tool for tool in self.tools.values() if not tool.is_built_in)
        return Dispatcher((replace(tool, is_plain=True) for tool in own), strict=self)

    def find(self, name: str) -> LoadedTool:
        """Return a tool by name, or raise ArgumentError with the nearest names."""
        if name not in self.tools:
            quoted = name[:_MAX_QUOTED_NAME]
            near = difflib.get_close_matches(quoted, self.tools)
            hint = f"Did you mean {' or '.join(near)}?" if near else "Use one that is offered."
            raise ArgumentError(f"There is no tool named {quoted!r}. {hint}")
        return self.tools[name]

    def find_offered(self, name: str) -> LoadedTool:
        """Like `find`, for a host that also offers `read_result`."""
        return self.reader if self.reader and name == self.reader.spec.name else self.find(name)

    def find_sender(self, request: Request) -> HttpTool:
        """Return the tool whose stub made a request, or raise ValueError."""
        tool = self.tools.get(request.tool)
        if not isinstance(tool, HttpTool) or tool.spec.origin != request.source:
            raise ValueError(f"This toolset has no {request.tool} for {request.source}.")
        return tool

    @cached_property
    def index(self) -> Index:
        """The search index of the tools. Both dialects share one."""
        return self._strict.index if self._strict else index_of(self.tools.values())

    def prepare_search(self, call: Call) -> Pending:
        """Prepare a call of `search_tools`, for a host that offers it."""
        if not self.packages:
            return self.prepare(call, None)
        return Pending.of(ToolSearcher(self.packages, lambda: self.index).job_for(call))

    def job_for(self, call: Call, per_call: Context | None, reading: Reading | None = None) -> Job:
        """Decode and validate a call, or raise. Nothing runs here."""
        reading = reading if self.reader else None  # Without a reader, nothing is stored.
        tool = self.find_offered(call.name) if reading else self.find(call.name)
        given = tool.context(per_call)
        context = with_functions_called(tool.spec, given)
        decoded = tool.codec.decode(call.arguments, context)
        metadata = Metadata(copy.deepcopy(tool.spec.metadata))
        valid = replace(
            call, decoded=decoded, read_only=tool.spec.read_only, context=context, metadata=metadata
        )
        keywords = tool.keywords(decoded, context)
        if tool is self.reader and reading:
            keywords["scope"] = reading.scope
        # A stored result belongs to the context as given, which is what `read_result` will have.
        return Job(valid, tool, keywords, partial(tool.writer, given, call.id, reading))

    def prepare(
        self, call: Call, context: Context | None, reading: Reading | None = None
    ) -> Pending:
        """Like `job_for`, but an invalid call gets an error result in place of an exception."""
        try:
            return Pending.of(self.job_for(call, context, reading))
        except TOOL_FAILURES as error:
            tool = self.tools.get(call.name)
            limit = tool.max_output if tool else DEFAULT_MAX_OUTPUT
            return Pending(call, failed(as_exception(error), limit))

    def prepare_arguments(
        self,
        name: str,
        arguments: str | Mapping[str, Any],
        context: Context | None,
        *,
        call_id: str = "",
        reading: Reading | None = None,
    ) -> Pending:
        """Like `prepare`, for arguments that may already be parsed."""
        try:
            call = Call(id=call_id, name=name, arguments=as_text(arguments))
        except ArgumentError as error:
            return Pending(Call(id=call_id, name=name, arguments=""), failed(error))
        return self.prepare(call, context, reading)

    def prepare_turn(
        self,
        reply: ModelReply,
        context: Context | None,
        intercept: Callable[[Call], Pending | None] = lambda _: None,
        reading: Reading | None = None,
    ) -> list[Pending]:
        """Prepare every call in a model's reply. `intercept` may prepare a call by itself."""
        calls = [call for call, _ in reply.calls]
        if reply.status != "completed":
            # Even the complete calls of such a reply are only part of what the model meant to do.
            why = "The call did not run, because the turn it was part of did not finish."
            return [Pending(call, failed(ToolError(why))) for call in calls]
        return [intercept(call) or self.prepare(call, context, reading) for call in calls]


def result_items(provider: Provider, reply: ModelReply, calls: list[Pending]) -> list[Item]:
    """Return the items that give a provider the result of each call."""
    answered = zip(reply.calls, calls, strict=True)
    return [provider.with_result(item, pending.result) for (_, item), pending in answered]


def _where(tool: LoadedTool) -> str:
    if tool.is_built_in:
        return "the one that read_results=True adds"
    return f"{tool.spec.origin} in {tool.package.spec.source}"
