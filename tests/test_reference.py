"""The reference page lists what the code has. `python -m tests.test_reference` rewrites it."""

import re

import click

from tests.support import ROOT
from toolcast.dialects import strict_check
from toolcast_gen.cli import main
from toolcast_gen.config.settings import Settings
from toolcast_gen.model import diagnostics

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


def first_cells(heading):
    section = (
        PAGE.read_text(encoding="utf-8").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    )
    return set(re.findall(r"^\| `([\w-]+)` \|", section, re.MULTILINE))


def test_the_commands_are_current():
    assert PAGE.read_text(encoding="utf-8") == current_page(), "Run python -m tests.test_reference"


def test_every_rule_is_listed():
    assert first_cells("Rule ids") == {*diagnostics.REMEDIES, *strict_check.REMEDIES}


def test_every_configuration_key_is_listed():
    assert first_cells("Configuration") == {field.alias for field in Settings.model_fields.values()}


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
