"""Runs one validated call."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from toolcast.concurrency import threads
from toolcast.concurrency.deadline import current_deadline
from toolcast.dispatch.tool import FunctionTool, HttpTool, LoadedTool
from toolcast.dispatch.tracing import Span, start_call_span
from toolcast.functions.secrets import secret_texts
from toolcast.http.request import Request
from toolcast.providers.adapter import new_call_id
from toolcast.results.masking import Secrets
from toolcast.results.report import Returned
from toolcast.results.result import Call, Result, log
from toolcast.results.writer import ResultWriter

T = TypeVar("T")

TOOL_FAILURES = (Exception, SystemExit)
"""What a tool may raise without ending the process. argparse and click exit on bad input."""

_current_call: ContextVar[Call] = ContextVar("toolcast_call")


def current_call() -> Call:
    """Return the call that is running, from inside a tool, a handler or a credential function.

    Its `id` is never empty, is unique in its conversation, and stays the same when a paused run
    is resumed, so it can serve as an idempotency key. Raises LookupError if no call is running.
    """
    try:
        return _current_call.get()
    except LookupError:
        raise LookupError("No tool call is running in this thread or task.") from None


@dataclass
class Job:
    """A valid call that has not run yet. `run` and `arun` return a failure and do not raise it."""

    call: Call
    tool: LoadedTool
    keywords: dict[str, Any]
    new_writer: Callable[[], ResultWriter]
    span: Span = field(default_factory=Span, init=False)
    in_thread: bool = field(default=False, init=False)  # It can stay true after a timeout.

    def run(self) -> Result:
        with self._as_current():
            return self._end_span(self._run())

    async def arun(self) -> Result:
        with self._as_current():
            return self._end_span(await self._arun())

    def for_thread(self, work: Callable[[], T]) -> Callable[[], T]:
        """Wrap work that another thread is about to do. `in_thread` is true until it ends."""

        def tracked() -> T:
            try:
                return work()
            finally:
                self.in_thread = False

        self.in_thread = True
        return tracked

    @contextmanager
    def _as_current(self) -> Iterator[None]:
        """Make the call, its span and its secrets known to the code that runs for it."""
        call = self.call
        token = _current_call.set(call if call.id else replace(call, id=new_call_id()))
        self.span = start_call_span(call)
        try:
            with self.span.as_current(), self._secrets():
                yield
        except BaseException as error:  # A cancellation or an interrupt.
            self.span.end(error if current_deadline().remaining() else "timeout")
            raise
        finally:
            _current_call.reset(token)

    def _secrets(self) -> Secrets:
        secrets = self.tool.package.sender.secrets_for(self.call.decoded)
        for value in injected_values(self).values():
            secrets.add(*secret_texts(value))
        return secrets

    def _end_span(self, result: Result) -> Result:
        self.span.end(result.error)
        return result

    def _run(self) -> Result:
        log.debug("Running %s", self.call.name)
        writer = self.new_writer()
        try:
            value = self.invoke()
            if inspect.isawaitable(value):
                value = threads.wait_for(value)
            if isinstance(value, Request):
                return self._sender_of(value).send(value, self.call.context, writer)
            return writer.write(Returned(value).report())
        except TOOL_FAILURES as error:
            return writer.write_error(as_exception(error))

    async def _arun(self) -> Result:
        log.debug("Running %s", self.call.name)
        writer = self.new_writer()
        try:
            if self.tool.may_block:
                value = await threads.off_loop(self.for_thread(self.invoke))
            else:
                value = self.invoke()
            if inspect.isawaitable(value):
                value = await value
            if isinstance(value, Request):
                return await self._sender_of(value).asend(value, self.call.context, writer)
            returned = Returned(value)
            if returned.is_small:
                return writer.write(returned.report())
            return await threads.off_loop(lambda: writer.write(returned.report()))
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


def injected_values(job: Job) -> dict[str, Any]:
    """Return the values that a function gets from the context, by their key in the context."""
    if not isinstance(job.tool, FunctionTool):
        return {}
    return {
        argument.context_key: job.keywords.get(argument.parameter)
        for argument in job.tool.spec.arguments
        if argument.context_key is not None
    }


def as_exception(error: Exception | SystemExit) -> Exception:
    """Wrap a SystemExit, so that an application that raises `result.error` does not exit."""
    if isinstance(error, Exception):
        return error
    wrapped = RuntimeError(f"The tool tried to exit the process with {error.code!r}.")
    wrapped.__cause__ = error
    return wrapped
