"""`toolcast diff`: reports what changed between two versions of a package."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from toolcast.documents.nodes import DocumentError
from toolcast_gen.build import build
from toolcast_gen.cli.console import echo_json, progress_spinner
from toolcast_gen.cli.options import CommandFunction, OptionDecorator, with_options
from toolcast_gen.config.settings import NoToolsets, Settings, configured_toolsets, output_folder
from toolcast_gen.diagnostics import Fatal
from toolcast_gen.diff.changes import LEVELS, code
from toolcast_gen.diff.packages import Commit, PackageVersion, from_commit, from_folder
from toolcast_gen.diff.rendering import PackageReport, as_json, as_markdown, as_text, calls_summary
from toolcast_gen.emit import output
from toolcast_gen.emit.package import package_files


def review_options(command: CommandFunction) -> CommandFunction:
    """Add the flags that `diff` and `update` share, which are the fields of `Review`."""
    options: list[OptionDecorator] = [
        click.option("--base", metavar="GIT_REF", help="Compare with the output in this commit."),
        click.option(
            "--calls",
            multiple=True,
            type=Path,
            metavar="PATH",
            help="Check the recorded calls in this file or folder against both versions.",
        ),
        click.option(
            "--format",
            "form",
            type=click.Choice(["text", "markdown", "json"]),
            default="text",
            help="Coloured text (the default), Markdown for a pull request, or JSON.",
        ),
        click.option(
            "--fail-on", type=click.Choice(LEVELS), help="Exit with 1 at this level or worse."
        ),
        click.option(
            "--fail-on-new-write",
            is_flag=True,
            help="Exit with 1 if a tool that is not read-only appears, or a tool stops being "
            "read-only.",
        ),
        click.option(
            "--fail-on-new-ability",
            is_flag=True,
            help="The same, and also if a write gains an argument, a field, an enum value or a "
            "branch, or becomes read-only.",
        ),
    ]
    return with_options(command, options)


@dataclass(frozen=True)
class Review:
    """What to compare with, how to print the reports, and which changes fail the command."""

    base: str | None
    calls: Sequence[Path]
    form: str
    fail_on: str | None
    fail_on_new_write: bool
    fail_on_new_ability: bool

    def logs(self, root: Path, settings: Settings | None) -> Sequence[Path]:
        """Return the recorded calls for a toolset. The flag wins over its configuration."""
        if self.calls or not (settings and settings.calls):
            return self.calls
        return [Path(os.path.normpath(root / settings.calls))]

    def finish(self, reports: list[PackageReport]) -> None:
        """Print the reports, and exit with 1 if a change fails a gate."""
        if self.form == "json":
            echo_json(as_json(reports))
            for report in reports:
                for note in report.warnings + (
                    [calls_summary(report.calls)] if report.calls else []
                ):
                    click.echo(f"{report.package}: {note}", err=True)
        else:
            click.echo(as_markdown(reports) if self.form == "markdown" else as_text(reports))
        failing = LEVELS[: LEVELS.index(self.fail_on) + 1] if self.fail_on else ()
        for change in (change for report in reports for change in report.rows):
            if (
                change.level in failing
                or (self.fail_on_new_write and change.gain == "write")
                or (self.fail_on_new_ability and change.gain)
            ):
                sys.exit(1)


@click.command("diff")
@click.argument("folders", nargs=-1, type=Path, metavar="[OLD_DIR NEW_DIR | DIR...]")
@review_options
def diff_command(folders: tuple[Path, ...], **flags: Any) -> None:
    """Say what changed for the model between two packages.

    Give two generated folders, or --base to compare each DIR with its version in a commit. With
    --base and no DIR, every configured toolset is compared. --base warns if the output is stale.

    \b
    Examples:
      toolcast diff --base main
      toolcast diff --base origin/main --format markdown --fail-on breaking
      toolcast diff old/shop generated/shop --calls recordings
    """
    review = Review(**flags)
    if review.base is not None:
        reports = (
            _named(review, Commit(review.base), folders) if folders else _all(review, review.base)
        )
    elif len(folders) == 2:
        old, new = from_folder(folders[0], may_be_empty=True), from_folder(folders[1])
        reports = [PackageReport(folders[1], old, new, review.logs(*_toolset_at(folders[1])))]
    else:
        raise click.UsageError("Give OLD_DIR and NEW_DIR, or --base GIT_REF.")
    review.finish(reports)


def _toolset_at(folder: Path) -> tuple[Path, Settings | None]:
    """Return the configuration's folder and the toolset that is generated in `folder`, if any."""
    with suppress(Fatal):  # Named folders need no configuration.
        root, toolsets = configured_toolsets()
        by_folder = {output_folder(root, settings).resolve(): settings for settings in toolsets}
        return root, by_folder.get(folder.resolve())
    return Path(), None


