"""Approves the calls of a turn one by one, and then runs them side by side."""

import inspect
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

from toolcast import concurrency
from toolcast.concurrency import Deadline, current_deadline
from toolcast.dispatch.claims import Claim, shared_objects
from toolcast.dispatch.job import Approve, Job, State
from toolcast.errors import ToolError
from toolcast.results.result import log

if TYPE_CHECKING:
    import asyncio

DEFAULT_MAX_PARALLEL = 8
DEFAULT_CALL_TIMEOUT = 120.0

_STILL_IN_USE = (
    "The call did not run, because an earlier call is still using the same resources. "
    "Try it again later."
)


@dataclass(frozen=True)
class Scheduler:
    """The rules by which a host runs calls. It keeps no state, so threads may share one.

    `run` and `arun` leave each call's result in its job. If `can_pause` is set and a call is
    paused, they start no further call. Otherwise a paused call is denied.
    """

    approve: Approve | None = None
    max_parallel: int = DEFAULT_MAX_PARALLEL
    timeout: float | None = None
    can_pause: bool = False

    def __post_init__(self) -> None:
        if self.max_parallel < 1 or (self.timeout is not None and self.timeout <= 0):
            raise ValueError("max_parallel and call_timeout must be positive.")

    def ask(self, jobs: Sequence[Job]) -> None:
        """Get a verdict for each valid call that has none. If the hook raises, that is a denial."""
        for job in _undecided(jobs):
            try:
                job.judge(concurrency.resolve(self.approve(job.call)) if self.approve else True)
            except Exception as error:
                job.deny(error)

    async def aask(self, jobs: Sequence[Job]) -> None:
        """Like `ask`, for asyncio."""
        for job in _undecided(jobs):
            if self.approve is None:
                job.judge(True)
                continue
            try:
                # The hook runs in a thread, because it may block while a person decides.
                verdict = await concurrency.off_loop(partial(self.approve, job.call))
                job.judge(await verdict if inspect.isawaitable(verdict) else verdict)
            except Exception as error:
                job.deny(error)

    def run(self, jobs: Sequence[Job]) -> None:
        """Approve and run some calls. With no timeout, a lone call runs in this thread."""
        self.ask(jobs)
        approved = self._approved(jobs)
        in_this_thread = self.timeout is None and 1 in (self.max_parallel, len(approved))
        changed = threading.Event()
        failures: list[BaseException] = []

        def work(job: Job, deadline: Deadline) -> None:
            try:
                with deadline:
                    job.run()
            except BaseException as error:
                failures.append(error)
                raise

        # A pool is not used, because it would keep starting calls after an interrupt.
        with _Turn(self, approved, changed.set, blocks_thread=True) as turn:
            while turn.is_unfinished:
                changed.clear()
                for job, deadline in turn.advance():
                    held = job.claim.held_during(partial(work, job, deadline))
                    if in_this_thread:
                        held()
                        changed.set()
                    else:
                        concurrency.start(held).add_done_callback(lambda _: changed.set())
                if turn.is_unfinished:
                    changed.wait(turn.seconds_to_wait())
                if failures:
                    raise failures[0]
                turn.abandon_late_jobs()

    async def arun(self, jobs: Sequence[Job]) -> None:
        """Like `run`, for asyncio. A call that times out is cancelled."""
        import asyncio

        async def work(job: Job, deadline: Deadline) -> None:
            try:
                async with asyncio.timeout(deadline.timeout()):
                    with deadline:
                        await job.arun()
            except TimeoutError:
                _time_out(job, deadline)
            except Exception as error:  # The task group would wrap it in an ExceptionGroup.
                failures.append(error)
            finally:
                job.abandon("The call was interrupted.")  # Unless it has ended.
                changed.set()

        await self.aask(jobs)
        changed = asyncio.Event()
        failures: list[Exception] = []
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, changed.set)
        with _Turn(self, self._approved(jobs), wake, blocks_thread=False) as turn:
            async with asyncio.TaskGroup() as tasks:
                while turn.is_unfinished:
                    changed.clear()
                    for job, deadline in turn.advance():
                        tasks.create_task(work(job, deadline))
                    if turn.is_unfinished:
                        await _wait(changed, None if turn.running else turn.seconds_to_wait())
        if failures:
            raise failures[0]

    def _approved(self, jobs: Sequence[Job]) -> list[Job]:
        """Return the jobs to start, once every call has its verdict."""
        for job in jobs:
            if job.is_paused and not self.can_pause:
                log.error(
                    "approve returned PAUSE, but only toolcast.run and its variants can pause"
                )
                job.deny(ToolError("The call did not run, because it needs a person's approval."))
            if job.is_done:
                job.record_refusal()
        if any(job.is_paused for job in jobs):
            return []
        return [job for job in jobs if job.state is State.APPROVED]


