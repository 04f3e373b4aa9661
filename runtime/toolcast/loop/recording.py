"""The stored form of a finished run: `run.recording`, and the reader that tests and `diff` use.

Applications keep recordings, so every later release must read each format. `tests/formats/` has
samples. A recording is one line of JSON, shown here on several:

    {"format": 1, "api": "responses", "model": "gpt-5.5", "outcome": "completed",
     "input": [{"role": "user", "content": "Solve ticket 7."}],
     "turns": [
       {"ending": "completed", "text": "", "usage": {"input_tokens": 10, "output_tokens": 5},
        "calls": [{"id": "call_1", "name": "get_ticket", "arguments": "{\\"ticketId\\":7}",
                   "decoded": {"path": {"ticketId": 7}}, "ok": true, "output": "{...}"}]},
       {"ending": "completed", "text": "It is solved.", "usage": {...}, "calls": []}]}

Nothing is taken from the run's context, its `request` or a toolset's options.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict, cast

from toolcast import jsontext
from toolcast.providers.adapter import Item, ModelReply, without
from toolcast.results.result import Call

if TYPE_CHECKING:
    from toolcast.dispatch.job import Job

FORMAT = 1
MAX_DEPTH = 2 * jsontext.MAX_DEPTH  # The deepest arguments fit, with the recording around them.


class RecordedCall(TypedDict):
    id: str
    name: str
    arguments: str  # The JSON text as the model wrote it.
    plain: NotRequired[bool]  # True if that is in the plain dialect, as in a program's calls.
    decoded: NotRequired[dict[str, Any]]  # If it was valid: its meaning, with no supplied value.
    ok: NotRequired[bool]  # Missing if the call was still waiting.
    output: NotRequired[str]  # What the model saw. It sees nothing of a program's calls.
    calls: NotRequired[list[RecordedCall]]  # Those that a program made.


class RecordedTurn(TypedDict):
    ending: str  # A `ReplyStatus`, or "broken_stream".
    text: str
    commentary: NotRequired[bool]  # True if the text was not meant as the answer.
    usage: dict[str, int]  # The fields of `Usage` that are not zero.
    calls: list[RecordedCall]
    items: NotRequired[list[Item]]  # Other output, such as a `web_search_call`. No reasoning.


class Recording(TypedDict):
    api: str
    model: str
    outcome: str
    input: list[Item]
    turns: list[RecordedTurn]


def new_recording(api: str, model: str, input: Sequence[Item]) -> Recording:
    items = list(map(_without_credentials, input))
    return {"api": api, "model": model, "outcome": "stopped", "input": items, "turns": []}


def recorded_turn(reply: ModelReply) -> RecordedTurn:
    """Describe a turn whose calls have not run. `record_results` completes it."""
    turn: RecordedTurn = {
        "ending": reply.status,
        "text": reply.text,
        "usage": {name: count for name, count in vars(reply.usage).items() if count},
        "calls": [_as_written(call) for call, _ in reply.calls],
    }
    if reply.text and reply.server_continues:
        turn["commentary"] = True
    ours = {result_item.get("call_id", "") for _, result_item in reply.calls}
    others = [
        _without_credentials(item)
        for item in reply.items
        if item.get("type") not in (None, "message", "reasoning")
        and item.get("call_id") not in ours
    ]
    if others:
        turn["items"] = others
    return turn


def lost_turn(ending: str) -> RecordedTurn:
    """Describe a request that got no reply. A server's error may quote a key, so it is left out."""
    return {"ending": ending, "text": "", "usage": {}, "calls": []}


def record_results(turn: RecordedTurn, jobs: Sequence[Job], *, is_paused: bool) -> None:
    """Add what became of a turn's calls. The model sees no result of a paused turn."""
    # A call that ended before a pause keeps its record. Its saved job lacks what inner calls meant.
    pairs = zip(turn["calls"], jobs, strict=True)
    turn["calls"] = [call if "ok" in call else _recorded_call(job) for call, job in pairs]
    if not is_paused:
        for call, job in zip(turn["calls"], jobs, strict=True):
            call["output"] = job.result.output


def _as_written(call: Call) -> RecordedCall:
    return {"id": call.id, "name": call.name, "arguments": call.arguments}


def _recorded_call(job: Job) -> RecordedCall:
    recorded = _as_written(job.call)
    if job.tool:
        recorded["decoded"] = job.tool.codec.model_part(job.call.decoded)
    if job.is_done:
        recorded["ok"] = job.result.ok
    if job.inner_jobs:
        recorded["calls"] = [{**_recorded_call(inner), "plain": True} for inner in job.inner_jobs]
    return recorded


def _without_credentials(item: Item) -> Item:
    """An item that adds tools may hold the token or the headers of an MCP server."""
    if not isinstance(item.get("tools"), list):
        return item
    return item | {"tools": [without(tool, "authorization", "headers") for tool in item["tools"]]}


def write_recording(recording: Recording) -> str:
    text = jsontext.dump({"format": FORMAT, **recording})
    return text.encode(errors="backslashreplace").decode()  # Half a surrogate pair, as an escape.


def is_recording(value: object) -> bool:
    """Whether parsed JSON claims to be a recording, and so is no reply, item or saved state."""
    return isinstance(value, dict) and type(value.get("format")) is int and "turns" in value


def read_recording(text: str | bytes) -> Recording:
    """Return the recording in a text. Raises ValueError if it has none."""
    if not isinstance(text, str | bytes):
        raise ValueError(f"Expected the text of run.recording, not a {type(text).__name__}.")
    text = text.removeprefix("\ufeff") if isinstance(text, str) else text
    try:
        value = jsontext.parse(text, max_depth=MAX_DEPTH)
    except ValueError as error:
        raise ValueError(f"The recording is damaged: it is not JSON ({error}).") from None
    return checked_recording(value)


def checked_recording(value: Any) -> Recording:
    """Return parsed JSON as a recording. Raises ValueError if this release cannot read it."""
    if not is_recording(value):
        raise ValueError("This is not a recording. Save the text of run.recording.")
    if not 1 <= value["format"] <= FORMAT:
        raise ValueError(
            f"The recording has format {value['format']}, and this toolcast reads format {FORMAT}. "
            "Upgrade toolcast."
        )
    _check_fields(value, "it", input=list, turns=list)
    for number, turn in enumerate(value["turns"], start=1):
        _check_fields(turn, f"turn {number}", ending=str, text=str, usage=dict, calls=list)
        for call in _with_inner_calls(turn["calls"]):
            _check_fields(call, f"a call in turn {number}", id=str, name=str, arguments=str)
    return cast("Recording", value)


def _check_fields(value: object, place: str, **types: type) -> None:
    for key, expected in types.items():
        if not isinstance(value, dict) or not isinstance(value.get(key), expected):
            raise ValueError(f"The recording is damaged: {place} has no valid {key!r}.")


def recorded_calls(recording: Recording) -> Iterator[RecordedCall]:
    """Yield every call in order, with a program's calls after the call that ran it."""
    for turn in recording["turns"]:
        yield from _with_inner_calls(turn["calls"])


def _with_inner_calls(calls: list[RecordedCall]) -> Iterator[RecordedCall]:
    for call in calls:
        yield call
        if isinstance(inner := call.get("calls"), list):
            yield from _with_inner_calls(inner)
