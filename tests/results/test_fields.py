"""`--fields` and `--result-types`: the two flags that read the schema of a reply."""

import json
import subprocess
import sys
import textwrap
import typing

import httpx2
import pytest

from tests.lowering.schemas import COUNT, TEXT, obj, ref
from tests.results.support import ISSUES, fetch, read_whole, serving
from tests.support import ROOT, document, toolcast, write_source


def array(items):
    return {"type": "array", "items": items}


def replying(schema, name="fetch", **rest):
    reply = {"description": "", "content": {"application/json": {"schema": schema}}}
    return {"operationId": name, "responses": {"200": reply}, **rest}


SCHEMAS = {
    "Issue": obj(
        ["id"],
        id=COUNT | {"readOnly": True},
        body=TEXT,
        password=TEXT | {"writeOnly": True},
        user={"anyOf": [TEXT, obj(login=TEXT, id=COUNT)]},
        labels=array(obj(name=TEXT, id=COUNT)),
        parent=ref("Issue"),
        by_day={"type": "object", "additionalProperties": obj(views=COUNT, clicks=COUNT)},
        **{"@odata.id": TEXT},
    ),
    "IssueResult": obj(note=TEXT),
    "Tree": {"anyOf": [TEXT, array(ref("Tree")), obj(_left=ref("Tree"))]},
}
BODY = {"content": {"application/json": {"schema": obj(a=ref("Issue"), b=ref("IssueResult"))}}}
API = document(
    {
        "/issues": {
            "get": replying(array(ref("Issue"))),
            "post": replying(ref("Issue"), "create", requestBody=BODY),
            "delete": {"operationId": "clear", "responses": {"204": {"description": ""}}},
        },
        "/tree": {"get": replying(obj(["tree"], tree=ref("Tree")), "tree")},
    },
    components={"schemas": SCHEMAS},
)
MODULE = """
    from pydantic import BaseModel, Field

    class Author(BaseModel):
        login: str = Field(serialization_alias="userName")
        email: str

    class Note(BaseModel):
        id: int
        author: Author | None

    async def fetch() -> list[Note]:
        return [Note(id=1, author=Author(login="a", email="b")), Note(id=2, author=None)]

    def untyped():
        return {"a": 1, "b": 2}
"""


def test_the_model_sees_only_the_fields_and_the_application_everything(generate):
    package = generate(API, "--fields", "fetch=id, user.login", "--fields", "fetch=labels.name")
    result = serving(package, ISSUES[:1]).dispatch("fetch", "{}")
    expected = {"user": {"login": "user0"}, "labels": [{"name": "bug"}], "id": 7000}
    assert (json.loads(result.output)["body"], result.value) == ([expected], ISSUES[:1])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("@odata.id", {"@odata.id": "x"}),
        ("by_day.*.views", {"by_day": {"mon": {"views": 1}}}),
        ("by_day.views", {"by_day": {"mon": {"views": 1}}}),
        ("[].by_day.mon.clicks,by_day.*.views", {"by_day": {"mon": {"views": 1, "clicks": 2}}}),
        ("parent.id,parent", {"parent": {"id": 1, "body": "b"}}),
        ("user.login", {"user": "u1"}),
    ],
)
def test_paths_with_dots_maps_and_unions(generate, fields, expected):
    by_day = {"mon": {"views": 1, "clicks": 2}}
    item = {"@odata.id": "x", "by_day": by_day, "parent": {"id": 1, "body": "b"}, "user": "u1"}
    assert fetch(serving(generate(API, "--fields", f"fetch={fields}"), [item]))["body"] == [
        expected
    ]


def test_a_field_may_be_one_that_a_pattern_declares(generate):
    schema = obj(id=COUNT) | {"patternProperties": {"^x-": obj(a=COUNT, b=COUNT)}}
    package = generate(document({"/": {"get": replying(schema)}}), "--fields", "fetch=x-rate.a")
    tools = serving(package, {"id": 1, "x-rate": {"a": 2, "b": 3}})
    assert fetch(tools)["body"] == {"x-rate": {"a": 2}}


def test_an_error_is_shown_whole(generate):
    tools = serving(generate(API, "--fields", "fetch=id"), {"message": "No."}, status=404)
    assert fetch(tools)["body"] == {"message": "No."}


