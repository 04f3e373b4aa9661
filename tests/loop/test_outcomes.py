"""Each way in which a run can end has an outcome, and leaves a history that can be continued."""

import asyncio
import pickle
import signal
import threading

import httpx2
import openai
import pytest

import toolcast
from tests.loop.support import Loop, Server, calling, event_stream, outputs, sse, take
from toolcast import Call, Result, Run, RunError, Text
from toolcast.testing import ScriptedModel, Turn


def test_a_refusal_ends_the_run(loop, tools):
    run = loop(ScriptedModel(Turn(text="I cannot help with that.", ending="refusal")), tools)
    assert (run.outcome, run.text) == ("refusal", "I cannot help with that.")
    loop.assert_can_continue(run, tools)


@pytest.mark.parametrize("ending", ["cut_off", "content_filter"])
def test_no_call_of_an_unfinished_turn_runs(loop, tools, written, ending):
    turn = Turn(text="First", calls=[("write", {"key": "a"}), ("write", '{"ke')], ending=ending)
    run = loop(ScriptedModel(turn), tools, approve=pytest.fail)
    assert (run.outcome, run.text, written) == (ending, "First", [])
    assert ["did not run" in output["error"] for output in outputs(run)] == [True, True]
    loop.assert_can_continue(run, tools)


@pytest.mark.parametrize("ending", ["completed", "cut_off", "content_filter"])
def test_an_empty_turn_ends_the_run(loop, tools, ending):
    run = loop(ScriptedModel(Turn(ending=ending)), tools)
    assert (run.outcome, run.text, len(run.history)) == (ending, "", 1)


def test_max_turns_ends_the_run(loop, tools, written):
    model = ScriptedModel(calling("write a"), calling("write b"), calling("write c"))
    run = loop(model, tools, max_turns=2)
    assert (run.outcome, written, len(model.requests)) == ("max_turns", ["a", "b"], 2)
    loop.assert_can_continue(run, tools)


def test_an_answer_on_the_last_turn_completes(each_api, tools):
    assert each_api(ScriptedModel("Done."), tools, max_turns=1).outcome == "completed"


def test_a_stream_that_ends_early_runs_none_of_its_calls(streaming, tools, written):
    turns = calling("write a", text="Writing."), calling("write b", ending="broken_stream")
    run = streaming(ScriptedModel(*turns), tools)
    assert (run.outcome, run.text, written) == ("broken_stream", "", ["a"])
    streaming.assert_can_continue(run, tools)


class Dropped(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __iter__(self):
        raise httpx2.ReadError("Reset.")

    async def __aiter__(self):
        raise httpx2.ReadError("Reset.")
        yield


@pytest.mark.parametrize(
    "reply",
    [
        lambda: httpx2.Response(200, stream=Dropped()),
        lambda: event_stream(b"data: {not json\n\n"),
        lambda: event_stream(b"data: 3\n\n"),
    ],
)
def test_a_failed_stream_ends_the_run_and_is_logged(streaming, tools, reply, caplog):
    assert streaming(Server(reply()), tools).outcome == "broken_stream"
    assert "stream broke" in caplog.text


def test_an_error_in_a_reply_or_its_stream_is_a_failure_with_its_reason(loop, tools):
    model = ScriptedModel(calling("write a"), Turn(ending="failed", text="No quota is left."))
    with pytest.raises(RunError, match="No quota is left") as caught:
        loop(model, tools)
    assert (caught.value.run.outcome, outputs(caught.value.run)) == ("failed", ["wrote a"])


@pytest.mark.parametrize(
    "event",
    [
        b'data: {"type": "error", "message": "Overloaded."}',
        b'event: error\ndata: {"message": "Overloaded."}',
        b"event: error\ndata: Overloaded.",
    ],
)
def test_an_error_event_may_have_any_shape(streaming, tools, event):
    with pytest.raises(RunError, match=r"failed: Overloaded\.$"):
        streaming(Server(event_stream(event + b"\n\n")), tools)


def test_an_api_error_keeps_the_history(loop, tools, written):
    model = ScriptedModel(calling("write a", text="Writing."), Turn(status=429), "Done.")
    with pytest.raises(RunError) as caught:
        loop(model, tools)
    run = caught.value.run
    assert isinstance(caught.value.__cause__, openai.RateLimitError)
    assert (run.outcome, run.text, outputs(run)) == ("failed", "", ["wrote a"])
    assert loop(model, tools, run.history).text == "Done."
    assert written == ["a"]


def test_an_api_error_can_be_pickled_with_its_run():
    error = pickle.loads(pickle.dumps(RunError("It failed.", Run(history=[{"role": "user"}]))))
    assert (str(error), error.run.history) == ("It failed.", [{"role": "user"}])


def test_a_lost_connection_is_an_api_error(non_streaming, tools):
    with pytest.raises(RunError, match="Connection"):
        non_streaming(ScriptedModel(Turn(ending="broken_stream")), tools)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"html": "<h1>Sign in</h1>"}, "Sign in"),
        ({"json": []}, "wrong shape"),
        ({"json": {"output": [3], "choices": [3]}}, "wrong shape"),
        ({"json": {}}, "its reply has no"),
        ({"json": {"error": {"message": "Out of credit."}}}, "Out of credit."),
        ({"json": {"error": "Out of credit."}}, "Out of credit."),
    ],
)
def test_a_200_with_an_invalid_body_is_an_api_error(non_streaming, tools, body, words):
    with pytest.raises(RunError, match=words):
        non_streaming(Server(httpx2.Response(200, **body)), tools)


