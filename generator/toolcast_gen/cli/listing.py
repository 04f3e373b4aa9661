"""`toolcast list`: shows the tools that a source would give."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from toolcast.dialects.plan import Position
from toolcast_gen.cli.console import print_diagnostics
from toolcast_gen.cli.toolsets import (
    build_toolset,
    fails_checks,
    requested_toolsets,
    toolset_options,
)
from toolcast_gen.emit.stubs import shaping_notes
from toolcast_gen.lowering.fit import Lowered
from toolcast_gen.lowering.folding import costliest_paths, folded_paths
from toolcast_gen.text.reporting import (
    counted,
    first_few,
    minified_size,
    printable,
    size_text,
    tokens_in_bytes,
)

_LARGE_TOKENS = 1_000
_MAX_COSTLIEST = 5
_MAX_FOLDED = 12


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
        sizes = [minified_size([built.lowered.definition]) for built in build.tools]
        width = max(len(built.tool.name) for built in build.tools) + 2
        # The origin comes last and is never wrapped, so that each tool is one line for grep.
        click.secho(f"{'TOOL':<{width}}{'BYTES':>7}{'~TOKENS':>9}  {'KIND':<7}SOURCE", bold=True)
        for built, size in zip(build.tools, sizes, strict=True):
            kind = "read" if built.tool.read_only else "write"
            figures = f"{size:>7,}{tokens_in_bytes(size):>9,}"
            click.echo(
                f"{built.tool.name:<{width}}{figures}  {kind:<7}{printable(built.tool.origin)}"
            )
            for note in (
                *shaping_notes(built.tool),
                *_size_notes(built.lowered, size, verbose=verbose),
            ):
                click.echo(f"    {printable(note)}")
        click.echo(
            f"\n{counted(len(sizes), 'tool')}, {size_text(sum(sizes))}, about "
            f"{tokens_in_bytes(sum(sizes)):,} tokens. Tokens are an estimate from the size."
        )
        if settings.result_types:
            typed = sum(built.tool.reply is not None for built in build.tools)
            click.echo(f"Result types: {typed:,} of {counted(len(sizes), 'tool')}.")
        if settings.overlay:
            click.echo(printable(f"Overlays: {', '.join(settings.overlay)}"))
    sys.exit(1 if failed else 0)


def _size_notes(lowered: Lowered, size: int, *, verbose: bool) -> Iterator[str]:
    """Yield the notes on a definition of `size` bytes. `verbose` lists every folded path."""
    root = Position(lowered.definition["parameters"], lowered.plan)
    if lowered.size_before_budget is not None:
        yield f"budget: shortened from about {tokens_in_bytes(lowered.size_before_budget):,} tokens"
        if folded := folded_paths(root):
            most = len(folded) if verbose else _MAX_FOLDED
            yield f"folded: {first_few(folded, most)}" + (" (-v)" if folded[most:] else "")
    if tokens_in_bytes(size) >= _LARGE_TOKENS and (paths := costliest_paths(root, _MAX_COSTLIEST)):
        yield f"largest: {', '.join(f'{path} ~{tokens_in_bytes(cost):,}' for path, cost in paths)}"
