"""Answers an MCP client's `tools/list` and `tools/call` from a toolset."""

import hashlib
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from toolcast.caching import cached_property
from toolcast.dispatch.hosting import HostedTools
from toolcast.dispatch.job import Approve
from toolcast.dispatch.scheduler import DEFAULT_CALL_TIMEOUT
from toolcast.dispatch.tool import Caller
from toolcast.dispatch.toolset import Toolset
from toolcast.errors import ArgumentError
from toolcast.mcp import searching
from toolcast.package.options import Context
from toolcast.results.result import Result, failed

RequestContext = ServerRequestContext[object, Any]


def server(
    tools: Toolset,
    *,
    name: str = "toolcast",
    version: str = "1",
    search: bool = False,
    approve: Approve | None = None,
    context: Callable[[RequestContext], Context] | None = None,
    call_timeout: float | None = DEFAULT_CALL_TIMEOUT,
) -> Server[object]:
    """Return the official SDK's low-level server for a toolset. You run it and close the toolset.

    It also offers `read_result`, unless the toolset has `read_results=False`. Nothing of a
    client's request reaches the API, except the arguments of a call.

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
    hosted = HostedTools(tools, plain=True, approve=approve, call_timeout=call_timeout)
    handlers = _Handlers(hosted, search, context or (lambda _: {}))
    return Server(
        name,
        version=version,
        lifespan=_new_connection,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        get_tool_input_schema=lambda _: None,  # No argument of ours is mirrored in a header.
    )


class _Handlers:
    def __init__(
        self,
        hosted: HostedTools,
        search: bool,
        context: Callable[[RequestContext], Context],
    ) -> None:
        self._hosted = hosted
        self._dispatcher = hosted.dispatcher.with_reader
        if search:
            self._dispatcher = self._dispatcher.with_tools(searching.searcher(hosted.dispatcher))
        self._search = search
        self._context = context

    async def list_tools(self, _: RequestContext, __: object) -> types.ListToolsResult:
        return self._listing

    async def call_tool(
        self, request: RequestContext, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        name, arguments = call.name, call.arguments or {}
        if self._search and name == searching.CALL_TOOL:
            try:
                result = await self._run(request, *searching.inner_call(arguments))
            except ArgumentError as error:
                result = failed(error)
        else:
            self._require_tool(name)
            result = await self._run(request, name, arguments)
        content: list[types.ContentBlock] = [types.TextContent(text=result.output)]
        return types.CallToolResult(content=content, is_error=not result.ok)

    @cached_property
    def _listing(self) -> types.ListToolsResult:
        tools = self._dispatcher.tools.values()
        offered = [tool.mcp_definition() for tool in tools if tool.is_built_in or not self._search]
        if self._search:
            offered.insert(-1, searching.call_tool_definition(self._dispatcher))
            offered.reverse()
        return types.ListToolsResult.model_validate({"tools": offered})

    def _require_tool(self, name: str) -> None:
        """An unknown tool is an error of the protocol, where a tool's own failure is a result."""
        try:
            self._dispatcher.find(name)
        except ArgumentError as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None

    async def _run(self, request: RequestContext, name: str, arguments: Any) -> Result:
        caller = Caller(self._context(request), _client_of(request))
        return await self._hosted.arun(self._dispatcher.prepare_arguments(name, arguments, caller))


@asynccontextmanager
async def _new_connection(_: Server[object]) -> AsyncIterator[object]:
    yield object()


def _client_of(request: RequestContext) -> Hashable:
    """Return what tells one client from another, so that each reads only its own results.

    The SDK enters the lifespan for each connection, except over HTTP. There a client has a session
    or, from the revision of 2026-07-28, only its address and its credentials.
    """
    http = request.request
    if http is None:
        return request.lifespan_context
    if session := http.headers.get("mcp-session-id"):
        return str(session)
    credentials = hashlib.sha256(http.headers.get("authorization", "").encode()).digest()
    return http.client and http.client.host, credentials
