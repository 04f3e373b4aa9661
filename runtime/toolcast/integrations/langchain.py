"""A toolset as LangChain tools. Needs the `langchain` extra."""

import json
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from pydantic import PrivateAttr

from toolcast.dispatch.hosting import Answer, HostedTools, context_from, fingerprint
from toolcast.dispatch.job import PAUSE, Approve, Job, State
from toolcast.dispatch.scheduler import DEFAULT_CALL_TIMEOUT
from toolcast.dispatch.toolset import Toolset
from toolcast.errors import OutcomeUnknown, needing_extra
from toolcast.package.options import Context
from toolcast.results import files
from toolcast.results.result import OUTCOME_UNKNOWN, Result, failed

with needing_extra("langchain", "langchain_core", "langgraph"):
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool, ToolException
    from langgraph.errors import GraphInterrupt
    from langgraph.prebuilt import ToolRuntime
    from langgraph.runtime import get_runtime

    from toolcast.integrations.langgraph_journal import OWN_KEYS, Journal, tool_outputs

__all__ = ["tools"]

_CUT_SHORT = failed(OutcomeUnknown(f"The call was interrupted. {OUTCOME_UNKNOWN}"))

Arguments = str | dict[str, Any]
Content = str | list[dict[str, Any]]


def tools(
    toolset: Toolset,
    *,
    approve: Approve | None = None,
    context: Callable[[Any], Context] = context_from,
    call_timeout: float | None = DEFAULT_CALL_TIMEOUT,
) -> list[BaseTool]:
    """Return the tools for `create_agent`, `ToolNode` or `bind_tools`, in the plain dialect.

    Args:
        toolset: What a generated package's `toolset()` returned.
        approve: Sees each valid call. PAUSE interrupts the graph, which is then resumed with True,
            False or a reason.
        context: Turns the graph's `context` into values for hidden and injected arguments. By
            default, these are its items or its attributes. They add to `config["configurable"]`.
        call_timeout: Seconds for each call, or None for no limit.
    """
    from_config = partial(_context_of, context)
    hosted = HostedTools(
        toolset, plain=True, approve=approve, context=from_config, call_timeout=call_timeout
    )
    made: list[BaseTool] = []
    for name, tool in hosted.dispatcher.tools.items():
        fields: dict[str, Any] = {
            "name": name,
            "description": tool.spec.description,
            "args_schema": tool.plain_schema(),
            "metadata": dict(tool.spec.metadata) or None,
            "handle_tool_error": True,
        }
        if tool is hosted.dispatcher.reader:
            made.append(_result_reader(hosted, fields))
        else:
            made.append(adapter := _ToolcastTool(**fields))
            adapter._hosted = hosted
    return made


def _context_of(convert: Callable[[Any], Context], config: RunnableConfig) -> Context:
    given = config.get("configurable", {})
    context = {key: given[key] for key in given if not key.startswith(OWN_KEYS)}
    if (runtime := get_runtime()) and runtime.context is not None:  # None outside a graph.
        context |= convert(runtime.context)
    return context


def _result_reader(hosted: HostedTools, fields: dict[str, Any]) -> BaseTool:
    """Return `read_result`. A ToolNode keeps one tool of a name, and tells it of all the others."""

    def read(
        config: RunnableConfig, runtime: Annotated[Any, InjectedToolArg] = None, **arguments: Any
    ) -> Content:
        others = runtime.tools if isinstance(runtime, ToolRuntime) else ()
        peers = dict.fromkeys(tool._hosted for tool in others if isinstance(tool, _ToolcastTool))
        job = hosted.prepare(fields["name"], arguments, config, peers=peers)
        return _content(**_outcome(hosted.run(job)))

    return StructuredTool(func=read, **fields)


