"""Prints JSON, warnings and progress, also on a console whose encoding lacks some characters."""

import codecs
import io
import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import TextIO

import click

from toolcast.prose import excerpt
from toolcast_gen.diagnostics import Diagnostic
from toolcast_gen.text.reporting import printable, without_controls

_SHOWN_PER_RULE = 3
_MAX_MESSAGE = 400


def escape_unprintable_characters() -> None:
    """Make the standard streams write an escape where they would raise `UnicodeEncodeError`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def is_utf8(stream: TextIO) -> bool:
    return codecs.lookup(stream.encoding or "utf-8").name == "utf-8"


def echo_json(text: str) -> None:
    """Print JSON text so that it parses to the same value on any console.

    Control characters become JSON escapes, and so does all but ASCII unless the console is UTF-8.
    """
    keeps_unicode = is_utf8(sys.stdout)
    escapes = {
        ord(char): json.dumps(char)[1:-1]
        for char in set(text) - {"\n"}
        if without_controls(char) != char or not (keeps_unicode or char.isascii())
    }
    click.echo(text.translate(escapes))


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
    for diagnostic in shown:
        place = str(diagnostic.place).removeprefix(f"{Path.cwd()}{os.sep}")
        yield f"  {click.style(printable(place), dim=True)}"
        message = diagnostic.message if verbose else excerpt(diagnostic.message, _MAX_MESSAGE)
        yield f"    {printable(message)}"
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
