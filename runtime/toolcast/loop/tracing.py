"""The spans of a run and of its requests to the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from toolcast.dispatch.tracing import Span, is_tracing, start_span
from toolcast.loop.interface import Run
from toolcast.providers.adapter import Item, ModelReply, Usage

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


class RunTrace:
    """Records one run. Every method does nothing unless the application has set up tracing."""

    def __init__(self, run: Run, api: str, request: Item, server: object) -> None:
        self._run = run
        self._api = api
        self._request = request
        self._server = server  # The client's base URL.
        self.run_span = self._request_span = Span()

    @contextmanager
    def whole_run(self) -> Iterator[None]:
        """Keep the run's span open for a block. It is not made current, so the block may yield."""
        if not is_tracing():
            yield
            return
        self.run_span = start_span("invoke_agent", "", self._common())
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
            self._request_span = start_span("chat", self._request["model"], attributes, client=True)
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
