"""Runs blocking work from async code, and async work from blocking code.

asyncio is imported on use, to keep start-up quick.
"""

import contextvars
import inspect
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

from toolcast.concurrency.deadline import Deadline

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")
_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

_MAX_IDLE = 8
_idle: list[_Inbox] = []
_worker = threading.local()  # `loop` is the event loop that waits for this thread, if one does.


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


@asynccontextmanager
async def as_async_manager(manager: Any) -> AsyncIterator[Any]:
    """Enter and leave any context manager. A sync one may block, so a thread does that for it."""
    import asyncio

    if hasattr(manager, "__aenter__"):
        async with manager as value:
            yield value
        return
    entered: Future[Any] = Future()
    entered.set_running_or_notify_cancel()
    ending: SimpleQueue[BaseException | None] = SimpleQueue()

    def hold() -> None:
        """One thread does both, so that it also leaves if the task is cancelled as it enters."""
        with manager as value:
            entered.set_result(value)
            if error := ending.get():
                raise error

    left = asyncio.wrap_future(start(hold))
    failure = None
    try:
        await asyncio.wait([asyncio.wrap_future(entered), left], return_when="FIRST_COMPLETED")
        if entered.done():
            yield entered.result()
    except BaseException as error:
        failure = error
        raise
    finally:
        ending.put(failure)
        await left


async def _awaited(awaitable: Awaitable[T]) -> T:
    return await awaitable


# A forked child does not have its parent's threads.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
