"""A tool that is ready to run: its spec, joined to a stub and to the options of its toolset."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from toolcast.caching import cached_property
from toolcast.codec.calls import PlainCodec
from toolcast.codec.strict_calls import StrictCodec
from toolcast.dialects.plain import plain_schema
from toolcast.http.paging import Pager
from toolcast.http.replies import HttpReply
from toolcast.http.sender import Exchange, Sender
from toolcast.names import is_credential_name
from toolcast.objects import identity_of, is_identity_name
from toolcast.package.model import FunctionToolSpec, HttpToolSpec, PackageSpec, ToolSpec
from toolcast.package.options import Context, Options
from toolcast.package.requests import UNSET, Request
from toolcast.results.files import File
from toolcast.results.result import DEFAULT_MAX_OUTPUT, Result, failed, log
from toolcast.results.store import ResultStore, UserStore
from toolcast.results.write_back import EarlierOutputs
from toolcast.results.writer import ResultWriter
from toolcast.schema.view import Schema

if TYPE_CHECKING:
    from toolcast.dispatch.job import Job
    from toolcast.functions.binding import Binding
    from toolcast.search.index import PackageEntries


# A POST or a function may add or destroy. We claim neither, and a client then assumes the worst.
_MCP_HINTS = {
    "PUT": {"destructiveHint": True, "idempotentHint": True},
    "DELETE": {"destructiveHint": True, "idempotentHint": True},
    "PATCH": {"destructiveHint": True},
}


@dataclass(eq=False)
class LoadedPackage:
    """What the tools of one `toolset()` call share."""

    spec: PackageSpec
    options: Options = field(repr=False)  # Not printed, because it holds credentials.
    sender: Sender
    store: ResultStore
    searchable: PackageEntries | None = None  # Made by the first search.

    @property
    def max_output(self) -> int:
        return self.options.get("max_output", DEFAULT_MAX_OUTPUT)

    @property
    def read_results(self) -> bool | None:
        return self.options.get("read_results")

    def context(self, per_call: Context | None) -> Context:
        """Return the toolset's context, with one call's own values on top."""
        return {**self.options.get("context", {}), **(per_call or {})}

    def user(self, caller: Caller) -> object:
        """Return what the `user` option says of a caller, or None if there is no such option."""
        find = self.options.get("user")
        return find(self.context(caller.context)) if find else None

    def store_of(self, caller: Caller) -> UserStore:
        """Return the part of the store that belongs to a caller."""
        try:
            user = self.user(caller)
        except Exception:  # As when the application sends a request of its own, with no context.
            log.debug("The user is unknown, so the call shares nothing", exc_info=True)
            user = object()
        if user is not None:
            return UserStore(self.store, {"user": user})
        context = self.context(caller.context)

        def stable_identity() -> object:
            names = identity_of(context, lambda n: is_identity_name(n) or is_credential_name(n))
            return [names, caller.scope]

        return UserStore(self.store, [context, caller.scope], stable_identity)

    def file(self, caller: Caller, handle: str) -> File | Path | bytes | None:
        """Find a file to upload: one of the `files` option, or one that the caller downloaded."""
        given = self.options.get("files", {})
        files = given(self.context(caller.context)) if callable(given) else given
        if handle in files:
            return files[handle]
        downloads = (package.store_of(caller).file(handle) for package in caller.packages or [self])
        return next(filter(None, downloads), None)


@dataclass(frozen=True, repr=False)
class Caller:
    """What a host knows of who makes a call, and of what the result is for."""

    context: Context | None = None
    """The values of this run or call, without the toolset's own."""

    scope: object = None
    """Separates callers whose contexts are equal, such as the clients of a server."""

    packages: Sequence[LoadedPackage] = ()
    """All those whose tools the caller has. A download from one can be uploaded through another."""

    shares_context: bool = False
    """Whether tools that are not among those get the context too, as an agent's do."""

    earlier_outputs: EarlierOutputs | None = None
    """What the model has read in earlier runs, if the host has the history."""

    can_read_results: bool = False
    """Whether the model is offered `read_result`. Only then is a large result stored."""

    is_program: bool = False
    """Whether a program of code mode makes the call. It never gets a digest."""


@dataclass(frozen=True)
class Resource:
    """Stands among a call's keywords for a resource, until the call is approved and starts."""

    key: str


