"""`diff --calls`: which recorded calls fail or change, and logs as people keep them."""

import json
from pathlib import Path

import pytest

import toolcast as runtime
from tests.pipeline.support import CONFIGURATION, INTEGER, STRING, commit, getting, query, record
from tests.support import generate_into, posting, toolcast, write_source
from toolcast.testing import ScriptedModel, Turn
from toolcast_gen.diff import calls

FAILS, CHANGED = "recorded-call-fails", "recorded-call-changed"


def limited(maximum, *others, **rest):
    return getting(query("n", INTEGER | {"maximum": maximum}), *others, **rest)


def item(name="find", **arguments):
    return {
        "type": "function_call",
        "call_id": "c",
        "name": name,
        "arguments": json.dumps(arguments),
    }


def lines(*values):
    return "".join(f"{json.dumps(value)}\n" for value in values)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    return [generate_into(folder, limited(maximum)) for maximum in (100, 50)]


@pytest.fixture
def check(packages, tmp_path):
    """Run `diff` with a log, between a maximum of 100 and one of 50."""

    def run(log, *flags, between=packages):
        (file := tmp_path / "log.jsonl").write_bytes(
            log if isinstance(log, bytes) else log.encode()
        )
        return toolcast("diff", *(package.folder for package in between), "--calls", file, *flags)

    return run


def recorded_rules(done):
    rules = [change["rule"] for change in json.loads(done.stdout)["changes"]]
    return [rule for rule in rules if rule in (FAILS, CHANGED)]


def test_calls_are_counted_and_one_is_shown(check):
    done = check(lines(item(n=1), item(n=70), item(n=80)))
    assert "3 checked, 2 failing, 0 with another request." in done.stdout
    assert "2 of 3 recorded calls now fail." in done.stdout
    assert (
        'log.jsonl:2`, `{"n":70}` gives' in done.stdout
        and "80" not in done.stdout.split("gives")[1]
    )


