"""Runs one call at a time for a host with its own loop, such as MCP or an agent framework."""

from collections.abc import Mapping
from typing import Any

from toolcast.dispatch.job import Approve, Job
from toolcast.dispatch.scheduler import Scheduler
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
        self._scheduler = Scheduler(approve, timeout=call_timeout)

    def ask(self, job: Job) -> None:
        """Get a call's verdict from the approval hook, if there is one."""
        self._scheduler.ask([job])

    async def aask(self, job: Job) -> None:
        await self._scheduler.aask([job])

    def run(self, job: Job) -> Result:
        """Run a call, unless it is invalid, denied or still paused."""
        self._scheduler.run([job])
        return job.result

    async def arun(self, job: Job) -> Result:
        await self._scheduler.arun([job])
        return job.result


def context_from(given: object) -> dict[str, Any]:
    """Return a framework's context as ours: a mapping's items, or an object's public attributes."""
    if isinstance(given, Mapping):
        return dict(given)
    names = [*getattr(given, "__dict__", ()), *getattr(given, "__dataclass_fields__", ())]
    names += getattr(given, "_fields", ())  # A named tuple's.
    return {name: getattr(given, name) for name in names if not name.startswith("_")}
