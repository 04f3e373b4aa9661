"""Runs the calls of one turn. They are approved one by one, and then run concurrently."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from functools import partial

from toolcast.concurrency import threads
from toolcast.concurrency.deadline import Deadline
from toolcast.dispatch.approval import Approve, Pending, aask, ask
from toolcast.dispatch.job import Job
from toolcast.dispatch.sharing import shared_objects
from toolcast.dispatch.tracing import start_call_span
from toolcast.errors import ToolError
from toolcast.results.result import Result, log

DEFAULT_MAX_PARALLEL = 8
DEFAULT_CALL_TIMEOUT = 120.0

_STILL_IN_USE = (
    "The call did not run, because an earlier call that was given up is still using the same "
    "resources. Try it again later."
)


@dataclass(frozen=True)
class Batch:
    """The rules for running calls. `run` and `arun` put each call's result in its `Pending`.

    If `can_pause` is set and a call is paused, they start no call at all.
    """

    approve: Approve | None
    max_parallel: int
    timeout: float | None
    can_pause: bool = False
    _timed_out: list[Job] = field(default_factory=list)  # Their threads may outlast the turn.

    def __post_init__(self) -> None:
        if self.max_parallel < 1 or (self.timeout is not None and self.timeout <= 0):
            raise ValueError("max_parallel and call_timeout must be positive.")

    def run(self, calls: Sequence[Pending]) -> None:
        if self.approve is not None:
            ask(self.approve, calls)
        approved = self._approved(calls)
        if self.max_parallel == 1 and self.timeout is None:  # For tools that need this thread.
            for pending in approved:
                pending.result = pending.start().run()
        elif approved:
            with Deadline():  # An interrupt expires it, so running calls send nothing more.
                self._run_in_threads(_Schedule(approved, self.max_parallel, self._timed_out))

    async def arun(self, calls: Sequence[Pending]) -> None:
        import asyncio

        async def finish(pending: Pending) -> None:
            job, deadline = pending.start(), Deadline(self.timeout)
            try:
                async with asyncio.timeout(self.timeout):
                    with deadline:
                        pending.result = await job.arun()
            except TimeoutError:
                self._time_out(pending, job, deadline)
            except asyncio.CancelledError:
                self._leave_running(job)
                raise
            finally:
                schedule.release(pending)

        if self.approve is not None:
            await aask(self.approve, calls)
        schedule = _Schedule(self._approved(calls), self.max_parallel, self._timed_out)
        running: set[asyncio.Task[None]] = set()
        async with asyncio.TaskGroup() as tasks:
            while running := running | {tasks.create_task(finish(p)) for p in schedule.startable()}:
                _, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)

    def _approved(self, calls: Sequence[Pending]) -> list[Pending]:
        """Return the calls to start, once every call has its verdict."""
        paused = [pending for pending in calls if pending.is_paused]
        if paused and self.can_pause:
            return []
        for pending in paused:
            log.error("approve returned PAUSE, but only toolcast.run and its variants can pause")
            pending.deny(ToolError("The call did not run, because it needs a person's approval."))
        for pending in calls:
            if pending.job is None:  # Any other call makes its span as it runs.
                start_call_span(pending.call).end(pending.result.error)
        return [pending for pending in calls if pending.job]

    def _run_in_threads(self, schedule: "_Schedule") -> None:
        """Run calls without a pool, which would keep starting them after an interrupt."""
        running: dict[Future[Result], tuple[Pending, Job, Deadline]] = {}  # Oldest first.
        while True:
            for pending in schedule.startable():
                job, deadline = pending.start(), Deadline(self.timeout)
                future = threads.start(job.for_thread(partial(deadline.run, job.run)))
                running[future] = pending, job, deadline
            if not running:
                return
            oldest, (_, _, deadline) = next(iter(running.items()))
            left = deadline.remaining()
            done = wait(running, None if left == math.inf else left, FIRST_COMPLETED).done
            for future in done or [oldest]:
                pending, job, deadline = running.pop(future)
                if done:
                    pending.result = future.result()
                else:
                    self._time_out(pending, job, deadline)
                schedule.release(pending)

    def _time_out(self, pending: Pending, job: Job, deadline: Deadline) -> None:
        log.warning("%s timed out", pending.call.name)
        deadline.expire()
        pending.abandon(deadline.explain())
        job.span.end("timeout")
        self._leave_running(job)

    def _leave_running(self, job: Job) -> None:
        """Remember a call that nobody waits for, for as long as its thread is still at work."""
        self._timed_out[:] = [one for one in (*self._timed_out, job) if one.in_thread]


class _Schedule:
    """Decides when each call starts. Calls that share a mutable object run in their order."""

    def __init__(self, calls: list[Pending], max_parallel: int, timed_out: list[Job]) -> None:
        self._waiting = {pending: shared_objects(pending.job) for pending in calls if pending.job}
        self._running: dict[Pending, set[int]] = {}
        self._max_parallel = max_parallel
        self._timed_out = timed_out

    def startable(self) -> Iterator[Pending]:
        """Yield the calls that can start now. Each counts as running until it is released."""
        stuck = {one for job in self._timed_out if job.in_thread for one in shared_objects(job)}
        taken = {one for objects in self._running.values() for one in objects}
        for pending, objects in list(self._waiting.items()):
            if len(self._running) == self._max_parallel:
                return
            if objects & stuck:
                del self._waiting[pending]
                pending.deny(ToolError(_STILL_IN_USE))
                start_call_span(pending.call).end(pending.result.error)
                continue
            if not objects & taken:
                self._running[pending] = self._waiting.pop(pending)
                yield pending
            taken |= objects

    def release(self, pending: Pending) -> None:
        del self._running[pending]
