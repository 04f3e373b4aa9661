"""The stored form of a paused run, and the rules for resuming one.

Applications keep these states, so every later release must read each format. `tests/formats/`
has samples. Format 2 adds keys and statuses to format 1, so one reader serves both.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict, cast

from toolcast.dispatch.job import PAUSE, Job, Verdict
from toolcast.dispatch.saving import Resumption, SavedJob, save_job
from toolcast.loop.history import calls_with_ids
from toolcast.loop.interface import RunOptions
from toolcast.providers.adapter import Adapter, Item, ModelReply
from toolcast.results.result import Call

FORMAT = 2
INHERITED_OPTIONS = ("api", "max_turns", "token_budget", "history_budget", "stop_at", "search")


@dataclass(frozen=True)
class Resume:
    """The `input` that continues a paused run.

    Resuming one state twice runs its calls twice, so let only one request take a stored state.
    Pass `approve`, `context` and `request` again: a state holds none of them. Without `approve`,
    every later write pauses.

    Args:
        state: The paused run's `state`.
        decisions: By the id of a call in `run.pending`: True to run it, and False or a reason for
            the model to deny it. A call without a decision goes to `approve` again.
    """

    state: str = field(repr=False)
    decisions: Mapping[str, Verdict] = field(default_factory=dict)


class SavedReply(TypedDict):
    """The reply whose calls wait. It is not in the history yet."""

    items: list[Item]
    calls: list[SavedJob]
    text: str
    response_id: str | None
    unanswered: list[str]


class SavedRun(TypedDict):
    options: dict[str, Any]  # Those that a resumed run inherits.
    history: list[Item]
    server_state: Item
    held_by_server: int
    usage_by_turn: list[dict[str, int]]
    offer: dict[str, Any]
    reply: SavedReply
    salt: str
    recording: NotRequired[str]  # Up to the paused turn, with it. Format 1 has none.


def write_state(saved: SavedRun) -> str:
    body = json.loads(json.dumps(saved))  # As it will be read, so that the checksum matches.
    state = {"format": FORMAT, "checksum": _checksum(body), **body}
    return json.dumps(state, separators=(",", ":"))


def read_state(text: str) -> SavedRun:
    """Return a saved run, or raise ValueError if the text is not one or has changed."""
    if not isinstance(text, str | bytes):
        raise ValueError(f"Resume needs the text of run.state, not {type(text).__name__}.")
    try:
        body = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"The saved state is damaged: it is not JSON ({error}).") from None
    if not isinstance(body, dict) or type(number := body.pop("format", None)) is not int:
        raise ValueError("This is not the state of a paused run: it has no format number.")
    if not 1 <= number <= FORMAT:
        raise ValueError(
            f"The saved state has format {number}, and this toolcast reads formats up to "
            f"{FORMAT}. Upgrade toolcast."
        )
    if body.pop("checksum", None) != _checksum(body):
        raise ValueError("The saved state is damaged: it has changed since the run paused.")
    return cast("SavedRun", body)


def _checksum(body: object) -> str:
    """Hash the value and not its text, since a database's JSON column may rewrite the text."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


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
    options["approve"] = given.get("approve") or _in_place_of_the_hook(saved)
    return cast("RunOptions", options)


def _in_place_of_the_hook(saved: SavedRun) -> Callable[[Call], Verdict]:
    """Only a hook can pause a run. Resumed without it, the run must not go on unchecked."""
    waiting = {job["id"] for job in _all_jobs(saved["reply"]["calls"])}
    return lambda call: True if call.read_only and call.id not in waiting else PAUSE


def save_reply(reply: ModelReply, jobs: list[Job], salt: str) -> SavedReply:
    return {
        "items": reply.items,
        "calls": [save_job(job, salt) for job in jobs],
        "text": reply.text,
        "response_id": reply.response_id,
        "unanswered": reply.unanswered,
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


def restore_jobs(
    saved: SavedRun,
    reply: ModelReply,
    decisions: Mapping[str, Verdict],
    prepare: Callable[[Call], Job],
) -> list[Job]:
    """Validate each call again and apply its verdict. Raises ValueError for a wrong decision."""
    _check_decisions(saved["reply"]["calls"], decisions)
    jobs = [prepare(call) for call, _ in reply.calls]
    for job, stored in zip(jobs, saved["reply"]["calls"], strict=True):
        Resumption(stored, saved["salt"], decisions).apply(job)
    return jobs


def _check_decisions(jobs: list[SavedJob], decisions: Mapping[str, Verdict]) -> None:
    """Raise ValueError for a decision about a call that is not waiting.

    A decision may repeat an earlier verdict, so an application can pass all that it has.
    """
    statuses = {job["id"]: job["status"] for job in _all_jobs(jobs)}
    for call_id, decision in decisions.items():
        earlier = ("approved", "finished") if decision is True else ("failed",)
        if statuses.get(call_id) not in ("waiting", *earlier):
            waiting = ", ".join(key for key, status in statuses.items() if status == "waiting")
            raise ValueError(f"No call with the id {call_id!r} is waiting. These are: {waiting}.")


def _all_jobs(jobs: list[SavedJob]) -> Iterator[SavedJob]:
    for job in jobs:
        yield job
        yield from _all_jobs(job.get("inner", []))
