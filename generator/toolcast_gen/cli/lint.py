"""`toolcast lint`: reports problems in a document or in tool definitions."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from toolcast.documents.openapi import NotOpenAPI
from toolcast_gen.build import build
from toolcast_gen.cli.console import print_diagnostics
from toolcast_gen.config.settings import NoToolsets, Settings, configured_toolsets, settings_from
from toolcast_gen.diagnostics import Diagnostic, Fatal
from toolcast_gen.lint import advise, check_definitions
from toolcast_gen.text.reporting import counted


@click.command("lint")
@click.argument("file", type=Path, required=False)
@click.option("-v", "--verbose", is_flag=True, help="List every warning.")
def lint_command(file: Path | None, verbose: bool) -> None:
    """Report every fault in tool definitions or in a source.

    FILE is an OpenAPI document, a Python source, or a JSON list of definitions in either API's
    format. A source that is configured is read with its settings, and without FILE each one is.
    The exit status is 1 if there is an error; warnings do not change it.

    \b
    Examples:
      toolcast lint
      toolcast lint tools.json
      toolcast lint openapi.yaml
      toolcast lint app.main:app
    """
    folder, toolsets = _toolsets_of(file) if file else configured_toolsets()
    failed = False
    for settings in toolsets:
        found = _findings(settings, folder)
        print_diagnostics(found, verbose=verbose, err=False)
        errors = sum(finding.is_error for finding in found)
        totals = f"{counted(errors, 'error')}, {counted(len(found) - errors, 'warning')}"
        click.echo(f"{file or settings.source}: {totals}.")
        failed |= errors > 0
    sys.exit(1 if failed else 0)


def _toolsets_of(file: Path) -> tuple[Path, list[Settings]]:
    """Return the configured toolsets that have this source, or else one with no settings."""
    with suppress(NoToolsets):
        folder, toolsets = configured_toolsets()
        if matching := [
            settings
            for settings in toolsets
            if (folder / settings.source).resolve() == file.resolve()
        ]:
            return folder, matching
    return Path(), [settings_from({"source": str(file)}, "lint")]


def _findings(settings: Settings, folder: Path) -> list[Diagnostic]:
    try:
        result = build(settings.model_copy(update={"validate_document": True}), folder)
    except NotOpenAPI as error:
        file = folder / settings.source
        if isinstance(error.content, list):
            return list(check_definitions(error.content, file))
        raise Fatal(
            f"{file} is neither a list of tool definitions nor an OpenAPI document."
        ) from None
    advise(result)
    return result.diagnostics.sorted()
