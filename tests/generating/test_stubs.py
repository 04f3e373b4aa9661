"""The generated code of an OpenAPI source, as Python and mypy see it."""

import importlib
import inspect
import json
import subprocess
import sys
import textwrap
import typing
from random import Random

import pytest

from tests.lowering.schemas import COUNT, TEXT, obj, ref
from tests.support import HELPDESK, ROOT, generate_into, posting
from toolcast import ToolError

HOSTILE = "Ends \"\"\" and ''' \\N{x} {{ 1 + 1 }} {% raw %}\u2028\r\nimport os\\"
KEYS = ["_id", "__x", "class", "list", "str", "2nd", "a b", "ﬁ", "é", HOSTILE]
PARAMETERS = [
    "self",
    "2nd-try",
    "+1",
    "-1",
    "from",
    "types",
    "body_fields",
    "a.b",
    "a_b",
    "Date<",
    HOSTILE,
]
TOOLS = ["list", "types", "class", "3d", "str"]


def awkward_document():
    schemas = {
        "Any": obj(**dict.fromkeys(KEYS, TEXT)),
        "Private": obj(["_id"], _id=TEXT, ok=TEXT),
        "Mangled": {"properties": {"__typename": {"enum": ["?", "a??"]}, "ﬁle": TEXT}},
        "Shadow": obj(str=TEXT, list={"type": "array", "items": TEXT}, other=TEXT),
        "Json": {"anyOf": [TEXT, {"type": "array", "items": ref("Json")}, obj(inner=ref("Json"))]},
        "Nest": {"type": "object", "additionalProperties": ref("Nest")},
        "a.b": obj(first=TEXT),
        "a_b": obj(second=TEXT),
    }
    fields = {f"f{n}": ref(name) for n, name in enumerate(schemas)}
    fields["mode"] = {"enum": ["add", "Add", HOSTILE, 1, None], "description": HOSTILE}
    source = posting(obj(**fields), schemas=schemas)
    source["info"]["title"] = HOSTILE
    parameters = [{"name": name, "in": "query", "schema": COUNT} for name in PARAMETERS]
    source["paths"]["/things"]["post"] |= {"description": HOSTILE, "parameters": parameters}
    source["paths"] |= {f'/"{name}': {"get": {"operationId": name}} for name in TOOLS}
    return source


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stubs")


@pytest.fixture(scope="module")
def awkward(folder):
    return generate_into(folder, awkward_document())


def test_quotes_and_template_syntax_in_a_document_never_become_code(awkward):
    call = {
        "query": dict.fromkeys(PARAMETERS, 1),
        "body": {"mode": HOSTILE, "f0": dict.fromkeys(KEYS, "x")},
    }
    request = awkward.round_trip(call)
    assert (list(request.url.params), json.loads(request.content)) == (PARAMETERS, call["body"])
    assert [awkward.round_trip({}, name).url.path for name in TOOLS] == [f'/v1/"{n}' for n in TOOLS]


def test_parameters_are_snake_case_identifiers(awkward):
    names = list(awkward.module.stubs.send.__annotations__)
    assert (
        names[:10]
        == "self_ n2nd_try plus_1 minus_1 from_ types body_fields_ a_b a_b_2 date_below".split()
    )


def test_typed_dicts_keep_the_sources_keys(awkward):
    types = importlib.import_module(f"{awkward.module.__name__}.types")
    assert list(typing.get_type_hints(types.TypeAny)) == KEYS
    assert list(typing.get_type_hints(types.Private)) == ["_id", "ok"]
    assert typing.get_type_hints(types.Mangled) == {
        "__typename": typing.Literal["?", "a??"],
        "ﬁle": str,
    }
    assert "type-name-clash" in awkward.printed


def test_random_keys_and_values_stay_text_in_the_types(generate):
    pieces = ['"', "'", '"""', "\\", "\n", "\r", "\f", "\0", "\x85", "\u2028", "\u202e", "é", "ﬁ"]
    pieces += ["__", "_", "a", "None", " | ", ", ", "]", "#", "?", "{{", "Optional[", "x" * 60]
    random = Random(22)
    texts = [
        ["".join(random.choices(pieces, k=random.randint(1, 4))) for _ in "kv"] for _ in range(150)
    ]
    schemas = {
        f"T{n}": {"properties": {key: {"enum": [value]}}} for n, (key, value) in enumerate(texts)
    }
    package = generate(posting(obj(**{name: ref(name) for name in schemas}), schemas=schemas))
    types = importlib.import_module(f"{package.module.__name__}.types")
    hints = [typing.get_type_hints(getattr(types, name)) for name in schemas]
    assert hints == [{key: typing.Literal[value]} for key, value in texts]
    assert (package.folder / "types.py").read_text("utf-8").replace("\n", "").isprintable()


