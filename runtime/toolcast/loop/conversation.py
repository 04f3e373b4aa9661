"""The state of one run, with no I/O, so that sync, async and streaming callers share it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict

from toolcast.dispatch.batch import (
    DEFAULT_CALL_TIMEOUT,
    DEFAULT_MAX_PARALLEL,
    Approve,
    Batch,
    Pending,
)
from toolcast.dispatch.dispatcher import result_items
from toolcast.loop.choice import ToolChoice
from toolcast.loop.events import Run, RunError, RunOutcome
from toolcast.loop.offer import Offer, Search, Tools
from toolcast.package.options import Context
from toolcast.providers import ADAPTERS
from toolcast.providers.adapter import WRONG_SHAPE, Item, ModelReply, plain
from toolcast.providers.surrogates import repair
from toolcast.results.result import log

Input = str | Sequence[Any]
DEFAULT_MAX_TURNS = 10
_OUR_KEYS = {"model", "input", "messages", "tools", "tool_choice", "stream"}


class RunOptions(TypedDict, total=False):
    api: Literal["responses", "chat"]
    """Default "responses"."""
    max_turns: int
    """The most requests to the model. Default 10."""
    tool_choice: ToolChoice
    """One of "auto", "none", "required", a name, a list of names, or {"required": [names]}."""
    approve: Approve | None
    """Sees each valid call before it runs. Only True lets it; a string is the reason why not."""
    context: Context | None
    """Added to the toolsets' own, for this run."""
    max_parallel: int
    """The most calls that run at once. Default 8, or 1 if `parallel_tool_calls` is False."""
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
        extra = dict(options.get("request") or {})
        _check(options, extra)
        self.adapter = adapter = ADAPTERS[options.get("api", "responses")]
        self.batch = _batch(options, extra)
        self.run = Run(history=self._as_history(input))
        self.streams = stream
        self.finished = False
        choice = options.get("tool_choice", "auto")
        self._offer = Offer(tools, adapter, choice, options.get("search"))
        self._context = options.get("context")
        self._turns_left = options.get("max_turns", DEFAULT_MAX_TURNS)
        self._fixed = {"model": model, **extra, **adapter.defaults(extra, stream=stream)}
        if stream:
            self._fixed["stream"] = True
        self._held_by_server = 0  # How much of the history need not be sent again.
        self._call_ids: set[str] = set()
        for item in self.run.history:  # Tools that an earlier run found stay loaded.
            for call, _ in adapter.calls_in(item):
                self._call_ids.add(call.id)
                self._offer.search(call)

    def request(self) -> Item:
        new = self.run.history[self._held_by_server :]
        # As `tools=`, the SDK would walk each definition against its types: 5 ms for 100 tools.
        extra_body = {**(self._fixed.get("extra_body") or {}), **self._offer.request()}
        return {**self._fixed, self.adapter.history_key: new, "extra_body": extra_body}

    def read(self, reply: Any) -> list[Pending]:
        """Take the model's reply, and return its calls."""
        try:
            turn = self._turn = self.adapter.read(reply)
        except WRONG_SHAPE as error:
            raise self.failure(f"its reply has the wrong shape: {repr(reply)[:200]}") from error
        self.run.usage += turn.usage
        if turn.status == "failed":
            raise self.failure(turn.text)
        if turn.status == "completed" and self._ran_out_of_tokens(reply, turn):
            turn.status = "cut_off"
        self._make_call_ids_unique(turn)
        log.debug("The turn is %s, with %d calls", turn.status, len(turn.calls))
        return self._offer.dispatcher.prepare_turn(turn, self._context, self._offer.intercept)

    def record(self, calls: list[Pending]) -> None:
        """Add the turn and its results to the history together, so that no call is unanswered."""
        run, turn = self.run, self._turn
        run.history += turn.items
        if self._server_keeps_state():
            self._held_by_server = len(run.history)
            if "previous_response_id" in self._fixed:
                self._fixed["previous_response_id"] = turn.response_id
        run.history += result_items(self.adapter, turn, calls)
        run.calls += [pending.call for pending in calls]
        run.results += [pending.result for pending in calls]
        run.text, run.response_id = turn.text, turn.response_id

    def advance(self) -> None:
        """Move on to the next turn, or end the run."""
        turn = self._turn
        self._offer.next_turn()
        self._turns_left -= 1
        if turn.status == "completed" and turn.unanswered:
            log.warning("Only the application can answer: %s", ", ".join(turn.unanswered))
            self._end("needs_application")
        elif turn.status != "completed" or not (turn.calls or turn.server_continues):
            self._end(turn.status)
        elif not self._turns_left:
            self._end("max_turns")

    def lose_turn(self, outcome: RunOutcome) -> None:
        """End the run without a reply, so that no earlier turn's text passes for the answer."""
        self.run.text = ""
        self._end(outcome)

    def failure(self, why: object) -> RunError:
        self.lose_turn("failed")
        return RunError(f"The model's API failed: {why}", self.run)

    def _end(self, outcome: RunOutcome) -> None:
        log.info("The run ended: %s", outcome)
        self.run.outcome = outcome
        self.finished = True

    def _as_history(self, input: Input) -> list[Item]:
        if isinstance(input, str):
            return [{"role": "user", "content": repair(input)}]
        items = (dict(item) if isinstance(item, Mapping) else plain(item) for item in input)
        return [repair(self.adapter.as_input(item)) for item in items]

    def _make_call_ids_unique(self, turn: ModelReply) -> None:
        """Replace each id that is missing or already used, as compatible servers send them."""
        ids = []
        for call, _ in turn.calls:
            usable = call.id and call.id not in self._call_ids
            ids.append(call.id if usable else f"call_{os.urandom(12).hex()}")
            self._call_ids.add(ids[-1])
        if self._server_keeps_state():  # Its results must keep the ids that the server stored.
            pairs = zip(turn.calls, ids, strict=True)
            turn.calls = [(replace(call, id=new), item) for (call, item), new in pairs]
        else:
            self.adapter.set_call_ids(turn.items, ids)
            turn.calls = [call for item in turn.items for call in self.adapter.calls_in(item)]

    def _server_keeps_state(self) -> bool:
        chained = "previous_response_id" in self._fixed and self._fixed.get("store") is not False
        return chained or bool(self._fixed.get("conversation"))

    def _ran_out_of_tokens(self, reply: Item, turn: ModelReply) -> bool:
        """llama.cpp calls every turn completed, and has no field in which to say otherwise."""
        used_them_all = turn.usage.output_tokens == self._fixed.get("max_output_tokens")
        return used_them_all and "incomplete_details" not in reply


def _batch(options: RunOptions, request: Item) -> Batch:
    # A compatible server may send several calls though it was told not to.
    at_once = 1 if request.get("parallel_tool_calls") is False else DEFAULT_MAX_PARALLEL
    return Batch(
        options.get("approve"),
        options.get("max_parallel", at_once),
        options.get("call_timeout", DEFAULT_CALL_TIMEOUT),
    )


def _check(options: RunOptions, request: Item) -> None:
    if unknown := sorted(options.keys() - RunOptions.__annotations__):
        raise TypeError(f"Unknown option {unknown[0]!r}. The SDK's own go in request={{...}}.")
    if ours := sorted(request.keys() & _OUR_KEYS):
        raise ValueError(f"The loop sets {ours[0]!r} itself, so it cannot be in request.")
    if options.get("api", "responses") not in ADAPTERS:
        raise ValueError('api must be "responses" or "chat".')
    if options.get("max_turns", 1) < 1:
        raise ValueError("max_turns must be at least 1.")
