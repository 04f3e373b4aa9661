"""`toolcast diff`: reports what changed between two versions of a package."""

import sys
from pathlib import Path

import click

from toolcast_gen.cli.console import echo_json
from toolcast_gen.config.discovery import configured_toolsets, output_folder
from toolcast_gen.diff import render
from toolcast_gen.diff.changes import LEVELS
from toolcast_gen.diff.snapshot import Snapshot, from_folder, from_git
from toolcast_gen.diff.tools import compare
from toolcast_gen.text.reporting import minified_size

_FORMATS = {"text": render.as_text, "markdown": render.as_markdown, "json": render.as_json}


@click.command("diff")
@click.argument("folders", nargs=-1, type=Path, metavar="[OLD_DIR NEW_DIR | DIR...]")
@click.option("--base", metavar="GIT_REF", help="Compare the work tree with this commit.")
@click.option(
    "--format",
    "form",
    type=click.Choice(list(_FORMATS)),
    default="text",
    help="Coloured text (the default), Markdown for a pull request, or JSON.",
)
@click.option("--fail-on", type=click.Choice(LEVELS), help="Exit with 1 at this level or worse.")
def diff_command(
    folders: tuple[Path, ...], base: str | None, form: str, fail_on: str | None
) -> None:
    """Say what changed for the model between two packages.

    Give two generated folders, or --base to compare each DIR with its version in a commit. With
    --base and no DIR, every configured toolset is compared.

    \b
    Examples:
      toolcast diff --base main
      toolcast diff --base origin/main --format markdown --fail-on breaking
      toolcast diff old/shop generated/shop
    """
    if base is not None:
        reports = [_report(folder, from_git(base, folder)) for folder in folders or _configured()]
    elif len(folders) == 2:
        reports = [_report(folders[1], from_folder(folders[0], may_be_empty=True))]
    else:
        raise click.UsageError("Give OLD_DIR and NEW_DIR, or --base GIT_REF.")
    echo = echo_json if form == "json" else click.echo
    echo(_FORMATS[form](reports))
    failing = LEVELS[: LEVELS.index(fail_on) + 1] if fail_on else ()
    if any(change.level in failing for report in reports for change in report.changes):
        sys.exit(1)


def _configured() -> list[Path]:
    root, toolsets = configured_toolsets()
    return [output_folder(root, settings) for settings in toolsets]


def _report(folder: Path, old: Snapshot) -> render.Report:
    new = from_folder(folder)
    sizes = (minified_size(tool.definition for tool in package) for package in (old, new))
    return render.Report(str(folder), compare(old, new), *sizes)
