"""Runs one program: makes its calls as inner jobs, and reports what it returned and wrote.

Each call takes the way of a direct one, through the dispatcher and the host's scheduler. A paused
call ends the program. On resume it starts again from the top, with the saved jobs as its log:

    first run    list_orders(), sent          update_order(id=7), paused
    resumed      list_orders(), from the log  update_order(id=7), sent as it was approved

So no request is repeated, and a program that asks for anything else is stopped.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from toolcast import jsontext
from toolcast.code.functions import ALL_ITEMS, EACH, Function, Functions
from toolcast.code.sandbox import CallFailed, Limits, Sandbox, as_json
from toolcast.concurrency import threads
from toolcast.dispatch.job import Job, State, Suspended, current_call
from toolcast.dispatch.pages import PageWalk, body_of
from toolcast.dispatch.saving import may_have_written
from toolcast.errors import ToolError
from toolcast.http.cursors import items_of
from toolcast.prose import excerpt
from toolcast.results.report import Report
from toolcast.results.result import Result, log
from toolcast.results.shorten import shorten_text

MAX_LOG_CHARACTERS = 16 * 2**20
"""The most that a paused program's calls and replies may add to a saved state."""

_MAX_SHOWN_VALUE = 40  # Characters of an argument, in a report of writes or failures.
_MAX_SHOWN_FAILURES = 3
_MAX_FAILURE = 1_500


