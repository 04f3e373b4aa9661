"""A program's calls are direct calls, and however it ends the model learns what it wrote."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from decimal import Decimal

import httpx2
import psutil
import pytest

import toolcast
from tests.code.conftest import DOCUMENT, TOKEN, Library, execute, functions_package, running
from tests.loop.support import WAIT
from toolcast.code.sandbox import MODULES

EDIT = "edit_book(id=1, shelf='lent')\n"
MADE = {"made": {"edit_book": [{"id": 1, "shelf": "lent"}]}}
FUNCTIONS = '''
    import asyncio
    from decimal import Decimal
    from toolcast import Injected, read_only

    @read_only
    def sum(amounts: list[Decimal], extra: dict[str, int] | None = None) -> str:
        """Add."""
        return "+".join(map(str, amounts))

    async def on_loop(loop: Injected[object]) -> bool:
        """Say whether this is the caller's loop."""
        return asyncio.get_running_loop() is loop

    def work(step: int) -> None:
        """Work."""
'''


@pytest.fixture(scope="module")
def functions(tmp_path_factory):
    yield from functions_package(tmp_path_factory, FUNCTIONS, "program_functions.py")


def test_all_items_reads_every_page(library):
    program = "sum(book['pages'] for book in all_items(list_books))"
    assert execute(library.code(), program) == {"result": 3250}
    assert len(library.sent) == 3


def test_all_items_never_returns_part_of_a_list(library):
    answer = library.answer
    library.answer = lambda r: httpx2.Response(403) if "page=3" in str(r.url) else answer(r)
    assert "403" in execute(library.code(), "len(all_items(list_books))")["error"]
    assert "at most 2" in execute(library.code({"max_calls": 2}), "all_items(list_books)")["error"]
    assert "not one list" in execute(library.code(), "all_items(get_book, id=1)")["error"]


def test_a_long_value_is_whole_in_a_program_and_a_digest_in_its_result(library):
    library.books[1]["blurb"] = text = "word " * 9000
    code = library.code(read_results=True)
    output = execute(code, "edit_book(id=1, blurb=get_book(id=1)['blurb'] + '!')['blurb']")
    assert library.edits == [(1, {"blurb": text + "!"})]
    assert len(json.dumps(output["writes"])) < 120 < len(output["result"]) < 16_000
    arguments = {"result_id": output["result_id"], "offset": len(text)}
    assert code.dispatch("read_result", arguments).value == "!"


def test_arguments_are_plain_and_take_pythons_spelling(library):
    program = """
import datetime
edit_book(id=1, blurb=None, from_=datetime.date(2026, 1, 2))
each(edit_book, [{"id": 2, "from": "here"}])
"""
    execute(library.code(), program)
    assert library.edits == [(1, {"blurb": None, "from": "2026-01-02"}), (2, {"from": "here"})]


def test_a_tool_that_is_named_like_a_builtin_is_still_reached(functions):
    program = (
        "from decimal import Decimal\nsum([1, 2]), sum_(amounts=[Decimal('0.1234567890123456789')])"
    )
    output = execute(toolcast.code_mode(functions.toolset()), program)
    assert output == {"result": [3, "0.1234567890123456789"]}


def test_a_long_decimal_of_a_reply_keeps_its_digits(library):
    library.answer = lambda _: httpx2.Response(
        200, text='{"id": 0.12345678901234567891}', headers={"content-type": "application/json"}
    )
    output = library.code().dispatch("run_code", {"code": "get_book(id=1)['id']"}).output
    assert json.loads(output, parse_float=Decimal) == {"result": Decimal("0.12345678901234567891")}


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        ("edit_bok(id=2)", "Did you mean edit_book"),
        ("edit_book(id=2, shelve='lent')", "has no `shelve`"),
        ("edit_book(**{'id': 2, 'shelve': 'lent'})", "has no `shelve`"),
        ("edit_book(2)", "only keyword"),
        ("all_items(list_books, pages=1)", "has no `pages`"),
        ("all_items(list_bok)", "list_books"),
        ("each(edit_book, [{'id': n, 'shelve': 1} for n in (2, 3)])", "has no `shelve`"),
        ("each(edit_book, [dict(id=2, shelve=1)])", "has no `shelve`"),
        ("bytearray(3)", "bytearray"),
        ("if", "line 2"),
        ("import socket", "No module named 'socket'. It has base64"),
        ("def later():\n  from collections import ChainMap", "ChainMap"),
        ("class Stop(Exception): pass", "subclassing"),
        ("json.dumps(1)", "Add `import json`"),
        ("total = 1\ntotl", "Did you mean total"),
        ("await get_book(id=1)", "leave out await"),
        ('f"{len({"a": "f"})}", "f", f"""{"\\n"}\n"""\nedit_bok(id=2)', "Line 4: there is no"),
        ("x = 1\ndel x", "del"),
        ("(" * 5000, "did not run"),
        ("\0", "did not run"),
        ("#" * 1_000_001, "1,000,000"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_slip_is_refused_before_the_first_call(library, slip, words):
    assert words in execute(library.code(), EDIT + slip)["error"]
    assert library.sent == []


@pytest.mark.parametrize(
    "value", ["{'a': 1}.keys()", "range(3)", "map(str, [1])", "re.search('a', 'a')", "lambda: 1"]
)
def test_an_object_is_not_sent_as_its_repr(library, value):
    error = execute(library.code(), f"import re\nedit_book(id=1, blurb={value})")["error"]
    assert ("must be JSON data" in error, library.sent) == (True, [])


def test_a_printed_text_that_was_cut_cannot_be_written_back(library):
    library.books[1]["blurb"] = " ".join(f"word{n}" for n in range(4000))
    code = library.code()
    part = execute(code, "print(get_book(id=1)['blurb'])")["printed"][:-20]
    assert "only a part" in execute(code, f"edit_book(id=1, blurb={part!r})")["error"]
    assert "writes" in execute(code, "edit_book(id=1, blurb=get_book(id=1)['blurb'] + '.')")


def test_a_programs_own_names_and_newer_syntax_are_no_slips(library):
    program = """
def edit_book(n): return {"id": n}
try:
    match edit_book(1):
        case {"id": found, **rest}: text = f"{edit_book(found)["id"]}{rest}"
except KeyError as error:
    text = error
print(text)
"""
    assert execute(library.code(), program) == {"result": None, "printed": "1{}\n"}


@pytest.mark.parametrize(
    "program",
    [
        "def f(a: List[int], b: bytearray = 1) -> Book: return 1\nf(0)",
        "from math import *\nfloor(1.5)",
        "from __future__ import annotations\nimport os.path as path\nint(bool(__file__))",
        "try:\n  import yaml\nexcept ImportError:\n  yaml = 1\nyaml",
        "def f():\n  global n\n  n = 1\nf()\n[m := n for _ in 'a'][0]",
        'book = get_book(id=1)\nint(f"{book["id"]:>{len({"a": f"{1}"})}}")',
        "def same[T](value: T): return value\nsame(1)",
        "get_book = get_book(*[], id=1)\nreturn get_book['id']",
        "each(list_of_arguments=[{'id': 1}], function=get_book)[0]['id']",
        f"import {', '.join(MODULES)}\n1",
    ],
    ids=lambda program: repr(program[:30]),
)
def test_what_the_sandbox_can_run_is_not_refused(library, program):
    assert execute(library.code(), program) == {"result": 1}


def test_a_programs_own_objects_are_json(library):
    program = """
from dataclasses import dataclass
@dataclass
class Loan:
    days: int
edit_book(id=1, loan=Loan(3))
[Loan(4), float("nan"), get_book]
"""
    assert execute(library.code(), program)["result"] == [{"days": 4}, "nan", "get_book"]
    assert library.edits == [(1, {"loan": {"days": 3}})]


def test_a_failed_call_can_be_caught(library):
    program = "try:\n    get_book(id=99)\nexcept Exception as error:\n    why = str(error)\nwhy"
    assert "No such book" in execute(library.code(), program)["result"]


def test_each_returns_in_order_and_runs_side_by_side(library):
    meeting, answer = threading.Barrier(3, timeout=WAIT), library.answer
    library.answer = lambda request: (meeting.wait(), answer(request))[1]
    program = "[book['id'] for book in each(get_book, [{'id': n} for n in (3, 1, 2)])]"
    assert execute(library.code(), program) == {"result": [3, 1, 2]}


def test_one_invalid_call_keeps_a_whole_batch_from_starting(library):
    output = execute(library.code(), "each(edit_book, [{'id': 1, 'fine': f} for f in (5, 5000)])")
    assert ("900" in output["error"], "writes" in output, library.sent) == (True, False, [])


def test_writes_tell_made_from_unknown_and_leave_out_the_failed(library):
    program = "each(edit_book, [{'id': n, 'shelf': 'lent'} for n in (7, 8, 9, 10)])"
    output = execute(library.code(), program)
    assert "2 of 4" in output["error"] and "rebound" in output["error"]
    assert output["writes"] == {
        "made": {"edit_book": [{"id": 7}, {"id": 8}]},
        "unknown": {"edit_book": [{"id": 10, "shelf": "lent"}]},
    }


@pytest.mark.parametrize("max_output", [200, 2_000, 16_000])
def test_many_writes_are_reported_within_the_output(functions, max_output):
    code = toolcast.code_mode(functions.toolset(max_output=max_output))
    program = "print('x' * 99_999)\neach(work, [{'step': n} for n in range(200)])\n'y' * 99_999"
    output = code.dispatch("run_code", {"code": program}).output
    expected = {200: 200, 2_000: list(range(200))}.get(
        max_output, [{"step": n} for n in range(200)]
    )
    assert len(output) <= max_output
    assert json.loads(output)["writes"] == {"made": {"work": expected}}


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (line 2: 1 / 0)"),
        ("while True: pass", "time limit"),
        ("x = []\nwhile True: x.append('a' * 100_000 + str(len(x)))", "MemoryError"),
        ("while True:\n  try: get_book(id=1)\n  except BaseException: pass", "at most 5 calls"),
        ("import time\ntime.sleep(60)", "may sleep"),
        ("def f(): f()\nf()", "RecursionError"),
        ("['a' * 10_000_000] * 100", "too large"),
        ("open('/etc/hostname').read()", "PermissionError"),
        ("import os\nos.environ['PATH']", "not supported"),
        ("10**5000", "4,300 digits"),
        ("each(get_book, [{'id': 1}], page=2)", "a list of dicts"),
        ("all_items(list_books())", "without calling it"),
        ("edit_book(id=2, blurb=b'bytes')", "JSON data"),
    ],
)
def test_however_a_program_ends_its_writes_are_reported(library, ending, words):
    code = library.code({"max_calls": 5, "max_seconds": 1, "max_memory": 50 * 2**20})
    output = execute(code, EDIT + ending)
    assert (words in output["error"], output["writes"]) == (True, MADE), output
    assert execute(code, "1 + 1") == {"result": 2}


def sandboxes():
    children = psutil.Process().children()
    return [child for child in children if child.name() == "monty" and child.status() != "zombie"]


def test_a_crash_of_the_sandbox_is_reported_with_the_writes(library):
    answer = library.answer

    def crash(request):
        for sandbox in sandboxes():
            sandbox.kill()
        return answer(request)

    library.answer = crash
    output = execute(library.code(), EDIT + "edit_book(id=2, shelf='lent')")
    assert ("crashed" in output["error"], output["writes"], len(library.sent)) == (True, MADE, 1)


@pytest.mark.parametrize("is_async", [False, True])
def test_after_a_timeout_nothing_starts_and_the_running_write_is_unknown(functions, is_async):
    steps, release = [], threading.Event()

    def work(step):
        steps.append(step)
        return step == 1 or release.wait(WAIT)

    code = toolcast.code_mode(functions.toolset(handlers={"work": work}))
    program = "print('Go')\nfor n in (1, 2, 3):\n  try: work(step=n)\n  except Exception: pass"
    reply = running(program).client().responses.create(model="m")
    options = {"call_timeout": 2}
    (item,) = (
        asyncio.run(code.aanswer(reply, **options)) if is_async else code.answer(reply, **options)
    )
    release.set()
    psutil.wait_procs(sandboxes(), timeout=WAIT)
    assert json.loads(item["output"])["writes"] == {
        "made": {"work": [{"step": 1}]},
        "unknown": {"work": [{"step": 2}]},
    }
    assert (json.loads(item["output"])["printed"], steps, sandboxes()) == ("Go\n", [1, 2], [])


def test_cancelling_a_run_cancels_the_programs_call_and_reports_it(functions):
    async def main():
        started, cancelled = asyncio.Event(), asyncio.Event()

        async def work(step):
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        code = toolcast.code_mode(functions.toolset(handlers={"work": work}))
        stream = toolcast.astream(
            running("work(step=1)").async_client(), code, model="m", input="Go."
        )

        async def consume():
            return [event async for event in stream]

        task = asyncio.create_task(consume())
        await started.wait()
        task.cancel()
        await asyncio.wait([task])
        await asyncio.wait_for(cancelled.wait(), WAIT)
        return json.loads(stream.run.results[0].output)

    assert asyncio.run(main())["writes"] == {"unknown": {"work": [{"step": 1}]}}


def test_an_async_function_runs_on_the_callers_loop(functions):
    async def main():
        code, context = (
            toolcast.code_mode(functions.toolset()),
            {"loop": asyncio.get_running_loop()},
        )
        return await code.adispatch("run_code", {"code": "on_loop()"}, context=context)

    assert asyncio.run(main()).value is True


def test_secrets_hidden_values_and_fields_hold_in_a_program(generate):
    library = Library(generate(DOCUMENT, "--hide", "id", "--fields", "get_book=blurb"))
    library.books[4]["blurb"] = f"The key is {TOKEN}"
    code, options = library.code(), {"context": {"id": 4}}
    assert (
        execute(code, "str(get_book())[::-1]", **options)["result"][::-1]
        == "{'blurb': 'The key is ***'}"
    )
    assert "error" in execute(code, "key = 'id'\nedit_book(**{key: 5, 'shelf': 'lent'})", **options)
    assert "error" in execute(code, "edit_book(blurb=get_book()['blurb'] + '.')", **options)
    execute(code, "edit_book(shelf='lent')", **options)
    assert library.edits == [(4, {"shelf": "lent"})]


def test_nothing_is_kept_between_programs(library):
    code = library.code()
    execute(code, "kept = 1")
    assert "kept" in execute(code, "kept")["error"]


def test_ten_megabytes_of_replies_fit_the_default_limits(library):
    for book in library.books.values():
        book["notes"] = [{"line": number, "text": "x" * 60} for number in range(5000)]
    program = "sum(len(book['notes']) for book in all_items(list_books))"
    assert execute(library.code(), program) == {"result": 125_000}


def test_code_mode_joins_other_toolsets(library, functions):
    tools = toolcast.combine(library.code(), functions.toolset())
    assert execute(tools, "get_book(id=2)['pages']") == {"result": 20}
    assert tools.dispatch("sum", {"amounts": [1]}).ok


def test_the_core_does_not_load_it_and_a_missing_sandbox_names_the_extra():
    script = (
        "import sys, toolcast; toolcast.run, toolcast.Toolset\n"
        "assert not [name for name in sys.modules if name.startswith('toolcast.code.')]\n"
        "sys.modules['pydantic_monty'] = None\n"
        "from toolcast import *\n"
        "from generated import helpdesk; tools = helpdesk.toolset(); print('loaded')\n"
        "code_mode(tools)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=os.environ
    )
    assert (done.stdout, 'toolcast[code]"' in done.stderr) == ("loaded\n", True)


def passing_on(library, name, make_request):
    """Code mode over a handler that sends a request of the list, and returns its result."""
    tools = library.package.toolset(answer=library.answer, credentials={"Token": TOKEN})
    return library.code(handlers={name: lambda **given: tools.send(make_request(**given))})


def test_all_items_follows_the_pages_that_a_handler_passes_on(library):
    code = passing_on(library, "list_books", library.package.module.stubs.list_books)
    assert execute(code, "len(all_items(list_books))") == {"result": 25}


def test_all_items_refuses_the_first_page_of_another_tool(library):
    code = passing_on(library, "get_book", lambda id: library.package.module.stubs.list_books())
    assert "not whole" in execute(code, "all_items(get_book, id=1)")["error"]
