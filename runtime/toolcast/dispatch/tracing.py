"""OpenTelemetry spans, under the GenAI semantic conventions.

A span never holds arguments, results or an exception's message, since any of them may be private.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, Protocol

import httpx2

from toolcast.providers.adapter import Item, ModelReply, Usage
from toolcast.results.result import Call

if TYPE_CHECKING:
    from opentelemetry import trace

MAX_NAME = 64  # In a span or a log. A model can write any text as a name or an id.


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


def _is_tracing() -> bool:
    """Whether the application has set a tracer provider. It must import the API to do so."""
    api = sys.modules.get("opentelemetry.trace")
    if api is None or not hasattr(api, "get_tracer_provider"):  # Another thread may be importing.
        return False
    unset = (api.ProxyTracerProvider, api.NoOpTracerProvider)
    return not isinstance(api.get_tracer_provider(), unset)


def _start_span(
    operation: str, subject: str, attributes: Mapping[str, Any], *, client: bool = False
) -> Span:
    """Start a child of the current span. `client` marks a request to another service."""
    if not _is_tracing():
        return Span()
    from opentelemetry.trace import SpanKind, get_tracer

    span = get_tracer("toolcast").start_span(
        f"{operation} {subject}".strip(),
        kind=SpanKind.CLIENT if client else SpanKind.INTERNAL,
        attributes={"gen_ai.operation.name": operation, **_given(attributes)},
    )
    return Span(span)


def start_call_span(call: Call) -> Span:
    name = call.name[:MAX_NAME]
    attributes = {
        "gen_ai.tool.name": name,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": call.id or None,
    }
    return _start_span("execute_tool", name, attributes)


def _given(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


_PROVIDER = "openai"  # The conventions name the API's format, whichever server speaks it.
_API_TYPES = {"responses": "responses", "chat": "chat_completions"}
_FINISH_REASONS = {"cut_off": "length", "content_filter": "content_filter", "failed": "error"}
_REQUEST_NUMBERS = {
    "temperature": "gen_ai.request.temperature",
    "top_p": "gen_ai.request.top_p",
    "seed": "gen_ai.request.seed",
    "frequency_penalty": "gen_ai.request.frequency_penalty",
    "presence_penalty": "gen_ai.request.presence_penalty",
    "max_tokens": "gen_ai.request.max_tokens",
    "max_completion_tokens": "gen_ai.request.max_tokens",
    "max_output_tokens": "gen_ai.request.max_tokens",
}


class _Run(Protocol):
    """What a trace reads of the loop's `Run`."""

    outcome: Any
    usage_by_turn: list[Usage]


class RunTrace:
    """Records one run. Every method does nothing unless the application has set up tracing."""

    def __init__(self, run: _Run, api: str, request: Item, server: object) -> None:
        self._run = run
        self._api = api
        self._request = request
        self._server = server  # The client's base URL.
        self.run_span = self._request_span = Span()

    @contextmanager
    def whole_run(self) -> Iterator[None]:
        """Keep the run's span open for a block. It is not made current, so the block may yield."""
        if not _is_tracing():
            yield
            return
        self.run_span = _start_span("invoke_agent", "", self._common())
        first_turn = len(self._run.usage_by_turn)  # Turns before a pause had their own span.
        failure: BaseException | str | None = None
        try:
            yield
            failure = "broken_stream" if self._run.outcome == "broken_stream" else None
        except GeneratorExit:  # The caller closed the stream, which is no error.
            raise
        except BaseException as error:
            failure = error.__cause__ or error
            raise
        finally:
            usage = sum(self._run.usage_by_turn[first_turn:], Usage())
            self.run_span.set({"toolcast.outcome": self._run.outcome, **_usage(usage)})
            self._request_span.end(failure)
            self.run_span.end(failure)

    def start_request(self) -> Span:
        if not self.run_span:
            return Span()
        attributes = {**self._common(), "openai.api.type": _API_TYPES[self._api]}
        attributes["gen_ai.request.stream"] = self._request.get("stream")
        reasoning = self._request.get("reasoning") or {}
        effort = reasoning.get("effort") or self._request.get("reasoning_effort")
        attributes["gen_ai.request.reasoning.level"] = effort or None
        for key, name in _REQUEST_NUMBERS.items():
            if isinstance(self._request.get(key), int | float):
                attributes[name] = self._request[key]
        if isinstance(url := self._server, httpx2.URL):
            attributes["server.address"] = url.host
            attributes["server.port"] = url.port or (80 if url.scheme == "http" else 443)
        with self.run_span.as_current():
            self._request_span = _start_span(
                "chat", self._request["model"], attributes, client=True
            )
        return self._request_span

    def end_request(self, body: Item, reply: ModelReply) -> None:
        if not self._request_span:
            return
        reason = _FINISH_REASONS.get(reply.status, "tool_calls" if reply.calls else "stop")
        attributes = {
            "gen_ai.response.id": body.get("id"),
            "gen_ai.response.model": body.get("model"),
            "gen_ai.response.finish_reasons": [reason],
        }
        self._request_span.set(attributes | _usage(reply.usage))
        self._request_span.end("failed" if reply.status == "failed" else None)

    def _common(self) -> dict[str, Any]:
        conversation = self._request.get("conversation")
        if isinstance(conversation, dict):
            conversation = conversation.get("id")
        return {
            "gen_ai.provider.name": _PROVIDER,
            "gen_ai.request.model": self._request["model"],
            "gen_ai.conversation.id": conversation or None,
        }


def _usage(usage: Usage) -> dict[str, Any]:
    return {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens or None,
        "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens or None,
        "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens or None,
    }