@dataclass
class Program:
    """One run of a program, as the job of a `run_code` call."""

    functions: Functions
    limits: Limits
    job: Job
    max_output: int
    _made: int = 0  # Its calls so far. While the job has more, they are being replayed.

    def run(self, code: str) -> Report:
        """Run the code to its end. Only a pause is raised, and any failure is reported."""
        job = self.job
        sandbox = Sandbox(self.limits, job.checkpoint, max_printed=self.max_output + 1)
        sandbox.is_replaying = lambda: self._made < len(job.inner_jobs)
        job.on_abandon.append(sandbox.kill)
        names = {*self.functions.by_name, ALL_ITEMS, EACH}
        try:
            value = sandbox.run(code, self.functions.check(code), names, self._call)
            if sandbox.is_replaying():
                raise _diverged()
            outcome = as_json(value, is_argument=False)
        except _Paused:
            raise Suspended(sandbox.checkpoint) from None
        except (ToolError, TypeError) as error:
            outcome = ToolError(str(error))
        except Exception as error:  # The model must still learn of the writes.
            outcome = error
        return report(job, outcome, sandbox.printed, self.max_output)

    def _call(self, name: str, positional: Sequence[Any], keywords: dict[str, Any]) -> Any:
        if name == EACH:
            match [*positional, *keywords.values()]:
                case [function, list() | tuple() as calls]:
                    return self._each(self._function(function), calls)
            raise TypeError("each takes a function and a list of dicts of its arguments.")
        if len(positional) != (name == ALL_ITEMS):
            wanted = "a function, and then only" if name == ALL_ITEMS else "only"
            raise TypeError(f"{name} takes {wanted} keyword arguments.")
        if name == ALL_ITEMS:
            return self._all_items(self._function(positional[0]), keywords)
        return self._each(self.functions.by_name[name], [keywords])[0]

    def _function(self, name: object) -> Function:
        if not isinstance(name, str) or name not in self.functions.by_name:
            raise TypeError("The first argument must be one of the API's functions.")
        return self.functions.by_name[name]

    def _each(self, function: Function, calls: Sequence[Any]) -> list[Any]:
        jobs = self._run(function, calls)
        failures = [(index, job) for index, job in enumerate(jobs) if not job.result.ok]
        if len(jobs) == 1 and failures:
            raise CallFailed(f"{function.name} failed: {_failure_of(jobs[0])}")
        if failures:
            causes = [failure for failure in failures if failure[1].result.output != _NOT_STARTED]
            details = (
                f"At index {index}, with {jsontext.dump(_brief(_arguments_of(job)))}: "
                f"{_failure_of(job)}"
                for index, job in causes[:_MAX_SHOWN_FAILURES]
            )
            counts = f"{len(causes)} of {len(jobs)} calls of {function.name} failed"
            others = "None was started." if len(causes) < len(failures) else "The others ran."
            raise CallFailed(" ".join([f"{counts}. {others}", *details]))
        return [_body_of(job.result) for job in jobs]

    def _all_items(self, function: Function, keywords: dict[str, Any]) -> list[Any]:
        (job,) = self._run(function, [keywords])
        walk, items = PageWalk(), []
        while True:
            try:
                if walk.add(job):
                    items += _items_of(function, job.result)
                following = walk.next_job(self.functions.dispatcher, job, self._next_id())
            except Exception as error:
                why = error if job.result.ok else _failure_of(job)
                raise CallFailed(f"all_items({function.name}) failed: {why}") from None
            if following is None:
                return items
            self._require_room(1)
            self._schedule([job := self._add(following)])

    def _run(self, function: Function, calls: Sequence[Any]) -> list[Job]:
        """Make some calls as one turn, and return their finished jobs."""
        if not all(isinstance(keywords, dict) for keywords in calls):
            raise TypeError("each takes a function and a list of dicts of its arguments.")
        self._require_room(len(calls))
        arguments = [function.plain_arguments(item) for item in as_json(calls, is_argument=True)]
        caller = replace(self.job.caller, takes_whole_results=True)
        prepare = partial(self.functions.dispatcher.prepare_arguments, function.tool.spec.name)
        jobs = [self._add(prepare(each, caller, call_id=self._next_id())) for each in arguments]
        if any(job.tool is None for job in jobs):
            # After a slip, half of a batch would be harder to put right than none of it.
            for job in (job for job in jobs if job.state is not State.DONE):
                job.settle(Result(output=_NOT_STARTED, error=ToolError("The call did not run.")))
        self._schedule(jobs)
        return jobs

    def _require_room(self, count: int) -> None:
        if self._made + count > self.limits.max_calls:
            raise ToolError(
                f"The program was stopped, because it may make at most {self.limits.max_calls} "
                "calls. Ask for larger pages, or do the rest in another program."
            )

    def _next_id(self) -> str:
        return f"{current_call().id}_{self._made + 1}"

    def _add(self, job: Job) -> Job:
        """Make a job the program's next call. On a replay, it gets its saved verdict or result."""
        jobs = self.job.inner_jobs
        if self._made == len(jobs):
            jobs.append(job)
        else:
            logged = jobs[self._made]
            if (job.call.name, job.call.arguments) != (logged.call.name, logged.call.arguments):
                raise _diverged()
            assert self.job.resumption is not None
            self.job.resumption.of_inner(self._made).apply(job)
            jobs[self._made] = job
        self._made += 1
        return job

    def _schedule(self, jobs: list[Job]) -> None:
        """Approve and run jobs by the rules of the host. Raises _Paused if one waits."""
        scheduler = self.job.scheduler
        assert scheduler is not None
        if loop := threads.calling_loop():
            import asyncio

            running = asyncio.run_coroutine_threadsafe(scheduler.arun(jobs), loop)
            self.job.on_abandon.append(running.cancel)
            running.result()
        else:
            scheduler.run(jobs)
        if not any(job.is_paused for job in jobs):
            return
        sizes = (len(job.call.arguments) + len(job.result.output) for job in self.job.inner_jobs)
        if sum(sizes) > MAX_LOG_CHARACTERS:
            raise ToolError(
                "The program was stopped at a call that needs a person's approval, because it "
                f"has read too much to be saved: over {MAX_LOG_CHARACTERS // 2**20} MiB. That call "
                "did not run. Return what it needs, and make it in another program."
            )
        raise _Paused


class _Paused(BaseException):
    """Leaves the sandbox without an answer, because a call waits for a person."""


