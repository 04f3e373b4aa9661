"""The options of a run."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict, cast

from toolcast.dispatch.job import Approve
from toolcast.dispatch.scheduler import DEFAULT_CALL_TIMEOUT, DEFAULT_MAX_PARALLEL, Scheduler
from toolcast.loop.tools import Search, ToolChoice
from toolcast.package.options import Context
from toolcast.providers import ADAPTERS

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
