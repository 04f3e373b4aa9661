"""Spans, checked against the names in OpenTelemetry's own package of conventions."""

import subprocess
import sys
import threading

import httpx2
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes, openai_attributes
from opentelemetry.semconv.attributes import error_attributes, server_attributes

from generated import helpdesk
from tests.loop.support import WAIT, Loop, calling
from tests.loop.test_pausing import deciding, pause_writes
from toolcast import RunError, ToolError
from toolcast.testing import ScriptedModel, Turn

MODULES = [gen_ai_attributes, openai_attributes, error_attributes, server_attributes]
CONVENTIONAL = {value for m in MODULES for name, value in vars(m).items() if name.isupper()}


@pytest.fixture
def spans(monkeypatch):
    """Returns the finished spans that have a name, or all of them."""
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return lambda name=None: [s for s in exporter.get_finished_spans() if name in (None, s.name)]


def span(name):
    return trace.get_tracer("test").start_as_current_span(name)


def parent_of(child, spans):
    return next(one.name for one in spans() if one.context.span_id == child.parent.span_id)


def errors(spans):
    return {one.name: one.attributes["error.type"] for one in spans() if not one.status.is_ok}


def test_a_run_its_requests_and_its_calls_form_one_tree(loop, tools, spans):
    with span("application"):
        loop(ScriptedModel(calling("look a", "write b"), "Done."), tools)
    assert sorted((one.name, parent_of(one, spans)) for one in spans() if one.parent) == [
        ("chat m", "invoke_agent"),
        ("chat m", "invoke_agent"),
        ("execute_tool look", "invoke_agent"),
        ("execute_tool write", "invoke_agent"),
        ("invoke_agent", "application"),
    ]
    assert errors(spans) == {}


def test_attributes_follow_the_conventions(each_api, tools, spans):
    each_api(ScriptedModel(calling("look a"), "Done."), tools, request={"temperature": 0.5})
    request, call, _, run = spans()
    is_chat = each_api.api == "chat"
    assert (request.kind.name, call.kind.name, run.kind.name) == ("CLIENT", "INTERNAL", "INTERNAL")
    assert request.attributes == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "m",
        "gen_ai.request.temperature": 0.5,
        "gen_ai.response.id": "chatcmpl-1" if is_chat else "resp_1",
        "gen_ai.response.model": "m",
        "gen_ai.response.finish_reasons": ("tool_calls",),
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 5,
        "openai.api.type": "chat_completions" if is_chat else "responses",
        "server.address": "model.invalid",
        "server.port": 80,
    }
    assert call.attributes == {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "look",
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": "call_1_1",
    }
    assert run.attributes["gen_ai.usage.input_tokens"] == 20
    assert {key for one in spans() for key in one.attributes} - CONVENTIONAL == {"toolcast.outcome"}


def test_a_streamed_reply_has_its_id_too(streaming, tools, spans):
    streaming(ScriptedModel("Done."), tools)
    attributes = spans("chat m")[0].attributes
    assert attributes["gen_ai.response.id"] in ("resp_1", "chatcmpl-1")
    assert (attributes["gen_ai.response.model"], attributes["gen_ai.request.stream"]) == ("m", True)
    assert attributes.keys() <= CONVENTIONAL


def test_spans_in_tools_and_http_clients_are_children_of_the_call(loop, notes, spans):
    def look(key):
        with span("sync"):
            return key

    async def write(key):
        with span("async"):
            return key

    def send(request):
        with span("http"):
            return httpx2.Response(200)

    tools = [
        notes.module.toolset(handlers={"look": look, "write": write}),
        helpdesk.toolset(http_client=httpx2.Client(transport=httpx2.MockTransport(send))),
    ]
    turn = Turn(calls=[*calling("look a", "write b").calls, ("list_tickets", {})])
    loop(ScriptedModel(turn, "Done."), tools)
    parents = [parent_of(*spans(name), spans) for name in ("sync", "async", "http")]
    assert parents == [f"execute_tool {name}" for name in ("look", "write", "list_tickets")]


def test_failed_calls_show_only_the_kind_of_error(non_streaming, notes, spans):
    release = threading.Event()

    def look(key):
        raise ToolError(key)

    tools = notes.module.toolset(handlers={"look": look, "write": lambda key: release.wait(WAIT)})
    model = ScriptedModel(calling("look private", "write private", "ping private"), "private")
    non_streaming(model, tools, "private", call_timeout=0.3)
    release.set()
    assert errors(spans) == {
        "execute_tool look": "ToolError",
        "execute_tool write": "timeout",
        "execute_tool ping": "ArgumentError",
    }
    assert not any("private" in one.to_json() for one in spans())


def test_a_failed_request_ends_both_spans(loop, tools, spans):
    with pytest.raises(RunError):
        loop(ScriptedModel(Turn(status=429, text="private")), tools)
    assert errors(spans) == {"chat m": "RateLimitError", "invoke_agent": "RateLimitError"}
    assert not any("private" in one.to_json() for one in spans())


def test_a_stream_leaves_the_callers_current_span_alone(tools, spans):
    stream = Loop("responses", "stream").start(ScriptedModel("A longer answer."), tools)
    next(stream)
    assert not trace.get_current_span().is_recording()
    stream.close()
    assert ([one.name for one in spans()], errors(spans)) == (["chat m", "invoke_agent"], {})


def test_a_resumed_run_counts_no_token_twice(each_api, tools, spans):
    model = ScriptedModel(calling("write a"), "Done.")
    each_api(model, tools, deciding(each_api(model, tools, approve=pause_writes), True))
    runs = [one.attributes for one in spans("invoke_agent")]
    assert [(run["toolcast.outcome"], run["gen_ai.usage.input_tokens"]) for run in runs] == [
        ("paused", 10),
        ("completed", 10),
    ]
    assert len(spans("execute_tool write")) == 1


def test_a_run_does_not_import_opentelemetry():
    code = """
import sys, toolcast
from toolcast.testing import ScriptedModel
toolcast.run(ScriptedModel("Done.").client(), [], model="m", input="Go.")
print("opentelemetry.trace" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
