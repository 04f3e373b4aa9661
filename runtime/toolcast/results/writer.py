"""Turns what a call produced into a `Result`, whose output fits the size that a model may read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from toolcast import jsontext
from toolcast.results.files import File, viewable
from toolcast.results.masking import masked, masked_texts
from toolcast.results.report import Report
from toolcast.results.result import Result, failed
from toolcast.results.shorten import CUT
from toolcast.results.store import UserStore
from toolcast.results.write_back import Omissions
from toolcast.schema.paths import ANY_KEY

_NOT_JSON = "The body is not shown. Only some of its fields may be, and it is not JSON."


@dataclass(frozen=True)
class ResultWriter:
    """Writes the result of one call.

    It keeps the chosen fields, gives files their handles, masks secrets, and makes a digest of
    what does not fit. What it masked or cut is remembered, so that no write sends it back.
    """

    store: UserStore
    max_output: int
    fields: Sequence[Sequence[str]] = ()
    """The only paths of a successful body that the model may see. Empty means all of them."""
    can_read_results: bool = False
    """Whether the model has `read_result`. Only then is a body that does not fit stored."""
    shows_media: bool = False
    is_whole: bool = False
    """True for a program, which takes a successful result of any size."""

    def write(self, given: Report) -> Result:
        files: list[File] = []
        report = given = self._with_chosen_fields(given)
        if report.has_files:
            report = replace(report, content=self._described(report.content, files))
        report = _masked(report)
        whole = self._whole_output(report)
        omissions = report.omissions or Omissions()
        output = whole or self._digest(report, omissions)
        if not report.is_fitted and CUT in (whole or report.text or output):
            omissions.add_own_marks(report.content.get("body"))
        omissions.add_masks(masked_texts())
        self.store.remember(omissions)
        is_shown = self.shows_media and report.error is None
        result: Result = Result(
            # No model API accepts half of a surrogate pair.
            output=output.encode(errors="replace").decode(),
            value=report.value,
            error=report.error,
            status=report.status,
            headers=report.headers,
            content=report.raw,
            incomplete=report.is_incomplete,
            _page=report.page,
            media=tuple(filter(None, map(viewable, files))) if is_shown else (),
        )
        # A whole output holds the content already, where the application cannot change it.
        content = {} if whole else report.content
        if "binary" in given.content:  # The file gets a new handle if the result is passed on.
            content = {**report.content, "binary": given.content["binary"]}
        kept = replace(report, content=content, text=None, omissions=None)
        vars(result).update(_report=kept, _omissions=omissions)
        return result

    def write_error(self, error: Exception) -> Result:
        return failed(error, self.max_output)

    def _with_chosen_fields(self, report: Report) -> Report:
        if not self.fields or report.error is not None or "body" not in report.content:
            return report
        content = dict(report.content)
        try:
            body = content.pop("body")
            body = _parse_leniently(body) if isinstance(body, str) else body
            content["body"] = _only_fields(body, self.fields)
        except ValueError:
            content["note"] = _NOT_JSON
        return replace(
            report, content=content, text=None, is_bare=report.is_bare and "body" in content
        )

    def _described(self, value: Any, files: list[File]) -> Any:
        """Return a value with a description in place of each file, and add those to `files`."""
        if isinstance(value, dict):
            return {key: self._described(item, files) for key, item in value.items()}
        if isinstance(value, list):
            return [self._described(item, files) for item in value]
        if not isinstance(value, File):
            return value
        files.append(value)
        optional = {"filename": value.filename, "handle": self.store.put_file(value)}
        known = {key: text for key, text in optional.items() if text}
        return {"media_type": value.media_type, "bytes": len(value.data), **known}

    def _limit(self, report: Report) -> int:
        return min(self.max_output, report.max_output or self.max_output)

    def _whole_output(self, report: Report) -> str | None:
        """Return the output with nothing left out, or None if it needs a digest."""
        shown = report.content["body"] if report.is_bare else _renamed(report.content, report)
        if report.is_fitted or (self.is_whole and report.error is None):
            return jsontext.dump(shown)
        return _text_within(shown, self._limit(report))

    def _digest(self, report: Report, omissions: Omissions) -> str:
        from toolcast.results.digest import digest  # Imported on use, for a quick start.

        content = dict(report.content)
        if self.can_read_results and "body" in content:
            result_id = self.store.put_body(report.text or jsontext.dump(content["body"]))
            content |= {"result_id": result_id} if result_id else {}
        shown = digest(content, self._limit(report) - len(report.body_key) + len("body"))
        omissions.result_id = shown.get("result_id")
        omissions.add_cuts(shown.get("body"), content.get("body"))
        return jsontext.dump(_renamed(shown, report))


def _only_fields(value: Any, paths: Sequence[Sequence[str]]) -> Any:
    """Return a copy of a JSON value with only these paths. A path passes through lists."""
    if not isinstance(value, dict | list) or not paths or not all(paths):
        return value  # A whole object wins over a part of it.
    if isinstance(value, list):
        return [_only_fields(item, paths) for item in value]
    inside: dict[str, list[Sequence[str]]] = {}
    for first, *rest in paths:
        inside.setdefault(first, []).append(rest)
    in_any = inside.pop(ANY_KEY, [])
    kept = (key for key in value if in_any or key in inside)
    return {key: _only_fields(value[key], inside.get(key, []) + in_any) for key in kept}


def _parse_leniently(text: str) -> Any:
    """Parse JSON or JSON Lines, or raise ValueError. A number such as `NaN` stays a text."""

    def number(digits: str) -> Any:
        try:
            return jsontext.parse(digits)
        except ValueError:
            return digits

    hooks: dict[str, Any] = {"parse_constant": str, "parse_float": number, "strict": False}

    def parse(part: str) -> Any:
        return jsontext.parse_within(part, jsontext.MAX_DEPTH, **hooks)

    try:
        return parse(text)
    except ValueError:
        return [parse(line) for line in text.split("\n") if line.strip()]


def _renamed(content: Mapping[str, Any], report: Report) -> dict[str, Any]:
    return {report.body_key if key == "body" else key: value for key, value in content.items()}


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
