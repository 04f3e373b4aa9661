"""`toolcast call` and `toolcast run`."""

import io
import json
import logging
import sys

import pytest

from tests.loop.support import own_tools, results_in, serving
from tests.support import HELPDESK, ROOT, document, generate_into, toolcast, write_source
from toolcast.testing import ScriptedModel, Turn

TICKETS = ROOT / "generated" / "helpdesk"
MOCK = ("--mock", HELPDESK)
SEVEN = '{"ticketId": 7}'
READ_AND_WRITE = Turn(
    text="On it.",
    calls=[("get_ticket", SEVEN), ("update_ticket", {"ticketId": 7, "status": "solved"})],
)


@pytest.fixture(autouse=True)
def undo_what_commands_change(monkeypatch):
    monkeypatch.setattr(logging.getLogger("toolcast"), "handlers", [])
    monkeypatch.setattr(sys, "path", sys.path[:])


@pytest.fixture
def run():
    """`run(model, *flags)` serves a scripted model on loopback, and runs the command against it."""

    def run(model, *flags, input=None):
        with serving(model) as url:
            where = ("--model", "m", "--model-url", url)
            return toolcast("run", TICKETS, "Solve 7.", *where, *MOCK, *flags, input=input)

    return run


def test_call_prints_what_the_model_would_get():
    done = toolcast("call", TICKETS, "get_ticket", "-", *MOCK, input=SEVEN)
    assert (done.exit_code, json.loads(done.stdout)["body"]["id"]) == (0, 7)


def test_call_escapes_terminal_control_characters(tmp_path):
    text = "é\x1b[2J\x85\u2028"
    reply = {"200": {"content": {"application/json": {"example": text}}}}
    spec = write_source(tmp_path, document({"/tickets": {"get": {"responses": reply}}}))
    printed = toolcast("call", TICKETS, "list_tickets", "--mock", spec).stdout
    assert json.loads(printed)["body"] == text
    assert printed.strip().isprintable()


@pytest.mark.parametrize("flags", [MOCK, ["--dry-run"]])
@pytest.mark.parametrize("call", [("get_ticket", "{}"), ("get_ticket", "{"), ("nothing", "{}")])
def test_a_bad_call_exits_with_1(call, flags):
    done = toolcast("call", TICKETS, *call, *flags)
    assert done.exit_code == 1
    assert json.loads(done.stdout)["error"]


def test_dry_run_prints_the_request_with_secrets_masked(monkeypatch):
    monkeypatch.setenv("KEY", "very-secret-key")
    secrets = ("--credential", "ApiKey=KEY", "--header", "X-Proxy=KEY")
    arguments = '{"ticketId": 7, "set_null": ["assignee"]}'
    done = toolcast("call", TICKETS, "update_ticket", arguments, "--dry-run", *secrets, *MOCK)
    lines = done.stdout.splitlines()
    assert lines[0] == "PATCH https://helpdesk.example.com/v1/tickets/7"
    assert {"x-api-key: ***", "x-proxy: ***"} <= {line.lower() for line in lines}
    assert json.loads(lines[-1]) == {"assignee": None}
    assert "very-secret" not in done.output


def test_dry_run_of_an_upload():
    arguments = json.dumps({"ticketId": 7, "file": {"filename": "a.bin", "base64": "/xs="}})
    done = toolcast("call", TICKETS, "attach_file", arguments, "--dry-run", *MOCK)
    assert 'filename="a.bin"' in done.stdout
    assert "\n\\xff\\x1b\n" in done.stdout


def test_call_runs_a_python_tool(notes):
    assert toolcast("call", notes.folder, "ping").stdout == '"pong"\n'
    rehearsed = toolcast("call", notes.folder, "write", '{"key": "a"}', "--dry-run")
    assert rehearsed.stdout == 'Would call tests.loop.notes:write with {"key":"a"}\n'
    mocked = toolcast("call", notes.folder, "ping", *MOCK)
    assert (mocked.exit_code, mocked.stdout) == (2, "")


@pytest.mark.parametrize(
    ("folder", "flags", "words"),
    [
        (ROOT / "specs", [], "not a generated package"),
        (TICKETS, ["--mock", "missing.yaml"], "does not exist"),
        (TICKETS, ["--context", "[]"], "JSON object"),
        (TICKETS, ["--credential", "ApiKey=sk-secret"], "environment variable"),
        (TICKETS, ["--credential", "sk-secret"], "environment variable"),
        (TICKETS, ["--credential", "Key=PATH"], "ApiKey"),
    ],
)
def test_call_reports_bad_flags(folder, flags, words):
    done = toolcast("call", folder, "get_ticket", SEVEN, "--dry-run", *flags)
    assert (done.exit_code, words in done.stderr) == (2, True), done.output
    assert "sk-secret" not in done.output


