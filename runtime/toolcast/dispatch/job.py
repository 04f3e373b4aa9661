"""One call on its way from a model to its result. Every host runs its calls as jobs.

The dispatcher makes a job by decoding and validating a call. The scheduler gets its verdict and
starts it, and the job then calls the stub, sends the request and writes the result:

    NEW ─ verdict ─┬─ APPROVED ─ RUNNING ─ DONE
                   ├─ PAUSED, until a person decides
                   └─ DONE, if it is denied

An invalid call is DONE from the start. A tool may make inner calls, as a program does in code
mode. If one of those is paused, the running job is PAUSED too.
"""

from __future__ import annotations

import inspect
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, Any, Final, TypeVar

from toolcast.concurrency import threads
from toolcast.concurrency.deadline import current_deadline
from toolcast.dispatch.sharing import Claim
from toolcast.dispatch.tool import Caller, HttpTool, LoadedTool, Resource
from toolcast.dispatch.tracing import Span, start_call_span
from toolcast.errors import APIError, OutcomeUnknown, ToolError
from toolcast.functions.secrets import secret_texts
from toolcast.http.request import Request
from toolcast.providers.adapter import new_call_id
from toolcast.results.masking import Secrets
from toolcast.results.report import Returned
from toolcast.results.result import DEFAULT_MAX_OUTPUT, OUTCOME_UNKNOWN, Call, Result, failed, log
from toolcast.results.writer import ResultWriter

if TYPE_CHECKING:
    from toolcast.dispatch.saving import Resumption
    from toolcast.dispatch.scheduler import Scheduler

T = TypeVar("T")

TOOL_FAILURES = (Exception, SystemExit)
"""What a tool may raise without ending the process. argparse and click exit on bad input."""

_MAX_LOGGED_NAME = 64  # A model can write any text as a name or an id.
_NOT_RUN = failed(ToolError("The call did not run."))


class Pause(Enum):
    """The type of `PAUSE`."""

    PAUSE = "PAUSE"

    def __bool__(self) -> bool:
        return False  # So that `first(call) and second(call)` cannot turn it into an approval.

    def __repr__(self) -> str:
        return "toolcast.PAUSE"


PAUSE: Final = Pause.PAUSE
"""What an `approve` hook returns to pause the run, so that a person can decide later."""

Verdict = bool | str | Pause
"""True lets a call run, and PAUSE makes it wait. False, or a reason for the model, denies it."""

Approve = Callable[[Call], Verdict | Awaitable[Verdict]]


class State(Enum):
    NEW = auto()
    PAUSED = auto()
    APPROVED = auto()
    RUNNING = auto()
    DONE = auto()


class Suspended(BaseException):
    """Raised by a tool whose inner calls are paused. `checkpoint` is JSON that it gets back."""

    def __init__(self, checkpoint: Any) -> None:
        self.checkpoint = checkpoint


_current: ContextVar[tuple[Job, Call]] = ContextVar("toolcast_job")


def current_call() -> Call:
    """Return the call that is running, from inside a tool, a handler or a credential function.

    Its `id` is never empty, is unique in its conversation, and stays the same when a paused run
    is resumed, so it can serve as an idempotency key. Raises LookupError if no call is running.
    """
    try:
        return _current.get()[1]
    except LookupError:
        raise LookupError("No tool call is running in this thread or task.") from None


def current_job() -> Job:
    """Return the job that is running. Built-in tools learn from it who is calling."""
    return _current.get()[0]


