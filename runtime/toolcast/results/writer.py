"""Turns what a call produced into a `Result`, whose output fits the size that a model may read."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from toolcast import jsontext
from toolcast.results.fields import only_fields
from toolcast.results.report import Report
from toolcast.results.result import DEFAULT_MAX_OUTPUT, Result, failed

_ENDS_WITH_ID = re.compile(r'\.","result_id":"[0-9a-f]{24}"}$')


@dataclass(frozen=True)
class ResultWriter:
    """Writes the result of one call. Make it when the call starts, since it measures the time."""

    max_output: int = DEFAULT_MAX_OUTPUT
    fields: Sequence[Sequence[str]] = ()
    """The only paths of a successful body that the model may see. Empty means all of them."""
    store: Callable[[str], str | None] | None = None
    """Stores the JSON text of a body that does not fit, and returns its id."""
    call_id: str = ""
    started: float = field(default_factory=time.perf_counter)

    def write(self, report: Report) -> Result:
        duration = time.perf_counter() - self.started
        if self.fields and report.error is None and "body" in report.content:
            body = only_fields(report.content["body"], self.fields)
            report = replace(report, content={**report.content, "body": body}, text=None)
        limit = min(self.max_output, report.max_output or self.max_output)
        whole = _text_within(report.content["body"] if report.is_bare else report.content, limit)
        result: Result = Result(
            # No model API accepts half of a surrogate pair.
            output=(whole or self._digest(report, limit)).encode(errors="replace").decode(),
            value=report.value,
            error=report.error,
            status=report.status,
            headers=report.headers,
            call_id=self.call_id,
            duration=duration,
        )
        if not whole and report.status is not None and not report.max_output:
            object.__setattr__(result, "_digested", report.content)
        return result

    def write_error(self, error: Exception) -> Result:
        duration = time.perf_counter() - self.started
        return replace(failed(error, self.max_output), call_id=self.call_id, duration=duration)

    def _digest(self, report: Report, limit: int) -> str:
        from toolcast.results.digest import digest  # Imported on use, for a quick start.

        content = dict(report.content)
        if self.store and "body" in content:
            result_id = self.store(report.text or jsontext.dump(content["body"]))
            content |= {"result_id": result_id} if result_id else {}
        return jsontext.dump(digest(content, limit))


def _text_within(value: Any, limit: int) -> str | None:
    """Return a value's JSON text, or None if it has more than `limit` characters."""
    return text if _may_fit(value, limit) and len(text := jsontext.dump(value)) <= limit else None


def _may_fit(value: Any, room: int) -> bool:
    """Say whether a value's JSON could fit. Unlike writing it, this stops early for a large one."""
    waiting = [value]
    while waiting and room >= 0:
        value = waiting.pop()
        if isinstance(value, str | list | dict):
            room -= len(value)
            if room >= 0 and not isinstance(value, str):
                waiting += value.values() if isinstance(value, dict) else value
    return room >= 0


def has_result_id(output: object) -> bool:
    """Say whether a call's output is a digest that `read_result` can continue."""
    return isinstance(output, str) and bool(_ENDS_WITH_ID.search(output[-50:]))
