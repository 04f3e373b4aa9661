"""Crossings between threads and asyncio. asyncio is imported on use, to keep start-up quick."""

import contextvars
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def start(work: Callable[[], T]) -> Future[T]:
    """Run `work` in a daemon thread, so that a tool that never returns cannot hold up an exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(run,), name="toolcast", daemon=True).start()
    return future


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
