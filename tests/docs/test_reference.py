"""The reference page matches the code. `python -m tests.docs.test_reference` rewrites it."""

import re

import click

from tests.support import ROOT
from toolcast import Options, RunOptions
from toolcast.dialects import strict
from toolcast.dispatch.scheduler import DEFAULT_CALL_TIMEOUT, DEFAULT_MAX_PARALLEL
from toolcast.http.sender import DEFAULT_MAX_RETRIES
from toolcast.http.transfer import _DEFAULT_TIMEOUT_SECONDS
from toolcast.loop.interface import DEFAULT_MAX_TURNS
from toolcast.results.result import DEFAULT_MAX_OUTPUT
from toolcast_gen import diagnostics
from toolcast_gen.cli import main
from toolcast_gen.config.settings import Settings

PAGE = ROOT / "docs" / "reference.md"


def command_help():
    root = click.Context(
        main, info_name="toolcast", terminal_width=96, help_option_names=["-h", "--help"]
    )
    sections = []
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        text = command.get_help(click.Context(command, root, info_name=name))
        if name in ("check", "list"):
            text = text.partition("\nOptions:")[0] + "\nIts options are those of generate."
        sections.append(f"### toolcast {name}\n\n```text\n{text}\n```\n")
    return "\n".join(sections)


def current_page():
    start, end = "<!-- commands -->\n", "<!-- end of commands -->"
    text = PAGE.read_text(encoding="utf-8")
    return text.partition(start)[0] + start + command_help() + end + text.partition(end)[2]


def rows(heading):
    """Return the cells of each table row in a section whose first cell is a name."""
    text = PAGE.read_text(encoding="utf-8")
    section = text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    lines = re.findall(r"^\| (`[\w-]+` \|.*) \|$", section, re.MULTILINE)
    return [[cell.strip("`") for cell in line.split(" | ")] for line in lines]


def first_cells(heading):
    return {row[0] for row in rows(heading)}


def test_the_commands_are_current():
    assert PAGE.read_text(encoding="utf-8") == current_page(), (
        "Run python -m tests.docs.test_reference"
    )


def test_every_rule_is_listed():
    assert first_cells("Rule ids") == {*diagnostics.REMEDIES, *strict.REMEDIES}


def test_every_configuration_key_is_listed():
    assert first_cells("Configuration") == {field.alias for field in Settings.model_fields.values()}


def test_every_option_is_listed_with_a_default_and_a_unit():
    options = [(name, "toolset") for name in ["handlers", *Options.__annotations__]]
    options += [(name, "run") for name in RunOptions.__annotations__]

    assert sorted((name, of) for name, of, *_ in rows("Options")) == sorted(options)
    assert all(len(row) == 5 and all(row) for row in rows("Options"))


def test_the_numeric_defaults_are_those_of_the_code():
    listed = {name: default.replace(",", "") for name, _, default, *_ in rows("Options")}

    assert {name: int(text) for name, text in listed.items() if text.isdigit()} == {
        "max_output": DEFAULT_MAX_OUTPUT,
        "timeout": _DEFAULT_TIMEOUT_SECONDS,
        "max_retries": DEFAULT_MAX_RETRIES,
        "max_turns": DEFAULT_MAX_TURNS,
        "max_parallel": DEFAULT_MAX_PARALLEL,
        "call_timeout": DEFAULT_CALL_TIMEOUT,
    }


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
