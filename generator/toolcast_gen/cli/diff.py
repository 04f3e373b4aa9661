"""`toolcast diff`: reports what changed between two versions of a package."""

import sys
from pathlib import Path

import click

from toolcast_gen.cli.console import echo_json
from toolcast_gen.cli.diff_base import reports_since
from toolcast_gen.diff.changes import LEVELS
from toolcast_gen.diff.markdown import as_markdown
from toolcast_gen.diff.render import as_json, as_text
from toolcast_gen.diff.report import PackageReport
from toolcast_gen.diff.snapshot import from_folder


@click.command("diff")
@click.argument("folders", nargs=-1, type=Path, metavar="[OLD_DIR NEW_DIR | DIR...]")
@click.option("--base", metavar="GIT_REF", help="Compare the work tree with this commit.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "json"]),
    default="text",
    help="Coloured text (the default), Markdown for a pull request, or JSON.",
)
@click.option("--fail-on", type=click.Choice(LEVELS), help="Exit with 1 at this level or worse.")
@click.option(
    "--fail-on-new-write",
    is_flag=True,
    help="Exit with 1 if a tool that is not read-only appears, or a tool stops being read-only.",
)
def diff_command(
    folders: tuple[Path, ...],
    base: str | None,
    form: str,
    fail_on: str | None,
    fail_on_new_write: bool,
) -> None:
    """Say what changed for the model between two packages.

    Give two generated folders, or --base to compare each DIR with its version in a commit. With
    --base and no DIR, every configured toolset is compared. --base warns if the output is stale.

    \b
    Examples:
      toolcast diff --base main
      toolcast diff --base origin/main --format markdown --fail-on breaking
      toolcast diff old/shop generated/shop
    """
    if base is not None:
        reports = reports_since(base, folders)
    elif len(folders) == 2:
        old, new = from_folder(folders[0], may_be_empty=True), from_folder(folders[1])
        reports = [PackageReport(str(folders[1]), old, new)]
    else:
        raise click.UsageError("Give OLD_DIR and NEW_DIR, or --base GIT_REF.")
    if form == "json":
        echo_json(as_json(reports))
        for report in reports:
            for warning in report.warnings:
                click.echo(f"{report.package}: {warning}", err=True)
    else:
        click.echo(as_markdown(reports) if form == "markdown" else as_text(reports))
    failing = LEVELS[: LEVELS.index(fail_on) + 1] if fail_on else ()
    for change in (change for report in reports for change in report.comparison.rows):
        if change.level in failing or (fail_on_new_write and change.finding.is_new_write):
            sys.exit(1)
