"""The approval of a turn's calls, before any of them runs."""

import inspect
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from typing import Final

from toolcast.concurrency import threads
from toolcast.dispatch.job import Job
from toolcast.errors import ToolError
from toolcast.results.result import OUTCOME_UNKNOWN, Call, Result, failed, log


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

_NOT_RUN = failed(ToolError("The call did not run."))


@dataclass(eq=False)
class Pending:
    """One call of a turn.

    `result` always describes the call's current state, so an interrupted turn can be reported.
    """

    call: Call
    result: Result
    job: Job | None = None  # None once the call is denied or started.
    has_verdict: bool = False  # If so, the hook is not asked.
    is_paused: bool = False
    _started: float = 0.0

    def __post_init__(self) -> None:
        self.result = replace(self.result, call_id=self.call.id)

    @classmethod
    def of(cls, job: Job) -> "Pending":
        """Return a valid call that has not run yet. A built-in tool needs no approval."""
        return cls(job.call, _NOT_RUN, job, has_verdict=job.tool.is_built_in)

    def start(self) -> Job:
        """Mark the call as started, and return its job.

        The result says "interrupted" until the caller replaces it with the job's own.
        """
        job, self.job = self.job, None
        assert job is not None
        self._started = time.perf_counter()
        self.abandon("The call was interrupted.")
        return job

    def abandon(self, why: str) -> None:
        """Stop waiting for a call that has started."""
        result = failed(ToolError(why if self.call.read_only else f"{why} {OUTCOME_UNKNOWN}"))
        duration = time.perf_counter() - self._started
        self.result = replace(result, call_id=self.call.id, duration=duration)

    def judge(self, verdict: object) -> None:
        """Apply a verdict. Only True approves, so a hook that forgets `return` denies the call."""
        self.has_verdict, self.is_paused = True, verdict is PAUSE
        if verdict is not True and verdict is not PAUSE:
            reason = f": {verdict}" if verdict and isinstance(verdict, str) else "."
            self.deny(ToolError(f"The call was denied and did not run{reason}"))

    def deny(self, error: Exception) -> None:
        """Give the call an error as its result, so that it never runs."""
        log.info("%s was denied", self.call.name)
        job, self.job, self.is_paused = self.job, None, False
        assert job is not None
        self.result = replace(failed(error, job.tool.max_output), call_id=self.call.id)


def ask(approve: Approve, calls: Iterable[Pending]) -> None:
    """Ask the hook about each valid call that has no verdict. If it raises, the call is denied."""
    for pending in _undecided(calls):
        try:
            verdict = approve(pending.call)
            pending.judge(threads.wait_for(verdict) if inspect.isawaitable(verdict) else verdict)
        except Exception as error:
            pending.deny(error)


async def aask(approve: Approve, calls: Iterable[Pending]) -> None:
    """Like `ask`, for asyncio."""
    for pending in _undecided(calls):
        try:
            # The hook runs in a thread, because it may block while a person decides.
            verdict = await threads.off_loop(partial(approve, pending.call))
            pending.judge(await verdict if inspect.isawaitable(verdict) else verdict)
        except Exception as error:
            pending.deny(error)


def _undecided(calls: Iterable[Pending]) -> list[Pending]:
    return [pending for pending in calls if pending.job and not pending.has_verdict]
