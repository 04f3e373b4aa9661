"""Turns what a call produced into a `Result`, whose output fits the size that a model may read.

An HTTP reply, a function's value and a built-in tool's answer each become a `Report` first.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from toolcast import jsontext
from toolcast.results.files import File, files_inside, returned_file, viewable, with_files
from toolcast.results.masking import MASK, masked, masked_texts
from toolcast.results.result import CUT_MARK, Result, log, parsed_output
from toolcast.results.store import UserStore
from toolcast.results.write_back import Omissions, note_whole_values
from toolcast.schema.paths import ANY_KEY

if TYPE_CHECKING:
    from toolcast.http.paging import Page

_NOT_JSON = "The body is not shown. Only some of its fields may be, and it is not JSON."
LARGE_TEXT = 2**16
"""The size from which a reply or a return value is read in a thread, to spare the event loop."""


@dataclass(repr=False)
class Report:
    """What a call produced. A `ResultWriter` edits it, and the `Result` then keeps it."""

    content: dict[str, Any]
    """What the model may know, once it is masked: a `body`, a `status`, an `error` and so on."""
    value: Any = None
    error: Exception | None = None
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    is_bare: bool = False
    """Whether a body that fits is written by itself, as a function's return value is."""
    max_output: int | None = None
    """A lower limit than the toolset's, for content of little use."""
    text: str | None = None
    """The JSON text that the body was parsed from, if it is at hand."""
    body_key: str = "body"
    """What the output calls the body."""
    has_files: bool = False
    """Whether a `File` lies anywhere but under `binary`. The writer stores and describes each."""
    is_fitted: bool = False
    """Whether a built-in tool has sized the content itself, so that it must not be cut."""
    omissions: Omissions | None = None
    """What was cut or masked, by that tool or by the writer. A paused run saves it."""
    raw: bytes = b""
    """The exact bytes of a reply."""
    is_incomplete: bool = False
    page: "Page | None" = None
    output: str = ""
    """What the writer made of it."""


class ReturnValue:
    """The return value of a function or a handler.

    It is written as JSON at once, before another task can change it. The slow part of the work is
    in `report`, which any thread may call.
    """

    def __init__(self, value: Any) -> None:
        self._value = value
        self._file = returned_file(value)
        is_json = not (self._file or isinstance(value, Report | Result))
        self._json = _json_of(value) if is_json else None

    @property
    def is_small(self) -> bool:
        """Whether `report` is so quick that it is not worth a thread."""
        return isinstance(self._json, str) and len(self._json) < LARGE_TEXT

    def report(self) -> Report:
        value, text = self._value, self._json
        if self._file:
            return Report({"binary": self._file}, value)
        if text is None:
            # A built-in tool returns a Report, and a handler may return the Result of a request.
            return value if isinstance(value, Report) else _report_of(value)
        if isinstance(text, ValueError):
            return self._not_json(text)
        try:
            parsed = jsontext.parse(text)
        except ValueError as error:
            return self._not_json(error)
        if files := files_inside(value, text):
            return Report({"body": with_files(parsed, files)}, value, is_bare=True, has_files=True)
        return Report({"body": parsed}, value, is_bare=True, text=text)

    def _not_json(self, error: ValueError) -> Report:
        kind = type(self._value).__name__
        log.error("A tool returned a %s, which is not JSON", kind, exc_info=error)
        problem = "The tool ran, but its result cannot be written as JSON."
        return Report({"error": problem}, self._value, error)


def _json_of(value: Any) -> str | ValueError:
    from pydantic_core import to_json  # Imported on use: a toolset of HTTP calls never needs it.

    try:
        return to_json(
            value, by_alias=True, bytes_mode="base64", inf_nan_mode="strings", fallback=_from_numpy
        ).decode()
    except ValueError as error:
        return error


