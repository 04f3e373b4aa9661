"""What a call produced, before it is fitted to the size that a model may read."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from toolcast import jsontext
from toolcast.results.files import files_inside, returned_file, with_files
from toolcast.results.result import Result, log
from toolcast.results.write_back import Omissions

if TYPE_CHECKING:
    from toolcast.http.paging import Page

LARGE_TEXT = 2**16
"""The size from which a reply or a return value is read in a thread, to spare the event loop."""


@dataclass(frozen=True, repr=False)
class Report:
    """Everything that a `ResultWriter` needs in order to make a `Result`."""

    content: Mapping[str, Any]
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
    """Whether a `File` lies anywhere in `content`. The writer stores and describes it."""
    is_fitted: bool = False
    """Whether a built-in tool has sized the content itself, so that it must not be cut."""
    omissions: Omissions | None = None
    """What that tool has cut."""
    raw: bytes = b""
    """The exact bytes of a reply."""
    is_incomplete: bool = False
    page: "Page | None" = None


class Returned:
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
            return Report({"binary": self._file}, value, has_files=True)
        if text is None:
            # A built-in tool returns a Report, and a handler may return the Result of a request.
            return value if isinstance(value, Report) else report_of(value)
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
            value, by_alias=True, bytes_mode="base64", inf_nan_mode="strings", fallback=from_numpy
        ).decode()
    except ValueError as error:
        return error


def report_of(result: Result) -> Report:
    """Return what a result shows, whole, for a handler that passes the result on."""
    written = result._report
    if written and written.content:
        return written
    try:
        shown = jsontext.parse(result.output)
    except ValueError:
        shown = result.output
    is_reply = isinstance(shown, dict) and (result.status or result.error)
    is_bare = written.is_bare if written else not is_reply
    details = result.value, result.error, result.status, result.headers
    return Report({"body": shown} if is_bare else shown, *details, is_bare=is_bare)


def from_numpy(value: Any) -> Any:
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
