"""A tool that is ready to run: its spec, joined to a stub and to the options of its toolset."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from toolcast.codec.calls import CallCodec
from toolcast.http.paging import Pager
from toolcast.http.report import result_of
from toolcast.http.request import Request
from toolcast.http.sender import Present, Sender
from toolcast.package.model import FunctionToolSpec, HttpToolSpec, PackageSpec, ToolSpec
from toolcast.package.options import Context, Options
from toolcast.results.result import DEFAULT_MAX_OUTPUT, Result

if TYPE_CHECKING:
    from toolcast.functions.binding import Binding


@dataclass(eq=False)
class LoadedPackage:
    """What the tools of one `toolset()` call share."""

    spec: PackageSpec
    options: Options = field(repr=False)  # Not printed, because it holds credentials.
    sender: Sender


@dataclass(eq=False)
class LoadedTool:
    """Each is an `HttpTool` or a `FunctionTool`."""

    spec: ToolSpec
    definition: dict[str, Any]  # In the format of the Responses API.
    package: LoadedPackage
    target: Callable[..., Any]  # The stub, or the handler that replaces it.

    @property
    def max_output(self) -> int:
        return self.package.options.get("max_output", DEFAULT_MAX_OUTPUT)

    @property
    def may_block(self) -> bool:
        """Whether calling the target could stall an event loop."""
        return not inspect.iscoroutinefunction(self.target)

    @cached_property
    def codec(self) -> CallCodec:
        return CallCodec(self.spec, self.definition["parameters"])

    def context(self, per_call: Context | None) -> Context:
        """Return the toolset's context, with one call's own values on top."""
        return {**self.package.options.get("context", {}), **(per_call or {})}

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

    def send(self, request: Request, context: Context) -> Result:
        return self.package.sender.send(self.spec, request, context, self._presenter(request))

    async def asend(self, request: Request, context: Context) -> Result:
        return await self.package.sender.asend(
            self.spec, request, context, self._presenter(request)
        )

    def _presenter(self, request: Request) -> Present:
        # The codec is made on first use, and most replies have no next page.
        pager = Pager(self.spec, request, lambda *given: self.codec.encode_argument(*given))
        return partial(result_of, pager=pager, limit=self.max_output)


@dataclass(eq=False)
class FunctionTool(LoadedTool):
    """A tool whose stub calls the application's own function."""

    spec: FunctionToolSpec
    binding: Binding

    def keywords(self, call: Mapping[str, Any], context: Context) -> dict[str, Any]:
        return self.binding.keywords(call, context)