def _report_of(result: Result) -> Report:
    """Return what a result shows, whole, for a handler that passes the result on."""
    written = result._report
    if written and written.output != result.output:  # The handler has edited it.
        written = None
    if written and written.content:
        report = replace(written, omissions=None)
    else:
        shown = parsed_output(result.output)
        is_reply = isinstance(shown, dict) and (result.status or result.error)
        is_bare = written.is_bare if written else not is_reply
        report = Report({"body": shown} if is_bare else shown, is_bare=is_bare)
    report.value, report.error, report.page = result.value, result.error, result._page
    report.status, report.headers = result.status, result.headers
    report.raw, report.is_incomplete = result.content, result.incomplete
    return report


def _from_numpy(value: Any) -> Any:
    """Return a numpy value as Python lists and scalars. Raise ValueError for anything else.

    This is a `fallback` for pydantic's `to_json`.
    """
    numpy = sys.modules.get("numpy")  # If it is not loaded, no value can be one of its types.
    if numpy is None or not isinstance(value, numpy.ndarray | numpy.generic):
        raise ValueError(f"A {type(value).__name__} cannot be written as JSON.")
    dtype = value.dtype
    if dtype.names:  # A record, or an array of records.
        return list(value) if value.ndim else {name: value[name] for name in dtype.names}
    if dtype.kind in "mM":  # `tolist` would turn nanosecond times into bare integers.
        value = value.astype(str)
    elif dtype.kind == "f" and dtype.itemsize != 8:  # So that float32's 0.1 is not 0.10000000149.
        value = value.astype(str).astype(float)
    return value.tolist()


@dataclass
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

    def write(self, report: Report) -> Result:
        if self.fields and report.error is None and "body" in report.content:
            _keep_fields(report, self.fields)
        download, files = report.content.get("binary"), list[File]()
        if download:
            report.content = {**report.content, "binary": self._described(files, download)}
        if report.has_files:
            report.content = jsontext.map_scalars(report.content, partial(self._described, files))
        _mask(report)
        whole = self._whole_output(report)
        omissions = report.omissions = report.omissions or Omissions()
        output = whole or self._digest(report, omissions)
        text, with_masks = whole or report.text or output, masked_texts()
        if not report.is_fitted and (CUT_MARK in text or MASK in text):
            omissions.add_own_marks(report.content.get("body"), set(with_masks))
        omissions.add_masks(with_masks, report.content)
        if whole and len(whole) <= self.max_output and not (report.is_fitted or report.error):
            note_whole_values(report.content.get("body"), self.store.omissions(most=20))
        self.store.remember(omissions)
        if download:  # The file gets a new handle if the result is passed on.
            report.content = {**report.content, "binary": download}
        elif whole:  # The output holds the content already, where the application cannot change it.
            report.content = {}
        # No model API accepts half of a surrogate pair.
        report.text, report.output = None, output.encode(errors="replace").decode()
        is_shown = self.shows_media and report.error is None
        return Result(
            output=report.output,
            value=report.value,
            error=report.error,
            status=report.status,
            headers=report.headers,
            content=report.raw,
            incomplete=report.is_incomplete,
            _page=report.page,
            _report=report,
            media=tuple(filter(None, map(viewable, files))) if is_shown else (),
        )

    def _described(self, files: list[File], value: Any) -> Any:
        """Return the description of a file, and add the file to `files`. Any other value stays."""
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
        limit = self._limit(report)
        is_short = _may_fit(shown, limit) and len(text := jsontext.dump(shown)) <= limit
        return text if is_short else None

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


def _keep_fields(report: Report, paths: Sequence[Sequence[str]]) -> None:
    content = report.content = dict(report.content)
    body, report.text = content.pop("body"), None
    try:
        body = _parse_leniently(body) if isinstance(body, str) else body
        if isinstance(body, str):
            raise ValueError("A text has no fields to choose from.")
        content["body"] = _only_fields(body, paths)
    except ValueError:
        content["note"], report.is_bare = _NOT_JSON, False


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


def _mask(report: Report) -> None:
    """Take the running call's secrets out of a report."""
    body = report.content.get("body")
    report.content = {
        key: masked(value, report.text if key == "body" else None)
        for key, value in report.content.items()
    }
    if report.content.get("body") is not body:
        report.text = None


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
