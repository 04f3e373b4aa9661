"""What an application sees of a run: its options, its events, and the `Run` that it returns."""

from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, cast

from toolcast.dispatch.job import Approve
from toolcast.dispatch.scheduler import DEFAULT_CALL_TIMEOUT, DEFAULT_MAX_PARALLEL, Scheduler
from toolcast.loop.recording import new_recording, write_recording
from toolcast.loop.run_tools import Search, ToolChoice
from toolcast.package.options import Context
from toolcast.providers import ADAPTERS
from toolcast.providers.adapter import Usage
from toolcast.results.result import Call, Result

DEFAULT_MAX_TURNS = 10
_SET_BY_THE_LOOP = {"model", "input", "messages", "tools", "tool_choice", "stream"}


class RunOptions(TypedDict, total=False):
    """The keyword arguments of `run`, `arun`, `stream` and `astream`."""

    api: Literal["responses", "chat"]
    """Which of OpenAI's APIs to use. Default "responses"."""
    max_turns: int
    """The most requests to the model, counting those before a pause. Default 10."""
    token_budget: int | None
    """No further request is made once the run has used this many tokens. Default: no limit.

    The last request can go over, and a server that reports no usage never reaches the budget.
    """
    history_budget: int | None
    """Past about this many tokens of history, the oldest results give way to a `result_id`.

    Default: no limit. It does not go with a history that the server keeps.
    """
    stop_at: str | None
    """The tool that gives the final answer. A successful call ends the run and sets `value`."""
    tool_choice: ToolChoice
    """Default "auto". Or "none", "required", a name, a list of names, or {"required": [names]}."""
    approve: Approve | None
    """Sees each valid call first. True lets it run, PAUSE pauses, and anything else denies it.

    It may be async. Without it, every valid call runs, writes included.
    """
    context: Context | None
    """Values that are added to the toolsets' own context, for this run."""
    max_parallel: int
    """The most calls that run at once. Default 8, or 1 if `parallel_tool_calls` is False."""
    call_timeout: float | None
    """Seconds for each call, or None for no limit. Default 120.

    Python cannot stop a sync function, so one that times out keeps running in the background.
    """
    search: Search | None
    """Lets the model search for tools. By default, every request holds them all.

    "local" offers toolcast's `search_tools`, and "server" OpenAI's tool search, on Responses only.
    """
    request: Mapping[str, Any]
    """Keyword arguments for the SDK, passed with every request."""


def check_options(options: RunOptions) -> None:
    """Raise TypeError or ValueError for a mistake, so that it shows before any request."""
    if unknown := sorted(options.keys() - RunOptions.__annotations__):
        raise TypeError(f"Unknown option {unknown[0]!r}. The SDK's own go in request={{...}}.")
    if ours := sorted((options.get("request") or {}).keys() & _SET_BY_THE_LOOP):
        raise ValueError(f"The loop sets {ours[0]!r} itself, so it cannot be in request.")
    if options.get("api", "responses") not in ADAPTERS:
        raise ValueError('api must be "responses" or "chat".')
    if options.get("max_turns", 1) < 1:
        raise ValueError("max_turns must be at least 1.")
    for name in ("token_budget", "history_budget"):
        if (budget := cast("int | None", options.get(name))) is not None and budget < 1:
            raise ValueError(f"{name} must be at least 1.")
    request = options.get("request") or {}
    if request.get("background") or (request.get("extra_body") or {}).get("background"):
        raise ValueError(
            "A run waits for each reply, so request cannot have background=True. For a long "
            "reply, use stream or astream."
        )


def scheduler_for(options: RunOptions) -> Scheduler:
    # A compatible server may send several calls even though it was told not to.
    one_at_a_time = (options.get("request") or {}).get("parallel_tool_calls") is False
    return Scheduler(
        options.get("approve"),
        options.get("max_parallel", 1 if one_at_a_time else DEFAULT_MAX_PARALLEL),
        options.get("call_timeout", DEFAULT_CALL_TIMEOUT),
        can_pause=True,
    )


RunOutcome = Literal[
    "completed",
    "refusal",
    "cut_off",
    "content_filter",
    "broken_stream",
    "max_turns",
    "token_budget",
    "paused",
    "needs_application",
    "failed",
    "stopped",
]


@dataclass(frozen=True)
class Text:
    """A piece of the model's text, as it arrives."""

    text: str


@dataclass(kw_only=True)
class Run:
    """The record of a run. Check `outcome` before you trust `text`."""

    outcome: RunOutcome = "stopped"
    """How the run ended. It is "stopped" while a stream is still going."""
    text: str = ""
    """The text of the last turn, or the refusal."""
    history: list[Any] = field(default_factory=list, repr=False)
    """The input and every item since. Each call has its result, so it can be the next `input`."""
    calls: list[Call] = field(default_factory=list, repr=False)
    """The calls that have a result, since the run started or resumed."""
    results: list[Result] = field(default_factory=list, repr=False)
    """One for each of `calls`."""
    usage: Usage = field(default_factory=Usage)
    """The tokens of every request, including those before a pause."""
    usage_by_turn: list[Usage] = field(default_factory=list, repr=False)
    """One for each request. It is zero if no reply arrived."""
    value: Any = field(default=None, repr=False)
    """What the `stop_at` tool returned."""
    pending: list[Call] = field(default_factory=list, repr=False)
    """If the run is paused, the calls that wait for a decision."""
    state: str | None = field(default=None, repr=False)
    """If the run is paused, the JSON text for `Resume`. It holds the whole conversation."""
    response_id: str | None = None
    """The id of the last reply, on the Responses API."""

    def __post_init__(self) -> None:
        # The loop sets its own. It is not a field, so `dataclasses.asdict` leaves it out.
        self._recorded = new_recording("responses", "", [])

    @property
    def failures(self) -> list[Result]:
        """The `results` that failed. Those of a program's calls count, even if it went on."""
        results = (inner for outer in self.results for inner in (*outer.results, outer))
        return [result for result in results if not result.ok]

    @property
    def recording(self) -> str:
        """The run as one line of JSON, for `ScriptedModel.from_recording` and `diff --calls`.

        It has the input and every turn, also those before a pause, with each call and the output
        that the model saw. It has no credential and nothing from the context.
        """
        return write_recording({**self._recorded, "outcome": self.outcome})


Event = Text | Call | Result | Run


class Stream(Iterator[Event]):
    """The events of a run. However early you stop, `run` holds every call that has started."""

    def __init__(self, run: Run, events: Generator[Event, None, None]) -> None:
        self.run = run
        self._events = events

    def __next__(self) -> Event:
        return next(self._events)

    def close(self) -> None:
        """End the run, and close the connection if the model is still writing."""
        self._events.close()


class AsyncStream(AsyncIterator[Event]):
    """Like `Stream`, for asyncio."""

    def __init__(self, run: Run, events: AsyncGenerator[Event, None]) -> None:
        self.run = run
        self._events = events

    async def __anext__(self) -> Event:
        return await anext(self._events)

    async def aclose(self) -> None:
        await self._events.aclose()


class RunError(Exception):
    """The model's API failed. Continue from `run.history`, so that no call runs twice."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.run)  # So that a worker process can raise it.
