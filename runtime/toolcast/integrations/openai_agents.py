"""A toolset as tools of the OpenAI Agents SDK. Needs the `openai-agents` extra."""

import json
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from toolcast.codec.calls import as_text, parse_arguments
from toolcast.dispatch.dispatcher import READ_RESULT
from toolcast.dispatch.hosting import Answer, Fingerprint, HostedTools, context_from, fingerprint
from toolcast.dispatch.job import Approve, Job
from toolcast.dispatch.scheduler import DEFAULT_CALL_TIMEOUT
from toolcast.dispatch.toolset import Toolset
from toolcast.errors import ArgumentError, needing_extra
from toolcast.package.options import Context
from toolcast.results import files

with needing_extra("openai-agents", "agents"):
    from agents import Agent, AgentBase, FunctionTool, RunContextWrapper, Tool, ToolApprovalItem
    from agents.tool import ToolOutputFileContent, ToolOutputImage, ToolOutputText
    from agents.tool_context import ToolContext

__all__ = ["tools"]

_RECORDS = "toolcast_fingerprints"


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
    hosted = HostedTools(
        toolset, plain=False, approve=approve, context=context, call_timeout=call_timeout
    )
    calls = _Calls(hosted)
    return [
        FunctionTool(
            name=name,
            description=tool.definition["description"],
            params_json_schema=tool.definition["parameters"],  # The SDK copies it.
            on_invoke_tool=_Invoker(calls, name),
            is_enabled=calls.is_first_reader if tool is hosted.dispatcher.reader else True,
            needs_approval=(
                partial(calls.needs_approval, name) if approve and not tool.is_built_in else False
            ),
        )
        for name, tool in hosted.dispatcher.tools.items()
    ]


class _Calls:
    """Approves and runs calls, which the SDK does in two steps.

    It skips the first step for a call that a person has approved. The first step gets parsed
    arguments, with long numbers rounded, and the second gets the text that the model wrote.
    """

    def __init__(self, hosted: HostedTools) -> None:
        self.hosted = hosted
        self._decided: dict[tuple[int, str], Job] = {}  # So that what the hook saw is what runs.
        self._agents: dict[int, AgentBase[Any]] = {}  # The first step is not told the agent.

    def is_first_reader(self, run: RunContextWrapper[Any], agent: AgentBase[Any]) -> bool:
        """Whether to offer this `read_result`. An agent with several toolsets needs only one."""
        self._agents[id(run.usage)] = agent
        weakref.finalize(run.usage, self._agents.pop, id(run.usage), None)
        return next(_with_readers(agent), self.hosted) is self.hosted

    async def needs_approval(
        self, name: str, run: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> bool:
        job = self._prepare(name, run, arguments, call_id)
        await self.hosted.adecide(job)
        if not job.is_paused:
            # Both steps get the run's one Usage object, so it tells one user's run from another's.
            key = id(run.usage), call_id
            self._decided[key] = job
            weakref.finalize(run.usage, self._decided.pop, key, None)
        elif _stored_fingerprint(run, name, call_id) is None:
            _store_fingerprint(run, job)
        return job.is_paused

    async def invoke(self, name: str, run: ToolContext[Any], arguments: str) -> str | list[Any]:
        job = self._decided.pop((id(run.usage), run.tool_call_id), None)
        if job is None or not _same_json(job.call.arguments, arguments):
            job = self._prepare(name, run, arguments, run.tool_call_id)
            await self.hosted.adecide(job, self._answer(job, run))
        result = await self.hosted.arun(job)
        media = [_media_output(file) for file in files.accepted_by_host(result.media)]
        return [ToolOutputText(text=result.output), *media] if media else result.output

    def _answer(self, job: Job, run: ToolContext[Any]) -> Answer | None:
        """Return a person's approval of a call, if any. The SDK answers a denial itself."""
        name, call_id, arguments = job.call.name, job.call.id, job.call.arguments
        if job.tool is None or not _is_approved(run, call_id):
            return None
        shown = _stored_fingerprint(run, name, call_id)
        if shown is None:
            return Answer(True, None, is_standing=_is_approved(run, f"{call_id}:never-shown"))
        rounded = json.loads(arguments)
        if _same_json(rounded, arguments):
            return Answer(True, shown)
        return Answer(True, shown, before_edit=self._prepare(name, run, rounded, call_id))

    def _prepare(
        self,
        name: str,
        run: RunContextWrapper[Any],
        arguments: str | Mapping[str, Any],
        call_id: str,
    ) -> Job:
        peers = _with_readers(getattr(run, "agent", None) or self._agents.get(id(run.usage)))
        outputs = (item.get("output") for item in run.turn_input)
        return self.hosted.prepare(
            name, arguments, run.context, call_id=call_id, peers=peers, history=lambda: outputs
        )


@dataclass(frozen=True)
class _Invoker:
    """A tool's `on_invoke_tool`, by which it is known as ours even after the SDK has copied it."""

    calls: _Calls
    name: str

    async def __call__(self, run: ToolContext[Any], arguments: str) -> Any:
        return await self.calls.invoke(self.name, run, arguments)


def _with_readers(agent: AgentBase[Any] | None) -> Iterator[HostedTools]:
    """Yield each toolset whose `read_result` an agent has."""
    for tool in agent.tools if agent else ():
        invoker = getattr(tool, "on_invoke_tool", None)
        if isinstance(invoker, _Invoker) and invoker.name == READ_RESULT:
            yield invoker.calls.hosted


def _is_approved(run: ToolContext[Any], call_id: str) -> bool:
    """Whether the SDK would let this tool's call run under this id, without asking."""
    if run.tool_call is None or not isinstance(run.agent, Agent):
        return False
    name, namespace = run.tool_name, run.tool_namespace
    item = ToolApprovalItem(
        agent=run.agent,
        raw_item=run.tool_call.model_copy(update={"call_id": call_id}),
        tool_name=name,
        tool_namespace=namespace,
    )
    status = run.get_approval_status(
        name, call_id, tool_namespace=namespace, current_invocation=item
    )
    return status is True


def _store_fingerprint(run: RunContextWrapper[Any], job: Job) -> None:
    """Keep a paused call's fingerprint where `RunState.to_json` will save it.

    A saved run has no field for a tool's own data. But it keeps the message of every rejection, so
    the fingerprint is the message that rejects a call of a tool that does not exist.
    """
    call_id = _record_id(job.call.name, job.call.id)
    call = {"type": "custom_tool_call", "name": _RECORDS, "call_id": call_id, "input": ""}
    item = ToolApprovalItem(agent=Agent(_RECORDS), raw_item=call, tool_name=_RECORDS)
    run.reject_tool(item, rejection_message=json.dumps(fingerprint(job)))


def _stored_fingerprint(run: RunContextWrapper[Any], name: str, call_id: str) -> Fingerprint | None:
    text = run.get_rejection_message(_RECORDS, _record_id(name, call_id))
    return json.loads(text) if text else None


def _record_id(name: str, call_id: str) -> str:
    return f"{_RECORDS}:{name}:{call_id}"


def _same_json(first: str | Mapping[str, Any], second: str) -> bool:
    try:
        return bool(parse_arguments(as_text(first)) == parse_arguments(second))
    except ArgumentError:
        return False


def _media_output(file: files.File) -> ToolOutputImage | ToolOutputFileContent:
    if file.media_type != files.PDF:
        return ToolOutputImage(image_url=files.data_url(file))
    return ToolOutputFileContent(file_data=files.data_url(file), filename=files.name_of(file))
