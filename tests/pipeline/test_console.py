"""Every command works on a console that cannot print every character."""

import json

import pytest
from click.testing import CliRunner

from tests.pipeline.support import getting, query
from tests.support import toolcast, write_source
from toolcast_gen.cli import main

TEXT = "é → 一件 🎫"


@pytest.fixture(autouse=True)
def packages(project):
    toolcast("generate", "api.json", "-o", "old")
    write_source(project, getting(query(TEXT), path=f"/{TEXT}/{{undeclared}}", summary=TEXT))
    toolcast("generate", "api.json", "-o", "new")


def on_cp1252(*arguments):
    return CliRunner(charset="cp1252").invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    "arguments",
    [
        ["list", "api.json"],
        ["lint", "api.json"],
        ["generate", "api.json", "-o", "一"],
        ["check", "api.json", "-o", "一"],
        ["diff", "old", "new"],
        ["diff", "old", "new", "--format", "markdown"],
        ["call", "new", "find", json.dumps({"undeclared": "a", "一": 1}), "--dry-run"],
    ],
)
def test_a_character_that_the_console_lacks_is_escaped(arguments):
    done = on_cp1252(*arguments)
    assert "u4e00" in done.stdout
    assert done.exit_code == toolcast(*arguments).exit_code


@pytest.mark.parametrize(
    "arguments",
    [["diff", "old", "new", "--format", "json"], ["call", "old", "find", json.dumps({TEXT: 1})]],
)
def test_json_output_keeps_its_value(arguments):
    printed = json.loads(on_cp1252(*arguments).stdout_bytes)
    assert printed == json.loads(toolcast(*arguments).stdout)
    assert TEXT in json.dumps(printed, ensure_ascii=False)
