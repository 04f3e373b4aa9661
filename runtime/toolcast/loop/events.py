"""What a run yields and returns."""

from dataclasses import dataclass, field
from typing import Any, Literal

from toolcast.apis.adapter import Usage
from toolcast.results import Call, Result

Outcome = Literal[
    "completed", "refusal", "cut_off", "content_filter", "broken_stream", "max_turns", "failed"
]


@dataclass(frozen=True)
class Text:
    """A piece of the model's text, as it arrives."""

    text: str


@dataclass(kw_only=True)
class Run:
    """What came of a run. Check `outcome` before you trust `text`."""

    outcome: Outcome = "failed"
    text: str = ""
    """The text of the last turn, or the refusal."""
    history: list[Any] = field(default_factory=list, repr=False)
    """The input and every item since. Each call has its result, so it can be the next `input`."""
    calls: list[Call] = field(default_factory=list, repr=False)
    results: list[Result] = field(default_factory=list, repr=False)
    """One for each of `calls`."""
    usage: Usage = field(default_factory=Usage)
    response_id: str | None = None
    """Of the last reply, on the Responses API."""


Event = Text | Call | Result | Run


class RunError(Exception):
    """The model's API failed. Carry on from `run.history`, so that no call runs twice."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run
