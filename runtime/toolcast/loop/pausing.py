"""Saves the calls of a paused turn, and brings them back with a person's decisions."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from toolcast.dispatch.approval import Pending, Verdict
from toolcast.errors import ToolError
from toolcast.loop.call_facts import changed_facts, hash_facts
from toolcast.loop.history import calls_with_ids
from toolcast.loop.options import RunOptions
from toolcast.loop.state import SavedCall, SavedReply, SavedRun
from toolcast.providers.adapter import Adapter, ModelReply
from toolcast.results.result import Call, Result, log

INHERITED_OPTIONS = ("api", "max_turns", "token_budget", "stop_at", "search")
_CHANGED = (
    "The call did not run, because the tool or its settings changed while the call waited for "
    "approval. If it is still needed, call it again."
)


@dataclass(frozen=True)
class Resume:
    """The `input` that continues a paused run.

    Resuming one state twice runs its calls twice, so let only one request take a stored state.
    Pass `approve`, `context` and `request` again: a state holds none of them.

    Args:
        state: The paused run's `state`.
        decisions: By the id of a call in `run.pending`: True to run it, and False or a reason for
            the model to deny it. A call without a decision goes to `approve` again.
    """

    state: str = field(repr=False)
    decisions: Mapping[str, Verdict] = field(default_factory=dict)


def resumed_options(saved: SavedRun, given: RunOptions) -> RunOptions:
    """Return the saved options with the given ones on top. Raises ValueError if they conflict."""
    api = saved["options"]["api"]
    if given.get("api", api) != api:
        raise ValueError(f"The run was paused with api={api!r}, so it must resume with it.")
    request, kept = given.get("request") or {}, saved["server_state"]
    starts_chain = "previous_response_id" in request and "previous_response_id" not in kept
    if starts_chain or request.get("conversation") not in (None, kept.get("conversation")):
        raise ValueError(
            "A resumed run keeps the previous_response_id or conversation that it was paused "
            "with. Leave them out of request."
        )
    options: dict[str, Any] = {**saved["options"], **given, "request": {**request, **kept}}
    return cast("RunOptions", options)


def save_reply(reply: ModelReply, calls: list[Pending], salt: str) -> SavedReply:
    return {
        "items": reply.items,
        "calls": [_save_call(pending, salt) for pending in calls],
        "text": reply.text,
        "response_id": reply.response_id,
        "unanswered": reply.unanswered,
    }


def _save_call(pending: Pending, salt: str) -> SavedCall:
    call_id = pending.call.id
    if pending.job is None:
        return {"id": call_id, "status": "failed", "output": pending.result.output}
    hashes = hash_facts(pending.job, salt)
    return {
        "id": call_id,
        "status": "waiting" if pending.is_paused else "approved",
        "hashes": hashes,
    }


def restore_reply(saved: SavedReply, adapter: Adapter) -> ModelReply:
    return ModelReply(
        items=saved["items"],
        calls=calls_with_ids(adapter, saved["items"], [call["id"] for call in saved["calls"]]),
        text=saved["text"],
        status="completed",
        response_id=saved["response_id"],
        unanswered=saved["unanswered"],
    )


def restore_calls(
    saved: SavedRun,
    reply: ModelReply,
    decisions: Mapping[str, Verdict],
    prepare: Callable[[Call], Pending],
) -> list[Pending]:
    """Validate each call again and apply its verdict. Raises ValueError for a wrong decision."""
    saved_calls = saved["reply"]["calls"]
    _check_decisions(saved_calls, decisions)
    calls = []
    for (call, _), stored in zip(reply.calls, saved_calls, strict=True):
        if stored["status"] == "failed":
            error = ToolError(json.loads(stored["output"])["error"])
            calls.append(Pending(call, Result(output=stored["output"], error=error)))
            continue
        calls.append(pending := prepare(call))
        if pending.job is None:
            continue
        if changed := changed_facts(pending.job, saved["salt"], stored["hashes"]):
            log.warning(
                "%s did not run. Changed since the pause: %s", call.name, ", ".join(changed)
            )
            pending.deny(ToolError(_CHANGED))
        elif stored["status"] == "approved":
            pending.judge(True)
        elif call.id in decisions:
            pending.judge(decisions[call.id])
        else:
            pending.is_paused = True
    return calls


def _check_decisions(calls: list[SavedCall], decisions: Mapping[str, Verdict]) -> None:
    """Raise ValueError for a decision about a call that is not waiting.

    A decision may repeat an earlier verdict, so an application can pass all that it has.
    """
    statuses = {call["id"]: call["status"] for call in calls}
    for call_id, decision in decisions.items():
        if statuses.get(call_id) not in ("waiting", "approved" if decision is True else "failed"):
            waiting = ", ".join(key for key, status in statuses.items() if status == "waiting")
            raise ValueError(f"No call with the id {call_id!r} is waiting. These are: {waiting}.")