class _ToolcastTool(BaseTool):
    """In a graph, each step of a call is noted in a journal, since its node may run again."""

    _hosted: HostedTools = PrivateAttr()

    def _to_args_and_kwargs(
        self, tool_input: Arguments, tool_call_id: str | None
    ) -> tuple[tuple[str, ...], dict[str, Any]]:
        """Keep the arguments together. As keywords, one named `config` would be LangChain's.

        This overrides a private method of LangChain's, which has no public way to do it.
        """
        return (), {"arguments": tool_input, "call_id": tool_call_id or ""}

    def _run(self, arguments: Arguments, call_id: str, config: RunnableConfig) -> Content:
        journal = self._journal(arguments, call_id, config)
        if journal is None:
            job = self._prepare(arguments, call_id, config)
            return _content(**_outcome(self._hosted.run(job)))
        journal.load()
        if journal.get("started"):
            return _earlier_content(journal)
        job = self._prepare(arguments, call_id, config)
        self._hosted.decide(job, self._answer(job, journal))
        interrupt = _note_verdict(journal, job)
        journal.save()
        if interrupt:
            raise interrupt
        outcome = _note_result(journal, self._hosted.run(job))
        journal.save()
        return _content(**outcome)

    async def _arun(self, arguments: Arguments, call_id: str, config: RunnableConfig) -> Content:
        journal = self._journal(arguments, call_id, config)
        if journal is None:
            job = self._prepare(arguments, call_id, config)
            return _content(**_outcome(await self._hosted.arun(job)))
        async with journal.among_siblings():
            await journal.aload()
            if journal.get("started"):
                return _earlier_content(journal)
            job = self._prepare(arguments, call_id, config)
            await self._hosted.adecide(job, self._answer(job, journal))
            interrupt = _note_verdict(journal, job)
            await journal.asave()
            if interrupt:
                raise interrupt
            outcome = _note_result(journal, await self._hosted.arun(job))
            await journal.asave()
        return _content(**outcome)

    def _prepare(self, arguments: Arguments, call_id: str, config: RunnableConfig) -> Job:
        history = partial(tool_outputs, config)
        return self._hosted.prepare(self.name, arguments, config, call_id=call_id, history=history)

    def _answer(self, job: Job, journal: Journal) -> Answer | None:
        """Return a person's answer. If the hook that paused this node is gone, pause in its place.

        An interrupt can cancel the node's other calls, so the hook may never have seen this one.
        """
        if journal.answer is not None:
            return Answer(journal.answer, journal.get("shown"))
        was_paused = any(name in self._hosted.dispatcher.tools for name in journal.paused_tools)
        needs_a_person = journal.get("question") or not job.call.read_only
        if was_paused and needs_a_person and not self._hosted.has_hook:
            job.judge(PAUSE)
        return None

    def _journal(
        self, arguments: Arguments, call_id: str, config: RunnableConfig
    ) -> Journal | None:
        call = json.dumps([call_id, self.name, arguments], sort_keys=True, default=str)
        return Journal.of(config, call)


def _note_verdict(journal: Journal, job: Job) -> GraphInterrupt | None:
    """Note that a write is about to start, or else return the interrupt for a paused call."""
    call = job.call
    if job.is_paused:
        question: dict[str, Any] = {"id": call.id, "name": call.name, "arguments": call.arguments}
        question["metadata"] = dict(call.metadata)
        return journal.ask(call.name, question, fingerprint(job))
    if job.state is State.APPROVED and not call.read_only:
        journal.add(started=True)
    return None


def _note_result(journal: Journal, result: Result) -> dict[str, Any]:
    if journal.get("started"):
        journal.add(result=_outcome(result))
    return _outcome(result)


def _earlier_content(journal: Journal) -> Content:
    """Answer a write that an earlier run of the node started, without sending it again."""
    return _content(**journal.get("result") or _outcome(_CUT_SHORT))


def _outcome(result: Result) -> dict[str, Any]:
    """Return a result as JSON, for the journal and for `_content`."""
    media = [_media_block(file) for file in files.accepted_by_host(result.media)]
    return {"ok": result.ok, "output": result.output, "media": media}


def _content(ok: bool, output: str, media: list[dict[str, Any]]) -> Content:
    if not ok:
        raise ToolException(output)  # It becomes a message with the status "error".
    return [{"type": "text", "text": output}, *media] if media else output


def _media_block(file: files.File) -> dict[str, Any]:
    block = {"base64": files.in_base64(file), "mime_type": file.media_type}
    if file.media_type != files.PDF:
        return {"type": "image", **block}
    return {"type": "file", **block, "extras": {"filename": files.name_of(file)}}