def test_a_projects_formatter_settings_do_not_change_the_types(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text("[tool.ruff]\nline-length = 20\n[broken")
    monkeypatch.chdir(tmp_path)
    written = generate_into(tmp_path, HELPDESK).folder / "types.py"
    assert written.read_text() == (ROOT / "generated" / "helpdesk" / "types.py").read_text()


def test_the_files_open_in_review_show_writes_pins_and_hidden_values(generate):
    pin = json.dumps(HOSTILE + '""""' + " word" * 9)
    shaping = ["--pin", f"subject={pin}", "--hide", "ticketId", "--drop", "labels"]
    stubs = generate(HELPDESK, *shaping).module.stubs
    assert "access: read\nhidden: ticketId" in inspect.getdoc(stubs.get_ticket)
    notes, _, pinned = inspect.getdoc(stubs.create_ticket).partition("pinned: subject=")
    assert "access: write\ndropped: labels" in notes
    assert json.loads(pinned.replace("\n    ", " ")) == json.loads(pin)
    marked = generate(HELPDESK, "--mark-read-only", "update_ticket")
    assert "access: read" in marked.module.stubs.update_ticket.__doc__
    assert "/stubs.py eol=lf -linguist-generated" in (marked.folder / ".gitattributes").read_text()


def test_a_stub_describes_a_request_and_send_sends_it(generate):
    package = generate(HELPDESK)
    request = package.module.stubs.update_ticket(ticket_id=7, assignee=None)
    assert (request.path, request.body, package.sent) == ({"ticketId": 7}, {"assignee": None}, [])
    assert package.toolset().send(request).ok
    assert package.sent[0].content == b'{"assignee":null}'


def test_a_handler_runs_instead_of_the_stub(generate):
    package = generate(HELPDESK)
    handlers = {
        "get_ticket": lambda *, ticket_id: {"cached": ticket_id},
        "list_tickets": lambda **given: package.module.stubs.list_tickets(
            **given | {"per_page": 5}
        ),
    }
    tools = package.toolset(handlers=handlers)
    assert tools.dispatch("get_ticket", '{"ticketId": 7}').output == '{"cached":7}'
    assert tools.dispatch("list_tickets", '{"page": 2}').ok
    assert [request.url.query for request in package.sent] == [b"per_page=5&page=2"]
    with pytest.raises(ValueError, match="get_ticket"):
        package.toolset(handlers={"get_tickets": print})


def test_a_handler_may_be_a_generator(generate):
    def pages(*, page=1):
        yield 1
        if page > 1:
            raise ToolError("No such page.")

    tools = generate(HELPDESK).toolset(handlers={"list_tickets": pages})
    assert tools.dispatch("list_tickets", "{}").value == [1]
    assert "No such page." in tools.dispatch("list_tickets", '{"page": 2}').output


def test_a_misspelt_server_variable_is_an_error(generate):
    server = {"url": "http://127.0.0.1/{region}", "variables": {"region": {"default": "eu"}}}
    with pytest.raises(ValueError, match="nearest are: region"):
        generate(posting(TEXT, servers=[server])).toolset(server_variables={"regoin": "us"})


def test_mypy_accepts_the_code_and_reports_its_misuse(folder, awkward):
    name = generate_into(folder, HELPDESK).folder.name
    file = {"type": "string", "format": "binary"}
    form = obj(
        pages={"type": "array", "items": file},
        cover={"anyOf": [file, {"type": "null"}]},
        extras={"type": "object", "additionalProperties": file},
    )
    uploads = generate_into(folder, posting(form, media_type="multipart/form-data")).folder.name
    program = textwrap.dedent(f"""\
        from openai import OpenAI
        from pathlib import Path
        import {awkward.folder.name}, {uploads}, {name} as helpdesk
        from {name} import types
        def fits(*, status: str = "", per_page: int | None = None, page: int = 1) -> None: ...
        def misfit(*, ticket_id: str) -> None: ...
        tools = helpdesk.toolset(handlers={{"list_tickets": fits}}, base_url="x")
        OpenAI().responses.create(model="m", input="", tools=tools.responses_tools())
        OpenAI().chat.completions.create(model="m", messages=[], tools=tools.chat_tools())
        helpdesk.stubs.update_ticket(ticket_id=1, assignee=None, labels={{"a": "b"}})
        helpdesk.stubs.attach_file(ticket_id=1, file=Path("a"))
        helpdesk.stubs.attach_file(ticket_id=1, file=b"a")
        def attach(*, ticket_id: int, file: types.AttachFileBodyFile) -> None: ...
        helpdesk.toolset(handlers={{"attach_file": attach}})
        paths = [Path("a")]
        {uploads}.stubs.send(pages=paths, cover=b"", extras={{"a": b""}})
        helpdesk.stubs.attach_file(ticket_id=1, file="a.txt")  # wrong
        helpdesk.stubs.get_ticket(ticket_id="7")  # wrong
        helpdesk.stubs.list_tickets(status="closed")  # wrong
        helpdesk.stubs.create_ticket(subject="", reply_to={{"channel": "email"}})  # wrong
        helpdesk.toolset(handlers={{"get_ticket": misfit}})  # wrong
        helpdesk.toolset(base_uri="x")  # wrong
    """)
    (folder / "program.py").write_text(program)
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--cache-dir",
        ROOT / ".mypy_cache" / "stubs",
        "program.py",
    ]
    printed = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    reported = {line.split(": ")[0] for line in printed.splitlines() if ": error:" in line}
    wrong = {
        f"program.py:{n}" for n, line in enumerate(program.splitlines(), 1) if "# wrong" in line
    }
    assert reported == wrong, printed


def test_ruff_accepts_the_code(awkward):
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", awkward.folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_map_with_patterns_for_its_keys_has_the_type_of_its_values(tmp_path):
    counts = {"type": "object", "patternProperties": {"^a": {"type": "integer"}}}
    package = generate_into(tmp_path, posting({"type": "object", "properties": {"n": counts}}))
    assert "n: dict[str, int]" in (package.folder / "stubs.py").read_text("utf-8")
