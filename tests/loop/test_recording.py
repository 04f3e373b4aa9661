"""`run.recording`, playing one again, and `run.failures`."""

import json

import pytest

from tests.loop.support import Loop, calling, outputs, user
from tests.loop.test_history import SEARCHED, long_results, message
from tests.support import document
from toolcast import PAUSE, Resume, RunError, ToolError, Usage, code_mode
from toolcast.loop.recording import read_recording, recorded_calls
from toolcast.testing import ScriptedModel, Turn

RUN = Loop("responses", "run")
USAGE = {"input_tokens": 10, "output_tokens": 5}


def calls_in(run):
    return list(recorded_calls(read_recording(run.recording)))


def test_a_recording_has_each_turn_and_call(loop, tools):
    turn = Turn(text="Wait.", calls=[("write", {"key": "a", "count": None}), ("write", "{")])
    run = loop(ScriptedModel(turn, "Done."), tools)
    valid = {"id": "call_1_1", "name": "write", "arguments": '{"key": "a", "count": null}'}
    broken = {"id": "call_1_2", "name": "write", "arguments": "{"}
    calls = [
        valid | {"decoded": {"key": "a"}, "ok": True, "output": '"wrote a"'},
        broken | {"ok": False, "output": run.results[1].output},
    ]
    assert json.loads(run.recording) == {
        "format": 1,
        "api": loop.api,
        "model": "m",
        "outcome": "completed",
        "input": [user("Go.")],
        "turns": [
            {"ending": "completed", "text": "Wait.", "usage": USAGE, "calls": calls},
            {"ending": "completed", "text": "Done.", "usage": USAGE, "calls": []},
        ],
    }
    assert run.failures == [run.results[1]]


def test_a_recording_plays_again_on_either_api(loop, tools, written):
    spent = Usage(90, 20, cached_tokens=50)
    model = ScriptedModel(calling("write é", "look b", usage=spent), "Done \ud83d.")
    first = RUN(model, tools)
    again = loop(ScriptedModel.from_recording(first.recording), tools)
    assert (again.text, again.usage, again.failures) == (first.text, first.usage, [])
    assert (outputs(again), written) == (outputs(first), ["é", "é"])


def test_a_call_that_no_longer_fits_is_among_the_failures(tools, generate):
    recording = RUN(ScriptedModel(calling("look a"), "Done."), tools).recording
    others = generate(document({"/": {"get": {"operationId": "see"}}})).toolset()
    run = RUN(ScriptedModel.from_recording(recording), others)
    assert (run.outcome, [result.call_id for result in run.failures]) == ("completed", ["call_1_1"])


def test_turns_of_the_server_and_commentary_play_again(tools):
    turns = Turn(items=[SEARCHED]), Turn(items=[message("Wait.", phase="commentary")]), "Done."
    first = RUN(ScriptedModel(*turns), tools)
    assert RUN(ScriptedModel.from_recording(first.recording), tools).recording == first.recording


def test_a_stored_result_is_read_under_its_new_id(each_api, notes):
    tools = long_results(notes, max_output=900)

    class Reader(ScriptedModel):
        def _next_turn(self, body):
            if len(self.requests) == 2:
                result_id = json.loads(body["input"][-1]["output"])["result_id"]
                arguments = {"result_id": result_id, "query": "length(@)"}
                self._turns.appendleft(Turn(calls=[("read_result", arguments)]))
            return super()._next_turn(body)

    recording = RUN(Reader(calling("look a"), "Done."), tools).recording
    run = each_api(ScriptedModel.from_recording(recording), long_results(notes, max_output=900))
    assert (run.failures, run.results[1].value) == ([], 500)


def test_a_recording_covers_the_turns_before_a_pause(each_api, tools):
    def script():
        return ScriptedModel(calling("look a"), calling("look b", "write c"), "Done.")

    model = script()
    paused = each_api(model, tools, approve=lambda call: call.read_only or PAUSE)
    assert [("ok" in call, "output" in call) for call in calls_in(paused)] == [
        (True, True),
        *[(False, False)] * 2,
    ]
    run = each_api(model, tools, Resume(paused.state, {paused.pending[0].id: True}))
    assert run.recording == each_api(script(), tools).recording


