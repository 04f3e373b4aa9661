"""What a call is and what came of it, for the application and for the model."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from toolcast.errors import ToolError
from toolcast.json import jsontext
from toolcast.results.shorten import shorten

DEFAULT_MAX_OUTPUT = 16_000
OUTCOME_UNKNOWN = "Its outcome is unknown: it may have taken effect. Check before you repeat it."

log = logging.getLogger("toolcast")


@dataclass(frozen=True, kw_only=True)
class Call:
    """One call that a model made."""

    id: str
    name: str
    arguments: str
    """The JSON text as the model wrote it."""
    decoded: dict[str, Any] = field(default_factory=dict)
    """The validated call in the source's terms. Empty if the arguments were refused."""
    read_only: bool = False
    context: Mapping[str, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, kw_only=True)
class Result:
    """What came of one call."""

    output: str
    """JSON text for the model, no longer than the toolset's `max_output`."""
    value: Any = None
    """The function's return value or the reply's body, whole."""
    error: Exception | None = None

    @property
    def ok(self) -> bool:
        return self.error is None


def output_of(report: Any, limit: int) -> str:
    text = jsontext.dump(shorten(report, limit))
    return text.encode(errors="replace").decode()  # No API accepts half of a surrogate pair.


def returned(value: Any, limit: int) -> Result:
    """Report the return value of a function or a handler."""
    if isinstance(value, Result):  # From a handler that sent requests of its own.
        with suppress(ValueError):
            return replace(value, output=output_of(jsontext.parse(value.output), limit))
        return replace(value, output=output_of(value.output, limit))

    from pydantic_core import to_json  # Here, since a toolset of plain HTTP calls never needs it.

    try:
        text = to_json(value, by_alias=True, bytes_mode="base64", inf_nan_mode="strings")
        return Result(output=output_of(jsontext.parse(text.decode()), limit), value=value)
    except ValueError as error:
        log.error("A tool returned a %s, which is not JSON", type(value).__name__, exc_info=error)
        report = {"error": "The tool ran, but its result cannot be written as JSON."}
        return Result(output=output_of(report, limit), value=value, error=error)


def failed(error: Exception, limit: int = DEFAULT_MAX_OUTPUT) -> Result:
    """Report an exception. Only a ToolError's text is meant for the model."""
    if isinstance(error, ToolError):
        message = str(error)
    else:
        log.error("A tool failed", exc_info=error)
        message = "The tool failed with an internal error."
    return Result(output=output_of({"error": message}, limit), error=error)