CHAT = {
    "role": "assistant",
    "tool_calls": [
        {"id": "c", "type": "function", "function": {"name": "find", "arguments": '{"n": 70}'}}
    ],
}
FORMS = {
    "an item": lines(item(n=70)),
    "a list of items": lines([{"role": "user", "content": "Hi"}, item(n=70)]),
    "a response": lines({"object": "response", "output": [item(n=70)]}),
    "a message": lines(CHAT),
    "a completion": lines({"choices": [{"message": CHAT}]}),
    "a batch's result": lines({"response": {"body": {"choices": [{"message": CHAT}]}}}),
    "Anthropic's": lines({"content": [{"type": "tool_use", "name": "find", "input": {"n": 70}}]}),
    "saved on Windows": f"\ufeff{json.dumps(item(n=70))}\r\n\r\n",
    "saved by PowerShell": lines({}, item(n=70)).replace("\n", "\r\n").encode("utf-16"),
    "a page of items": lines({"object": "list", "data": [item(n=70)]}),
    "beside a look-alike": lines({"format": "chat", "turns": 3}, item(n=70)),
    "indented": json.dumps({"output": [item(n=70)]}, indent=2),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_log_is_read(check, form):
    assert "1 checked, 1 failing" in check(FORMS[form]).stdout


def test_a_recording_counts_with_its_inner_calls(check, packages):
    pytest.importorskip("pydantic_monty")
    model = ScriptedModel(Turn(calls=[("run_code", {"code": "find(n=70)\nfind(n=1)"})]), "Done.")
    tools = runtime.code_mode(packages[0].toolset())
    run = runtime.run(model.client(), tools, model="m", input="Go.")
    printed = check(run.recording).stdout
    assert "2 checked, 1 failing" in printed and "1 call to other tools" in printed


def test_what_is_not_a_valid_call_is_counted_and_passed_over(check):
    others = [7, None, {"type": "message"}, {"tool_calls": 3}, {"output": "text"}]
    broken = [item(n=999), item(m=1), item() | {"arguments": "{"}]
    done = check(lines(item(n=1), item("other"), *broken, *others) + "\n", "--format", "json")
    assert recorded_rules(done) == []
    counted = (
        "1 call to other tools, 3 calls that the old package refuses too, 6 lines with no call."
    )
    assert f"1 checked, 0 failing, 0 with another request. Passed over: {counted}" in done.stderr


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
@pytest.mark.parametrize("log", ["", lines(item("other"))])
def test_a_log_without_calls_to_these_tools_says_so(check, log, form):
    assert "There are no calls to these tools in" in check(log, "--format", form).output


@pytest.mark.parametrize(
    ("log", "said"),
    [
        (lines(item(n=1)) + "\nINFO started\n", "log.jsonl:3: not valid JSON"),
        ('\n{\n  "output": [\n  oops\n', "log.jsonl:4: not valid JSON"),
        ('{"content": "é"}'.encode("cp1252"), "log.jsonl is not UTF-8"),
        (lines({"format": 99, "turns": []}), "log.jsonl:1: The recording has format 99"),
        ("[" * 5_000 + "]" * 5_000, "log.jsonl:1: it nests more than"),
    ],
    ids=["text", "indented", "code page", "newer", "deep"],
)
def test_a_log_that_cannot_be_read(check, log, said):
    done = check(log)
    assert done.exit_code == 2 and said in done.stderr


TENANT = STRING | {"pattern": "^t-[0-9]+$"}
FORM_DATA = {"media_type": "multipart/form-data"}
CHANGES = {
    "a removed tool": (limited(9), getting(name="other", path="/other"), item(n=1), [FAILS]),
    "a moved route": (limited(9), limited(9, path="/items"), item(n=1), [CHANGED]),
    "another server": (limited(9), limited(9, servers=[{"url": "/v2"}]), item(n=1), [CHANGED]),
    "a new pin": (
        limited(9, query("q")),
        (limited(9, query("q")), "--pin", 'q="a"'),
        item(n=1),
        [CHANGED],
    ),
    "a removed argument that was given": (
        limited(9, query("q")),
        limited(9),
        item(n=1, q="a"),
        [FAILS],
    ),
    "a removed argument that was null": (limited(9, query("q")), limited(9), item(n=1, q=None), []),
    "a request that could never be built": (
        *(getting(query("id") | {"in": "path"}, path=f"/{top}/{{id}}") for top in "ab"),
        item(id=".."),
        [],
    ),
    "a new optional argument": (limited(9), limited(9, query("q")), item(n=1), []),
    "a hidden argument with a pattern": (
        *(
            (limited(maximum, query("t", TENANT, required=True)), "--hide", "t")
            for maximum in (9, 5)
        ),
        item(n=7),
        [FAILS],
    ),
    "a hidden field that is no longer sent": (
        (
            posting(
                record(
                    to={
                        "oneOf": [
                            record("a", a=STRING, t=INTEGER),
                            record("b", b=STRING, t=INTEGER),
                        ]
                    }
                )
            ),
            "--hide",
            "to.t",
        ),
        (
            posting(
                record(to={"oneOf": [record("a", a=STRING, t=INTEGER), record("b", b=STRING)]})
            ),
            "--hide",
            "to.t",
        ),
        item("send", to={"b": "x"}),
        [CHANGED],
    ),
    "a form's random boundary": (
        posting(record(a=STRING), **FORM_DATA),
        posting(record(a=STRING, b={"type": "string", "format": "binary"}), **FORM_DATA),
        item("send", a="x"),
        [],
    ),
    "the plain dialect": (
        *(
            posting(record(a={"type": "object", "additionalProperties": INTEGER | {"maximum": m}}))
            for m in (9, 5)
        ),
        item("send", a={"key": 7}),
        [FAILS],
    ),
}


@pytest.mark.parametrize("case", CHANGES)
def test_what_a_change_does_to_a_call(check, generate, case):
    *sides, call, expected = CHANGES[case]
    between = [generate(*side if isinstance(side, tuple) else [side]) for side in sides]
    done = check(lines(call), "--format", "json", between=between)
    assert recorded_rules(done) == expected and "1 checked" in done.stderr


def test_a_changed_request_is_shown_briefly(check, generate):
    between = [generate(getting(query("q"), path=path)) for path in ("/old", "/new")]
    printed = check(lines(item(q="x" * 50_000)), between=between).stdout
    assert "with `http://127.0.0.1/v1/new?q=xx" in printed and len(printed) < 2_000


def test_calls_to_functions(check, generate):
    source = "from typing import Literal\ndef f(n: Literal[{}]): ..."
    between = [generate(source.format(values), name="logged_tools.py") for values in ("1, 2", "1")]
    assert (
        "2 checked, 1 failing"
        in check(lines(item("f", n=1), item("f", n=2)), between=between).stdout
    )


def test_a_tool_that_did_not_change_costs_no_decoding(check, generate, monkeypatch):
    between = [generate(limited(9, summary=text)) for text in ("Old.", "New.")]
    monkeypatch.delattr(calls, "StrictCodec")
    assert "1 checked, 0 failing" in check(lines(item(n=1)), between=between).stdout


def test_a_configured_folder_of_logs(repository, monkeypatch):
    Path("toolcast.toml").write_text(f'{CONFIGURATION}calls = "logs"\n')
    toolcast("generate")
    commit()
    assert "logs does not exist" in toolcast("diff", "--base", "main").stderr
    for name in ("logs/a.jsonl", "logs/old/b.JSON"):
        write_source(repository, lines(item(assignee="me")), name)
    write_source(repository, "Not a log.", "logs/README.md")
    write_source(repository, getting())
    toolcast("generate")
    monkeypatch.chdir("logs")
    assert "2 of 2 recorded calls now fail." in toolcast("diff", "--base", "main").stdout
