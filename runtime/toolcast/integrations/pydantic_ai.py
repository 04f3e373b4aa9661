"""Gives toolcast's tools to a pydantic-ai agent. Needs the `pydantic-ai` extra."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from toolcast.codec.calls import parse_arguments
from toolcast.dispatch.dispatcher import READ_RESULT
from toolcast.dispatch.hosting import Answer, Fingerprint, HostedTools, context_from, fingerprint
from toolcast.dispatch.job import Approve, Job, State
from toolcast.dispatch.scheduler import DEFAULT_CALL_TIMEOUT
from toolcast.dispatch.toolset import Toolset
from toolcast.errors import ArgumentError, needing_extra
from toolcast.package.options import Context
from toolcast.results import files
from toolcast.results.result import failed

with needing_extra("pydantic-ai", "pydantic_ai"):
    from pydantic_ai import RunContext, ToolDefinition
    from pydantic_ai.exceptions import ApprovalRequired, ToolFailed
    from pydantic_ai.messages import BinaryContent, ModelResponse
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool

__all__ = ["toolset"]

# A response's `metadata` is saved with the history and never sent to the model. Under this key it
# holds a fingerprint for each of the response's calls that has not run, by the call's id.
_FINGERPRINTS = "toolcast_fingerprints"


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
    return _Toolcast(
        HostedTools(tools, plain=True, approve=approve, context=context, call_timeout=call_timeout)
    )


class _Peers(list[HostedTools]):
    """The toolsets with a `read_result` in one step of a run. The first offers it for them all."""


_peers: WeakValueDictionary[tuple[object, int], _Peers] = WeakValueDictionary()


@dataclass(kw_only=True)
class _Tool(ToolsetTool[Any]):
    peers: _Peers  # The step's tools keep it alive.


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
    def __init__(self, hosted: HostedTools) -> None:
        self._hosted = hosted
        self._definitions = [
            ToolDefinition(
                name=name,
                description=tool.spec.description,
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
        peers = _peers.setdefault((ctx.run_id or object(), ctx.run_step), _Peers())
        has_reader = self._hosted.dispatcher.reader is not None
        if has_reader and self._hosted not in peers:
            peers.append(self._hosted)
        left_out = READ_RESULT if has_reader and peers[0] is not self._hosted else None
        return {
            definition.name: _Tool(
                peers=peers,
                toolset=self,
                tool_def=definition,
                max_retries=ctx.max_retries,
                args_validator=_ExactArguments(),
                args_validator_func=partial(self._note_call, definition.name),
            )
            for definition in self._definitions
            if definition.name != left_out
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str | list[str | BinaryContent]:
        job = self._prepare(name, tool_args, ctx, getattr(tool, "peers", ()))
        await self._hosted.adecide(job, self._answer(job, ctx) if ctx.tool_call_approved else None)
        _store_fingerprint(ctx, fingerprint(job) if job.is_paused else None)
        if job.is_paused:
            raise ApprovalRequired(dict(job.call.metadata) or None)
        result = await self._hosted.arun(job)
        if not result.ok:
            raise ToolFailed(result.output)  # ModelRetry would end the run at the second failure.
        shown = files.accepted_by_host(result.media)
        media = [BinaryContent(file.data, media_type=file.media_type) for file in shown]
        return [result.output, *media] if media else result.output

    async def _note_call(self, name: str, ctx: RunContext[Any], /, **arguments: Any) -> None:
        """Fingerprint a new call, since a wrapper may pause it before `call_tool` sees it."""
        if not ctx.tool_call_approved:
            job = self._prepare(name, arguments, ctx)
            if job.state is not State.DONE:
                _store_fingerprint(ctx, fingerprint(job))

    def _answer(self, job: Job, ctx: RunContext[Any]) -> Answer:
        """Return the approval of a resumed call, whose arguments the person may have overridden."""
        response = _last_response(ctx)
        shown = (response.metadata or {}).get(_FINGERPRINTS, {}).get(job.call.id)
        written = next((c for c in response.tool_calls if c.tool_call_id == job.call.id), None)
        before_edit = self._prepare(job.call.name, written.args or {}, ctx) if written else None
        return Answer(True, shown, before_edit=before_edit)

    def _prepare(
        self,
        name: str,
        arguments: str | dict[str, Any],
        ctx: RunContext[Any],
        peers: Sequence[HostedTools] = (),
    ) -> Job:
        call_id = ctx.tool_call_id or ""
        parts = (part for message in ctx.messages for part in message.parts)
        outputs = (part.content for part in parts if part.part_kind == "tool-return")
        return self._hosted.prepare(
            name, arguments, ctx.deps, call_id=call_id, peers=peers, history=lambda: outputs
        )


def _last_response(ctx: RunContext[Any]) -> ModelResponse:
    responses = (message for message in reversed(ctx.messages) if message.kind == "response")
    return next(responses, ModelResponse(parts=[]))


def _store_fingerprint(ctx: RunContext[Any], value: Fingerprint | None) -> None:
    """Set or remove the current call's fingerprint. Earlier histories share the old dicts."""
    response = _last_response(ctx)
    metadata = dict(response.metadata or {})
    by_id = {**metadata.pop(_FINGERPRINTS, {}), ctx.tool_call_id: value}
    if kept := {call_id: stored for call_id, stored in by_id.items() if stored}:
        metadata[_FINGERPRINTS] = kept
    response.metadata = metadata or None