def test_read_result_reaches_no_other_field(generate):
    tools = serving(generate(API, "--fields", "fetch=body"), ISSUES, read_results=True)
    bodies = [{"body": issue["body"]} for issue in ISSUES]
    assert read_whole(tools, fetch(tools)["result_id"]) == bodies


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            "fetch=user.logn",
            "`user` in the reply of fetch has no field `logn`. Did you mean login?",
        ),
        ("fetch=password", "has no field `password`. It has id, body,"),
        ("fetch=id.value", "`id` in the reply of fetch has no field `value`."),
        ("fetch=by_day.mon.view", "Did you mean views?"),
        ("fetch=id,", "needs names or paths"),
        ("fech=id", "Did you mean fetch?"),
        ("id,body", "the tool's name, then ="),
    ],
)
def test_a_wrong_path_fails_the_build(tmp_path, fields, message):
    done = toolcast("list", write_source(tmp_path, API), "--fields", fields)
    assert done.exit_code == 2
    assert message in " ".join(done.output.split())


def test_a_function_is_checked_against_its_return_type(generate, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    flags = ("--fields", "fetch=author.userName", "--fields", "untyped=a")
    tools = generate(MODULE, *flags, name="noted.py").module.toolset()
    assert fetch(tools) == [{"author": {"userName": "a"}}, {"author": None}]
    assert tools.dispatch("untyped", "{}").output == '{"a":1}'
    done = toolcast("list", tmp_path / "noted.py", "--fields", "fetch=author.emial")
    assert "Did you mean email?" in done.output


def test_list_shows_both_flags(tmp_path):
    flags = ("--fields", "fetch=user.login,id", "--result-types")
    printed = toolcast("list", write_source(tmp_path, API), *flags).output
    assert "fields: id, user.login" in printed
    assert "Result types: 3 of 4 tools." in printed


def test_result_types_rename_no_argument_type_and_can_be_imported(generate):
    plain, typed = (
        __import__(f"{package.module.__name__}.types", fromlist=["types"])
        for package in (generate(API), generate(API, "--result-types"))
    )
    assert set(vars(plain)) < set(vars(typed))
    assert list(typing.get_type_hints(typed.IssueResult)) == ["note"]


def test_mypy_knows_the_value_of_a_result(generate, tmp_path):
    name = generate(API, "--result-types").folder.name
    program = f"""\
        import toolcast
        import {name} as api

        def show(result: toolcast.Result, requests: list[toolcast.Request]) -> object:
            return result.value["anything"]

        tools = api.toolset()
        issues = tools.send(api.stubs.fetch())
        show(issues, [api.stubs.fetch(), api.stubs.clear()])
        tools.send(api.stubs.clear()).value.anything
        issues.value[0]  # wrong
        found = issues.raise_for_error().value
        number: int = found[0]["id"]
        text: str = found[0]["parent"]["id"]  # wrong
        found[0]["password"]  # wrong
        for page in tools.pages(api.stubs.fetch()):
            number = page.value[0]["id"]
            text = page.value[0]["id"]  # wrong
    """
    (tmp_path / "program.py").write_text(textwrap.dedent(program))
    cache = ROOT / ".mypy_cache" / "results"
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", cache, "program.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    reported = {line.partition(": ")[0] for line in done.stdout.splitlines() if ": error" in line}
    lines = enumerate(program.splitlines(), 1)
    assert reported == {f"program.py:{n}" for n, line in lines if "# wrong" in line}, done.stdout


def test_a_handler_that_returns_another_tools_result_shows_only_its_fields(generate):
    package = generate(API, "--fields", "fetch=id")
    inner = serving(package, ISSUES[:1]).send(package.module.stubs.fetch())
    result = package.toolset(handlers={"clear": lambda: inner}).dispatch("clear", "{}")
    assert json.loads(result.output)["body"] == [{"id": 7000}]


@pytest.mark.parametrize(
    ("text", "media_type", "shown"),
    [
        ('[{"id":NaN,"ssn":"078","n":1e999}]', "application/json", [{"id": "NaN"}]),
        ('[{"id":1,"ssn":"078"}]', "text/plain", [{"id": 1}]),
        ('[{"id":1,"ssn":"078"}]', "application/octet-stream", [{"id": 1}]),
        ('{"id":1,"ssn":"078"}\n{"id":2}\n', "application/x-ndjson", [{"id": 1}, {"id": 2}]),
        ('[{"id":1,"ssn":"078"},{"id', "application/json", None),
        (json.dumps('[{"id":1,"ssn":"078"}]'), "text/plain", None),
        ("id,ssn\n1,078", "text/csv", None),
    ],
)
def test_no_other_field_is_shown_of_a_reply_that_is_not_plain_json(
    generate, text, media_type, shown
):
    source = document({"/people": {"get": {"operationId": "fetch"}}})
    reply = httpx2.Response(200, text=text, headers={"Content-Type": media_type})
    tools = generate(source, "--fields", "fetch=id").toolset(answer=lambda _: reply)
    output = tools.dispatch("fetch", "{}").output
    assert (json.loads(output).get("body"), "ssn" in output) == (shown, False)
