"""A toolset as LangChain tools. Needs the `langchain` extra."""

from collections.abc import Callable
from typing import Any

from pydantic import PrivateAttr

from toolcast.dispatch.hosting import HostedTools, context_from
from toolcast.dispatch.job import Approve, Job
from toolcast.dispatch.scheduler import DEFAULT_CALL_TIMEOUT
from toolcast.dispatch.tool import Caller
from toolcast.dispatch.toolset import Toolset
from toolcast.errors import needing_extra
from toolcast.package.options import Context
from toolcast.results.result import Result

with needing_extra("langchain", "langchain_core", "langgraph"):
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import BaseTool, ToolException
    from langgraph.runtime import get_runtime
    from langgraph.types import interrupt

__all__ = ["tools"]

_LANGGRAPHS_OWN_KEYS = ("__", "checkpoint_")


def tools(
    toolset: Toolset,
    *,
    approve: Approve | None = None,
    context: Callable[[Any], Context] = context_from,
    call_timeout: float | None = DEFAULT_CALL_TIMEOUT,
) -> list[BaseTool]:
    """Return the tools for `create_agent` or `bind_tools`, in the plain dialect.

    Args:
        toolset: What a generated package's `toolset()` returned.
        approve: Sees each valid call. PAUSE interrupts the graph, which is then resumed with True,
            False or a reason.
        context: Turns the graph's `context` into values for hidden and injected arguments. By
            default, these are its items or its attributes. They add to `config["configurable"]`.
        call_timeout: Seconds for each call, or None for no limit.
    """
    hosted = HostedTools(toolset, plain=True, approve=approve, call_timeout=call_timeout)
    made: list[BaseTool] = []
    for name, tool in hosted.dispatcher.tools.items():
        one = _ToolcastTool(
            name=name,
            description=tool.definition["description"],
            args_schema=tool.plain_schema(),
            metadata=dict(tool.spec.metadata) or None,
            handle_tool_error=True,
        )
        one._hosted, one._context = hosted, context
        made.append(one)
    return made


class _ToolcastTool(BaseTool):
    _hosted: HostedTools = PrivateAttr()
    _context: Callable[[Any], Context] = PrivateAttr()

    def _to_args_and_kwargs(
        self, tool_input: str | dict[str, Any], tool_call_id: str | None
    ) -> tuple[tuple[str, ...], dict[str, Any]]:
        """Keep the arguments together. As keywords, one named `config` would be LangChain's."""
        return (), {"arguments": tool_input, "call_id": tool_call_id or ""}

    def _run(self, arguments: str | dict[str, Any], call_id: str, config: RunnableConfig) -> str:
        job = self._prepare(arguments, call_id, config)
        self._hosted.ask(job)
        return _content(self._hosted.run(_decided(job)))

    async def _arun(
        self, arguments: str | dict[str, Any], call_id: str, config: RunnableConfig
    ) -> str:
        job = self._prepare(arguments, call_id, config)
        await self._hosted.aask(job)
        return _content(await self._hosted.arun(_decided(job)))

    def _prepare(
        self, arguments: str | dict[str, Any], call_id: str, config: RunnableConfig
    ) -> Job:
        given = config.get("configurable", {})
        context = {key: given[key] for key in given if not key.startswith(_LANGGRAPHS_OWN_KEYS)}
        if (runtime := get_runtime()) and runtime.context is not None:  # None outside a graph.
            context |= self._context(runtime.context)
        dispatcher = self._hosted.dispatcher
        return dispatcher.prepare_arguments(self.name, arguments, Caller(context), call_id=call_id)


def _decided(job: Job) -> Job:
    """Interrupt the graph for a paused call. On resume the tool runs again and gets the answer."""
    if job.is_paused and get_runtime():
        call = job.call
        question = {"id": call.id, "name": call.name, "arguments": call.arguments}
        job.judge(interrupt(question | {"metadata": dict(call.metadata)}))
    return job


def _content(result: Result) -> str:
    if not result.ok:
        raise ToolException(result.output)  # It becomes a message with the status "error".
    return result.output
