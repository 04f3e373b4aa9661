"""Calls run side by side, up to a limit, each with a timeout."""

import asyncio
import contextvars
import threading

import pytest

from tests.loop.support import WAIT, Loop, calling, outputs
from toolcast.testing import ScriptedModel


def looking(*keys):
    return ScriptedModel(calling(*(f"look {key}" for key in keys)), "Done.")


@pytest.fixture
def with_look(notes):
    return lambda look: notes.module.toolset(handlers={"look": look})


def test_calls_overlap_and_results_keep_their_order(loop, with_look):
    finished = {key: threading.Event() for key in "abc"}

    def look(key):
        if later := {"a": "b", "b": "c"}.get(key):
            assert finished[later].wait(WAIT)
        finished[key].set()
        return key

    assert outputs(loop(looking(*"abc"), with_look(look))) == ["a", "b", "c"]


def test_async_tools_overlap(non_streaming, with_look):
    meeting = threading.Barrier(3, timeout=WAIT)

    async def look(key):
        await asyncio.to_thread(meeting.wait)
        return key

    assert outputs(non_streaming(looking(*"abc"), with_look(look))) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("options", "limit"),
    [({"max_parallel": 2}, 2), ({"request": {"parallel_tool_calls": False}}, 1)],
)
def test_no_more_than_the_limit_run_at_once(non_streaming, with_look, options, limit):
    meeting, room = threading.Barrier(limit, timeout=WAIT), threading.Semaphore(limit)

    def look(key):
        assert room.acquire(blocking=False)
        meeting.wait()
        threading.Event().wait(0.01)  # Stay a moment, so that one too many would be noticed.
        room.release()
        return key

    assert outputs(non_streaming(looking(*"abcd"), with_look(look), **options)) == list("abcd")


def test_a_slow_call_does_not_block_the_queue(non_streaming, with_look):
    last = threading.Event()

    def look(key):
        if key == "c":
            last.set()
        return key != "a" or last.wait(WAIT)

    assert outputs(non_streaming(looking(*"abc"), with_look(look), max_parallel=2)) == [True] * 3


def test_each_call_has_its_own_timeout(loop, notes):
    release = threading.Event()

    def stall(key):
        return key == "quick" or release.wait(WAIT)

    tools = notes.module.toolset(handlers={"look": stall, "write": stall})
    model = ScriptedModel(calling("look a", "write b", "look quick"), "Done.")
    run = loop(model, tools, call_timeout=0.25, max_parallel=2)
    release.set()
    read, write, quick = outputs(run)
    assert read == {"error": "The call timed out after 0.25 seconds."}
    assert "may have taken effect" in write["error"]
    assert (quick, run.outcome) == (True, "completed")


def test_an_async_tool_that_times_out_is_cancelled(with_look):
    cancelled = []

    async def look(key):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(key)

    Loop("responses", "arun")(looking("a"), with_look(look), call_timeout=0.01)
    assert cancelled == ["a"]


def test_sync_tools_and_hooks_do_not_block_the_event_loop(with_look):
    async def main():
        event_loop = asyncio.get_running_loop()

        def needs_the_loop(*_, **__):
            return asyncio.run_coroutine_threadsafe(asyncio.sleep(0, True), event_loop).result(WAIT)

        tools = with_look(needs_the_loop)
        return await Loop("responses", "arun").start(looking("a"), tools, approve=needs_the_loop)

    assert outputs(asyncio.run(main())) == [True]


def test_context_variables_reach_tools(non_streaming, with_look):
    tenant = contextvars.ContextVar("tenant")
    tenant.set("acme")
    assert (
        outputs(non_streaming(looking(*"ab"), with_look(lambda key: tenant.get()))) == ["acme"] * 2
    )


def test_tools_can_run_in_the_callers_thread(each_api, with_look):
    tools = with_look(lambda key: threading.get_ident())
    run = each_api(looking(*"ab"), tools, max_parallel=1, call_timeout=None)
    assert outputs(run) == [threading.get_ident()] * 2