def test_a_failed_run_is_recorded_without_the_servers_message(tools):
    model = ScriptedModel(calling("look a"), Turn(status=401, text="Wrong key: sk-12345"))
    with pytest.raises(RunError) as caught:
        RUN(model, tools)
    recording = caught.value.run.recording
    assert "sk-12345" not in recording
    with pytest.raises(RunError) as caught:
        RUN(ScriptedModel.from_recording(recording), tools)
    assert caught.value.run.recording == recording


def test_a_recording_has_no_credential_and_no_supplied_value(generate):
    text = {"type": "string"}
    line = {"type": "object", "properties": {"sku": text, "buyer": text}}
    body = {"type": "object", "properties": {"lines": {"type": "array", "items": line}}}
    operation = {
        "operationId": "order",
        "parameters": [{"name": "tenant", "in": "path", "required": True, "schema": text}],
        "requestBody": {"content": {"application/json": {"schema": body}}},
    }
    flags = "--hide", "tenant", "--hide", "lines.buyer"
    package = generate(document({"/{tenant}/orders": {"post": operation}}), *flags)
    tools = package.toolset(headers={"Authorization": "Bearer secret-1"})
    server = {"type": "mcp", "server_label": "wiki", "authorization": "secret-2"}
    run = RUN(
        ScriptedModel(Turn(calls=[("order", {"lines": [{"sku": "tea"}]})]), "Done."),
        tools,
        [{"type": "additional_tools", "role": "developer", "tools": [server]}, user("Go.")],
        context={"tenant": "secret-3", "lines.buyer": "secret-4"},
        request={"extra_headers": {"X-Key": "secret-5"}},
    )
    assert (run.failures, b"secret-4" in package.sent[0].content) == ([], True)
    assert "secret" not in run.recording
    assert calls_in(run)[0]["decoded"]["body"] == {"lines": [{"sku": "tea"}]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recording_is_read_as_it_was_saved(tools, encoding):
    recording = RUN(ScriptedModel("Déjà."), tools).recording
    saved = f"{recording}\r\n".encode(encoding)
    for text in (saved, f"\ufeff{recording}"):
        assert RUN(ScriptedModel.from_recording(text), tools).text == "Déjà."


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "text of run.recording"),
        ("run.json", "not JSON"),
        ('{"format": 2, "checksum": ""}', "not a recording"),
        ('{"format": 99, "turns": []}', "Upgrade toolcast"),
        ('{"format": 1, "input": [], "turns": [3]}', "turn 1 has no valid 'ending'"),
    ],
)
def test_other_text_is_refused(text, words):
    with pytest.raises(ValueError, match=words):
        ScriptedModel.from_recording(text)


def test_a_programs_calls_are_recorded_and_count_among_the_failures(notes):
    def write(key, count=1):
        if key == "c":
            raise ToolError("It is locked.")

    program = "look(key='a')\nwrite(key='b')\ntry:\n    write(key='c')\nexcept Exception:\n    pass"
    code = code_mode(notes.module.toolset(handlers={"write": write}))
    model = ScriptedModel(Turn(calls=[("run_code", {"code": program})]), "Done.")
    paused = RUN(model, code, approve=lambda call: call.decoded["key"] != "b" or PAUSE)
    resume = Resume(paused.state, {paused.pending[0].id: True})
    run = RUN(model, code, resume, approve=lambda call: True)
    outer, *inner = calls_in(run)
    assert (outer["name"], outer["ok"], "plain" in outer) == ("run_code", True, False)
    assert [(call["name"], call["decoded"], call["plain"], call["ok"]) for call in inner] == [
        ("look", {"key": "a"}, True, True),
        ("write", {"key": "b"}, True, True),
        ("write", {"key": "c"}, True, False),
    ]
    assert [str(result.error) for result in run.failures] == ["It is locked."]
    assert len(RUN(ScriptedModel.from_recording(run.recording), code).failures) == 1
