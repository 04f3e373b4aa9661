"""One call on its way from a model to its result. Every host runs its calls as jobs.

The dispatcher makes a job by decoding and validating a call. The scheduler gets its verdict and
starts it, and `execution.py` does its work. This module holds its states:

    NEW ─ verdict ─┬─ APPROVED ─ RUNNING ─ DONE
                   ├─ PAUSED, until a person decides
                   └─ DONE, if it is denied

An invalid call is DONE from the start. A tool may make inner calls, as a program does in code
mode. If one of those is paused, the running job is PAUSED too.
"""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from threading import Lock
from typing import TYPE_CHECKING, Any, Final

from toolcast.concurrency.deadline import current_deadline
from toolcast.dispatch.execution import Execution
from toolcast.dispatch.sharing import Claim
from toolcast.dispatch.tool import Caller, LoadedTool, Resource
from toolcast.dispatch.tracing import Span, start_call_span
from toolcast.errors import OutcomeUnknown, ToolError
from toolcast.functions.secrets import secret_texts
from toolcast.http.request import Request
from toolcast.providers.adapter import new_call_id
from toolcast.results.masking import Secrets
from toolcast.results.result import DEFAULT_MAX_OUTPUT, OUTCOME_UNKNOWN, Call, Result, failed, log

if TYPE_CHECKING:
    from toolcast.dispatch.saving import Resumption
    from toolcast.dispatch.scheduler import Scheduler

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
    result: Result = field(default=_NOT_RUN, init=False)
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
            self.deny(denial(verdict))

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
            is_read = self.call.read_only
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
        with self._ending:  # One thread may finish the job while another abandons it.
            if self.state is not State.RUNNING:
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
        result, self.is_recorded = self.result, True
        if self._span is not None:
            self._span.end(error_type or result.error)
        if error_type or result.error:
            outcome += f" ({error_type or result.status or type(result.error).__name__})"
        name, call_id = self.call.name[:_MAX_LOGGED_NAME], self._id[:_MAX_LOGGED_NAME]
        log.info("Call %r of %r %s in %.3f s", call_id, name, outcome, result.duration)