@dataclass(eq=False)
class Job:
    """A call and its progress. `result` can be given to the model whenever it is not RUNNING."""

    call: Call
    tool: LoadedTool | None = None  # None if the call is invalid.
    caller: Caller = field(default_factory=Caller)
    keywords: dict[str, Any] = field(default_factory=dict)  # For the tool's stub.
    request: Request | None = None  # If set, it is sent in place of calling the stub.
    failures: tuple[type[BaseException], ...] = TOOL_FAILURES  # Any other exception is raised.

    state: State = field(default=State.NEW, init=False)
    result: Result = field(default=_NOT_RUN, init=False)
    has_started: bool = field(default=False, init=False)
    claim: Claim = field(default_factory=Claim, init=False)

    # These serve a tool that makes inner calls.
    scheduler: Scheduler | None = field(default=None, init=False)
    inner_jobs: list[Job] = field(default_factory=list, init=False)
    checkpoint: Any = field(default=None, init=False)
    resumption: Resumption | None = field(default=None, init=False)
    on_abandon: list[Callable[[], object]] = field(default_factory=list, init=False)

    _span: Span | None = field(default=None, init=False)  # None until the call is recorded.
    _logged_id: str = field(default="", init=False)
    _started: float = field(default=0.0, init=False)

    def __post_init__(self) -> None:
        self.result = replace(self.result, call_id=self.call.id)
        if self.tool and self.tool.is_built_in:  # It changes nothing by itself.
            self.state = State.APPROVED

    @classmethod
    def refused(cls, call: Call, error: Exception, limit: int = DEFAULT_MAX_OUTPUT) -> Job:
        """Return the job of a call that must not run."""
        job = cls(call)
        job.settle(failed(error, limit))
        return job

    @property
    def is_paused(self) -> bool:
        return self.state is State.PAUSED

    @property
    def is_done(self) -> bool:
        return self.state is State.DONE

    def waiting(self) -> list[Job]:
        """Return the jobs that wait for a person: this one, its inner ones, or none."""
        if not self.is_paused:
            return []
        return [job for inner in self.inner_jobs for job in inner.waiting()] or [self]

    def judge(self, verdict: object) -> None:
        """Apply a verdict. Only True approves, so a hook that forgets `return` denies the call."""
        if self.state is State.DONE:
            return
        if verdict is True or verdict is PAUSE:
            self.state = State.APPROVED if verdict is True else State.PAUSED
        else:
            reason = f": {verdict}" if verdict and isinstance(verdict, str) else "."
            self.deny(ToolError(f"The call was denied and did not run{reason}"))

    def deny(self, error: Exception) -> None:
        """Give a call that has not started an error as its result, so that it never runs."""
        self.settle(failed(error, self._tool.max_output))

    def settle(self, result: Result) -> None:
        """End a job that does not run here with this result."""
        self.state, self.result = State.DONE, replace(result, **self._details())

    def start(self) -> None:
        """Mark the job as running, before another thread or task runs it."""
        self.state, self.has_started, self._started = State.RUNNING, True, time.perf_counter()

    def abandon(self, why: str, *, timed_out: bool = False) -> None:
        """Stop waiting for a running job. Whatever it returns later is ignored."""
        if self.state is State.RUNNING:
            for inner in tuple(self.inner_jobs):
                inner.abandon(why, timed_out=timed_out)
            error = ToolError(why) if self.call.read_only else _unknown(why)
            self._finish(self._tool.cut_short(self, error), "timeout" if timed_out else None)
            self.claim.abandon()
            for stop in tuple(self.on_abandon):
                stop()

    def record_refusal(self) -> None:
        """Give a call that never starts its span and its line in the log, once."""
        if self._span is None and not self.has_started:
            self._span = start_call_span(self.call)
            self._record("refused" if self.tool is None else "denied", None)

    def run(self) -> None:
        """Run a started job in this thread. A failure becomes its result, and is not raised."""
        with self._running() as writer:
            self._finish(self._produce_with_resources(writer))

    async def arun(self) -> None:
        """Like `run`, for asyncio. A sync function runs in a worker thread."""
        with self._running() as writer:
            if self._resources() and self._tool.may_block:
                # A database session must stay in the thread that opened it.
                result = await self._in_thread(partial(self._produce_with_resources, writer))
            else:
                result = await self._aproduce_with_resources(writer, self._context_managers)
            self._finish(result)

    def invoke(self, resources: dict[str, Any] | None = None) -> Any:
        """Call the stub or handler. A generator is read to its end, since that is when it works."""
        if self.request is not None:
            return self.request
        value = self._tool.target(**self.keywords | (resources or {}))
        return list(value) if isinstance(value, Iterator) else value

    def injected_values(self) -> dict[str, Any]:
        """Return the objects that a function gets from the context, by their key in it."""
        return self._tool.injected_values(self.keywords)

    @property
    def _tool(self) -> LoadedTool:
        assert self.tool is not None
        return self.tool

    @contextmanager
    def _running(self) -> Iterator[ResultWriter]:
        """Make the call, its span and its secrets known to the code that runs for it."""
        call = self.call if self.call.id else replace(self.call, id=new_call_id())
        token, self._logged_id = _current.set((self, call)), call.id
        self._span = span = start_call_span(self.call)
        try:
            with span.as_current(), self._secrets(), self.claim.as_current():
                try:
                    yield self._tool.writer(self.caller)
                except Suspended as suspension:
                    self._suspend(suspension.checkpoint)
        except BaseException as error:  # A cancellation, an interrupt, or a mistake under `send`.
            span.end(error if current_deadline().remaining() else "timeout")
            raise
        finally:
            _current.reset(token)

    def _secrets(self) -> Secrets:
        secrets = self._tool.package.sender.secrets_for(self.call.decoded)
        for value in self.injected_values().values():
            secrets.add(*secret_texts(value))
        return secrets

    def _suspend(self, checkpoint: Any) -> None:
        if self.state is State.RUNNING and self._span is not None:
            why = ToolError("It stopped at a call that needs a person's approval.")
            self.result = self._tool.cut_short(self, why)
            self.state, self.checkpoint = State.PAUSED, checkpoint
            self._span.end()

    def _finish(self, result: Result, error_type: str | None = None) -> None:
        if self.state is not State.RUNNING:  # It was abandoned.
            return
        # The result is new, and a copy would lose the attributes that are not fields.
        vars(result).update(self._details(), duration=time.perf_counter() - self._started)
        self.result, self.state = result, State.DONE
        self._record("succeeded" if result.ok else "failed", error_type)

    def _details(self) -> dict[str, Any]:
        """Return the fields of a result that the job knows, and the tool does not."""
        inner = tuple(self.inner_jobs)
        calls, results = tuple(job.call for job in inner), tuple(job.result for job in inner)
        return {"call_id": self.call.id, "calls": calls, "results": results}

    def _record(self, outcome: str, error_type: str | None) -> None:
        """End the span, and log one line, which holds no value of the call or of its result."""
        result = self.result
        if self._span is not None:
            self._span.end(error_type or result.error)
        if error_type or result.error:
            outcome += f" ({error_type or result.status or type(result.error).__name__})"
        name, call_id = self.call.name, self.call.id or self._logged_id
        name, call_id = name[:_MAX_LOGGED_NAME], call_id[:_MAX_LOGGED_NAME]
        log.info("Call %r of %r %s in %.3f s", call_id, name, outcome, result.duration)

    def _produce(self, writer: ResultWriter, resources: dict[str, Any]) -> Result:
        try:
            _check_deadline()
            value = self.invoke(resources)
            if inspect.isawaitable(value):
                value = threads.wait_for(value)
            if isinstance(value, Request):
                return writer.write(
                    self._sender_of(value).send(value, self.call.context, self.caller).report()
                )
            return writer.write(Returned(value).report())
        except self.failures as error:
            return writer.write_error(as_exception(error))

    async def _aproduce(self, writer: ResultWriter, resources: dict[str, Any]) -> Result:
        try:
            _check_deadline()
            if self.request is None and self._tool.may_block:
                value = await self._in_thread(partial(self.invoke, resources))
            else:
                value = self.invoke(resources)
            if inspect.isawaitable(value):
                value = await value
            produced = (
                await self._sender_of(value).asend(value, self.call.context, self.caller)
                if isinstance(value, Request)
                else Returned(value)
            )
            if produced.is_small:
                return writer.write(produced.report())
            return await threads.off_loop(lambda: writer.write(produced.report()))
        except self.failures as error:
            return writer.write_error(as_exception(error))

    def _produce_with_resources(self, writer: ResultWriter) -> Result:
        """Produce the result inside the call's resources. They see its error, if it has one."""
        if not self._resources():
            return self._produce(writer, {})
        result = None
        try:
            managers = self._context_managers()
            if not all(hasattr(manager, "__enter__") for manager in managers.values()):
                # Entering, calling and leaving need one event loop: the caller's, if it has one.
                return threads.resolve(self._aproduce_with_resources(writer, lambda: managers))
            with ExitStack() as stack:
                entered = {name: stack.enter_context(manager) for name, manager in managers.items()}
                result = self._produce(writer, entered)
                _raise_failure(result)
            return result
        except self.failures as error:
            return _failure(error, result, writer)

    async def _aproduce_with_resources(
        self, writer: ResultWriter, managers: Callable[[], dict[str, Any]]
    ) -> Result:
        if not self._resources():
            return await self._aproduce(writer, {})
        result = None
        try:
            async with AsyncExitStack() as stack:
                entered = {
                    name: await stack.enter_async_context(threads.as_async_manager(manager))
                    for name, manager in managers().items()
                }
                result = await self._aproduce(writer, entered)
                _raise_failure(result)
            return result
        except self.failures as error:
            return _failure(error, result, writer)

    def _resources(self) -> dict[str, Resource]:
        return {name: value for name, value in self.keywords.items() if type(value) is Resource}

    def _context_managers(self) -> dict[str, Any]:
        return {name: opener.open(self.call.context) for name, opener in self._resources().items()}

    async def _in_thread(self, work: Callable[[], T]) -> T:
        """Do blocking work, which keeps the call's objects even if the task is cancelled."""
        return await threads.off_loop(self.claim.held_during(work))

    def _sender_of(self, request: Request) -> HttpTool:
        """Return the tool that sends a request. A handler may only return its own tool's."""
        if isinstance(self.tool, HttpTool) and request.source == self.tool.spec.origin:
            return self.tool
        raise TypeError(
            f"{self.call.name} returned a request for {request.source}. "
            "Pass another tool's request to the toolset's send()."
        )


def as_exception(error: BaseException) -> Exception:
    """Wrap a SystemExit, so that an application that raises `result.error` does not exit."""
    if isinstance(error, Exception):
        return error
    wrapped = RuntimeError(
        f"The tool tried to exit the process with {getattr(error, 'code', 1)!r}."
    )
    wrapped.__cause__ = error
    return wrapped


def _unknown(why: str) -> OutcomeUnknown:
    return OutcomeUnknown(f"{why} {OUTCOME_UNKNOWN}")


def _check_deadline() -> None:
    deadline = current_deadline()
    if not deadline.remaining():
        raise APIError(deadline.explain())


def _raise_failure(result: Result) -> None:
    """Raise the error of a call that failed or was given up, so that a transaction rolls back."""
    if result.error:
        raise result.error
    _check_deadline()


def _failure(error: BaseException, result: Result | None, writer: ResultWriter) -> Result:
    """Return the call's own failed result, or one for a resource that could not be used."""
    return result if result and error is result.error else writer.write_error(as_exception(error))
