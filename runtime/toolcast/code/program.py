"""Runs one program, and makes its calls as inner jobs.

Each call takes the way of a direct one, through the dispatcher and the host's scheduler. A paused
call ends the program. On resume it starts again from the top, with the saved jobs as its log:

    first run    list_orders(), sent          update_order(id=7), paused
    resumed      list_orders(), from the log  update_order(id=7), sent as it was approved

So no request is repeated, and a program that asks for anything else is stopped.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial
from typing import Any

from toolcast import concurrency, jsontext
from toolcast.code.functions import ALL_ITEMS, EACH, Function, Functions
from toolcast.code.output import arguments_of, brief, call_text, headers_in
from toolcast.code.sandbox import CallFailed, Misuse, Sandbox, as_json
from toolcast.concurrency import current_deadline
from toolcast.dispatch.job import Job, Suspended, current_call
from toolcast.dispatch.pages import PageWalk
from toolcast.dispatch.saving import MAX_LOG_CHARACTERS, is_too_large_to_save
from toolcast.errors import ToolError
from toolcast.http.cursors import page_items
from toolcast.prose import excerpt
from toolcast.results.result import Result, body_of, failed, parsed_output

_MAX_SHOWN_FAILURES = 3
_MAX_FAILURE = 1_500  # Characters.
_EACH_USAGE = (
    "Give each a function and a list of dicts, with all of one call's arguments in a dict."
)
_DIVERGED = (
    "The program was stopped, because after the pause it did not make the same calls as before. "
    "The calls that waited did not run."
)


class Program:
    """One run of a program, as the job of a `run_code` call."""

    def __init__(self, functions: Functions, sandbox: Sandbox, job: Job) -> None:
        self._functions, self._sandbox, self._job = functions, sandbox, job
        self._made = 0  # Its calls so far. While the job has more, they are being replayed.
        self.headers: dict[str, Any] = {}  # By call: those that a reply had beside its body.

    def run(self, code: str) -> Any:
        """Return the code's value as JSON data, or the exception that ended it. A pause raises."""
        self._job.on_abandon += [self._sandbox.kill, partial(_drop, self._job.inner_jobs)]
        self._job.failures = (Exception,)  # An `approve` hook may exit, as for a direct call.
        try:
            probes = self._functions.check(code)
            value = self._sandbox.run(
                code, probes, self._functions.names, self._call, self._is_replaying
            )
            if self._is_replaying():
                raise ToolError(_DIVERGED)
            return as_json(value, is_argument=False)
        except Exception as error:  # Whatever it is, the model must still learn of the writes.
            _drop(self._job.inner_jobs)
            return error

    def _is_replaying(self) -> bool:
        return self._made < len(self._job.inner_jobs)

    def _call(self, name: str, positional: Sequence[Any], keywords: dict[str, Any]) -> Any:
        if name not in (ALL_ITEMS, EACH):
            if positional:
                raise Misuse(f"{name} takes only keyword arguments.")
            return self._each(self._functions.by_name[name], [keywords])[0]
        first, *others = positional or [keywords.pop("function", None)]
        function = self._functions.by_name.get(first) if isinstance(first, str) else None
        if function is None:
            raise Misuse(f"Give {name} one of the API's functions first, without calling it.")
        if name == ALL_ITEMS:
            if others:
                raise Misuse("all_items takes a function, and then only keyword arguments.")
            return self._all_items(function, keywords)
        match [*others, *keywords.values()]:
            case [[*calls]] if all(isinstance(call, dict) for call in calls):
                return self._each(function, calls)
        raise Misuse(_EACH_USAGE)

    def _each(self, function: Function, calls: Sequence[Any]) -> list[Any]:
        jobs = self._run(function, calls)
        if all(job.result.ok for job in jobs):
            return [self._value_of(function, job) for job in jobs]
        if len(jobs) == 1:
            raise CallFailed(f"{function.name} failed: {_failure_of(jobs[0])}")
        causes = _invalid(jobs) or [job for job in jobs if not job.result.ok]
        succeeded = sum(job.result.ok for job in jobs)
        others = f"{succeeded} succeeded" if any(job.has_started for job in jobs) else "none ran"
        details = (
            f"At index {jobs.index(job)}, with {jsontext.dump(brief(arguments_of(job)))}: "
            f"{_failure_of(job)}"
            for job in causes[:_MAX_SHOWN_FAILURES]
        )
        counts = f"{len(causes)} of {len(jobs)} calls of {function.name} failed, and {others}."
        raise CallFailed(" ".join([counts, *details]))

    def _value_of(self, function: Function, job: Job) -> Any:
        """Return what a function gives the program: the body, or what stands for a missing one."""
        result = job.result
        shown = parsed_output(result.output)
        if result.status is None:  # A Python function's value.
            match shown:
                case {"binary": {"media_type": _, "bytes": _} as file} if len(shown) == 1:
                    return file
            return shown
        del shown["status"]
        body = {"body": shown["body"]} if "body" in shown else {}
        # A file may be readable, and a server may label its declared JSON as a file.
        if "binary" in shown and not (function.reply and isinstance(body.get("body"), dict | list)):
            return shown["binary"] | body
        if not body or result.incomplete:  # The start of a stream must not pass for the whole.
            return shown or None
        if headers := headers_in(shown, result.output):
            self.headers[call_text(function.name, job)] = headers
        return shown["body"]

    def _all_items(self, function: Function, keywords: dict[str, Any]) -> list[Any]:
        (job,) = self._run(function, [keywords])
        walk, items = PageWalk(), []
        while True:
            try:
                if walk.add(job):
                    items += _items_in(function, job.result)
                following = walk.next_job(self._functions.dispatcher, job, self._next_id())
            except Exception as error:
                if job.result.ok and not isinstance(error, ToolError):
                    raise
                why = error if job.result.ok else _failure_of(job)
                raise CallFailed(f"all_items({function.name}) failed: {why}") from None
            if following is None:
                return items
            self._require_room(1)
            self._schedule([job := self._add(following)])

    def _run(self, function: Function, calls: Sequence[Any]) -> list[Job]:
        """Make some calls as one turn, and return their finished jobs."""
        self._require_room(len(calls))
        arguments = [function.plain_arguments(item) for item in as_json(calls, is_argument=True)]
        caller = replace(self._job.caller, is_program=True)
        prepare = partial(self._functions.dispatcher.prepare_arguments, function.tool.spec.name)
        jobs = [self._add(prepare(call, caller, call_id=self._next_id())) for call in arguments]
        if _invalid(jobs):  # Half of a batch would be harder to put right than none of it.
            _drop(jobs)
        self._schedule(jobs)
        return jobs

    def _require_room(self, count: int) -> None:
        if self._made + count > (limit := self._sandbox.limits.max_calls):
            raise ToolError(
                f"The program was stopped, because it may make at most {limit} calls. "
                "Ask for larger pages, or do the rest in another program."
            )

    def _next_id(self) -> str:
        return f"{current_call().id}_{self._made + 1}"

    def _add(self, job: Job) -> Job:
        """Make a job the program's next call. On a replay, it gets its saved verdict or result."""
        jobs = self._job.inner_jobs
        if self._is_replaying():
            logged = jobs[self._made].call
            if (job.call.name, job.call.arguments) != (logged.name, logged.arguments):
                raise ToolError(_DIVERGED)
            assert self._job.resumption is not None
            self._job.resumption.of_inner(self._made).apply(job)
            jobs[self._made] = job
        else:
            jobs.append(job)
        self._made += 1
        return job

    def _schedule(self, jobs: list[Job]) -> None:
        """Approve and run jobs by the rules of the host. Raises Suspended if one waits."""
        scheduler = self._job.scheduler
        assert scheduler is not None
        if concurrency.calling_loop():
            running = concurrency.start_task(scheduler.arun(jobs))
            self._job.on_abandon.append(running.cancel)
            if self._job.is_done:  # It was abandoned a moment ago.
                running.cancel()
            try:
                running.result()
            except CancelledError:
                raise ToolError(current_deadline().explain()) from None
        else:
            scheduler.run(jobs)
        if not any(job.is_paused for job in jobs):
            return
        if is_too_large_to_save(self._job):
            raise ToolError(
                "The program was stopped at a call that needs a person's approval, because it "
                f"has read too much to be saved: over {MAX_LOG_CHARACTERS // 2**20} MiB. That call "
                "did not run. Return what it needs, and make it in another program."
            )
        raise Suspended(self._sandbox.checkpoint)


def _invalid(jobs: Iterable[Job]) -> list[Job]:
    return [job for job in jobs if job.tool is None and not job.has_started]


def _drop(jobs: Iterable[Job]) -> None:
    """End the jobs that have not started, so that they never do and nobody is asked about them."""
    for job in tuple(jobs):
        if not (job.has_started or job.is_done):
            job.settle(failed(ToolError("The call did not run.")))


def _failure_of(job: Job) -> str:
    shown = parsed_output(job.result.output)
    return excerpt(shown["error"] if list(shown) == ["error"] else job.result.output, _MAX_FAILURE)


def _items_in(function: Function, result: Result) -> list[Any]:
    if (items := page_items(body_of(result))) is None:
        raise ToolError(f"The reply is not one list. Call {function.name} itself.")
    return items
