"""Runs the calls of one turn: approval one by one, then the work side by side."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from concurrent import futures
from contextvars import copy_context
from dataclasses import dataclass

from toolcast import threads
from toolcast.errors import ToolError
from toolcast.results import OUTCOME_UNKNOWN, Call, Result, failed, log
from toolcast.tool import Job

DEFAULT_MAX_PARALLEL = 8
DEFAULT_CALL_TIMEOUT = 120.0

Approve = Callable[[Call], bool | str | Awaitable[bool | str]]
"""Returns True to let a call run. False or a reason for the model denies it."""


@dataclass
class Settled:
    """A call that has its result without running."""

    call: Call
    result: Result


Pending = Job | Settled


@dataclass(frozen=True)
class Batch:
    approve: Approve | None
    max_parallel: int
    timeout: float | None

    def __post_init__(self) -> None:
        if self.max_parallel < 1 or (self.timeout is not None and self.timeout <= 0):
            raise ValueError("max_parallel and call_timeout must be positive.")

    def run(self, calls: Sequence[Pending]) -> Iterator[Result]:
        """Yield one result for each call, in order."""
        approved = [self._approved(pending) for pending in calls]
        if len(approved) == 1 or self.max_parallel == 1:
            yield from map(self._finish, approved)
            return
        pool = futures.ThreadPoolExecutor(self.max_parallel, "toolcast")
        try:
            started = [pool.submit(copy_context().run, self._finish, p) for p in approved]
            yield from (future.result() for future in started)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    async def arun(self, calls: Sequence[Pending]) -> AsyncIterator[Result]:
        import asyncio

        gate = asyncio.Semaphore(self.max_parallel)

        async def finish(pending: Pending) -> Result:
            if isinstance(pending, Settled):
                return pending.result
            try:
                async with gate, asyncio.timeout(self.timeout):
                    return await pending.arun()
            except TimeoutError:
                return self._timed_out(pending.call)

        approved = [await self._aapproved(pending) for pending in calls]
        tasks = [asyncio.create_task(finish(pending)) for pending in approved]
        try:
            for task in tasks:
                yield await task
        finally:
            for task in tasks:
                task.cancel()

    def _approved(self, pending: Pending) -> Pending:
        if isinstance(pending, Settled) or self.approve is None:
            return pending
        try:
            verdict = self.approve(pending.call)
            return _judged(
                pending, threads.wait_for(verdict) if inspect.isawaitable(verdict) else verdict
            )
        except Exception as error:
            return Settled(pending.call, failed(error))

    async def _aapproved(self, pending: Pending) -> Pending:
        approve = self.approve
        if isinstance(pending, Settled) or approve is None:
            return pending
        try:
            verdict = await threads.off_loop(
                lambda: approve(pending.call)
            )  # It may wait for a person.
            return _judged(pending, await verdict if inspect.isawaitable(verdict) else verdict)
        except Exception as error:
            return Settled(pending.call, failed(error))

    def _finish(self, pending: Pending) -> Result:
        if isinstance(pending, Settled):
            return pending.result
        if self.timeout is None:
            return pending.run()
        try:
            return threads.start(pending.run).result(self.timeout)
        except TimeoutError:
            return self._timed_out(pending.call)

    def _timed_out(self, call: Call) -> Result:
        log.warning("%s timed out after %g s", call.name, self.timeout)
        message = f"The call timed out after {self.timeout:g} seconds."
        return failed(ToolError(message if call.read_only else f"{message} {OUTCOME_UNKNOWN}"))


def _judged(job: Job, verdict: object) -> Pending:
    """Only True approves, so a hook that forgets to return lets nothing through."""
    if verdict is True:
        return job
    log.info("%s was denied", job.call.name)
    reason = f": {verdict}" if verdict and isinstance(verdict, str) else "."
    return Settled(job.call, failed(ToolError(f"The call was denied and did not run{reason}")))
