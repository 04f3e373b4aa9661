"""The hook sees each call of a program, and a paused program resumes without repeating one."""

import json

import pytest

import toolcast
from tests.code.conftest import TOKEN, Library, pause_writes, running
from tests.loop.support import Loop
from toolcast.code import toolset as programs

BULK = """
thick = [book["id"] for book in all_items(list_books) if book["pages"] > 220]
each(edit_book, [{"id": number, "shelf": "lent"} for number in thick])
thick
"""
LOOPS = [
    Loop(api, name)
    for api in ("responses", "chat")
    for name in ("run", "arun", "stream", "astream")
]


def approving(run, **others):
    return toolcast.Resume(run.state, {call.id: True for call in run.pending} | others)


def start(library, model, approve=pause_writes, input="Go.", **options):
    return toolcast.run(
        model.client(), library.code(), model="m", input=input, approve=approve, **options
    )


def output_of(run, index=0):
    return json.loads(run.results[index].output)


@pytest.mark.parametrize("loop", LOOPS, ids=repr)
def test_a_batch_pauses_once_and_resumes_in_another_process(loop, library):
    model, seen = running(BULK), []

    def approve(call):
        seen.append(call.name)
        return pause_writes(call)

    paused = loop(model, library.code(), approve=approve)
    assert [call.decoded["path"]["id"] for call in paused.pending] == [23, 24, 25]
    assert (paused.outcome, library.edits, TOKEN in paused.state) == ("paused", [], False)

    later = Library(library.package)
    run = loop(model, later.code(), input=approving(paused), approve=approve)
    assert (run.outcome, output_of(run)["result"], len(later.sent)) == (
        "completed",
        [23, 24, 25],
        3,
    )
    assert (
        seen
        == [call.name for call in run.results[0].calls]
        == ["list_books"] * 3 + ["edit_book"] * 3
    )
    assert len({call.id for call in run.results[0].calls}) == 6
    assert all(result.ok for result in run.results[0].results)


def test_a_pause_cannot_be_caught(library):
    program = "try:\n  edit_book(id=1)\nexcept BaseException:\n  pass\nfinally:\n  get_book(id=3)"
    assert (start(library, running(program)).outcome, library.sent) == ("paused", [])


def test_one_write_of_a_batch_can_be_denied(library):
    model = running(BULK)
    paused = start(library, model)
    run = start(library, model, input=approving(paused, **{paused.pending[1].id: "Keep it."}))
    assert sorted(number for number, _ in library.edits) == [23, 25]
    assert "Keep it." in output_of(run)["error"]
    assert output_of(run)["writes"] == {"made": {"edit_book": [{"id": 23}, {"id": 25}]}}


def test_decisions_can_come_one_at_a_time_and_without_the_hook(library):
    model = running(BULK)
    run = start(library, model)
    for waiting in (3, 2, 1):
        assert (len(run.pending), library.edits) == (waiting, [])
        run = start(library, model, None, toolcast.Resume(run.state, {run.pending[0].id: True}))
    assert (run.outcome, len(library.sent)) == ("completed", 6)


def test_every_call_can_pause_even_between_pages(library):
    model = running("get_book(id=1)\n" + BULK)
    run, pauses = start(library, model, lambda _: toolcast.PAUSE), 0
    while run.outcome == "paused":
        run, pauses = start(library, model, lambda _: toolcast.PAUSE, approving(run)), pauses + 1
    assert (pauses, len(library.sent), output_of(run)["result"]) == (5, 7, [23, 24, 25])


def test_what_was_approved_is_sent_even_if_the_program_read_the_clock(library):
    program = """
import datetime, os, random, time
try:
    get_book(id=99)
except Exception as error:
    why = str(error)
now = datetime.datetime.now(), datetime.date.today(), time.time(), time.monotonic()
edit_book(id=1, blurb=f"{now} {random.random()} {os.urandom(8)} {why} { {'a', 'b', 'c'} }")
"""
    model = running(program)
    paused = start(library, model)
    start(library, model, input=approving(paused))
    assert library.edits == [(1, paused.pending[0].decoded["body"])]
    assert len(library.sent) == 2


def test_writes_from_before_a_pause_are_reported_and_not_repeated(library):
    model = running(
        "edit_book(id=1, fine=1)\nedit_book(id=2, fine=500)\n1 / 0", "edit_book(id=3, fine=1)"
    )

    def approve(call):
        return call.decoded["body"]["fine"] < 100 or toolcast.PAUSE

    run = start(library, model, approve, approving(start(library, model, approve)))
    assert sorted(number for number, _ in library.edits) == [1, 2, 3]
    assert [call["id"] for call in output_of(run)["writes"]["made"]["edit_book"]] == [1, 2]
    assert [call.name for call in run.results[1].calls] == ["edit_book"]


