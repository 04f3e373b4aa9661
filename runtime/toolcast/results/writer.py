"""Turns what a call produced into a `Result`, whose output fits the size that a model may read."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from toolcast import jsontext
from toolcast.results.fields import only_fields
from toolcast.results.masking import masked
from toolcast.results.report import Report
from toolcast.results.result import DEFAULT_MAX_OUTPUT, Result, failed

_ENDS_WITH_ID = re.compile(r'\.","result_id":"[0-9a-f]{24}"}$')


@dataclass(frozen=True)
class ResultWriter:
    """Writes a result: it keeps the chosen fields, masks secrets, and fits what is left."""

    max_output: int = DEFAULT_MAX_OUTPUT
    fields: Sequence[Sequence[str]] = ()
    """The only paths of a successful body that the model may see. Empty means all of them."""
    store: Callable[[str], str | None] | None = None
    """Stores the JSON text of a body that does not fit, and returns its id."""
    is_whole: bool = False
    """True for a program, which takes a successful result of any size."""

    def write(self, report: Report) -> Result:
        report = _masked(self._with_chosen_fields(report))
        shown = report.content["body"] if report.is_bare else report.content
        limit = min(self.max_output, report.max_output or self.max_output)
        if report.is_fitted or (self.is_whole and report.error is None):
            whole: str | None = jsontext.dump(shown)
        else:
            whole = _text_within(shown, limit)
        result: Result = Result(
            # No model API accepts half of a surrogate pair.
            output=(whole or self._digest(report, limit)).encode(errors="replace").decode(),
            value=report.value,
            error=report.error,
            status=report.status,
            headers=report.headers,
        )
        # A whole output holds the content already, where the application cannot change it.
        kept = replace(report, content={} if whole else report.content, text=None)
        object.__setattr__(result, "_report", kept)
        return result

    def write_error(self, error: Exception) -> Result:
        return failed(error, self.max_output)

    def _with_chosen_fields(self, report: Report) -> Report:
        if not self.fields or report.error is not None or "body" not in report.content:
            return report
        body = only_fields(report.content["body"], self.fields)
        return replace(report, content={**report.content, "body": body}, text=None)

    def _digest(self, report: Report, limit: int) -> str:
        from toolcast.results.digest import digest  # Imported on use, for a quick start.

        content = dict(report.content)
        if self.store and "body" in content:
            result_id = self.store(report.text or jsontext.dump(content["body"]))
            content |= {"result_id": result_id} if result_id else {}
        return jsontext.dump(digest(content, limit))


def _masked(report: Report) -> Report:
    """Return a report without the running call's secrets."""
    content = {
        key: masked(value, report.text if key == "body" else None)
        for key, value in report.content.items()
    }
    is_as_parsed = content.get("body") is report.content.get("body")
    return replace(report, content=content, text=report.text if is_as_parsed else None)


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