class _Turn:
    """Decides when each approved job starts. It does no waiting, so both drivers share it.

    `wake` is called, from any thread, when an object that a job waits for may have come free.
    However its block ends, no job is left running or holding a place in a queue.
    """

    def __init__(
        self, rules: Scheduler, jobs: list[Job], wake: Callable[[], object], *, blocks_thread: bool
    ) -> None:
        self._rules = rules
        self._waiting = dict.fromkeys(jobs)
        self.running: dict[Job, Deadline] = {}
        # While none of its own jobs runs, a turn waits this long for another's object.
        self._patience = rules.timeout or DEFAULT_CALL_TIMEOUT
        self._last_progress = time.monotonic()
        for job in jobs:
            assert job.tool is not None
            thread_safe = job.tool.package.options.get("thread_safe", ())
            objects = shared_objects(job.injected_values(), thread_safe)
            job.claim, job.scheduler = Claim(objects, wake, blocks_thread=blocks_thread), rules

    @property
    def is_unfinished(self) -> bool:
        return bool(self._waiting or self.running)

    def advance(self) -> Iterator[tuple[Job, Deadline]]:
        """Let go of the jobs that have ended, and yield those that must start now."""
        for job in [job for job in self.running if job.state is not State.RUNNING]:
            del self.running[job]
            job.claim.release()
            self._last_progress = time.monotonic()
            if job.is_paused:  # The jobs that have not started wait with it.
                self._leave_queues()
        has_given_up = not self.running and not self.seconds_to_wait()
        for job in list(self._waiting):
            if len(self.running) == self._rules.max_parallel:
                return
            if job.claim.is_granted():
                del self._waiting[job]
                self.running[job] = deadline = Deadline(self._rules.timeout)
                job.start()
                yield job, deadline
            elif has_given_up or job.claim.would_wait_forever():
                del self._waiting[job]
                job.claim.release()
                job.deny(ToolError(_STILL_IN_USE))
                job.record_refusal()
            elif self._rules.max_parallel == 1:  # One at a time also means in order.
                return

    def seconds_to_wait(self) -> float | None:
        """Return the time until a running job is late, or until the turn gives up waiting."""
        if self.running:
            return min(self.running.values(), key=Deadline.remaining).timeout()
        patience = max(0.0, self._last_progress + self._patience - time.monotonic())
        return min(patience, current_deadline().remaining())

    def abandon_late_jobs(self) -> None:
        for job, deadline in self.running.items():
            if job.state is State.RUNNING and not deadline.remaining():
                _time_out(job, deadline)

    def _leave_queues(self) -> None:
        for job in self._waiting:
            job.claim.release()
        self._waiting.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._leave_queues()
        for job, deadline in self.running.items():
            if job.state is State.RUNNING:
                deadline.expire()  # So that it sends nothing more.
                job.abandon("The call was interrupted.")
            job.claim.release()


def _undecided(jobs: Sequence[Job]) -> Iterator[Job]:
    return (job for job in jobs if job.state is State.NEW)


def _time_out(job: Job, deadline: Deadline) -> None:
    log.warning("%s timed out", job.call.name)
    deadline.expire()
    job.abandon(deadline.explain(), timed_out=True)


async def _wait(event: "asyncio.Event", seconds: float | None) -> None:
    import asyncio

    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
