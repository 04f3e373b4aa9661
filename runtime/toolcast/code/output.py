"""What the model is told of a program: its result or error, what it printed and what it wrote.

    {"error": "KeyError: total (line 4: ...)", "printed": "2 orders\\n",
     "writes": {"made": {"update_order": [{"id": 7}]}, "unknown": {"update_order": [{"id": 8}]}}}

Only the result may become a digest. The rest is fitted here, and the writes get their room first.
A function returns only a body, so a header beside one, such as an ETag, is reported here too.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from toolcast import jsontext
from toolcast.dispatch.job import Job
from toolcast.dispatch.saving import may_have_written
from toolcast.errors import ToolError
from toolcast.results.result import CUT_MARK, log, start_of
from toolcast.results.write_back import Omissions
from toolcast.results.writer import Report

_MAX_SHOWN_VALUE = 40  # Characters of an argument.
_MAX_CALLS_WITH_HEADERS = 10
_KEYS_ROOM = len('{"result":,"printed":,"writes":}')
_DIGEST_ROOM = 130  # The least that a digest needs, with its note and its id.

_Arguments = dict[str, Any]


def report(
    outcome: Any, printed: str, jobs: Iterable[Job], max_output: int, headers: Mapping[str, Any]
) -> Report:
    """Return a program's output. `outcome` is its value or an exception, and `jobs` its calls."""
    error = outcome if isinstance(outcome, Exception) else None
    room = (
        max_output - _KEYS_ROOM - (0 if error else min(len(jsontext.dump(outcome)), _DIGEST_ROOM))
    )
    writes = _writes(jobs, min(room, max_output // 2))
    room -= len(jsontext.dump(writes))
    latest = dict([*headers.items()][-_MAX_CALLS_WITH_HEADERS:])
    while latest and len(jsontext.dump({"headers": latest})) > room // 4:
        del latest[next(iter(latest))]
    room -= len(jsontext.dump({"headers": latest})) if latest else 0
    content: dict[str, Any] = {"body": outcome}
    if isinstance(error, ToolError):
        content = {"error": _cut_to_fit(str(error), room * 2 // 3 if printed else room)}
    elif error:
        log.error("A program failed", exc_info=error)
        content = {"error": "It was stopped by an internal error."}
    omissions = Omissions()
    if printed:
        # A program that has no result answers with what it prints.
        content["printed"] = _cut_to_fit(printed, room if outcome is None else room // 3)
        omissions.add_cuts(content["printed"], printed)  # So that no write sends the part back.
    if writes:
        content["writes"] = writes
    if latest:
        content["headers"] = latest
    return Report(
        content, None if error else outcome, error, body_key="result", omissions=omissions
    )


def headers_in(shown: Mapping[str, Any], output: str) -> dict[str, str]:
    """Return the headers in a call's output that its body does not repeat.

    Those of a page are left out, since they are mostly about paging.
    """
    if "total" in shown or "next_page" in shown:
        return {}
    found = {"location": shown.get("location"), **shown.get("headers", {})}
    return {
        name: text for name, text in found.items() if text and output.count(jsontext.dump(text)) < 2
    }


def call_text(name: str, job: Job) -> str:
    keywords = (f"{key}={value!r}" for key, value in brief(arguments_of(job)).items())
    return f"{name}({', '.join(keywords)})"


def arguments_of(job: Job) -> _Arguments:
    return dict(jsontext.parse(job.call.arguments or "{}"))


def brief(arguments: Mapping[str, Any]) -> _Arguments:
    """Return arguments with only both ends of each long value, as paths often differ at the end."""
    shown, half = dict(arguments), _MAX_SHOWN_VALUE // 2
    for key, value in arguments.items():
        text = value if isinstance(value, str) else jsontext.dump(value)
        if len(text) > _MAX_SHOWN_VALUE:
            shown[key] = f"{text[:half]}…{text[-half:]}"
    return shown


def _writes(jobs: Iterable[Job], room: int) -> dict[str, Any]:
    """Say which writes were made and which may have been, as fully as `room` characters allow."""
    groups: dict[str, dict[str, list[_Arguments]]] = {}
    for job in tuple(jobs):
        if outcome := _outcome_of(job):
            groups.setdefault(outcome, {}).setdefault(job.call.name, []).append(arguments_of(job))
    forms = {
        outcome: list(_summaries_by_length(calls)) for outcome, calls in sorted(groups.items())
    }
    shown = {outcome: shorter.pop(0) for outcome, shorter in forms.items()}
    while len(jsontext.dump(shown)) > room:
        longest = max(shown, key=lambda outcome: len(jsontext.dump(shown[outcome])))
        shown[longest] = forms[longest].pop(0)
    return shown


def _outcome_of(job: Job) -> str | None:
    """Return "made" or "unknown" for a write, or None if a call changed nothing."""
    if job.call.read_only or not job.has_started:
        return None
    if not job.is_done:
        return "unknown"
    if job.result.ok:
        return "made"
    if may_have_written(job.result):  # A status of success counts, even if the body was lost.
        return "made" if 200 <= (job.result.status or 0) < 300 else "unknown"
    return None


def _summaries_by_length(calls: dict[str, list[_Arguments]]) -> Iterator[Any]:
    """Yield each function's calls by their arguments, then by one of those, and then as counts."""
    distinct = {name: _differences(arguments) for name, arguments in calls.items()}
    yield distinct
    yield {name: _most_distinct_argument(arguments) for name, arguments in distinct.items()}
    yield {name: len(arguments) for name, arguments in calls.items()}
    yield sum(map(len, calls.values()))


def _differences(calls: list[_Arguments]) -> list[_Arguments]:
    """Return each call's arguments briefly, without those that several calls all share."""
    shared = {
        key
        for key, value in calls[0].items()
        if len(calls) > 1 and all(key in call and call[key] == value for call in calls)
    }
    shown = [{key: value for key, value in call.items() if key not in shared} for call in calls]
    return list(map(brief, shown if any(shown) else calls))


def _most_distinct_argument(calls: list[_Arguments]) -> list[Any]:
    """Return the values of the argument that tells the most calls apart."""
    columns = ([call.get(key) for call in calls] for key in calls[0] or [""])
    return max(columns, key=lambda values: len(set(map(repr, values))))


def _cut_to_fit(text: str, room: int) -> str:
    return (
        text
        if len(jsontext.dump(text)) <= room
        else start_of(text, room - len(CUT_MARK)) + CUT_MARK
    )
