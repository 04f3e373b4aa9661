"""Code mode serves every kind of tool, and works with the options of the loop and of a toolset."""

import asyncio
import json
import threading
from contextlib import contextmanager

import httpx2
import pytest

import toolcast
from tests.code.conftest import execute, functions_package, pause_writes, running
from tests.loop.support import WAIT, offered
from tests.support import document, posting
from toolcast.testing import ScriptedModel

FUNCTIONS = '''
    import datetime, enum
    from dataclasses import dataclass
    from decimal import Decimal
    from pydantic import BaseModel
    from toolcast import File, Injected, read_only

    class Colour(enum.Enum):
        RED = "red"

    @dataclass
    class Price:
        amount: Decimal
        at: datetime.datetime
        colour: Colour

    class Quote(BaseModel):
        price: Price
        body: None = None

    @read_only
    async def quote(price: Price) -> Quote:
        """Quote a price."""
        return Quote(price=price)

    @read_only
    def chart() -> File:
        """Draw a chart."""
        return File(b"GIF89a drawn", "image/gif")

    def note(text: str, db: Injected[list], token: Injected[str]) -> None:
        """Keep a note."""
        db.append((text, token))

    def broken(token: Injected[str]) -> None:
        """Fail."""
        raise TypeError(token)
'''


@pytest.fixture(scope="module")
def functions(tmp_path_factory):
    yield from functions_package(tmp_path_factory, FUNCTIONS, "kinds_of_functions.py")


def test_a_functions_values_are_json_in_both_directions(functions):
    program = """
import datetime
quote(price={"amount": "1.10", "at": datetime.datetime(2026, 1, 2), "colour": "red"})
"""
    price = {"amount": "1.10", "at": "2026-01-02T00:00:00", "colour": "red"}
    output = execute(toolcast.code_mode(functions.toolset()), program)
    assert output == {"result": {"price": price, "body": None}}


def test_a_file_is_its_description_and_can_be_uploaded(functions, generate):
    schema = {"properties": {"file": {"type": "string", "format": "binary"}}}
    uploads = generate(posting(schema, media_type="multipart/form-data"))
    code = toolcast.code_mode(toolcast.combine(functions.toolset(), uploads.toolset()))
    assert "handle" in code.dispatch("find_functions", {"queries": ["chart"]}).output
    execute(code, "send(file={'handle': chart()['handle']})")
    assert b"drawn" in uploads.sent[0].content


def test_an_image_is_shown_if_the_program_returns_it_and_its_toolset_allows(functions, generate):
    other = generate(posting({})).toolset(max_output=2000)

    def shown(program, media):
        code = toolcast.code_mode(toolcast.combine(functions.toolset(media=media), other))
        return [file.data for file in code.dispatch("run_code", {"code": program}).media]

    assert shown("{'charts': [chart()]}", True) == [b"GIF89a drawn"]
    assert shown("chart()['bytes']", True) == shown("chart()", False) == []


def reading(generate, reply, declared, **options):
    """Code mode over one function, `read(id)`, which gets this reply."""
    parameter = {"name": "id", "in": "query", "schema": {"type": "integer"}}
    responses = {"200": {"description": "", **declared}}
    operation = {"operationId": "read", "parameters": [parameter], "responses": responses}
    package = generate(document({"/a": {"get": operation}}))
    tools = package.toolset(answer=lambda _: httpx2.Response(200, **reply), **options)
    return toolcast.code_mode(tools)


def test_a_readable_file_has_its_text_and_declared_json_stays_json(generate):
    label = {"content-type": "application/octet-stream"}
    code = reading(generate, {"content": b"a,b", "headers": label}, {})
    file = execute(code, "read()")["result"]
    assert (file["body"], "handle" in file) == ("a,b", True)
    declared = {"content": {"application/json": {"schema": {"properties": {"a": {}}}}}}
    code = reading(generate, {"content": b'{"a": 1}', "headers": label}, declared)
    assert execute(code, "read()") == {"result": {"a": 1}}


@pytest.mark.parametrize("max_output", [400, 16_000])
def test_headers_beside_a_body_reach_the_model(generate, max_output):
    reply = {"json": {"id": "r1"}, "headers": {"ETag": "v7", "X-Record": "r1"}}
    declared = {"headers": {"ETag": {}, "X-Record": {}}}
    code = reading(generate, reply, declared, max_output=max_output)
    headers = {"read(id=1)": {"etag": "v7"}}
    assert execute(code, "read(id=1)") == {"result": {"id": "r1"}, "headers": headers}
    many = code.dispatch("run_code", {"code": "print([read(id=n) for n in range(99)])"}).output
    assert (len(many) <= max_output, "id=98" in many, "id=88" in many) == (True, True, False)


