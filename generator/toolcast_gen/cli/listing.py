"""`toolcast list`: shows the tools that a source would give."""

import sys
from typing import Any

import click

from toolcast_gen.cli.report import print_diagnostics
from toolcast_gen.cli.sizes import size_notes
from toolcast_gen.cli.toolsets import (
    build_toolset,
    fails_checks,
    requested_toolsets,
    toolset_options,
)
from toolcast_gen.emit.stubs import shaping_notes
from toolcast_gen.text.reporting import counted, minified_size, printable, size_text, tokens


@click.command("list")
@toolset_options
def list_command(verbose: bool, **flags: Any) -> None:
    """Show the tools that a source would give, with their sizes. Nothing is written.

    \b
    Examples:
      toolcast list github.json --include tag:issues --read-only
      toolcast list github.json --include 'path:/repos/*/pulls*' --compact
    """
    root, toolsets = requested_toolsets(flags)
    failed = False
    for settings in toolsets:
        build = build_toolset(settings, root, verbose=verbose)
        print_diagnostics(build.diagnostics.sorted(), verbose=verbose)
        failed |= fails_checks(build, settings)
        sizes = [minified_size([one.lowered.definition]) for one in build.tools]
        width = max(len(one.tool.name) for one in build.tools) + 2
        # The origin comes last and is never wrapped, so that each tool is one line for grep.
        click.secho(f"{'TOOL':<{width}}{'BYTES':>7}{'~TOKENS':>9}  {'KIND':<7}SOURCE", bold=True)
        for one, size in zip(build.tools, sizes, strict=True):
            kind = "read" if one.tool.read_only else "write"
            figures = f"{size:>7,}{tokens(size):>9,}"
            click.echo(f"{one.tool.name:<{width}}{figures}  {kind:<7}{printable(one.tool.origin)}")
            for note in (
                *shaping_notes(one.tool),
                *size_notes(one.lowered, size, verbose=verbose),
            ):
                click.echo(f"    {printable(note)}")
        click.echo(
            f"\n{counted(len(sizes), 'tool')}, {size_text(sum(sizes))}, about "
            f"{tokens(sum(sizes)):,} tokens. Tokens are an estimate from the size."
        )
        if settings.result_types:
            typed = sum(one.tool.reply is not None for one in build.tools)
            click.echo(f"Result types: {typed:,} of {counted(len(sizes), 'tool')}.")
        if settings.overlay:
            click.echo(printable(f"Overlays: {', '.join(settings.overlay)}"))
    sys.exit(1 if failed else 0)
