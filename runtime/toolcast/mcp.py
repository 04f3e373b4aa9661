"""Serves a toolset over the Model Context Protocol. Needs the `mcp` extra."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

from toolcast.caching import cached_property
from toolcast.codec.calls import parse
from toolcast.dispatch.dispatcher import BuiltInTool, Dispatcher, tool_searcher
from toolcast.dispatch.hosting import HostedTools
from toolcast.dispatch.job import Approve, Job, current_job
from toolcast.dispatch.scheduler import DEFAULT_CALL_TIMEOUT
from toolcast.dispatch.tool import LoadedTool
from toolcast.dispatch.toolset import Toolset, dispatcher_of
from toolcast.errors import ArgumentError, needing_extra
from toolcast.names import is_credential_name, words
from toolcast.objects import PARTIES, is_identity_name
from toolcast.package.options import Context
from toolcast.results import files
from toolcast.results.result import Call, Result
from toolcast.results.writer import Report
from toolcast.search import discovery

with needing_extra("mcp", "mcp", "anyio"):
    import anyio
    from mcp import MCPError, types
    from mcp.server.context import ServerRequestContext
    from mcp.server.lowlevel import Server

__all__ = ["server"]

RAW_MESSAGE = "toolcast/message"
"""The key in a request's `_meta` under which `toolcast serve` passes on its original text."""

_CALL_TOOL = "call_tool"
_CALL_SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "description": "The tool's name."},
        "arguments": {"type": "object", "description": "As its inputSchema describes."},
    },
    "required": ["name"],
}

# The official client drops an event of over 1 MiB. Pages are no smaller than that requires, since
# some clients read only the first.
_MAX_PAGE_BYTES = 900_000
_MEDIA_LIMITS = files.MediaLimits(700_000, 700_000)  # In base64, that fits in a message of 1 MiB.

# A header with one of these words in its name says who is calling, as X-Forwarded-User does.
_IDENTITY_WORDS = PARTIES.union("cert cookie email identity login session subject userid".split())


class _Lifespan:
    """One connection or, over HTTP, the whole server. It ends only when its writes have ended."""

    def __init__(self) -> None:
        self.running_writes: set[asyncio.Task[Result]] = set()


RequestContext = ServerRequestContext[Any, Any]


def server(
    tools: Toolset,
    *,
    name: str = "toolcast",
    version: str = "1",
    search: bool = False,
    approve: Approve | None = None,
    context: Callable[[RequestContext], Context] | None = None,
    call_timeout: float | None = DEFAULT_CALL_TIMEOUT,
) -> Server[Any]:
    """Return the official SDK's low-level server for a toolset. You run it and close the toolset.

    It also offers `read_result`, unless the toolset has `read_results=False`. Nothing of a
    client's request reaches the API, except the arguments of a call. It authenticates nobody.

    Args:
        tools: What a generated package's `toolset()` returned.
        name: The name that the server gives to clients.
        version: The version that it gives with its name.
        search: Offer `search_tools` and `call_tool` in place of every tool.
        approve: Sees each valid call. Only True lets it run. There is no run to pause here.
        context: Gets the SDK's request context, and returns values for hidden and injected
            arguments. Take a user's identity from verified authentication only.
        call_timeout: Seconds for each call, or None for no limit.
    """
    context = context or (lambda _: {})
    hosted = HostedTools(
        tools,
        plain=True,
        approve=approve,
        context=context,
        call_timeout=call_timeout,
        shares_context=False,
        extra_tools=[_searcher(dispatcher_of(tools))] if search else [],
    )
    handlers = _Handlers(hosted, search)
    return Server(
        name,
        version=version,
        lifespan=_lifespan,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        get_tool_input_schema=lambda _: None,  # No argument of ours is mirrored in a header.
    )


@asynccontextmanager
async def _lifespan(_: Server[Any]) -> AsyncIterator[_Lifespan]:
    lifespan = _Lifespan()
    try:
        yield lifespan
    finally:
        if lifespan.running_writes:
            with anyio.CancelScope(shield=True):
                await asyncio.wait(lifespan.running_writes)


