"""Runs one validated call."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from toolcast.concurrency import threads
from toolcast.dispatch.tool import HttpTool, LoadedTool
from toolcast.http.request import Request
from toolcast.results.report import report_of_value
from toolcast.results.result import Call, Result, log
from toolcast.results.store import Reading

TOOL_FAILURES = (Exception, SystemExit)
"""What a tool may raise without ending the process. argparse and click exit on bad input."""


@dataclass
class Job:
    """A valid call that has not run yet. `run` and `arun` return a failure and do not raise it."""

    call: Call
    tool: LoadedTool
    keywords: dict[str, Any]
    reading: Reading | None = None

    def run(self) -> Result:
        with self.tool.package.sender.secrets_for(self.call.decoded):
            return self._run()

    async def arun(self) -> Result:
        with self.tool.package.sender.secrets_for(self.call.decoded):
            return await self._arun()

    def _run(self) -> Result:
        log.debug("Running %s", self.call.name)
        writer = self.tool.writer(self.call.context, self.call.id, self.reading)
        try:
            value = self.invoke()
            if inspect.isawaitable(value):
                value = threads.wait_for(value)
            if isinstance(value, Request):
                return self._sender_of(value).send(value, self.call.context, writer)
            return writer.write(report_of_value(value))
        except TOOL_FAILURES as error:
            return writer.write_error(as_exception(error))

    async def _arun(self) -> Result:
        log.debug("Running %s", self.call.name)
        writer = self.tool.writer(self.call.context, self.call.id, self.reading)
        try:
            value = await threads.off_loop(self.invoke) if self.tool.may_block else self.invoke()
            if inspect.isawaitable(value):
                value = await value
            if isinstance(value, Request):
                return await self._sender_of(value).asend(value, self.call.context, writer)
            if isinstance(self.tool, HttpTool):  # A handler may return a large reply.
                return await threads.off_loop(lambda: writer.write(report_of_value(value)))
            return writer.write(report_of_value(value))
        except TOOL_FAILURES as error:
            return writer.write_error(as_exception(error))

    def invoke(self) -> Any:
        """Call the stub or handler. A generator is read to its end, since that is when it works."""
        value = self.tool.target(**self.keywords)
        return list(value) if isinstance(value, Iterator) else value

    def _sender_of(self, request: Request) -> HttpTool:
        """Return the tool that sends a request. A handler may only return its own tool's."""
        if isinstance(self.tool, HttpTool) and request.source == self.tool.spec.origin:
            return self.tool
        raise TypeError(
            f"{self.call.name} returned a request for {request.source}. "
            "Pass another tool's request to the toolset's send()."
        )


def as_exception(error: Exception | SystemExit) -> Exception:
    """Wrap a SystemExit, so that an application that raises `result.error` does not exit."""
    if isinstance(error, Exception):
        return error
    wrapped = RuntimeError(f"The tool tried to exit the process with {error.code!r}.")
    wrapped.__cause__ = error
    return wrapped
