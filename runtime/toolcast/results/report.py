"""What a call produced, before it is fitted to the size that a model may read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from toolcast.json import jsontext
from toolcast.json.arrays import from_numpy
from toolcast.results.masking import masked
from toolcast.results.result import Result, log


@dataclass(frozen=True, repr=False)
class Report:
    """Everything that a `ResultWriter` needs in order to make a `Result`."""

    content: Mapping[str, Any]
    """What the model may know, with secrets masked: a `body`, a `status`, an `error` and so on."""
    value: Any = None
    error: Exception | None = None
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    is_bare: bool = False
    """Whether a body that fits is written by itself, as a function's return value is."""
    max_output: int | None = None
    """A lower limit than the toolset's, for content of little use."""
    text: str | None = None
    """The JSON text that the body was parsed from, if nothing in it was masked."""


def report_of_value(value: Any) -> Report:
    """Report the return value of a function or a handler."""
    if isinstance(value, Report):  # From a built-in tool.
        return value
    if isinstance(value, Result):  # From a handler that sent requests of its own.
        return replace(
            _report_of_output(value),
            value=value.value,
            error=value.error,
            status=value.status,
            headers=value.headers,
        )

    from pydantic_core import to_json  # Imported on use: a toolset of HTTP calls never needs it.

    try:
        text = to_json(
            value, by_alias=True, bytes_mode="base64", inf_nan_mode="strings", fallback=from_numpy
        ).decode()
        parsed = jsontext.parse(text)
    except ValueError as error:
        log.error("A tool returned a %s, which is not JSON", type(value).__name__, exc_info=error)
        problem = "The tool ran, but its result cannot be written as JSON."
        return Report({"error": problem}, value, error)
    body = masked(parsed, text)
    return Report({"body": body}, value, is_bare=True, text=text if body is parsed else None)


def _report_of_output(result: Result) -> Report:
    if result._digested is not None:
        return Report(masked(result._digested))
    try:
        shown = masked(jsontext.parse(result.output))
    except ValueError:
        shown = masked(result.output)
    keys = set(shown) if isinstance(shown, dict) else set()
    is_reply = "status" in keys and ("body" in keys or shown["status"] == result.status)
    return Report(shown) if is_reply or keys == {"error"} else Report({"body": shown}, is_bare=True)
