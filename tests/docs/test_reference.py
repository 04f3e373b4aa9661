"""The reference page matches the code. `python -m tests.docs.test_reference` rewrites it."""

import inspect
import re

import click

from tests.support import ROOT
from toolcast import Options, RunOptions
from toolcast.dialects import strict
from toolcast.dispatch.scheduler import DEFAULT_CALL_TIMEOUT, DEFAULT_MAX_PARALLEL
from toolcast.http.clients import _DEFAULT_TIMEOUT_SECONDS
from toolcast.http.sender import DEFAULT_MAX_RETRIES
from toolcast.loop.interface import DEFAULT_MAX_TURNS
from toolcast.results.result import DEFAULT_MAX_OUTPUT
from toolcast_gen import diagnostics
from toolcast_gen.cli import main
from toolcast_gen.config.settings import Settings

PAGE = ROOT / "docs" / "reference.md"


def command_help():
    """Return each command's help, less its examples and the options that the page has above."""
    root = click.Context(main, info_name="toolcast")
    keys = {f"--{field.alias}" for field in Settings.model_fields.values()} - {
        "--output",
        "--calls",
    }
    sections, first_user = [], {}
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        context = click.Context(command, root, info_name=name)
        own, shared = [], {}
        for option in command.params:
            if isinstance(option, click.Argument) or not keys.isdisjoint(option.opts):
                continue
            record = option.get_help_record(context)
            if (owner := first_user.setdefault(record, name)) == name:
                own.append(record)
            else:
                shared.setdefault(owner, []).append(option.opts[-1])
        own += [(f"As for {owner}", ", ".join(flags)) for owner, flags in shared.items()]

        page = click.HelpFormatter(width=115)
        command.format_usage(context, page)
        with page.indentation():
            description = inspect.cleandoc(command.help).partition("\b")[0]
            page.write_text(" ".join(description.split()))
            if own:
                page.write_paragraph()
                page.write_dl(own, col_max=40)
        sections.append(f"### toolcast {name}\n\n```text\n{page.getvalue()}```\n")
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
