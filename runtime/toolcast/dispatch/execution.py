"""Does the work of a running job: calls the stub, sends its request, and writes the result.

All of that happens inside the call's resources, as if the function had been written like this:

    with resources["db"](context) as db:
        result = write(function(db=db, **arguments))
        if result.error or the_caller_has_given_up:
            raise ...  # So the transaction rolls back.

The function decides where the block runs, whoever calls it: in one thread if it is sync, and in
one task if it is async. A context manager of the other kind is adapted.
"""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from toolcast.concurrency import threads
from toolcast.concurrency.deadline import current_deadline
from toolcast.dispatch.tool import HttpTool, LoadedTool, Resource
from toolcast.errors import APIError
from toolcast.http.request import Request
from toolcast.results.report import Returned
from toolcast.results.result import Result
from toolcast.results.writer import ResultWriter

if TYPE_CHECKING:
    from toolcast.dispatch.job import Job

T = TypeVar("T")


@dataclass
class Execution:
    """One run of a job's tool. Each of the job's `failures` becomes a failed result."""

    job: Job
    tool: LoadedTool
    writer: ResultWriter

    def run(self) -> Result:
        if not self._resource_keys():
            return self._call({})
        if self.tool.may_block:
            return self._call_in_resources()
        try:
            return self._await(self._acall_in_resources())
        except APIError as error:
            return self._failure(error)

    async def arun(self) -> Result:
        if not self._resource_keys():
            return await self._acall({})
        if self.tool.may_block:
            return await self._in_thread(self._call_in_resources)
        return await self._acall_in_resources()

    def _call(self, resources: dict[str, Any]) -> Result:
        job = self.job
        try:
            _check_deadline()
            value = job.invoke(resources)
            if inspect.isawaitable(value):
                value = self._await(value) if resources else threads.wait_for(value)
            produced = (
                self._sender_of(value).send(value, job.call.context, job.caller)
                if isinstance(value, Request)
                else Returned(value)
            )
            return self.writer.write(produced.report())
        except job.failures as error:
            return self._failure(error)

    async def _acall(self, resources: dict[str, Any]) -> Result:
        job = self.job
        try:
            _check_deadline()
            if job.request is None and self.tool.may_block:
                value = await self._in_thread(job.invoke)
            else:
                value = job.invoke(resources)
            if inspect.isawaitable(value):
                value = await value
            produced = (
                await self._sender_of(value).asend(value, job.call.context, job.caller)
                if isinstance(value, Request)
                else Returned(value)
            )
            if produced.is_small:
                return self.writer.write(produced.report())
            return await threads.off_loop(lambda: self.writer.write(produced.report()))
        except job.failures as error:
            return self._failure(error)

    def _call_in_resources(self) -> Result:
        result = None
        try:
            with ExitStack() as stack:
                result = self._call({key: _enter(stack, each) for key, each in self._managers()})
                _raise_failure(result)
            return result
        except self.job.failures as error:
            return self._failure(error, result)

    async def _acall_in_resources(self) -> Result:
        result = None
        try:
            async with AsyncExitStack() as stack:
                entered = {key: await _aenter(stack, each) for key, each in self._managers()}
                result = await self._acall(entered)
                _raise_failure(result)
            return result
        except self.job.failures as error:
            return self._failure(error, result)

    def _resource_keys(self) -> set[str]:
        return {value.key for value in self.job.keywords.values() if type(value) is Resource}

    def _managers(self) -> Iterator[tuple[str, Any]]:
        """Make each context manager just before it is entered, since making it may take something.

        All tools follow the order of the option, so two cannot each hold what the other waits for.
        """
        keys = self._resource_keys()
        for key, make in self.tool.package.options["resources"].items():
            if key in keys:
                _check_deadline()
                manager = make(self.job.call.context)
                if not (hasattr(manager, "__enter__") or hasattr(manager, "__aenter__")):
                    kind = type(manager).__name__
                    raise TypeError(f"resources[{key!r}] returned a {kind}, not a context manager.")
                yield key, manager

    def _failure(self, error: BaseException, result: Result | None = None) -> Result:
        """Return the result for an exception, unless `result` is that already."""
        if result and error is result.error:
            return result
        return self.writer.write_error(as_exception(error))

    def _await(self, work: Awaitable[T]) -> T:
        """Block for async work that holds resources. It is cancelled if the job is abandoned."""
        import asyncio

        async def cancellable() -> T:
            task, loop = asyncio.current_task(), asyncio.get_running_loop()
            assert task is not None
            self.job.on_abandon.append(partial(loop.call_soon_threadsafe, task.cancel))
            try:
                return await work
            except asyncio.CancelledError:
                raise APIError(current_deadline().explain()) from None

        return threads.start_task(cancellable()).result()

    async def _in_thread(self, work: Callable[[], T]) -> T:
        """Do blocking work, which keeps the call's objects even if the task is cancelled."""
        return await threads.off_loop(self.job.claim.held_during(work))

    def _sender_of(self, request: Request) -> HttpTool:
        """Return the tool that sends a request. A handler may only return its own tool's."""
        if isinstance(self.tool, HttpTool) and request.source == self.tool.spec.origin:
            return self.tool
        raise TypeError(
            f"{self.job.call.name} returned a request for {request.source}. "
            "Pass another tool's request to the toolset's send()."
        )


def as_exception(error: BaseException) -> Exception:
    """Wrap a SystemExit, so that an application that raises `result.error` does not exit."""
    if isinstance(error, Exception):
        return error
    wrapped = RuntimeError(
        f"The tool tried to exit the process with {getattr(error, 'code', 1)!r}."
    )
    wrapped.__cause__ = error
    return wrapped


def _enter(stack: ExitStack, manager: Any) -> Any:
    """Like `enter_context`, but the manager cannot hide an exception, or others would commit."""

    def leave(*failure: Any) -> None:
        manager.__exit__(*failure)

    if not hasattr(manager, "__enter__"):
        manager = threads.as_sync_manager(manager)
    value = manager.__enter__()
    stack.push(leave)
    return value


async def _aenter(stack: AsyncExitStack, manager: Any) -> Any:
    async def leave(*failure: Any) -> None:
        await manager.__aexit__(*failure)

    if not hasattr(manager, "__aenter__"):
        manager = threads.as_async_manager(manager)
    value = await manager.__aenter__()
    stack.push_async_exit(leave)
    return value


def _raise_failure(result: Result) -> None:
    if result.error:
        raise result.error
    _check_deadline()


def _check_deadline() -> None:
    deadline = current_deadline()
    if not deadline.remaining():
        raise APIError(deadline.explain())
