"""One deadline covers all that a call does, and nothing is sent once it has passed."""

import asyncio
import json
import threading

import httpx2
import pytest

from tests.http.documents import every_method
from tests.http.loopback import DRIP_BODY, DRIP_HEADERS, clients

PATIENCE = 10  # Seconds. Only a failing test waits this long.
POST = {"type": "function_call", "call_id": "a", "name": "post", "arguments": '{"name": null}'}
REPLY = {"object": "response", "status": "completed", "output": [POST]}


@pytest.fixture(scope="module")
def api(generate_once):
    return generate_once(every_method())


@pytest.fixture(params=["sync", "async"])
def answer(request):
    """Run one POST with a time limit, and return what the model is told."""

    def run(tools, seconds):
        if request.param == "sync":
            items = tools.answer(REPLY, call_timeout=seconds)
        else:
            items = asyncio.run(tools.aanswer(REPLY, call_timeout=seconds))
        return json.loads(items[0]["output"])

    return run


def test_a_retry_that_would_come_too_late_is_not_waited_for(api, server, answer):
    server.reply(429, retry_after="25")
    report = answer(api.module.toolset(base_url=server.url, **clients()), 20)
    assert (report["status"], report["retry_after_seconds"]) == (429, 25)
    assert len(server.received) == 1


@pytest.mark.parametrize("slow", ["handler", "credential", "auth", "hook", "redirect", "retry"])
def test_nothing_is_sent_after_the_model_was_told_of_a_timeout(api, answer, slow):
    opened, ended, sent_late = threading.Event(), threading.Event(), []

    def wait_at(step, value=None):
        if step == slow:
            opened.wait(PATIENCE)
        return value

    def reply(request):
        sent_late.extend([request] if opened.is_set() else [])
        wait_at("redirect"), wait_at("retry")
        headers = {"Location": "/moved", "Retry-After": "0"}
        return httpx2.Response(307 if slow == "redirect" else 429, headers=headers)

    def post(**_):
        try:
            return tools.send(wait_at("handler", api.module.stubs.post()))
        finally:
            ended.set()

    client = httpx2.Client(
        transport=httpx2.MockTransport(reply),
        auth=lambda request: wait_at("auth", request),
        event_hooks={"request": [lambda _: wait_at("hook")]},
    )
    credentials = {"Token": lambda _: wait_at("credential", "the-token")}
    tools = api.module.toolset(http_client=client, credentials=credentials, handlers={"post": post})
    assert "timed out after 0.2 seconds" in answer(tools, 0.2)["error"]
    opened.set()
    assert ended.wait(PATIENCE)
    assert sent_late == []


@pytest.mark.parametrize("drip", [DRIP_HEADERS, DRIP_BODY])
@pytest.mark.parametrize("option", [None, "http_client"])
def test_a_reply_that_drips_in_loses_its_connection(api, server, answer, drip, option):
    given = {option: httpx2.Client(verify=False)} if option else {}
    with api.module.toolset(base_url=server.url, **given) as tools:
        assert answer(tools, PATIENCE)["status"] == 200  # A sync client then reuses the connection.
        server.script = [drip]
        server.gave_up.clear()
        error = answer(tools, 1)["error"]
        assert "timed out" in error and "outcome is unknown" in error
        assert server.gave_up.wait(PATIENCE)


def test_a_call_without_a_time_limit_still_ends(api, server, send, monkeypatch):
    monkeypatch.setattr("toolcast.http.sender.MAX_REPLY_SECONDS", 0)
    server.script = [DRIP_HEADERS]
    tools = api.module.toolset(base_url=server.url, timeout=0.5, **clients())
    assert "timed out" in send(tools, api.module.stubs.post()).output


def test_cancelling_an_async_caller_stops_the_thread_that_works_for_it(api):
    started, cancelled, ended = threading.Event(), threading.Event(), threading.Event()

    def post(**_):
        started.set()
        cancelled.wait(PATIENCE)
        results.append(tools.send(api.module.stubs.post()))
        ended.set()

    async def main():
        task = asyncio.create_task(tools.adispatch("post", "{}"))
        await asyncio.to_thread(started.wait, PATIENCE)
        task.cancel()
        await asyncio.wait([task])

    results, before = [], len(api.sent)
    tools = api.toolset(handlers={"post": post})
    asyncio.run(main())
    cancelled.set()
    assert ended.wait(PATIENCE)
    assert (results[0].output, len(api.sent)) == ('{"error":"The call was interrupted."}', before)


def test_a_background_task_outlives_the_deadline_of_a_call_that_ended_in_time(api):
    async def later():
        await asyncio.sleep(1.1)
        return await tools.asend(api.module.stubs.post())

    async def post(**_):
        tasks.append(asyncio.create_task(later()))

    async def main():
        await tools.aanswer(REPLY, call_timeout=1)
        return await tasks[0]

    tasks = []
    tools = api.toolset(handlers={"post": post})
    assert asyncio.run(main()).ok
