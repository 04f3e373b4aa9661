"""Deadlines, threads and asyncio, for code that serves both sync and async callers.

One deadline covers all that a call does, in any thread or task that works for it. asyncio is
imported on use, to keep start-up quick.
"""

import contextvars
import inspect
import math
import os
import threading
import time
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterator,
)
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from contextvars import ContextVar
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Self, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


T = TypeVar("T")


class Deadline:
    """The moment after which nobody waits for a piece of work, so it must send no more requests.

    `seconds` counts from now, and None sets no limit. A deadline that is made inside another
    ends no later than that one. Entering it makes it current for this thread or task, and for
    those started from there. It expires at once if the block is cancelled or interrupted.
    """

    def __init__(self, seconds: float | None = None) -> None:
        self._seconds = seconds
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self._outer = _current.get()

    def remaining(self) -> float:
        """Return the seconds that are left: 0 once it has passed, infinity without a limit."""
        own = max(0.0, self._end - time.monotonic())
        return min(own, self._outer.remaining()) if self._outer else own

    def timeout(self) -> float | None:
        """Like `remaining`, but None without a limit, as functions that wait take it."""
        return None if (left := self.remaining()) == math.inf else left

    def check(self, error: Callable[[str], Exception]) -> float | None:
        """Return `timeout`, or raise this kind of error if the time is up."""
        if (left := self.timeout()) == 0:
            raise error(self.explain())
        return left

    def expire(self) -> None:
        """End the time now, because the caller has stopped waiting."""
        self._end = -math.inf

    def explain(self) -> str:
        """Return a sentence for the model that says why the time is up."""
        if self._outer and not self._outer.remaining():
            return self._outer.explain()
        if self._seconds is None:
            return "The call was interrupted."
        return f"The call timed out after {self._seconds:g} seconds."

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        _current.reset(self._token)
        if kind and not issubclass(kind, Exception):
            self.expire()
        elif self.remaining():
            # The work ended in time. A background task that it started has no limit.
            self._end = math.inf


_current: ContextVar[Deadline | None] = ContextVar("toolcast_deadline", default=None)


def current_deadline() -> Deadline:
    """Return the deadline of the running call, or one without a limit."""
    return _current.get() or Deadline()


_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

_MAX_IDLE = 8
_idle: list[_Inbox] = []
_worker = threading.local()  # `loop` is the event loop that waits for this thread, if one does.

# A task on a background loop may block it with a sync call, whose own tasks then need the next one.
_background_loops: dict[int, "AbstractEventLoop"] = {}
_loop_depth = contextvars.ContextVar("toolcast_loop_depth", default=0)


def start(work: Callable[[], T]) -> Future[T]:
    """Start `work` at once in another thread, with a copy of this thread's context variables.

    The thread is a daemon, so work that never ends cannot keep the process from exiting.
    """
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    job = (partial(contextvars.copy_context().run, work), future)
    try:
        _idle.pop().put(job)
    except IndexError:
        inbox: _Inbox = SimpleQueue()
        inbox.put(job)
        threading.Thread(target=_serve, args=(inbox,), name="toolcast", daemon=True).start()
    return future


def _serve(inbox: _Inbox) -> None:
    """Run jobs. A few threads are reused, since starting one costs more than the rest of a call."""
    while _run_next(inbox):
        pass


def _run_next(inbox: _Inbox) -> bool:
    """Run one job, and return whether this thread stays for another."""
    work, future = inbox.get()
    try:
        finish = partial(future.set_result, work())
    except BaseException as error:
        finish = partial(future.set_exception, error)
    if stays := len(_idle) < _MAX_IDLE:
        _idle.append(inbox)
    finish()
    return stays


async def off_loop(work: Callable[[], T]) -> T:
    """Run blocking work in a thread, and await its result.

    Cancelling cannot stop the thread, but it expires the work's deadline, so the work sends no
    further request.
    """
    import asyncio

    def guarded(loop: "AbstractEventLoop") -> T:
        _worker.loop = loop
        try:
            return work()
        except StopIteration as error:  # An asyncio future cannot hold one, and would never finish.
            raise RuntimeError("The function raised StopIteration.") from error
        finally:
            _worker.loop = None

    with Deadline():
        return await asyncio.wrap_future(start(partial(guarded, asyncio.get_running_loop())))