def test_a_failed_response_runs_nothing(responses, tools, written):
    call = {"type": "function_call", "call_id": "c", "name": "write", "arguments": '{"key":"a"}'}
    reply = {"status": "failed", "error": {"message": "It broke."}, "output": [call]}
    events = [{"type": "response.failed", "response": reply}]
    with pytest.raises(RunError, match="It broke"):
        responses(Server(events if "stream" in responses.driver else reply), tools)
    assert written == []


@pytest.mark.parametrize(("until", "ran"), [(Text, []), (Call, []), (Result, ["a", "b"])])
def test_a_caller_who_stops_early_has_every_call_that_ran(streaming, tools, written, until, ran):
    model = ScriptedModel(calling("write a", "write b", text="Writing."), "Done.")
    stream = streaming.start(model, tools)
    take(stream, until)
    assert (stream.run.outcome, sorted(written)) == ("stopped", ran)
    assert outputs(stream.run) == [f"wrote {key}" for key in ran]
    streaming.assert_can_continue(stream.run, tools)


def test_closing_a_stream_closes_the_connection(tools):
    reply = event_stream(iter([sse([{"type": "response.output_text.delta", "delta": "Hi"}])] * 2))
    stream = Loop("responses", "stream").start(Server(reply), tools)
    next(stream)
    assert not reply.is_closed
    stream.close()
    assert reply.is_closed


def assert_finished_interrupted_and_not_run(run):
    done, unknown, not_run = outputs(run)
    assert (run.outcome, done) == ("stopped", "wrote a")
    assert "outcome is unknown" in unknown["error"]
    assert not_run == {"error": "The call did not run."}


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="Needs POSIX signals.")
def test_an_interrupt_starts_no_more_calls(each_api, notes):
    release = threading.Event()

    def write(key):
        # Python misses a signal that arrives just as a wait begins, so it is sent until it is seen.
        while key == "b" and not release.wait(0.02):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        return f"wrote {key}"

    def interrupt(*_):
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        raise KeyboardInterrupt

    tools = notes.module.toolset(handlers={"write": write})
    model = ScriptedModel(calling("write a", "write b", "write c"))
    stream = Loop(each_api.api, "stream").start(model, tools, max_parallel=1)
    signal.signal(signal.SIGUSR1, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            list(stream)
    finally:
        release.set()
    assert_finished_interrupted_and_not_run(stream.run)
    each_api.assert_can_continue(stream.run, tools)


def test_cancelling_a_task_cancels_its_calls(each_api, notes):
    async def write(key):
        if key == "b":
            reader[0].cancel()
            await asyncio.Event().wait()
        return f"wrote {key}"

    async def read():
        reader.append(asyncio.current_task())
        return [event async for event in stream]

    reader = []
    tools = notes.module.toolset(handlers={"write": write})
    model = ScriptedModel(calling("write a", "write b", "write c"))
    stream = Loop(each_api.api, "astream").start(model, tools, max_parallel=1)
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(read())
    assert_finished_interrupted_and_not_run(stream.run)
    each_api.assert_can_continue(stream.run, tools)


class Raising(ScriptedModel):
    """Raises from inside the client once the script has run out."""

    def __init__(self, error, *turns):
        super().__init__(*turns)
        self._error = error

    def _answer(self, request):
        if not self._turns:
            raise self._error
        return super()._answer(request)


def test_a_keyword_that_the_sdk_lacks_is_a_mistake_in_the_options(each_api, tools):
    with pytest.raises(TypeError, match="top_k"):
        each_api(ScriptedModel(), tools, request={"top_k": 1})


def test_any_exception_from_the_client_keeps_the_history(tools):
    keys = iter(["first"])
    client = ScriptedModel(calling("write a")).client().with_options(api_key=lambda: next(keys))
    with pytest.raises(RunError, match="StopIteration") as caught:
        toolcast.run(client, tools, model="m", input="Go.")
    assert (caught.value.run.outcome, outputs(caught.value.run)) == ("failed", ["wrote a"])


def test_ctrl_c_in_run_keeps_the_history(each_api, tools):
    with pytest.raises(KeyboardInterrupt) as caught:
        each_api(Raising(KeyboardInterrupt(), calling("write a")), tools)
    assert (caught.value.run.outcome, outputs(caught.value.run)) == ("stopped", ["wrote a"])
    each_api.assert_can_continue(caught.value.run, tools)


@pytest.mark.parametrize("by_timeout", [False, True])
def test_a_cancelled_arun_keeps_the_history(notes, by_timeout):
    async def write(key):
        if key == "b":
            stop[0]()
            await asyncio.Event().wait()
        return f"wrote {key}"

    async def main():
        async with asyncio.timeout(None) as timeout:
            task = asyncio.create_task(Loop("chat", "arun").start(model, tools, max_parallel=1))
            stop.append((lambda: timeout.reschedule(0)) if by_timeout else task.cancel)
            await task

    stop, tools = [], notes.module.toolset(handlers={"write": write})
    model = ScriptedModel(calling("write a", "write b", "write c"))
    with pytest.raises(TimeoutError if by_timeout else asyncio.CancelledError) as caught:
        asyncio.run(main())
    cancelled = caught.value.__cause__ if by_timeout else caught.value
    assert_finished_interrupted_and_not_run(cancelled.run)
