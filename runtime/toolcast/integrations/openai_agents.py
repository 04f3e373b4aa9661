"""A toolset as tools of the OpenAI Agents SDK. Needs the `openai-agents` extra."""

import weakref
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from toolcast.codec.parsing import parse_arguments
from toolcast.dispatch.hosting import HostedTools, context_from
from toolcast.dispatch.job import Approve, Job, State
from toolcast.dispatch.scheduler import DEFAULT_CALL_TIMEOUT
from toolcast.dispatch.tool import Caller
from toolcast.dispatch.toolset import Toolset
from toolcast.errors import ArgumentError, needing_extra
from toolcast.package.options import Context

with needing_extra("openai-agents", "agents"):
    from agents import FunctionTool, RunContextWrapper, Tool
    from agents.tool_context import ToolContext

__all__ = ["tools"]


def tools(
    toolset: Toolset,
    *,
    approve: Approve | None = None,
    context: Callable[[Any], Context] = context_from,
    call_timeout: float | None = DEFAULT_CALL_TIMEOUT,
) -> list[Tool]:
    """Return the tools for `Agent(tools=...)`, in the strict dialect.

    Args:
        toolset: What a generated package's `toolset()` returned.
        approve: Sees each valid call. PAUSE makes the call one of the run's `interruptions`.
        context: Turns the `context` of `Runner.run` into values for hidden and injected arguments.
            By default, these are its items or its attributes.
        call_timeout: Seconds for each call, or None for no limit.
    """
    hosted = HostedTools(toolset, plain=False, approve=approve, call_timeout=call_timeout)
    calls = _Calls(hosted, context)
    return [
        FunctionTool(
            name=name,
            description=tool.definition["description"],
            params_json_schema=tool.definition["parameters"],  # The SDK copies it.
            on_invoke_tool=partial(calls.invoke, name),
            needs_approval=partial(calls.needs_approval, name) if approve else False,
        )
        for name, tool in hosted.dispatcher.tools.items()
    ]


class _Calls:
    """Approves and runs calls, which the SDK does in two separate steps.

    An approved call is kept between them, so that exactly what the hook saw is what runs.
    """

    def __init__(self, hosted: HostedTools, context: Callable[[Any], Context]) -> None:
        self._hosted = hosted
        self._context = context
        self._judged: dict[tuple[int, str], Job] = {}

    async def needs_approval(
        self, name: str, run: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> bool:
        job = self._prepare(name, run, arguments, call_id)
        await self._hosted.aask(job)
        if not job.is_paused:
            # Both steps get the run's one Usage object, so it tells one user's run from another's.
            key = id(run.usage), call_id
            self._judged[key] = job
            weakref.finalize(run.usage, self._judged.pop, key, None)
        return job.is_paused

    async def invoke(self, name: str, run: ToolContext[Any], arguments: str) -> str:
        job = self._judged.pop((id(run.usage), run.tool_call_id), None)
        # The SDK's parser rounds long numbers. If it has, the hook must see the real call too.
        if job is None or (
            job.state is not State.DONE and not _same_json(job.call.arguments, arguments)
        ):
            job = self._prepare(name, run, arguments, run.tool_call_id)
            if run.is_tool_approved(name, run.tool_call_id):
                job.judge(True)
        return (await self._hosted.arun(job)).output

    def _prepare(
        self, name: str, run: RunContextWrapper[Any], arguments: str | Mapping[str, Any], id: str
    ) -> Job:
        caller = Caller(self._context(run.context))
        return self._hosted.dispatcher.prepare_arguments(name, arguments, caller, call_id=id)


def _same_json(first: str, second: str) -> bool:
    try:
        return bool(parse_arguments(first) == parse_arguments(second))
    except ArgumentError:
        return False
