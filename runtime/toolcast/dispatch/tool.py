"""One tool at run time: from a model's arguments, through the stub, to a result."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from toolcast.codec.calls import CallCodec
from toolcast.concurrency import threads
from toolcast.http.request import Request
from toolcast.http.sender import Sender
from toolcast.package.manifest import Entry, Manifest
from toolcast.package.options import Context, Options
from toolcast.results.result import DEFAULT_MAX_OUTPUT, Call, Result, failed, log, returned

if TYPE_CHECKING:
    from toolcast.functions.binding import Binding


@dataclass
class Package:
    """What the tools of one `toolset()` call share."""

    manifest: Manifest
    options: Options = field(repr=False)  # It holds credentials.
    sender: Sender


@dataclass
class Tool:
    entry: Entry
    definition: dict[str, Any]  # In the Responses format.
    package: Package
    target: Callable[..., Any]  # The stub, or the handler in its place.
    blocks: bool  # False for an OpenAPI stub, which only describes a request.
    binding: Binding | None

    @property
    def origin(self) -> str:
        return f"{self.entry['source']} in {self.package.manifest['source']}"

    @property
    def max_output(self) -> int:
        return self.package.options.get("max_output", DEFAULT_MAX_OUTPUT)

    def context(self, per_call: Context | None) -> Context:
        return {**self.package.options.get("context", {}), **(per_call or {})}

    @cached_property
    def codec(self) -> CallCodec:
        definitions = self.package.manifest["definitions"]
        return CallCodec(self.entry, self.definition["parameters"], definitions)

    def prepare(self, call_id: str, arguments: str, per_call: Context | None) -> Job:
        """Decode and validate. Nothing has run when this returns or raises."""
        context = self.context(per_call)
        decoded = self.codec.decode(arguments, context)
        if self.binding:
            keywords = self.binding.keywords(decoded, context)
        else:
            keywords = self.codec.keywords(decoded)
        call = Call(
            id=call_id,
            name=self.entry["name"],
            arguments=arguments,
            decoded=decoded,
            read_only=self.entry["read_only"],
            context=context,
        )
        return Job(call, self, partial(self.target, **keywords))


@dataclass
class Job:
    """A valid call that is ready to run. Running it never raises."""

    call: Call
    tool: Tool
    invoke: Callable[[], Any]

    def run(self) -> Result:
        log.debug("Running %s", self.call.name)
        tool = self.tool
        try:
            value = self._value()
            if inspect.isawaitable(value):
                value = threads.wait_for(value)
            if self._sendable(value):
                return tool.package.sender.send(tool.entry, value, self.call.context)
            return returned(value, tool.max_output)
        except Exception as error:
            return failed(error, tool.max_output)

    async def arun(self) -> Result:
        log.debug("Running %s", self.call.name)
        tool = self.tool
        try:
            blocks = tool.blocks and not inspect.iscoroutinefunction(tool.target)
            value = await threads.off_loop(self._value) if blocks else self._value()
            if inspect.isawaitable(value):
                value = await value
            if self._sendable(value):
                return await tool.package.sender.asend(tool.entry, value, self.call.context)
            return returned(value, tool.max_output)
        except Exception as error:
            return failed(error, tool.max_output)

    def _value(self) -> Any:
        """A generator does its work as it is read, so it is read here."""
        value = self.invoke()
        return list(value) if isinstance(value, Iterator) else value

    def _sendable(self, value: object) -> bool:
        """A handler may return its stub's request, changed or not, to have it sent."""
        if isinstance(value, Request) and value.source != self.tool.entry["source"]:
            raise TypeError(
                f"{self.call.name} returned a request for {value.source}. "
                "Pass another tool's request to the toolset's send()."
            )
        return isinstance(value, Request)
