"""What a run yields and returns."""

from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from toolcast.loop.recording import Recording, new_recording, write_recording
from toolcast.providers.adapter import Usage
from toolcast.results.result import Call, Result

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

    _recorded: ClassVar[Recording] = new_recording("responses", "", [])  # A run sets its own.

    @property
    def failures(self) -> list[Result]:
        """The `results` that failed. Those of a program's calls count, even if it went on."""
        results = (each for result in self.results for each in (*result.results, result))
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