class _Handlers:
    def __init__(self, hosted: HostedTools, search: bool) -> None:
        self._hosted = hosted
        self._dispatcher = hosted.dispatcher
        self._call_tool = _call_tool(hosted.dispatcher) if search else None

    async def list_tools(
        self, _: RequestContext, params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        page = self._pages.get((params and params.cursor) or "")
        if page is None:
            raise MCPError(types.INVALID_PARAMS, "There is no such cursor. List the tools again.")
        return page

    async def call_tool(
        self, request: RequestContext, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        name, wrapper = call.name, self._call_tool if call.name == _CALL_TOOL else None
        if not wrapper:
            self._require_tool(call.name)
        try:
            arguments = await _arguments_as_written(request, call.arguments or {})
            if wrapper:
                given = {key: value for key, value in arguments.items() if value is not None}
                inner = wrapper.codec.decode(given, {})
                name, arguments = inner["name"], inner.get("arguments", {})
        except ArgumentError as error:
            result = _refused(call.name, error)
        else:
            job = self._hosted.prepare(name, arguments, request, scope=_client_of(request))
            result = await self._run(job, request.lifespan_context)
        media = map(_media_block, files.accepted_by_host(result.media, _MEDIA_LIMITS))
        content = [types.TextContent(text=result.output), *media]
        return types.CallToolResult(content=content, is_error=not result.ok)

    async def _run(self, job: Job, lifespan: _Lifespan) -> Result:
        """Run a job. A write that has started finishes, even if the client cancels or leaves."""
        await self._hosted.adecide(job)
        if job.call.read_only:
            return await self._hosted.arun(job)
        write = asyncio.create_task(self._hosted.arun(job))
        lifespan.running_writes.add(write)
        write.add_done_callback(lifespan.running_writes.discard)
        try:
            return await asyncio.shield(write)
        except asyncio.CancelledError:
            if job.has_started and job.scheduler:  # If it is a program, it makes no further call.
                job.scheduler = replace(job.scheduler, approve=lambda _: "the client has left.")
            else:
                write.cancel()
            raise

    def _require_tool(self, name: str) -> None:
        """An unknown tool is an error of the protocol, where a tool's own failure is a result."""
        try:
            self._dispatcher.find(name)
        except ArgumentError as error:
            _refused(name, error)
            raise MCPError(types.INVALID_PARAMS, str(error)) from None

    @cached_property
    def _pages(self) -> dict[str, types.ListToolsResult]:
        """The pages of `tools/list` by their cursor, which is the name of a page's first tool."""
        pages: dict[str, dict[str, Any]] = {"": {"tools": []}}
        page, size = pages[""], 0
        for definition in self._definitions():
            length = len(json.dumps(definition, default=str))
            if size and size + length > _MAX_PAGE_BYTES:
                page["nextCursor"] = cursor = definition["name"]
                page, size = pages.setdefault(cursor, {"tools": []}), 0
            page["tools"].append(definition)
            size += length
        return {cursor: types.ListToolsResult.model_validate(pages[cursor]) for cursor in pages}

    def _definitions(self) -> list[dict[str, Any]]:
        tools = self._dispatcher.tools
        if not self._call_tool:
            return [tool.mcp_definition() for tool in tools.values()]
        *others, searcher = (tool.mcp_definition() for tool in tools.values() if tool.is_built_in)
        return [searcher, self._call_tool.mcp_definition(), *others]


def _refused(name: str, error: ArgumentError) -> Result:
    """Log a call that cannot be prepared, as any invalid one is, and return its result."""
    job = Job.refused(Call(id="", name=name, arguments=""), error)
    job.record_refusal()
    return job.result


async def _arguments_as_written(request: RequestContext, parsed: dict[str, Any]) -> dict[str, Any]:
    """Return a call's arguments from the text of its message, or raise ArgumentError.

    The SDK's parser rounds long numbers, and keeps one value of a repeated key.
    """
    if request.request is not None:
        text = (await request.request.body()).decode(errors="replace")
    else:
        text = (request.meta or {}).get(RAW_MESSAGE)
    try:
        if json.loads(text)["params"]["arguments"] != parsed:
            return parsed  # A middleware has changed them.
    except (TypeError, KeyError, ValueError):  # Another transport, or a call with no arguments.
        return parsed
    exact: dict[str, Any] = parse(text)["params"]["arguments"]
    return exact


def _client_of(request: RequestContext) -> Hashable:
    """Return what tells one client from another, so that each reads only its own results.

    Over HTTP that is its address, its URL, and all that it logs in with. A session's id is not
    enough, since the revision of 2026-07-28 has no sessions and does not check one that is sent.
    """
    http = request.request
    if http is None:
        lifespan: _Lifespan = request.lifespan_context
        return lifespan
    logins = sorted(header for header in http.headers.items() if _identifies_client(header[0]))
    client = [http.client and http.client.host, str(http.url), logins]
    return hashlib.sha256(json.dumps(client).encode()).digest()


def _identifies_client(header: str) -> bool:
    is_identity = is_identity_name(header) or not _IDENTITY_WORDS.isdisjoint(words(header.lower()))
    return is_identity or is_credential_name(header, is_header=True)


def _searcher(dispatcher: Dispatcher) -> LoadedTool:
    """Return the search tool, which with `call_tool` stands in for a list too long to offer.

    Many clients never refresh a server's list, so a search returns whole definitions.
    """
    count = sum(not tool.is_built_in for tool in dispatcher.tools.values())
    description = (
        f"Find tools for a task, among {count:,}. The best matches come "
        f"with their definitions: run one with {_CALL_TOOL}. Further candidates are listed "
        "under `more`: for the definition of one, search for its exact name."
    )
    return tool_searcher(dispatcher.packages, partial(_search, dispatcher), description)


def _search(dispatcher: Dispatcher, query: str) -> Report:
    def show(name: str) -> dict[str, Any]:
        return dispatcher.tools[name].mcp_definition()

    return discovery.answer(dispatcher.index, query, show, current_job().max_output)


def _call_tool(dispatcher: Dispatcher) -> LoadedTool:
    """Return `call_tool`. It never runs: its arguments are decoded, and the call inside runs."""
    description = f"Run a tool that {discovery.NAME} found."
    tool = BuiltInTool.of(_CALL_TOOL, description, _CALL_SCHEMA, dict, dispatcher.packages)
    tool.spec.read_only = all(other.spec.read_only for other in dispatcher.tools.values())
    return replace(tool, is_plain=True)


def _media_block(file: files.File) -> types.ContentBlock:
    data = files.in_base64(file)
    if file.media_type != files.PDF:
        return types.ImageContent(data=data, mime_type=file.media_type)
    uri = f"toolcast:///{quote(files.name_of(file))}"
    blob = types.BlobResourceContents(uri=uri, blob=data, mime_type=file.media_type)
    return types.EmbeddedResource(resource=blob)
