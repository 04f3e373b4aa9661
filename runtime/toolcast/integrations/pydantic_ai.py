"""Gives toolcast's tools to a pydantic-ai agent. Needs the `pydantic-ai` extra."""

from collections.abc import Callable
from typing import Any

from toolcast.codec.parsing import parse_arguments
from toolcast.dispatch.hosting import HostedTools, context_from
from toolcast.dispatch.job import Approve
from toolcast.dispatch.scheduler import DEFAULT_CALL_TIMEOUT
from toolcast.dispatch.tool import Caller
from toolcast.dispatch.toolset import Toolset
from toolcast.errors import ArgumentError, needing_extra
from toolcast.package.options import Context
from toolcast.results.result import failed

with needing_extra("pydantic-ai", "pydantic_ai"):
    from pydantic_ai import RunContext, ToolDefinition
    from pydantic_ai.exceptions import ApprovalRequired, ToolFailed
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool

__all__ = ["toolset"]


def toolset(
    tools: Toolset,
    *,
    approve: Approve | None = None,
    context: Callable[[Any], Context] = context_from,
    call_timeout: float | None = DEFAULT_CALL_TIMEOUT,
) -> AbstractToolset[Any]:
    """Return a toolset for `Agent(toolsets=[...])`, in the plain dialect.

    Args:
        tools: What a generated package's `toolset()` returned.
        approve: Sees each valid call. PAUSE puts the call in the run's `DeferredToolRequests`.
        context: Turns the run's `deps` into values for hidden and injected arguments. By default,
            these are its items or its attributes.
        call_timeout: Seconds for each call, or None for no limit.
    """
    hosted = HostedTools(tools, plain=True, approve=approve, call_timeout=call_timeout)
    return _Toolcast(hosted, context)


class _ExactArguments:
    """Takes the place of pydantic's validator, which would round long numbers.

    It only parses. The call is validated against its source when it runs.
    """

    def validate_json(self, input: str | bytes | bytearray, **_: Any) -> Any:
        try:
            parsed = parse_arguments(input if isinstance(input, str) else input.decode())
        except ArgumentError as error:
            raise ToolFailed(failed(error).output) from None
        return self.validate_python(parsed)

    def validate_python(self, input: Any, **_: Any) -> Any:
        if not isinstance(input, dict):
            raise ToolFailed(failed(ArgumentError("The arguments must be an object.")).output)
        return input


class _Toolcast(AbstractToolset[Any]):
    def __init__(self, hosted: HostedTools, context: Callable[[Any], Context]) -> None:
        self._hosted = hosted
        self._context = context
        self._definitions = [
            ToolDefinition(
                name=name,
                description=tool.definition["description"],
                parameters_json_schema=tool.plain_schema(),
                strict=False,
                metadata=dict(tool.spec.metadata) or None,
            )
            for name, tool in hosted.dispatcher.tools.items()
        ]

    @property
    def id(self) -> None:
        return None

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {
            definition.name: ToolsetTool(
                toolset=self,
                tool_def=definition,
                max_retries=ctx.max_retries,
                args_validator=_ExactArguments(),
            )
            for definition in self._definitions
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        job = self._hosted.dispatcher.prepare_arguments(
            name, tool_args, Caller(self._context(ctx.deps)), call_id=ctx.tool_call_id or ""
        )
        if ctx.tool_call_approved:
            job.judge(True)
        await self._hosted.aask(job)
        if job.is_paused:
            raise ApprovalRequired(dict(job.call.metadata) or None)
        result = await self._hosted.arun(job)
        if not result.ok:
            raise ToolFailed(result.output)  # ModelRetry would end the run at the second failure.
        return result.output
