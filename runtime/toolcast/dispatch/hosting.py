"""Runs one call at a time for a host with its own loop, such as MCP or an agent framework."""

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any

from toolcast.dispatch.approval import Approve, Pending, aask, ask
from toolcast.dispatch.batch import Batch
from toolcast.dispatch.sharing import shared_objects
from toolcast.dispatch.toolset import Toolset, dispatcher_of
from toolcast.results.result import Result


class HostedTools:
    """A toolset in one dialect, with the approval hook and time limit that its host was given.

    An adapter prepares a call with `dispatcher.prepare_arguments`, asks for its verdict, hands a
    paused call to the host's own approval if it has one, and then runs the call.
    """

    def __init__(
        self, tools: Toolset, *, plain: bool, approve: Approve | None, call_timeout: float | None
    ) -> None:
        self.dispatcher = dispatcher_of(tools).in_dialect(plain)
        self._approve = approve
        self._batch = Batch(None, max_parallel=1, timeout=call_timeout)
        self._lock = threading.Lock()
        self._in_use: dict[Future[None], set[int]] = {}  # The objects of each unfinished call.

    def ask(self, pending: Pending) -> None:
        """Get a call's verdict from the approval hook, if there is one."""
        if self._approve is not None:
            ask(self._approve, [pending])

    async def aask(self, pending: Pending) -> None:
        if self._approve is not None:
            await aask(self._approve, [pending])

    def run(self, pending: Pending) -> Result:
        """Run a call, unless it is invalid, denied or still paused."""
        with self._queued(pending) as earlier:
            wait(earlier)
            self._batch.run([pending])
        return pending.result

    async def arun(self, pending: Pending) -> Result:
        import asyncio

        with self._queued(pending) as earlier:
            for one in earlier:
                await asyncio.wrap_future(one)
            await self._batch.arun([pending])
        return pending.result

    @contextmanager
    def _queued(self, pending: Pending) -> Iterator[list[Future[None]]]:
        """Yield the earlier calls that share a mutable object with this one, which must wait.

        Hosts start a turn's calls at the same time, which would corrupt a database session.
        """
        objects = shared_objects(pending.job) if pending.job else set()
        finished: Future[None] = Future()
        finished.set_running_or_notify_cancel()  # So that a call that waits cannot cancel it.
        with self._lock:
            earlier = [other for other, theirs in self._in_use.items() if objects & theirs]
            self._in_use[finished] = objects
        try:
            yield earlier
        finally:
            with self._lock:
                del self._in_use[finished]
            finished.set_result(None)


def context_from(given: object) -> dict[str, Any]:
    """Return a framework's context as ours: a mapping's items, or an object's public attributes."""
    if isinstance(given, Mapping):
        return dict(given)
    names = [*getattr(given, "__dict__", ()), *getattr(given, "__dataclass_fields__", ())]
    names += getattr(given, "_fields", ())  # A named tuple's.
    return {name: getattr(given, name) for name in names if not name.startswith("_")}
