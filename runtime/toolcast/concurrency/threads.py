"""Crossings between threads and asyncio. asyncio is imported on use, to keep start-up quick."""

import contextvars
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

_MAX_IDLE = 8
_idle: list[_Inbox] = []
if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's threads.
    os.register_at_fork(after_in_child=_idle.clear)


def start(work: Callable[[], T]) -> Future[T]:
    """Run `work` at once in a daemon thread, so that one that never ends cannot hold up an exit."""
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
    """A few threads stay for more work, since starting one costs more than all else in a call."""
    while _run_next(inbox):
        pass


def _run_next(inbox: _Inbox) -> bool:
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
    """Await blocking work without blocking the event loop."""
    import asyncio

    def guarded() -> T:
        try:
            return work()
        except StopIteration as error:  # asyncio cannot carry one, and would wait for ever.
            raise RuntimeError("The function raised StopIteration.") from error

    return await asyncio.wrap_future(start(guarded))


def wait_for(awaitable: Awaitable[T]) -> T:
    """Finish an awaitable from sync code, even where this thread already runs an event loop."""
    import asyncio

    async def finish() -> T:
        return await awaitable

    return start(lambda: asyncio.run(finish())).result()
