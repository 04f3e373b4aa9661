"""`toolcast lint`: reports problems in a document or in tool definitions."""

import sys
from pathlib import Path

import click

from toolcast_gen.cli.report import print_diagnostics
from toolcast_gen.lint.checks import lint
from toolcast_gen.text.reporting import counted


@click.command("lint")
@click.argument("file", type=Path)
@click.option("-v", "--verbose", is_flag=True, help="List every warning.")
def lint_command(file: Path, verbose: bool) -> None:
    """Report every fault in tool definitions or in a source.

    FILE is an OpenAPI document, a Python source, or a JSON list of definitions in either API's
    format. The exit status is 1 if there is an error; warnings do not change it.

    \b
    Examples:
      toolcast lint tools.json
      toolcast lint openapi.yaml
      toolcast lint app.main:app
    """
    found = lint(file)
    print_diagnostics(found, verbose=verbose, err=False)
    errors = sum(one.is_error for one in found)
    click.echo(f"{file}: {counted(errors, 'error')}, {counted(len(found) - errors, 'warning')}.")
    sys.exit(1 if errors else 0)