@pytest.mark.parametrize("is_async", [False, True])
def test_each_call_gets_its_own_resource(functions, is_async):
    committed = []

    @contextmanager
    def transaction(_):
        yield (notes := [])
        committed.append(notes)

    tools = functions.toolset(resources={"db": transaction}, context={"token": "t"})
    code = toolcast.code_mode(tools)
    arguments = {"code": "each(note, [{'text': text} for text in 'ab'])"}
    dispatch = code.adispatch if is_async else code.dispatch
    result = dispatch("run_code", arguments)
    assert (asyncio.run(result) if is_async else result).value == [None, None]
    assert sorted(committed) == [[("a", "t")], [("b", "t")]]


def test_the_text_of_an_internal_error_stays_out_of_a_program(functions):
    code = toolcast.code_mode(functions.toolset(context={"token": "tok-private"}))
    output = execute(code, "try:\n  broken()\nexcept Exception as error:\n  print(error)")
    assert "internal error" in output["printed"] and "private" not in output["printed"]
    assert output["writes"] == {"unknown": {"broken": [{}]}}


def test_a_shared_context_does_not_replace_one_toolsets_secret(functions, library):
    db = []
    code = toolcast.code_mode(functions.toolset(context={"token": "own", "db": db}))
    tools = toolcast.combine(code, library.package.toolset())
    output = execute(tools, "note(text='a')", context={"token": "for the library"})
    assert ("error" in output, db) == (True, [])


@pytest.mark.parametrize("search", ["local", "server"])
def test_a_search_does_not_hide_the_two_tools(library, functions, search):
    model, tools = running("get_book(id=1)['id']"), [library.code(), functions.toolset()]
    run = toolcast.run(model.client(), tools, model="m", input="Go.", search=search)
    assert {"find_functions", "run_code"} <= set(offered(model.requests[0]))
    assert run.results[0].value == 1


def test_a_program_can_be_forced_and_final_across_a_pause(library):
    client, code = running("edit_book(id=1, fine=2)['fine']").client(), library.code()
    options = {"tool_choice": "run_code", "stop_at": "run_code", "approve": pause_writes}
    paused = toolcast.run(client, code, model="m", input="Go.", **options)
    resume = toolcast.Resume(paused.state, {paused.pending[0].id: True})
    assert toolcast.run(ScriptedModel().client(), code, model="m", input=resume).value == 2


def test_nobody_is_asked_about_a_call_after_the_timeout(library):
    asked, release, code = [], threading.Event(), library.code()

    def approve(call):
        asked.append(threading.current_thread())
        return release.wait(WAIT)

    program = "each(edit_book, [{'id': n, 'fine': 1} for n in (1, 2, 3)])"
    model = running(program)
    run = toolcast.run(
        model.client(), code, model="m", input="Go.", approve=approve, call_timeout=2
    )
    release.set()
    assert execute(code, "1") == {"result": 1}  # The hook's thread has had its turn by now.
    assert json.loads(run.results[0].output) == {"error": "The call timed out after 2 seconds."}
    assert (len(asked), library.sent) == (1, [])


@pytest.mark.parametrize("ending", ["'y' * 9999", "None", "raise ValueError('z' * 9999)"])
@pytest.mark.parametrize("max_output", [200, 900])
def test_the_writes_of_many_functions_fit_a_tiny_output(generate, max_output, ending):
    names = [f"change_the_setting_number_{number}" for number in range(20)]
    package = generate(document({f"/{name}": {"post": {"operationId": name}} for name in names}))
    code = toolcast.code_mode(package.toolset(max_output=max_output, read_results=True))
    program = "\n".join([*(f"{name}()" for name in names), "print('x' * 9999)", ending])
    output = code.dispatch("run_code", {"code": program}).output
    assert len(output) <= max_output
    assert json.loads(output)["writes"] == {"made": 20}


@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit])
def test_a_hook_that_ends_the_process_leaves_the_writes_in_the_run(library, stop):
    def approve(call):
        if library.sent:
            raise stop
        return True

    model = running("edit_book(id=1, fine=1)\nedit_book(id=2, fine=1)")
    with pytest.raises(stop) as raised:
        toolcast.run(model.client(), library.code(), model="m", input="Go.", approve=approve)
    output = json.loads(raised.value.run.results[0].output)
    assert output["writes"] == {"made": {"edit_book": [{"id": 1, "fine": 1}]}}


def test_a_sleep_that_the_deadline_ends_is_no_success(library):
    model = running("import time\ntime.sleep(20)")
    run = toolcast.run(model.client(), library.code(), model="m", input="Go.", call_timeout=1)
    assert "timed out" in run.results[0].output