def wait_for(awaitable: Awaitable[T]) -> T:
    """Run an awaitable on a new event loop, and block until it ends.

    The loop has its own thread, so this also works where an event loop is already running.
    Unlike with `start_task`, no other call shares the loop, so an async function that blocks
    stalls nobody else. Work that holds a resource needs the lasting loop of `start_task`.
    """
    import asyncio

    try:
        with Deadline():
            return start(lambda: asyncio.run(_awaited(awaitable))).result()
    except asyncio.CancelledError as error:  # Only the function itself can have caused it.
        raise RuntimeError("The async function was cancelled.") from error


def resolve(value: T | Awaitable[T]) -> T:
    """Return what an application's sync or async function returned, awaiting it if need be.

    Inside `off_loop` it is awaited on the caller's event loop, to which the application's locks
    and connections belong.
    """
    if not inspect.isawaitable(value):
        return value
    import asyncio

    if loop := calling_loop():
        return asyncio.run_coroutine_threadsafe(_awaited(value), loop).result()
    return wait_for(value)


def calling_loop() -> "AbstractEventLoop | None":
    """Return the event loop that waits for this thread in `off_loop`, if one does."""
    return getattr(_worker, "loop", None)


def start_task(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Start a coroutine on an event loop that outlives it, as a pool of connections needs.

    That is the caller's loop inside `off_loop`, and otherwise one that runs in the background.
    """
    import asyncio

    if loop := calling_loop():
        return asyncio.run_coroutine_threadsafe(work, loop)
    depth = _loop_depth.get()
    loop = _background_loops.get(depth) or _start_background_loop(depth)
    context = contextvars.copy_context()
    context.run(_loop_depth.set, depth + 1)
    return context.run(asyncio.run_coroutine_threadsafe, work, loop)


def _start_background_loop(depth: int) -> "AbstractEventLoop":
    import asyncio

    def run() -> None:
        while True:
            with suppress(KeyboardInterrupt, SystemExit):  # The task that raised it reports it.
                new.run_forever()

    new = asyncio.new_event_loop()
    if (loop := _background_loops.setdefault(depth, new)) is new:
        threading.Thread(target=run, name="toolcast-loop", daemon=True).start()
    else:  # Another thread was quicker.
        new.close()
    return loop


class _Handover:
    """What passes between a `with` block and the thread or task that holds its manager.

    One holder both enters and leaves, since a lock or a cancel scope belongs to whoever entered it.
    """

    def __init__(self) -> None:
        self.entered: Future[Any] = Future()  # The manager's value.
        self.ended: Future[BaseException | None] = Future()  # The block's exception, if any.
        self.entered.set_running_or_notify_cancel()
        self.ended.set_running_or_notify_cancel()

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Keep the block's own exception out of the holder. It is raised where the block is."""
        try:
            yield
        except BaseException as error:
            if not (self.ended.done() and error is self.ended.result()):
                raise


@asynccontextmanager
async def as_async_manager(manager: AbstractContextManager[T]) -> AsyncIterator[T]:
    """Enter and leave a sync context manager in a thread, because either may block."""
    import asyncio

    def hold() -> Any:
        with handover.holding(), manager as value:
            handover.entered.set_result(value)
            if error := handover.ended.result():
                raise error

    handover, failure = _Handover(), None
    left = asyncio.wrap_future(start(hold))
    entered = asyncio.wrap_future(handover.entered)
    try:
        await asyncio.wait([entered, left], return_when=FIRST_COMPLETED)
        yield entered.result() if entered.done() else await left
    except BaseException as error:
        failure = error
        raise
    finally:
        handover.ended.set_result(failure)
        if entered.done():
            await left
        left.cancel()  # If it is still entering, the thread leaves by itself.


@contextmanager
def as_sync_manager(manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
    """Enter and leave an async context manager in a task. See `start_task` for its loop."""
    import asyncio

    async def hold() -> Any:
        with handover.holding():
            async with manager as value:
                handover.entered.set_result(value)
                if error := await asyncio.wrap_future(handover.ended):
                    raise error

    handover, failure = _Handover(), None
    left, entered = start_task(hold()), handover.entered
    try:
        wait([entered, left], return_when=FIRST_COMPLETED)
        yield entered.result() if entered.done() else left.result()
    except BaseException as error:
        failure = error
        raise
    finally:
        handover.ended.set_result(failure)
        if entered.done():
            left.result()


async def _awaited(awaitable: Awaitable[T]) -> T:
    return await awaitable


def _reset_in_child() -> None:
    """Forget the parent's threads, which a forked child does not have."""
    _idle.clear()
    _background_loops.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_in_child)
