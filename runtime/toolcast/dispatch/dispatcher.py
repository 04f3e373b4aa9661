"""Finds the tool for a call, and decodes and validates the call to make a job of it.

The tools that toolcast itself provides are here too. They are decoded and run like any other.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

from toolcast.caching import cached_property
from toolcast.codec.calls import as_text
from toolcast.codec.supplying import refuse_replaced_secrets, with_functions_called
from toolcast.dispatch.job import TOOL_FAILURES, Job, as_exception, current_job
from toolcast.dispatch.tool import Caller, HttpTool, LoadedPackage, LoadedTool
from toolcast.errors import APIError, ArgumentError, ToolError
from toolcast.names import nearest
from toolcast.package.model import BuiltInToolSpec
from toolcast.package.options import Context
from toolcast.package.requests import Request
from toolcast.prose import excerpt
from toolcast.providers.adapter import Item, ModelReply, Provider
from toolcast.results.result import DEFAULT_MAX_OUTPUT, Call, Metadata
from toolcast.results.write_back import refuse_write_back
from toolcast.results.writer import Report
from toolcast.schema.view import Schema
from toolcast.search import discovery

if TYPE_CHECKING:
    from toolcast.search.index import Index


class Dispatcher:
    """The tools that a model may call. The loop, the command line and every host use one.

    A toolset has the first. A host derives its own, such as `dispatcher.plain.with_reader`.
    """

    def __init__(self, tools: Iterable[LoadedTool], *, base: Dispatcher | None = None) -> None:
        self._base = base  # The dispatcher that this one was derived from.
        self.tools: dict[str, LoadedTool] = {}
        for tool in tools:
            first = self.tools.setdefault(tool.spec.name, tool)
            if first is not tool:
                raise ValueError(
                    f"Two tools are named {tool.spec.name!r}: {_where(first)}, and {_where(tool)}. "
                    "Generate one of them with a prefix or another name."
                )
        reader = self.tools.get(READ_RESULT)
        self.reader = reader if reader and _is_reader(reader) else None

    @classmethod
    def of_toolset(cls, tools: Iterable[LoadedTool]) -> Dispatcher:
        """Return a toolset's dispatcher, with one `read_result` if a package always wants it."""
        own = cls(tool for tool in tools if not _is_reader(tool))
        always = any(package.read_results for package in own.packages)
        return own.with_tools(_result_reader(own._storing_packages())) if always else own

    @cached_property
    def packages(self) -> list[LoadedPackage]:
        used = (package for tool in self.tools.values() for package in tool.packages)
        return list(dict.fromkeys(used))

    @cached_property
    def index(self) -> Index:
        """The search index of the tools, which derived dispatchers share."""
        return self._base.index if self._base else _index_of(self.tools.values())

    @cached_property
    def plain(self) -> Dispatcher:
        """The same tools, taking plain arguments."""
        return Dispatcher((replace(tool, is_plain=True) for tool in self.tools.values()), base=self)

    @cached_property
    def with_reader(self) -> Dispatcher:
        """These tools and `read_result`, unless no package allows it or a tool has its name."""
        packages = self._storing_packages()
        if READ_RESULT in self.tools or not packages:
            return self
        return self.with_tools(_result_reader(packages))

    def in_dialect(self, plain: bool) -> Dispatcher:
        return self.plain if plain else self

    def with_tools(self, *added: LoadedTool) -> Dispatcher:
        """Return a dispatcher that also has some built-in tools, in the dialect of this one."""
        is_plain = any(tool.is_plain for tool in islice(self.tools.values(), 1))
        in_dialect = (replace(tool, is_plain=is_plain) for tool in added)
        return Dispatcher([*self.tools.values(), *in_dialect], base=self)

    def find(self, name: str) -> LoadedTool:
        """Return a tool by name, or raise ArgumentError with the nearest names."""
        if name not in self.tools:
            hint = nearest(excerpt(name), self.tools) or " Use one that is offered."
            raise ArgumentError(f"There is no tool named {excerpt(name)!r}.{hint}")
        return self.tools[name]

    def context_for(self, tool: LoadedTool, caller: Caller) -> Context:
        """Return the context of a call. Raises SetupError if it is unclear whose a secret is."""
        package, per_call = tool.package, caller.context
        # A program shares the context with the toolsets that its own was combined with.
        sharing = caller.packages if caller.is_program else self.packages
        if per_call and (caller.shares_context or len(sharing) > 1) and not tool.is_built_in:
            own = package.options.get("context", {})
            refuse_replaced_secrets(own, per_call, package.spec.source)
        return package.context(per_call)

    def validate(self, call: Call, caller: Caller) -> Job:
        """Decode and validate a call, or raise. Nothing runs here."""
        tool = self.find(call.name)
        context = with_functions_called(tool.spec, self.context_for(tool, caller))
        decoded = tool.codec.decode(call.arguments, context)
        caller = self._completed(caller)
        tool.package.user(caller)  # If that fails, the call must not run.
        if not (tool.spec.read_only or tool.is_built_in):
            stores = (package.store_of(caller) for package in caller.packages)
            remembered = [cut for store in stores for cut in store.omissions()]
            refuse_write_back(decoded, remembered, caller.earlier_outputs)
        valid = _described(call, tool, decoded, context)
        return Job(valid, tool, caller, tool.keywords(decoded, context))

    def prepare(self, call: Call, caller: Caller) -> Job:
        """Like `validate`, but an invalid call gets an error result in place of an exception."""
        try:
            return self.validate(call, caller)
        except TOOL_FAILURES as error:
            tool = self.tools.get(call.name)
            limit = tool.max_output if tool else DEFAULT_MAX_OUTPUT
            return Job.refused(call, as_exception(error), limit)

    def prepare_arguments(
        self, name: str, arguments: str | Mapping[str, Any], caller: Caller, *, call_id: str = ""
    ) -> Job:
        """Like `prepare`, for arguments that may already be parsed."""
        try:
            call = Call(id=call_id, name=name, arguments=as_text(arguments))
        except ArgumentError as error:
            return Job.refused(Call(id=call_id, name=name, arguments=""), error)
        return self.prepare(call, caller)

    def prepare_request(self, request: Request, caller: Caller) -> Job:
        """Return a job that sends a stub's request, and raises all but a failure of the API."""
        tool = self.tools.get(request.tool)
        if not isinstance(tool, HttpTool) or tool.spec.origin != request.source:
            raise ValueError(f"This toolset has no {request.tool} for {request.source}.")
        call = Call(id="", name=request.tool, arguments="")
        call = _described(call, tool, tool.call_in(request), self.context_for(tool, caller))
        return Job(call, tool, self._completed(caller), request=request, failures=(APIError,))

    def store_output(self, name: str, output: str, caller: Caller) -> str | None:
        """Keep a tool's output for `read_result`, and return its id. None if it cannot be kept.

        A digest keeps the id that it has, under which the whole result is stored.
        """
        tool = self.tools.get(name)
        packages = [
            p for p in (tool.packages if tool else self.packages) if p.read_results is not False
        ]
        if not (self.reader and packages):
            return None
        # A function's or a handler's value may have a `status` and a `body` of its own.
        is_reply = isinstance(tool, HttpTool) and not tool.has_handler
        return packages[0].store_of(caller).put_output(output, is_reply=is_reply)

    def _completed(self, caller: Caller) -> Caller:
        """Add this dispatcher's packages to a caller, and note whether it has `read_result`."""
        can_read = caller.can_read_results or self.reader is not None
        packages = list(dict.fromkeys([*self.packages, *caller.packages]))
        return replace(caller, packages=packages, can_read_results=can_read)

    def _storing_packages(self) -> list[LoadedPackage]:
        return [package for package in self.packages if package.read_results is not False]


