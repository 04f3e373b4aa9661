"""Runs one call at a time for a host with its own loop, such as MCP or an agent framework.

A framework pauses a run and collects a person's answer by its own means. What an answer allows is
decided here, in the same way for all of them:

    The person       The hook, asked again    The call
    denied           is not asked             does not run
    approved         denies                   does not run
    approved         approves or pauses       runs, if it is still the call that was shown
    has not answered approves, denies, pauses runs, does not run, waits

So an adapter has three duties. It stores the `fingerprint` of a paused call inside the framework's
own saved state, it gives that back with the `Answer`, and it runs no write twice.
"""

import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from toolcast.dispatch.job import Approve, Job, State
from toolcast.dispatch.saving import changed_facts, deny_as_changed, hash_facts
from toolcast.dispatch.scheduler import Scheduler
from toolcast.dispatch.tool import Caller, LoadedTool
from toolcast.dispatch.toolset import Toolset, dispatcher_of
from toolcast.errors import ToolError
from toolcast.package.options import Context
from toolcast.results.result import Result, log
from toolcast.results.write_back import EarlierOutputs

_NOT_ON_RECORD = (
    "The call did not run, because there is no record of what was approved. "
    "If it is still needed, call it again."
)


class Fingerprint(TypedDict):
    """Hashes of what a call would do. It is stored in users' paused runs, so its form is fixed."""

    salt: str
    hashes: dict[str, str]


@dataclass(frozen=True)
class Answer:
    """What a person decided, through the framework's own approval."""

    verdict: bool | str
    shown: Fingerprint | None
    """Of the call when it was paused. None if it never was, or if the record is lost."""

    is_standing: bool = False
    """Whether the person approved every call of the tool, so that this one was never shown."""

    before_edit: Job | None = None
    """The call as it was shown, if the person has edited its arguments or the host rounded them."""


class HostedTools:
    """A toolset in one dialect, with `read_result` and the options that its host was given.

    An adapter calls `prepare`, `decide` and then `run`. If the job is paused after `decide`, it
    may ask a person instead. `run` denies a job that is still paused.
    """

    def __init__(
        self,
        tools: Toolset,
        *,
        plain: bool,
        approve: Approve | None,
        context: Callable[[Any], Context],
        call_timeout: float | None,
        shares_context: bool = True,
        extra_tools: Iterable[LoadedTool] = (),
    ) -> None:
        self.dispatcher = (
            dispatcher_of(tools).in_dialect(plain).with_reader.with_tools(*extra_tools)
        )
        self.has_hook = approve is not None
        self._scheduler = Scheduler(approve, timeout=call_timeout)
        self._context = context
        self._shares_context = shares_context

    def prepare(
        self,
        name: str,
        arguments: str | Mapping[str, Any],
        host_context: object,
        *,
        call_id: str = "",
        scope: object = None,
        peers: Iterable["HostedTools"] = (),
        history: Callable[[], Iterable[object]] = tuple,
    ) -> Job:
        """Decode and validate a call.

        `peers` are the agent's other toolsets. It has room for one tool named `read_result`, so
        that one also reads their results, each with its own toolset's context. `history` returns
        the outputs of the conversation's earlier calls.
        """
        peers = list(peers)
        packages = [package for peer in peers for package in peer.dispatcher.packages]
        caller = Caller(
            self._context(host_context),
            scope,
            packages=packages,
            shares_context=self._shares_context,
            earlier_outputs=EarlierOutputs(history),
        )
        job = self.dispatcher.prepare_arguments(name, arguments, caller, call_id=call_id)
        if job.tool and job.tool is self.dispatcher.reader and not _finds_its_result(job):
            others = (peer for peer in peers if peer.dispatcher.reader)
            jobs = (peer.prepare(name, arguments, host_context, call_id=call_id) for peer in others)
            return next(filter(_finds_its_result, jobs), job)
        return job

    def decide(self, job: Job, answer: Answer | None = None) -> None:
        """Approve, deny or pause a job, from the hook's verdict and a person's answer."""
        _deny_if_refused_or_changed(job, answer)
        self._scheduler.ask([job])
        _lift_pause(job, answer)

    async def adecide(self, job: Job, answer: Answer | None = None) -> None:
        _deny_if_refused_or_changed(job, answer)
        await self._scheduler.aask([job])
        _lift_pause(job, answer)

    def run(self, job: Job) -> Result:
        """Run a job if it is approved, and return its result. A new job is decided first."""
        self._scheduler.run([job])
        return job.result

    async def arun(self, job: Job) -> Result:
        await self._scheduler.arun([job])
        return job.result


def fingerprint(job: Job) -> Fingerprint:
    salt = secrets.token_hex(16)
    return {"salt": salt, "hashes": hash_facts(job, salt)}


def _finds_its_result(reading: Job) -> bool:
    packages = reading.tool.packages if reading.tool else ()
    stores = (package.store_of(reading.caller) for package in packages)
    return any(store.has(reading.keywords["result_id"]) for store in stores)


def _deny_if_refused_or_changed(job: Job, answer: Answer | None) -> None:
    if answer is None or job.state is State.DONE:
        return
    if answer.verdict is not True:
        job.judge(answer.verdict)
    elif shown := answer.shown:
        valid = [form for form in (job, answer.before_edit) if form and form.tool]
        changes = [changed_facts(form, shown["salt"], shown["hashes"]) for form in valid]
        if all(changes):
            deny_as_changed(job, changes[-1])


def _lift_pause(job: Job, answer: Answer | None) -> None:
    """Let an approval stand in for the question that the hook wants to ask."""
    if answer is None or not job.is_paused:
        return
    if answer.shown or answer.is_standing:
        job.judge(True)
    else:
        log.warning("%s did not run. The saved run has lost its fingerprint.", job.call.name)
        job.deny(ToolError(_NOT_ON_RECORD))


def context_from(given: object) -> dict[str, Any]:
    """Return a framework's context as ours: a mapping's items, or an object's public attributes."""
    if isinstance(given, Mapping):
        return dict(given)
    names = [*getattr(given, "__dict__", ()), *getattr(given, "__dataclass_fields__", ())]
    names += getattr(given, "_fields", ())  # A named tuple's.
    return {name: getattr(given, name) for name in names if not name.startswith("_")}
