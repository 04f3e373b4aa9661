"""The state of one run, with no I/O, so that sync, async and streaming callers share it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from toolcast import jsontext
from toolcast.apis import ADAPTERS
from toolcast.apis.adapter import Item, Turn, plain
from toolcast.batch import (
    DEFAULT_CALL_TIMEOUT,
    DEFAULT_MAX_PARALLEL,
    Approve,
    Batch,
    Pending,
    Settled,
)
from toolcast.loop.events import Outcome, Run, RunError
from toolcast.loop.offer import Offer, Search, Tools
from toolcast.options import Context
from toolcast.results import Result, log
from toolcast.toolset import prepare_turn, result_items

Input = str | Sequence[Any]
DEFAULT_MAX_TURNS = 10
_OUR_KEYS = {"model", "input", "messages", "tools", "tool_choice", "stream"}


class RunOptions(TypedDict, total=False):
    api: Literal["responses", "chat"]
    """Default "responses"."""
    max_turns: int
    """The most requests to the model. Default 10."""
    tool_choice: str | Sequence[str]
    """ "auto", "none", "required", a tool's name, or a list of the names that are allowed."""
    approve: Approve | None
    context: Context | None
    max_parallel: int
    """The most calls that run at once. Default 8."""
    call_timeout: float | None
    """Seconds for each call. Default 120. A sync function that times out is not stopped."""
    search: Search | None
    """Let the model find tools in place of sending them all."""
    request: Mapping[str, Any]
    """Passed to the SDK with every request."""


class Conversation:
    def __init__(
        self, tools: Tools, model: str, input: Input, options: RunOptions, *, stream: bool
    ) -> None:
        extra = dict(options.get("request", {}))
        _check(options, extra)
        self.adapter = ADAPTERS[options.get("api", "responses")]
        self.batch = Batch(
            options.get("approve"),
            options.get("max_parallel", DEFAULT_MAX_PARALLEL),
            options.get("call_timeout", DEFAULT_CALL_TIMEOUT),
        )
        self._offer = Offer(
            tools, self.adapter, options.get("tool_choice", "auto"), options.get("search")
        )
        self._context = options.get("context")
        self._turns_left = options.get("max_turns", DEFAULT_MAX_TURNS)
        self._fixed = {"model": model, **extra, **self.adapter.defaults(extra, stream=stream)}
        self._fixed |= {"stream": True} if stream else {}
        items = [{"role": "user", "content": input}] if isinstance(input, str) else input
        self.run = Run(history=[plain(item) for item in items])
        self.finished = False
        self._held_by_server = 0  # How much of the history need not be sent again.
        for item in self.run.history:  # Tools that an earlier run found stay loaded.
            for call, _ in self.adapter.calls_in(item):
                self._offer.search(call)

    def request(self) -> Item:
        new = self.run.history[self._held_by_server :]
        return {**self._fixed, self.adapter.history_key: new, **self._offer.request()}

    def read(self, reply: object) -> list[Pending]:
        """Take the model's reply, and return its calls."""
        if isinstance(reply, str):  # The SDK passes on a proxy's HTML page as it is.
            raise RunError(f"The model's API did not answer in JSON: {reply[:200]!r}", self.run)
        turn = self._turn = self.adapter.read(plain(reply))
        self.run.usage += turn.usage
        if turn.ending == "failed":
            raise RunError(f"The model's reply failed: {turn.text}", self.run)
        if turn.ending == "completed" and self._ran_out_of_tokens(turn):
            turn.ending = "cut_off"
        log.debug("The turn is %s, with %d calls", turn.ending, len(turn.calls))
        calls = prepare_turn(self._offer.toolset, turn, self._context)
        if turn.ending == "completed":
            for index, pending in enumerate(calls):
                if result := self._offer.settle(pending.call):
                    calls[index] = Settled(pending.call, result)
        return calls

    def record(self, calls: list[Pending], results: list[Result]) -> None:
        """Add the turn and its results to the history together, so that no call is unanswered."""
        run, turn = self.run, self._turn
        run.history += turn.items
        if self._server_keeps_state():
            self._held_by_server = len(run.history)
            if "previous_response_id" in self._fixed:
                self._fixed["previous_response_id"] = turn.response_id
        run.history += result_items(self.adapter, turn, results)
        run.calls += [pending.call for pending in calls]
        run.results += results
        run.text, run.response_id = turn.text, turn.response_id
        self._offer.relax()
        self._turns_left -= 1
        if turn.ending != "completed" or not (calls or turn.goes_on):
            self.end(turn.ending)
        elif not self._turns_left:
            self.end("max_turns")

    def end(self, outcome: Outcome) -> None:
        log.info("The run ended: %s", outcome)
        self.run.outcome = outcome
        self.finished = True

    def _server_keeps_state(self) -> bool:
        chained = "previous_response_id" in self._fixed and self._fixed.get("store") is not False
        return chained or bool(self._fixed.get("conversation"))

    def _ran_out_of_tokens(self, turn: Turn) -> bool:
        """llama.cpp calls such a turn completed, though its last call stops half-way."""
        limit = self._fixed.get("max_output_tokens")
        if not turn.calls or not isinstance(limit, int) or turn.usage.output_tokens < limit:
            return False
        try:
            jsontext.parse(turn.calls[-1][0].arguments)
        except ValueError:
            return True
        return False


def _check(options: RunOptions, request: Item) -> None:
    if unknown := sorted(options.keys() - RunOptions.__annotations__):
        raise TypeError(f"Unknown option {unknown[0]!r}. The SDK's own go in request={{...}}.")
    if ours := sorted(request.keys() & _OUR_KEYS):
        raise ValueError(f"The loop sets {ours[0]!r} itself, so it cannot be in request.")
    if options.get("api", "responses") not in ADAPTERS:
        raise ValueError('api must be "responses" or "chat".')
    if options.get("max_turns", 1) < 1:
        raise ValueError("max_turns must be at least 1.")
