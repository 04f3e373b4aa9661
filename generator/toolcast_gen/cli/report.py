"""Prints warnings, errors and progress on the terminal."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import click

from toolcast.prose import excerpt
from toolcast_gen.cli.console import is_utf8
from toolcast_gen.model.diagnostics import Diagnostic
from toolcast_gen.text.reporting import printable

_SHOWN_PER_RULE = 3
_MAX_MESSAGE = 400


def print_diagnostics(
    diagnostics: Iterable[Diagnostic], *, verbose: bool, err: bool = True
) -> None:
    """Print each rule once, with its first few places and its remedy."""
    for _, group in groupby(sorted(diagnostics, key=_kind), key=_kind):
        click.echo("\n".join(_lines(list(group), verbose=verbose)), err=err)


def _kind(diagnostic: Diagnostic) -> tuple[bool, str, str]:
    return not diagnostic.is_error, diagnostic.rule, diagnostic.remedy


def _lines(same_rule: list[Diagnostic], *, verbose: bool) -> Iterator[str]:
    first = same_rule[0]
    level, color = ("error", "red") if first.is_error else ("warning", "yellow")
    yield click.style(f"{level}: {first.rule}", fg=color, bold=True)
    shown = same_rule if verbose or first.is_error else same_rule[:_SHOWN_PER_RULE]
    for one in shown:
        place = str(one.place).removeprefix(f"{Path.cwd()}{os.sep}")
        yield f"  {click.style(printable(place), dim=True)}"
        yield f"    {printable(one.message if verbose else excerpt(one.message, _MAX_MESSAGE))}"
    if len(same_rule) > len(shown):
        yield f"  and {len(same_rule) - len(shown):,} more, which --verbose lists"
    yield f"  remedy: {first.remedy}\n"


def show_internal_errors() -> None:
    """Print the exceptions that are hidden from the model, without their tracebacks."""

    class Brief(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            error = record.exc_info[1] if record.exc_info else None
            cause = f": {type(error).__name__}: {error}" if error else ""
            click.secho(printable(record.getMessage() + cause), fg="red", err=True)

    logging.getLogger("toolcast").handlers = [Brief(logging.WARNING)]


@contextmanager
def progress_spinner(text: str) -> Iterator[Callable[[str], None] | None]:
    """Show a spinner on a terminal, and yield a function that changes its text."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.text import Text

    spinner = "dots" if is_utf8(sys.stderr) else "line"
    with Console(stderr=True).status(Text(printable(text)), spinner=spinner) as status:
        yield status.update