def _named(review: Review, base: Commit, folders: Sequence[Path]) -> list[PackageReport]:
    return [_report(review, from_commit(base, f), f, *_toolset_at(f)) for f in folders]


def _all(review: Review, reference: str) -> list[PackageReport]:
    """Return a report for each toolset that is configured, or that was in the commit."""
    try:
        root, toolsets = configured_toolsets()
    except NoToolsets:
        with suppress(Fatal):  # The change may have removed the last toolset.
            base = Commit(reference)
            if reports := list(_configured(review, base, base.top, [])):
                return reports
        raise
    return list(_configured(review, Commit(reference), root, toolsets))


def _configured(
    review: Review, base: Commit, root: Path, toolsets: list[Settings]
) -> Iterator[PackageReport]:
    removed = _removed(base, root, toolsets)
    for settings in toolsets:
        folder = output_folder(root, settings)
        old = from_commit(base, folder)
        # The same source with another output folder is the same toolset.
        earlier = next((at for at in removed if removed[at].source == settings.source), None)
        if earlier and not old.tools:
            old = from_commit(base, earlier)
            del removed[earlier]
        yield _report(review, old, folder, root, settings)
    for folder in removed:
        if (old := from_commit(base, folder)).tools:
            warnings = ["This toolset has left the configuration."]
            yield PackageReport(folder, old, PackageVersion(), review.calls, warnings)


def _report(
    review: Review, old: PackageVersion, folder: Path, root: Path, settings: Settings | None
) -> PackageReport:
    new, warnings = from_folder(folder), _staleness(settings, root) if settings else []
    return PackageReport(folder, old, new, review.logs(root, settings), warnings)


def _removed(base: Commit, root: Path, toolsets: list[Settings]) -> dict[Path, Settings]:
    """Return the toolsets that only the commit's configuration has, by output folder."""
    try:
        old_root, old_toolsets = configured_toolsets(base.read)
    except Fatal:  # The commit has no configuration, or this change is what repairs it.
        return {}
    if not old_root.resolve().is_relative_to(root.resolve()):
        return {}  # That is an enclosing project's, and this one's is new.
    current = {output_folder(root, settings).resolve() for settings in toolsets}
    by_folder = {output_folder(old_root, settings): settings for settings in old_toolsets}
    return {folder: gone for folder, gone in by_folder.items() if folder.resolve() not in current}


def _staleness(settings: Settings, root: Path) -> list[str]:
    """Generate in memory, as `check` does, and return a warning unless the files match."""
    try:
        with progress_spinner(f"Reading {settings.source}") as show:
            files = package_files(build(settings, root, show))
    except (Fatal, DocumentError) as error:
        return [f"The output may be stale, since its source cannot be read: {code(str(error))}"]
    if not output.changes(output_folder(root, settings), files):
        return []
    return [
        f"The output is stale, so this report misses changes to {code(settings.source)} or its "
        "settings. Run `toolcast generate`."
    ]
