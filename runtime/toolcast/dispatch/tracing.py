"""OpenTelemetry spans, under the GenAI semantic conventions.

A span never holds arguments, results or an exception's message, since any of them may be private.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from toolcast.results.result import Call

if TYPE_CHECKING:
    from opentelemetry import trace

_MAX_NAME = 64  # A model can write any text as a tool's name.


class Span:
    """A span that has started. `Span()` records nothing."""

    def __init__(self, span: trace.Span | None = None) -> None:
        self._span = span

    def __bool__(self) -> bool:
        """Whether it is still recording, so that its attributes are worth working out."""
        return self._span is not None

    def as_current(self) -> AbstractContextManager[object]:
        """Make it the parent of the spans in a block. The block must not yield to a caller."""
        if self._span is None:
            return nullcontext()
        from opentelemetry.trace import use_span

        return use_span(self._span, record_exception=False, set_status_on_exception=False)

    def set(self, attributes: Mapping[str, Any]) -> None:
        if self._span is not None:
            self._span.set_attributes(_given(attributes))

    def end(self, error: BaseException | str | None = None) -> None:
        """End the span, unless it has ended. An error is recorded by its type alone."""
        span, self._span = self._span, None
        if span is None:
            return
        if error is not None:
            from opentelemetry.trace import StatusCode

            kind = error if isinstance(error, str) else type(error).__qualname__
            span.set_attribute("error.type", kind)
            span.set_status(StatusCode.ERROR)
        span.end()


def is_tracing() -> bool:
    """Whether the application has set a tracer provider. It must import the API to do so."""
    api = sys.modules.get("opentelemetry.trace")
    if api is None or not hasattr(api, "get_tracer_provider"):  # Another thread may be importing.
        return False
    unset = (api.ProxyTracerProvider, api.NoOpTracerProvider)
    return not isinstance(api.get_tracer_provider(), unset)


def start_span(
    operation: str, subject: str, attributes: Mapping[str, Any], *, client: bool = False
) -> Span:
    """Start a child of the current span. `client` marks a request to another service."""
    if not is_tracing():
        return Span()
    from opentelemetry.trace import SpanKind, get_tracer

    span = get_tracer("toolcast").start_span(
        f"{operation} {subject}".strip(),
        kind=SpanKind.CLIENT if client else SpanKind.INTERNAL,
        attributes={"gen_ai.operation.name": operation, **_given(attributes)},
    )
    return Span(span)


def start_call_span(call: Call) -> Span:
    name = call.name[:_MAX_NAME]
    attributes = {
        "gen_ai.tool.name": name,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": call.id or None,
    }
    return start_span("execute_tool", name, attributes)


def _given(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}