def prepare_turn(reply: ModelReply, prepare: Callable[[Call], Job]) -> list[Job]:
    """Return a job for every call in a model's reply."""
    calls = [call for call, _ in reply.calls]
    if reply.status != "completed":
        # Even the complete calls of such a reply are only part of what the model meant to do.
        why = "The call did not run, because the turn it was part of did not finish."
        return [Job.refused(call, ToolError(why)) for call in calls]
    return [prepare(call) for call in calls]


def result_items(provider: Provider, reply: ModelReply, jobs: list[Job]) -> list[Item]:
    """Return the items that give a provider the result of each call."""
    answered = zip(reply.calls, jobs, strict=True)
    return [provider.with_result(item, job.result) for (_, item), job in answered]


def _described(
    call: Call, tool: LoadedTool, decoded: dict[str, Any], context: Mapping[str, Any]
) -> Call:
    """Return a call with all that an approval hook may want to know of it."""
    metadata = Metadata(copy.deepcopy(tool.spec.metadata) if tool.spec.metadata else {})
    return replace(
        call, decoded=decoded, read_only=tool.spec.read_only, context=context, metadata=metadata
    )


def _is_reader(tool: LoadedTool) -> bool:
    return tool.is_built_in and tool.spec.name == READ_RESULT


def _where(tool: LoadedTool) -> str:
    if tool.is_built_in:
        adder = "read_results=True" if _is_reader(tool) else "toolcast"
        return f"the one that {adder} adds"
    return f"{tool.spec.origin} in {tool.package.spec.source}"


