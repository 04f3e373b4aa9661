"""One call on its way from a model to its result. Every host runs its calls as jobs.

The dispatcher makes a job by decoding and validating a call. The scheduler gets its verdict and
starts it, and an `Execution` does its work. These are its states:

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
from threading import Lock
from typing import TYPE_CHECKING, Any, Final, TypeVar

from toolcast import concurrency
from toolcast.concurrency import current_deadline
from toolcast.dispatch.claims import Claim
from toolcast.dispatch.tool import Caller, HttpTool, LoadedTool, Resource
from toolcast.dispatch.tracing import MAX_NAME, Span, start_call_span
from toolcast.errors import APIError, OutcomeUnknown, ToolError
from toolcast.http.auth import fixed_secrets
from toolcast.names import is_credential_name
from toolcast.objects import is_secret, secret_texts
from toolcast.package.requests import Request
from toolcast.providers.adapter import new_call_id
from toolcast.results.masking import SAFE_LENGTH, Secrets
from toolcast.results.result import DEFAULT_MAX_OUTPUT, OUTCOME_UNKNOWN, Call, Result, failed, log
from toolcast.results.writer import ResultWriter, ReturnValue

if TYPE_CHECKING:
    from toolcast.dispatch.saving import Resumption
    from toolcast.dispatch.scheduler import Scheduler

T = TypeVar("T")

TOOL_FAILURES = (Exception, SystemExit)
"""What a tool may raise without ending the process. argparse and click exit on bad input."""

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


def denial(verdict: object) -> ToolError:
    reason = f": {verdict}" if verdict and isinstance(verdict, str) else "."
    return ToolError(f"The call was denied and did not run{reason}")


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
    result: Result = field(init=False)
    has_started: bool = field(default=False, init=False)
    is_recorded: bool = field(default=False, init=False)  # Whether its line is in the log.
    claim: Claim = field(default_factory=Claim, init=False)

    # These serve a tool that makes inner calls.
    scheduler: Scheduler | None = field(default=None, init=False)
    inner_jobs: list[Job] = field(default_factory=list, init=False)
    checkpoint: Any = field(default=None, init=False)
    resumption: Resumption | None = field(default=None, init=False)
    on_abandon: list[Callable[[], object]] = field(default_factory=list, init=False)

    _id: str = field(default="", init=False)  # The call's, or a random one if it has none.
    _span: Span | None = field(default=None, init=False)
    _ending: Lock = field(default_factory=Lock, init=False)
    _started: float = field(default=0.0, init=False)

    def __post_init__(self) -> None:
        self._id = self.call.id or new_call_id()
        self.result = Result(output=_NOT_RUN.output, error=_NOT_RUN.error, call_id=self.call.id)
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

    @property
    def max_output(self) -> int:
        return self._tool.max_output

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
            self.deny(denial(verdict))

    def deny(self, error: Exception) -> None:
        """Give a call that has not started an error as its result, so that it never runs."""
        self.settle(failed(error, self.max_output))

    def settle(self, result: Result, *, duration: float = 0.0) -> None:
        """End the job with a result, to which it adds what the tool does not know."""
        inner = tuple(self.inner_jobs)
        calls, results = tuple(job.call for job in inner), tuple(job.result for job in inner)
        self.result = replace(
            result, call_id=self.call.id, duration=duration, calls=calls, results=results
        )
        self.state = State.DONE

    def start(self) -> None:
        """Mark the job as running, before another thread or task runs it."""
        self.state, self.has_started, self._started = State.RUNNING, True, time.perf_counter()

    def abandon(self, why: str, *, timed_out: bool = False) -> None:
        """Stop waiting for a running job. Whatever it returns later is ignored."""
        if self.state is State.RUNNING:
            for inner in tuple(self.inner_jobs):
                inner.abandon(why, timed_out=timed_out)
            is_read = self.call.read_only or self._tool.is_built_in  # A program lists its writes.
            error = ToolError(why) if is_read else OutcomeUnknown(f"{why} {OUTCOME_UNKNOWN}")
            self._finish(self._tool.cut_short(self, error), "timeout" if timed_out else None)
            self.claim.abandon()
            for stop in tuple(self.on_abandon):
                stop()

    def record_refusal(self) -> None:
        """Give a call that never starts its span and its line in the log, once."""
        if not (self.is_recorded or self.has_started):
            self._span = start_call_span(self.call)
            self._record("refused" if self.tool is None else "denied", None)

    def run(self) -> None:
        """Run a started job in this thread. A failure becomes its result, and is not raised."""
        with self._running() as execution:
            self._finish(execution.run())

    async def arun(self) -> None:
        """Like `run`, for asyncio. A sync function runs in a worker thread."""
        with self._running() as execution:
            self._finish(await execution.arun())

    def invoke(self, resources: dict[str, Any] | None = None) -> Any:
        """Call the stub or handler, with the entered `resources` by key.

        A generator is read to its end, since that is when it works.
        """
        if self.request is not None:
            return self.request
        keywords = {
            name: resources[value.key] if resources and type(value) is Resource else value
            for name, value in self.keywords.items()
        }
        value = self._tool.target(**keywords)
        return list(value) if isinstance(value, Iterator) else value

    def injected_values(self) -> dict[str, Any]:
        """Return the objects that a function gets from the context, by their key in it."""
        return self._tool.injected_values(self.keywords)

    @property
    def _tool(self) -> LoadedTool:
        assert self.tool is not None
        return self.tool

    @contextmanager
    def _running(self) -> Iterator[Execution]:
        """Make the call, its span and its secrets known to the code that runs for it."""
        call = self.call if self.call.id else replace(self.call, id=self._id)
        token = _current.set((self, call))
        self._span = span = start_call_span(self.call)
        try:
            with span.as_current(), self._secrets(), self.claim.as_current():
                try:
                    yield Execution(self, self._tool, self._tool.writer(self.caller))
                except Suspended as suspension:
                    self._suspend(suspension.checkpoint)
        except BaseException as error:  # A cancellation, an interrupt, or a mistake under `send`.
            span.end(error if current_deadline().remaining() else "timeout")
            raise
        finally:
            _current.reset(token)

    def _secrets(self) -> Secrets:
        secrets = self._tool.package.sender.secrets_for(self.call.decoded)
        for package in self.caller.packages:  # One API may hold the credential of another.
            if package is not self._tool.package:
                secrets.add(*fixed_secrets(package.spec.schemes, package.options))
        for value in self.injected_values().values():
            secrets.add(*secret_texts(value))
        for key, value in self.call.context.items():  # Also those that this call does not send.
            if is_secret(value):
                secrets.add(*secret_texts(value))
            elif (
                isinstance(value, str)
                and len(value) >= SAFE_LENGTH
                and is_credential_name(str(key))
            ):
                secrets.add(value.strip())
        return secrets

    def _suspend(self, checkpoint: Any) -> None:
        if self.state is State.RUNNING and self._span is not None:
            why = ToolError("It stopped at a call that needs a person's approval.")
            self.result = self._tool.cut_short(self, why)
            self.state, self.checkpoint = State.PAUSED, checkpoint
            self._span.end()

    def _finish(self, result: Result, error_type: str | None = None) -> None:
        with self._ending:  # One thread may finish the job while another abandons it.
            if self.state is not State.RUNNING:
                return
            self.settle(result, duration=time.perf_counter() - self._started)
        self._record("succeeded" if result.ok else "failed", error_type)

    def _record(self, outcome: str, error_type: str | None) -> None:
        """End the span, and log one line, which holds no value of the call or of its result."""
        result, self.is_recorded = self.result, True
        if self._span is not None:
            self._span.end(error_type or result.error)
        if error_type or result.error:
            outcome += f" ({error_type or result.status or type(result.error).__name__})"
        name, call_id = self.call.name[:MAX_NAME], self._id[:MAX_NAME]
        log.info("Call %r of %r %s in %.3f s", call_id, name, outcome, result.duration)


@dataclass
class Execution:
    """Does the work of a running job: calls the stub, sends its request, and writes the result.

    Each of the job's `failures` becomes a failed result. It all happens inside the call's
    resources, as if the function had been written like this:

        with resources["db"](context) as db:
            result = write(function(db=db, **arguments))
            if result.error or the_caller_has_given_up:
                raise ...  # So the transaction rolls back.

    The function decides where the block runs, whoever calls it: in one thread if it is sync, and
    in one task if it is async. A context manager of the other kind is adapted.
    """

    job: Job
    tool: LoadedTool
    writer: ResultWriter

    def run(self) -> Result:
        if not self._resource_keys():
            return self._call({})
        if self.tool.may_block:
            return self._call_in_resources()
        try:
            return self._await(self._acall_in_resources())
        except APIError as error:
            return self._failure(error)

    async def arun(self) -> Result:
        if not self._resource_keys():
            return await self._acall({})
        if self.tool.may_block:
            return await self._in_thread(self._call_in_resources)
        return await self._acall_in_resources()

    def _call(self, resources: dict[str, Any]) -> Result:
        job = self.job
        try:
            current_deadline().check(APIError)
            value = job.invoke(resources)
            if inspect.isawaitable(value):
                value = self._await(value) if resources else concurrency.wait_for(value)
            produced = (
                self._sender_of(value).send(value, job.call.context, job.caller)
                if isinstance(value, Request)
                else ReturnValue(value)
            )
            return self.writer.write(produced.report())
        except job.failures as error:
            return self._failure(error)

    async def _acall(self, resources: dict[str, Any]) -> Result:
        job = self.job
        try:
            current_deadline().check(APIError)
            if job.request is None and self.tool.may_block:
                value = await self._in_thread(job.invoke)
            else:
                value = job.invoke(resources)
            if inspect.isawaitable(value):
                value = await value
            produced = (
                await self._sender_of(value).asend(value, job.call.context, job.caller)
                if isinstance(value, Request)
                else ReturnValue(value)
            )
            if produced.is_small:
                return self.writer.write(produced.report())
            return await concurrency.off_loop(lambda: self.writer.write(produced.report()))
        except job.failures as error:
            return self._failure(error)

    def _call_in_resources(self) -> Result:
        result = None
        try:
            with ExitStack() as stack:
                result = self._call(
                    {key: _enter(stack, manager) for key, manager in self._managers()}
                )
                _raise_failure(result)
            return result
        except self.job.failures as error:
            return self._failure(error, result)

    async def _acall_in_resources(self) -> Result:
        result = None
        try:
            async with AsyncExitStack() as stack:
                entered = {key: await _aenter(stack, manager) for key, manager in self._managers()}
                result = await self._acall(entered)
                _raise_failure(result)
            return result
        except self.job.failures as error:
            return self._failure(error, result)

    def _resource_keys(self) -> set[str]:
        return {value.key for value in self.job.keywords.values() if type(value) is Resource}

    def _managers(self) -> Iterator[tuple[str, Any]]:
        """Make each context manager just before it is entered, since making it may take something.

        All tools follow the order of the option, so two cannot each hold what the other waits for.
        """
        keys = self._resource_keys()
        for key, make in self.tool.package.options["resources"].items():
            if key in keys:
                current_deadline().check(APIError)
                manager = make(self.job.call.context)
                if not (hasattr(manager, "__enter__") or hasattr(manager, "__aenter__")):
                    kind = type(manager).__name__
                    raise TypeError(f"resources[{key!r}] returned a {kind}, not a context manager.")
                yield key, manager

    def _failure(self, error: BaseException, result: Result | None = None) -> Result:
        """Return the result for an exception, unless `result` is that already."""
        if result and error is result.error:
            return result
        return failed(as_exception(error), self.tool.max_output)

    def _await(self, work: Awaitable[T]) -> T:
        """Block for async work that holds resources. It is cancelled if the job is abandoned."""
        import asyncio

        async def cancellable() -> T:
            task, loop = asyncio.current_task(), asyncio.get_running_loop()
            assert task is not None
            self.job.on_abandon.append(partial(loop.call_soon_threadsafe, task.cancel))
            try:
                return await work
            except asyncio.CancelledError:
                raise APIError(current_deadline().explain()) from None

        return concurrency.start_task(cancellable()).result()

    async def _in_thread(self, work: Callable[[], T]) -> T:
        """Do blocking work, which keeps the call's objects even if the task is cancelled."""
        return await concurrency.off_loop(self.job.claim.held_during(work))

    def _sender_of(self, request: Request) -> HttpTool:
        """Return the tool that sends a request. A handler may only return its own tool's."""
        if isinstance(self.tool, HttpTool) and request.source == self.tool.spec.origin:
            return self.tool
        raise TypeError(
            f"{self.job.call.name} returned a request for {request.source}. "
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


def _enter(stack: ExitStack, manager: Any) -> Any:
    """Like `enter_context`, but the manager cannot hide an exception, or others would commit."""

    def leave(*failure: Any) -> None:
        manager.__exit__(*failure)

    if not hasattr(manager, "__enter__"):
        manager = concurrency.as_sync_manager(manager)
    value = manager.__enter__()
    stack.push(leave)
    return value


async def _aenter(stack: AsyncExitStack, manager: Any) -> Any:
    async def leave(*failure: Any) -> None:
        await manager.__aexit__(*failure)

    if not hasattr(manager, "__aenter__"):
        manager = concurrency.as_async_manager(manager)
    value = await manager.__aenter__()
    stack.push_async_exit(leave)
    return value


def _raise_failure(result: Result) -> None:
    if result.error:
        raise result.error
    current_deadline().check(APIError)
