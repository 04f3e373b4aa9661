"""Runs the calls of one turn. They are approved one by one, and then run concurrently."""

import inspect
import math
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import partial

from toolcast.concurrency import threads
from toolcast.concurrency.deadline import Deadline
from toolcast.dispatch.job import Job
from toolcast.errors import ToolError
from toolcast.results.result import OUTCOME_UNKNOWN, Call, Result, failed, log

DEFAULT_MAX_PARALLEL = 8
DEFAULT_CALL_TIMEOUT = 120.0

Approve = Callable[[Call], bool | str | Awaitable[bool | str]]
"""Returns True to let a call run. False or a reason for the model denies it."""

_NOT_RUN = failed(ToolError("The call did not run."))


@dataclass
class Pending:
    """One call of a turn.

    `result` always describes the call's current state, so an interrupted turn can be reported.
    """

    call: Call
    result: Result
    job: Job | None = None  # None once the call is denied or started.

    @classmethod
    def of(cls, job: Job) -> "Pending":
        return cls(job.call, _NOT_RUN, job)

    def start(self) -> Job:
        job, self.job = self.job, None
        assert job is not None
        self.abandon("The call was interrupted.")
        return job

    def abandon(self, why: str) -> None:
        """Stop waiting for a call that has started."""
        self.result = failed(ToolError(why if self.call.read_only else f"{why} {OUTCOME_UNKNOWN}"))

    def judge(self, verdict: object) -> None:
        """Apply the hook's verdict. Only True approves, so a forgotten `return` denies the call."""
        if verdict is not True:
            reason = f": {verdict}" if verdict and isinstance(verdict, str) else "."
            self.deny(ToolError(f"The call was denied and did not run{reason}"))

    def deny(self, error: Exception) -> None:
        log.info("%s was denied", self.call.name)
        job, self.job = self.job, None
        assert job is not None
        self.result = failed(error, job.tool.max_output)


@dataclass(frozen=True)
class Batch:
    """The rules for running calls. `run` and `arun` put each call's result in its `Pending`."""

    approve: Approve | None
    max_parallel: int
    timeout: float | None

    def __post_init__(self) -> None:
        if self.max_parallel < 1 or (self.timeout is not None and self.timeout <= 0):
            raise ValueError("max_parallel and call_timeout must be positive.")

    def run(self, calls: Sequence[Pending]) -> None:
        for pending in _ready(calls):
            self._ask(pending)
        if self.max_parallel == 1 and self.timeout is None:  # For tools that need this thread.
            for pending in _ready(calls):
                pending.result = pending.start().run()
        else:
            with Deadline():  # An interrupt expires it, so running calls send nothing more.
                self._run_in_threads(deque(_ready(calls)))

    async def arun(self, calls: Sequence[Pending]) -> None:
        import asyncio

        gate = asyncio.Semaphore(self.max_parallel)

        async def finish(pending: Pending) -> None:
            try:
                async with gate, asyncio.timeout(self.timeout):
                    with Deadline(self.timeout) as deadline:
                        pending.result = await pending.start().arun()
            except TimeoutError:
                _time_out(pending, deadline)

        for pending in _ready(calls):
            await self._aask(pending)
        async with asyncio.TaskGroup() as tasks:
            for pending in _ready(calls):
                tasks.create_task(finish(pending))

    def _ask(self, pending: Pending) -> None:
        if self.approve is None or (pending.job and pending.job.tool.is_built_in):
            return
        try:
            verdict = self.approve(pending.call)
            pending.judge(threads.wait_for(verdict) if inspect.isawaitable(verdict) else verdict)
        except Exception as error:
            pending.deny(error)

    async def _aask(self, pending: Pending) -> None:
        if self.approve is None or (pending.job and pending.job.tool.is_built_in):
            return
        try:
            # The hook runs in a thread, because it may block while a person decides.
            verdict = await threads.off_loop(partial(self.approve, pending.call))
            pending.judge(await verdict if inspect.isawaitable(verdict) else verdict)
        except Exception as error:
            pending.deny(error)

    def _run_in_threads(self, waiting: deque[Pending]) -> None:
        """Run calls without a pool, which would keep starting them after an interrupt."""
        running: dict[Future[Result], tuple[Pending, Deadline]] = {}  # Oldest first.
        while waiting or running:
            while waiting and len(running) < self.max_parallel:
                pending, deadline = waiting.popleft(), Deadline(self.timeout)
                running[threads.start(partial(deadline.run, pending.start().run))] = (
                    pending,
                    deadline,
                )
            oldest, (pending, deadline) = next(iter(running.items()))
            left = deadline.remaining()
            done = wait(running, None if left == math.inf else left, FIRST_COMPLETED).done
            for future in done:
                finished, _ = running.pop(future)
                finished.result = future.result()
            if not done:
                del running[oldest]
                deadline.expire()
                _time_out(pending, deadline)


def _time_out(pending: Pending, deadline: Deadline) -> None:
    log.warning("%s timed out", pending.call.name)
    pending.abandon(deadline.explain())


def _ready(calls: Sequence[Pending]) -> list[Pending]:
    return [pending for pending in calls if pending.job]