@pytest.mark.parametrize("api", ["responses", "chat"])
def test_run_shows_each_call(run, api):
    done = run(ScriptedModel(READ_AND_WRITE, "It is solved."), "--api", api, "--yes")
    assert (done.exit_code, done.stdout) == (0, "On it.\nIt is solved.\n")
    lines = done.stderr.splitlines()
    assert lines[0] == f"-> get_ticket {SEVEN}"
    assert [line[:2] for line in lines[:-1]] == ["->", "->", "<-", "<-"]
    assert lines[-1] == "completed: 2 calls, 30 tokens"


@pytest.mark.parametrize(("typed", "allowed"), [("y\n", True), ("\n", False), ("", False)])
def test_run_asks_before_a_write_only(run, typed, allowed):
    model = ScriptedModel(READ_AND_WRITE, "Done.")
    done = run(model, input=typed)
    assert done.stderr.count("Allow ") == done.stderr.count("Allow update_ticket") == 1
    read, write = (output for _, output in results_in(model.requests[1]["input"]))
    assert ("status" in read, "status" in write) == (True, allowed)


def test_ctrl_c_at_the_question_ends_the_run(run):
    class Keyboard(io.BytesIO):
        def read1(self, _):
            raise KeyboardInterrupt

    model = ScriptedModel(READ_AND_WRITE, "Done.")
    assert run(model, input=Keyboard()).exit_code == 1
    assert len(model.requests) == 1


def test_run_passes_its_options_on(run):
    model = ScriptedModel(Turn(calls=[("search_tools", {"query": "ticket"})]))
    done = run(model, "--search", "local", "--max-turns", 1, "--request", '{"store": false}')
    assert (own_tools(model.requests[0]), model.requests[0]["store"]) == (["search_tools"], False)
    assert (done.exit_code, done.stderr.splitlines()[-1]) == (1, "max_turns: 1 call, 15 tokens")


def test_run_prints_a_refusal(run):
    done = run(ScriptedModel(Turn(text="No.", ending="refusal")))
    assert (done.exit_code, done.stdout) == (1, "No.\n")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "Bad key."),
        (["--request", '{"top_k": 3}'], "extra_body"),
        (["--api", "chat", "--search", "server"], "responses"),
    ],
)
def test_run_reports_bad_flags(run, flags, words):
    done = run(ScriptedModel(Turn(status=401, text="Bad key.")), *flags)
    assert (done.exit_code, words in done.stderr) == (2, True), done.output


def test_run_needs_a_key_or_a_server():
    done = toolcast("run", TICKETS, "Go.", "--model", "m", *MOCK)
    assert (done.exit_code, "OPENAI_API_KEY" in done.stderr) == (2, True)


def serving_tenant(folder, tenant):
    """A package whose server has a variable, with this default."""
    variables = {"tenant": {"default": tenant}}
    servers = [{"url": "https://{tenant}.example.invalid", "variables": variables}]
    source = document({"/things": {"get": {"operationId": "get"}}}) | {"servers": servers}
    return generate_into(folder, source).folder


def test_a_secret_is_not_shared_by_servers_that_differ_in_a_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "very-secret-key")
    folders = [serving_tenant(tmp_path, tenant) for tenant in "ab"]
    done = toolcast("serve", *folders, "--header", "X-Key=KEY", input="")
    assert done.exit_code == 2
    assert "say which package it is for" in done.output


def test_a_question_shows_invisible_characters_and_prose_keeps_them(run):
    call = ("update_ticket", {"ticketId": 7, "assignee": "a\u200b\U000e0041"})
    family = "\U0001f469\u200d\U0001f467"
    done = run(ScriptedModel(Turn(calls=[call]), family), input="n\n")
    question = next(line for line in done.output.splitlines() if "Allow" in line)
    assert r"a\u200b\U000e0041" in question
    assert family in done.stdout


@pytest.mark.parametrize(
    "flag", [("--header", "X-Key=KEY"), ("--credential", "ApiKey=KEY"), ("--context", '{"a": NaN}')]
)
def test_an_empty_secret_and_a_number_that_json_lacks_are_refused(flag, monkeypatch):
    monkeypatch.setenv("KEY", "")
    done = toolcast("call", TICKETS, "get_ticket", SEVEN, *MOCK, *flag)
    assert done.exit_code == 2
    assert flag[0] in done.stderr