@dataclass(eq=False)
class LoadedTool:
    """An `HttpTool`, a `FunctionTool`, or a tool that toolcast itself provides."""

    is_built_in: ClassVar[bool] = False
    """A built-in tool changes nothing by itself, so it needs no approval."""

    spec: ToolSpec
    definition: dict[str, Any]  # In the format of the Responses API.
    package: LoadedPackage
    target: Callable[..., Any]  # The stub, or the handler that replaces it.
    is_plain: bool = field(default=False, kw_only=True)  # The dialect of its arguments.

    @property
    def packages(self) -> Sequence[LoadedPackage]:
        """The packages whose clients and stored results the tool uses."""
        return [self.package]

    @property
    def max_output(self) -> int:
        return self.package.max_output

    @property
    def may_block(self) -> bool:
        """Whether calling the target could stall an event loop."""
        return not inspect.iscoroutinefunction(self.target)

    @cached_property
    def codec(self) -> PlainCodec:
        codec = PlainCodec if self.is_plain else StrictCodec
        return codec(self.spec, self.definition["parameters"])

    def plain_schema(self) -> Schema:
        return plain_schema(self.spec, self.definition["parameters"])

    def mcp_definition(self) -> dict[str, Any]:
        """Return an entry for MCP's `tools/list`."""
        spec = self.spec
        method = spec.route.method if isinstance(spec, HttpToolSpec) else ""
        hints = {"readOnlyHint": False, "idempotentHint": False} | _MCP_HINTS.get(method, {})
        if spec.read_only:
            hints = {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True}
        fields = {"name": spec.name, "description": spec.description}
        return fields | {"inputSchema": self.plain_schema(), "annotations": hints}

    def keywords(self, call: Mapping[str, Any], context: Context) -> dict[str, Any]:
        """Return the target's keyword arguments for a decoded call."""
        return dict(call)

    def injected_values(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Return those of the keywords that are the context's own objects, by their key in it."""
        return {}

    def writer(self, caller: Caller) -> ResultWriter:
        """Return the writer of a result for this caller."""
        package = self.package
        return ResultWriter(
            package.store_of(caller),
            self.max_output,
            self.spec.fields,
            can_read_results=caller.can_read_results and package.read_results is not False,
            shows_media=package.options.get("media", False),
            is_whole=caller.is_program,
        )

    def cut_short(self, job: Job, error: Exception) -> Result:
        """Return the result of a job that timed out, was interrupted or paused as it ran."""
        return failed(error, self.max_output)


@dataclass(eq=False)
class HttpTool(LoadedTool):
    """A tool whose stub returns a `Request`, which is then sent."""

    spec: HttpToolSpec
    has_handler: bool

    @property
    def may_block(self) -> bool:
        return self.has_handler and super().may_block  # A stub only builds a Request.

    def keywords(self, call: Mapping[str, Any], context: Context) -> dict[str, Any]:
        return self.codec.keywords(call)

    def send(self, request: Request, context: Context, caller: Caller) -> HttpReply:
        """Send a request. Raises APIError if no reply arrives."""
        sent = self.completed(request, context)
        files = partial(self.package.file, caller)
        exchange = self.package.sender.send(self.spec, sent, context, files)
        return self._reply(exchange, request, sent)

    async def asend(self, request: Request, context: Context, caller: Caller) -> HttpReply:
        sent = self.completed(request, context)
        files = partial(self.package.file, caller)
        exchange = await self.package.sender.asend(self.spec, sent, context, files)
        return self._reply(exchange, request, sent)

    def completed(self, request: Request, context: Context) -> Request:
        """Return a checked copy of a request, with the supplied values that a stub leaves out."""
        if not self.spec.supplied:
            return request
        return replace(request, **self.codec.completer.complete(self.call_in(request), context))

    def call_in(self, request: Request) -> dict[str, Any]:
        """Return a request as a decoded call."""
        parts = {name: getattr(request, name) for name in self.spec.schema["properties"]}
        return {name: part for name, part in parts.items() if part is not UNSET}

    def _reply(self, exchange: Exchange, request: Request, sent: Request) -> HttpReply:
        def encode(changes: dict[str, Any]) -> dict[str, Any]:
            return self.codec.encode_changes(changes, self.call_in(request))

        pager = Pager(self.spec, request, encode)
        return HttpReply(exchange, sent, pager, self.package.options.get("is_failure"))


@dataclass(eq=False)
class FunctionTool(LoadedTool):
    """A tool whose stub calls the application's own function."""

    spec: FunctionToolSpec
    binding: Binding

    def keywords(self, call: Mapping[str, Any], context: Context) -> dict[str, Any]:
        resources = {key: Resource(key) for key in self.package.options.get("resources", {})}
        return self.binding.keywords(call, {**context, **resources})

    def injected_values(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        return {
            value.context_key: keywords.get(value.argument.parameter)
            for value in self.spec.supplied
            if value.context_key
            and value.argument
            and type(keywords.get(value.argument.parameter)) is not Resource
        }