READ_RESULT = "read_result"

# Every request of a run carries these, so they are brief. A digest's note says when to call.
_READ_DESCRIPTION = (
    "Read what was left out of a result that has a result_id. If the answer has next_offset, more "
    "follows. Its rest_query reads an item that came shortened."
)
_READ_SCHEMA: Schema = {
    "type": "object",
    "properties": {
        "result_id": {"type": "string"},
        "query": {
            "type": "string",
            "description": "JMESPath inside the body: items[3].text or [?id==`7`].{by: user.login}",
        },
        "offset": {"type": "integer", "description": "Items or characters to skip."},
    },
    "required": ["result_id"],
}


@dataclass(eq=False)
class BuiltInTool(LoadedTool):
    """A tool that serves several packages. Its `package` stores results, if any of them does."""

    is_built_in = True

    served: Sequence[LoadedPackage]

    @classmethod
    def of(
        cls,
        name: str,
        description: str,
        schema: Schema,
        target: Callable[..., Any],
        packages: Sequence[LoadedPackage],
    ) -> Self:
        """Make a tool whose target takes the properties of `schema` as keywords."""
        spec = BuiltInToolSpec(name, description, schema)
        package = min(packages, key=lambda p: (p.read_results is False, p.max_output))
        return cls(spec, spec.definition(), package, target, packages)

    @property
    def packages(self) -> Sequence[LoadedPackage]:
        return self.served

    @property
    def max_output(self) -> int:
        """The least that any of its packages allows, since its output may come from each."""
        return min(package.max_output for package in self.served)


def _result_reader(packages: Sequence[LoadedPackage]) -> BuiltInTool:
    """Return `read_result`, for the results that these packages have stored."""
    target = partial(_read, packages)
    return BuiltInTool.of(READ_RESULT, _READ_DESCRIPTION, _READ_SCHEMA, target, packages)


def _read(
    packages: Sequence[LoadedPackage], result_id: str, query: str | None = None, offset: int = 0
) -> Report:
    from toolcast.results.reading import read  # Imported on use: it loads jmespath.

    for package in packages:
        store = package.store_of(current_job().caller)
        if page := read(store, result_id, (query or "").strip(), int(offset), package.max_output):
            return page
    # Another user's id gets the same error, which does not show that the result exists.
    raise ToolError(
        "There is no result with this result_id, or it has expired. "
        "Call the tool that gave it again."
    )


def tool_searcher(
    packages: Sequence[LoadedPackage],
    answer: Callable[[str], Report],
    description: str = discovery.DESCRIPTION,
) -> BuiltInTool:
    """Return `search_tools`. Each host has its own `answer`, which takes the query."""
    return BuiltInTool.of(discovery.NAME, description, discovery.SCHEMA, answer, packages)


def _index_of(tools: Iterable[LoadedTool]) -> Index:
    """Build the search index of some tools, which takes about a second for a large API."""
    from toolcast.search.index import Index, PackageEntries, SearchEntry  # It loads sqlite3.

    entries: dict[LoadedPackage, list[SearchEntry]] = {}
    for tool in tools:
        if not tool.is_built_in:
            entries.setdefault(tool.package, []).append(SearchEntry(tool.spec, tool.definition))
    for package, own in entries.items():
        package.searchable = package.searchable or PackageEntries(own, package.options.get("embed"))
    return Index([package.searchable for package in entries if package.searchable])
