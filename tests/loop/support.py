"""Helpers that run any of the four drivers, and a model server that sends given replies."""

import asyncio
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2

import toolcast
from toolcast.testing import ScriptedModel, Turn

WAIT = 20  # Seconds. Only a failing test waits this long.


@dataclass
class Loop:
    api: str
    driver: str

    def __call__(self, model, tools, input="Go.", **options):
        """Run to the end, and return the Run."""
        if self.driver.endswith("stream"):
            return self.events(model, tools, input, **options)[-1]
        done = self.start(model, tools, input, **options)
        return asyncio.run(done) if self.driver == "arun" else done

    def start(self, model, tools, input="Go.", **options):
        client = model.async_client() if self.driver.startswith("a") else model.client()
        function = getattr(toolcast, self.driver)
        return function(client, tools, model="m", input=input, api=self.api, **options)

    def events(self, *arguments, **options):
        return take(self.start(*arguments, **options))

    def assert_can_continue(self, run, tools):
        """Assert that a model accepts the history, and that no call runs again."""
        again = self(ScriptedModel("Again."), tools, [*run.history, user("And?")])
        assert (again.outcome, again.text, again.calls) == ("completed", "Again.", [])


def take(stream, until=()):
    """Read a stream of either kind, up to the first event of a type."""
    events = []

    async def read():
        async for event in stream:
            events.append(event)
            if isinstance(event, until):
                break

    if hasattr(stream, "aclose"):
        asyncio.run(read())
        return events
    for event in stream:
        events.append(event)
        if isinstance(event, until):
            break
    return events


def user(text):
    return {"role": "user", "content": text}


def calling(*calls, **rest):
    """`calling("look a", "write b")`: a turn that calls each tool with that key."""
    return Turn(calls=[(call.split()[0], {"key": call.split()[1]}) for call in calls], **rest)


def items_of(request):
    return request.get("input") or request["messages"]


def results_in(items):
    """Each result of either API, as its call id and its parsed output."""
    return [
        (
            item.get("call_id") or item["tool_call_id"],
            json.loads(item.get("output") or item["content"]),
        )
        for item in items
        if item.get("role") == "tool" or item.get("type") == "function_call_output"
    ]


def outputs(run):
    return [output for _, output in results_in(run.history)]


def offered(request):
    return [tool.get("function", tool).get("name", tool["type"]) for tool in request["tools"]]


def own_tools(request):
    """What a request offers beside `read_result`."""
    return [name for name in offered(request) if name != "read_result"]


def at_openai(model):
    """Make a scripted model's clients have OpenAI's own address. They still open no socket."""
    client, async_client = model.client, model.async_client
    model.client = lambda: client().with_options(base_url="https://api.openai.com/v1")
    model.async_client = lambda: async_client().with_options(base_url="https://api.openai.com/v1")
    return model


class Server(ScriptedModel):
    """Sends a dict as JSON, a list as a stream of events, and a Response as it is."""

    def __init__(self, *replies):
        super().__init__()
        self._replies = list(replies)

    def _answer(self, request):
        self.requests.append(json.loads(request.content))
        reply = self._replies.pop(0)
        if isinstance(reply, list):
            return event_stream(sse(reply))
        return httpx2.Response(200, text=json.dumps(reply)) if isinstance(reply, dict) else reply


@contextmanager
def serving(model):
    """Serve a scripted model on loopback, and give its base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            request = httpx2.Request("POST", f"http://127.0.0.1{self.path}", content=body)
            reply = model.transport.handle_request(request)
            self.send_response(reply.status_code)
            self.send_header("content-type", reply.headers["content-type"])
            self.end_headers()
            self.wfile.write(reply.content)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def sse(events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


def event_stream(content):
    return httpx2.Response(200, content=content, headers={"content-type": "text/event-stream"})
