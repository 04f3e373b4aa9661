"""A tool that is ready to run: its spec, joined to a stub and to the options of its toolset."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from toolcast.caching import cached_property
from toolcast.codec.calls import CallCodec
from toolcast.codec.plain import PlainCodec
from toolcast.dialects.plain import plain_schema
from toolcast.http.paging import Pager
from toolcast.http.report import result_of
from toolcast.http.request import Request
from toolcast.http.sender import ResultMaker, Sender
from toolcast.package.model import FunctionToolSpec, HttpToolSpec, PackageSpec, ToolSpec
from toolcast.package.options import Context, Options
from toolcast.package.unset import UNSET
from toolcast.providers.mcp import mcp_definition
from toolcast.results.result import DEFAULT_MAX_OUTPUT, Result
from toolcast.results.store import Owner, Reading, ResultStore
from toolcast.results.writer import ResultWriter
from toolcast.schema.view import Schema

if TYPE_CHECKING:
    from toolcast.functions.binding import Binding


@dataclass(eq=False)
class LoadedPackage:
    """What the tools of one `toolset()` call share."""

    spec: PackageSpec
    options: Options = field(repr=False)  # Not printed, because it holds credentials.
    sender: Sender
    store: ResultStore = field(default_factory=ResultStore)

    @property
    def max_output(self) -> int:
        return self.options.get("max_output", DEFAULT_MAX_OUTPUT)

    @property
    def read_results(self) -> bool | None:
        return self.options.get("read_results")

    def context(self, per_call: Context | None) -> Context:
        """Return the toolset's context, with one call's own values on top."""
        return {**self.options.get("context", {}), **(per_call or {})}


@dataclass(eq=False)
class LoadedTool:
    """An `HttpTool`, a `FunctionTool`, or a tool that toolcast itself provides."""

    is_built_in: ClassVar[bool] = False
    """A built-in tool changes nothing, so it needs no approval. Its target returns a `Report`."""

    spec: ToolSpec
    definition: dict[str, Any]  # In the format of the Responses API.
    package: LoadedPackage
    target: Callable[..., Any]  # The stub, or the handler that replaces it.
    is_plain: bool = field(default=False, kw_only=True)  # The dialect of its arguments.

    @property
    def max_output(self) -> int:
        return self.package.max_output

    @property
    def may_block(self) -> bool:
        """Whether calling the target could stall an event loop."""
        return not inspect.iscoroutinefunction(self.target)

    @cached_property
    def codec(self) -> CallCodec:
        codec = PlainCodec if self.is_plain else CallCodec
        return codec(self.spec, self.definition["parameters"])

    def plain_schema(self) -> Schema:
        return plain_schema(self.spec, self.definition["parameters"])

    def mcp_definition(self) -> dict[str, Any]:
        return mcp_definition(self.spec, self.plain_schema())

    def context(self, per_call: Context | None) -> Context:
        return self.package.context(per_call)

    def writer(
        self, context: Context, call_id: str = "", reading: Reading | None = None
    ) -> ResultWriter:
        """Return the writer for a call that starts now.

        It stores a result only if the model will be offered `read_result`.
        """
        store = None
        if self.package.read_results or (reading and self.package.read_results is None):
            owner = Owner(context, reading.scope if reading else None)
            store = partial(self.package.store.put, owner=owner)
        return ResultWriter(self.max_output, self.spec.fields, store, call_id)

    def keywords(self, call: Mapping[str, Any], context: Context) -> dict[str, Any]:
        """Return the target's keyword arguments for a decoded call."""
        raise NotImplementedError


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

    def send(self, request: Request, context: Context, writer: ResultWriter) -> Result:
        request = self.completed(request, context)
        make_result = self._result_maker(request, writer)
        return self.package.sender.send(self.spec, request, context, make_result)

    async def asend(self, request: Request, context: Context, writer: ResultWriter) -> Result:
        request = self.completed(request, context)
        make_result = self._result_maker(request, writer)
        return await self.package.sender.asend(self.spec, request, context, make_result)

    def completed(self, request: Request, context: Context) -> Request:
        """Add the pins and hidden fields, which a stub does not take, to a copy of its request."""
        if not any(value.is_supplied for value in self.spec.withheld):
            return request
        return replace(request, **self.codec.supplier.complete(self._call_in(request), context))

    def _call_in(self, request: Request) -> dict[str, Any]:
        parts = {name: getattr(request, name) for name in self.spec.schema["properties"]}
        return {name: part for name, part in parts.items() if part is not UNSET}

    def _result_maker(self, request: Request, writer: ResultWriter) -> ResultMaker:
        """Return the function that turns the reply to this request into a result."""

        def encode(changes: dict[str, Any]) -> dict[str, Any]:
            return self.codec.encode_changes(changes, self._call_in(request))

        return partial(result_of, pager=Pager(self.spec, request, encode), writer=writer)


@dataclass(eq=False)
class FunctionTool(LoadedTool):
    """A tool whose stub calls the application's own function."""

    spec: FunctionToolSpec
    binding: Binding

    def keywords(self, call: Mapping[str, Any], context: Context) -> dict[str, Any]:
        return self.binding.keywords(call, context)