_NOT_STARTED = jsontext.dump({"error": "The call did not run, because another one is invalid."})


def report(job: Job, outcome: Any, printed: str, max_output: int) -> Report:
    """Return what the model is told of a program. `outcome` is its value, or an exception."""
    error = outcome if isinstance(outcome, Exception) else None
    content: dict[str, Any] = {"body": outcome}
    if isinstance(error, ToolError):
        content = {"error": _within(str(error), max_output // 4)}
    elif error:
        log.error("A program failed", exc_info=error)
        content = {"error": "The program was stopped by an internal error."}
    writes = _writes(job.inner_jobs, max_output // 2)
    if printed:
        room = (max_output - len(jsontext.dump(writes))) // (2 if outcome is None else 4)
        content["printed"] = _within(printed, room)
    if writes:
        content["writes"] = writes
    return Report(content, None if error else outcome, error, body_key="result")


def _writes(jobs: Iterable[Job], room: int) -> dict[str, Any]:
    """Say which writes were made and which may have been, as fully as `room` characters allow.

    For example: `{"made": {"update_order": [{"id": 7}, {"id": 8}]}}`.
    """
    groups: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for job in tuple(jobs):
        has_effect = job.result.ok or may_have_written(job.result)
        if job.has_started and not job.call.read_only and has_effect:
            is_made = job.result.ok or 200 <= (job.result.status or 0) < 300
            key = "made" if is_made else "unknown", job.call.name
            groups.setdefault(key, []).append(_arguments_of(job))
    writes: dict[str, Any] = {}
    summaries: list[Callable[[list[dict[str, Any]]], Any]] = [_differences, _first_difference, len]
    for summary in summaries:
        for (outcome, name), calls in groups.items():
            writes.setdefault(outcome, {})[name] = summary(calls)
        if len(jsontext.dump(writes)) <= room:
            break
    return writes


def _differences(calls: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return each call's arguments briefly, without those that several calls all share."""
    shared = {
        key
        for key, value in calls[0].items()
        if len(calls) > 1 and all(key in call and call[key] == value for call in calls)
    }
    shown = [{key: value for key, value in call.items() if key not in shared} for call in calls]
    return list(map(_brief, shown if any(shown) else calls))


def _first_difference(calls: list[dict[str, Any]]) -> list[Any]:
    return [next(iter(call.values()), None) for call in _differences(calls)]


def _brief(arguments: Mapping[str, Any]) -> dict[str, Any]:
    texts = {
        key: value if isinstance(value, str) else jsontext.dump(value)
        for key, value in arguments.items()
    }
    return {
        key: arguments[key] if len(text) <= _MAX_SHOWN_VALUE else excerpt(text, _MAX_SHOWN_VALUE)
        for key, text in texts.items()
    }


def _arguments_of(job: Job) -> dict[str, Any]:
    return dict(jsontext.parse(job.call.arguments))


def _failure_of(job: Job) -> str:
    return excerpt(job.result.output, _MAX_FAILURE)


def _body_of(result: Result) -> Any:
    """Return what a function gives the program: the body, or what stands for a missing one."""
    shown = jsontext.parse(result.output)
    if result.status is None:  # A Python function's value.
        return shown
    details = {key: value for key, value in shown.items() if key != "status"}
    if result.incomplete:  # The start of a stream must not pass for the whole of it.
        return details
    return shown["body"] if "body" in shown else details.get("binary", details or None)


def _items_of(function: Function, result: Result) -> list[Any]:
    items = items_of(body_of(result))
    if items is None:
        raise ToolError(f"The reply is not one list. Call {function.name} itself.")
    return list(items)


def _within(text: str, room: int) -> str:
    return text if len(jsontext.dump(text)) <= room else shorten_text(text, room)


def _diverged() -> ToolError:
    return ToolError(
        "The program was stopped, because after the pause it did not make the same calls as "
        "before. The calls that waited did not run."
    )