def test_a_resumed_program_that_cannot_go_on_still_reports_its_writes(library):
    model = running("edit_book(id=1, fine=1)\nedit_book(id=2, fine=1)\nedit_book(id=3, fine=500)")
    paused = start(
        library, model, lambda call: call.decoded["body"]["fine"] < 100 or toolcast.PAUSE
    )
    code = library.code({"max_calls": 1})
    run = toolcast.run(model.client(), code, model="m", input=approving(paused))
    assert output_of(run)["writes"] == {"made": {"edit_book": [{"id": 1}, {"id": 2}]}}
    assert len(library.sent) == 2


def test_a_program_that_asks_for_something_else_is_stopped(library, monkeypatch):
    model = running("import random\nedit_book(id=1, blurb=str(random.random()))")
    paused = start(library, model)
    sandbox = programs.Sandbox
    monkeypatch.setattr(
        programs, "Sandbox", lambda limits, _, **more: sandbox(limits, None, **more)
    )
    run = start(library, model, input=approving(paused))
    assert ("same calls" in output_of(run)["error"], library.sent) == (True, [])


def test_a_call_whose_server_changed_does_not_run(library):
    model = running("edit_book(id=1, shelf='lent')")
    resume, code = approving(start(library, model)), library.code(base_url="http://127.0.0.2")
    run = toolcast.run(model.client(), code, model="m", input=resume)
    assert ("changed" in output_of(run)["error"], library.sent) == (True, [])


def test_a_paused_program_needs_code_mode_to_resume(library):
    model = running("edit_book(id=1)")
    with pytest.raises(ValueError, match="run_code"):
        toolcast.run(
            model.client(),
            library.package.toolset(),
            model="m",
            input=approving(start(library, model)),
        )


def test_a_log_that_is_too_large_is_refused_before_a_write_waits(library):
    library.books[1]["blurb"] = "x" * 17 * 2**20
    run = start(library, running("get_book(id=1)\nedit_book(id=2, shelf='lent')"))
    assert (run.outcome, library.edits) == ("completed", [])
    assert "too much to be saved" in output_of(run)["error"]


def test_outside_the_loop_a_pause_denies(library):
    reply = running("edit_book(id=1)").client().responses.create(model="m")
    (item,) = library.code().answer(reply, approve=pause_writes)
    assert ("approval" in item["output"], library.sent) == (True, [])


def test_a_finished_program_keeps_its_record_but_no_huge_reply(library):
    library.books[1]["blurb"] = "x" * 17 * 2**20
    model = running("get_book(id=1)['id']", "edit_book(id=2, shelf='lent')")
    paused = start(library, model)
    run = start(library, model, input=approving(paused))
    assert (len(paused.state) < 10_000, output_of(run), len(library.sent)) == (
        True,
        {"result": 1},
        2,
    )
    programs = json.loads(run.recording)["turns"][0]["calls"]
    assert [call["calls"][0]["decoded"]["path"] for call in programs] == [{"id": 1}, {"id": 2}]


def test_a_decision_outlasts_the_next_pause_of_another_program(library):
    batch = "each(edit_book, [{'id': 3, 'fine': 1}, {'id': 4, 'fine': 1}])"
    model = running("edit_book(id=1, fine=1)\nedit_book(id=2, fine=1)", batch)
    first = start(library, model)
    resume = approving(first, **{first.pending[-1].id: "Not 4."})
    second = start(library, model, input=resume, max_parallel=1)
    run = start(library, model, input=approving(second))
    assert sorted(number for number, _ in library.edits) == [1, 2, 3]
    assert (run.outcome, "Not 4." in output_of(run, 1)["error"]) == ("completed", True)


def test_a_program_that_was_stopped_on_resume_is_saved_beside_a_paused_one(library):
    model = running("get_book(id=1)\nget_book(id=2)\nedit_book(id=3)", "edit_book(id=4, fine=1)")
    resume = toolcast.Resume(start(library, model).state)
    run = toolcast.run(model.client(), library.code({"max_calls": 1}), model="m", input=resume)
    run = start(library, model, input=approving(run))
    assert ("at most 1" in output_of(run)["error"], library.edits) == (True, [(4, {"fine": 1})])
