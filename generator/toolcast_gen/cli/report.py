"""Prints findings for a person at a terminal."""

import logging
import os
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import click

from toolcast_gen.diagnostics import Diagnostic
from toolcast_gen.words import plain

_SHOWN_PER_RULE = 3
_MAX_MESSAGE = 400


def print_diagnostics(
    diagnostics: Iterable[Diagnostic], *, verbose: bool, err: bool = True
) -> None:
    """Print each rule once, with its first few places and its remedy."""
    ordered = sorted(diagnostics, key=lambda one: (not one.is_error, one.rule))
    for rule, group in groupby(ordered, key=lambda one: one.rule):
        found = list(group)
        level, colour = ("error", "red") if found[0].is_error else ("warning", "yellow")
        lines = [click.style(f"{level}: {rule}", fg=colour, bold=True)]
        shown = found if verbose or found[0].is_error else found[:_SHOWN_PER_RULE]
        for one in shown:
            place = str(one.place).removeprefix(f"{Path.cwd()}{os.sep}")
            message = one.message if verbose else one.message[:_MAX_MESSAGE]
            lines += [f"  {click.style(plain(place), dim=True)}", f"    {plain(message)}"]
        if len(found) > len(shown):
            lines.append(f"  and {len(found) - len(shown):,} more, which --verbose lists")
        click.echo("\n".join([*lines, f"  remedy: {found[0].remedy}", ""]), err=err)


def show_internal_errors() -> None:
    """Print the exceptions that a model is not told of, without their tracebacks."""

    class Brief(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            error = record.exc_info[1] if record.exc_info else None
            cause = f": {type(error).__name__}: {error}" if error else ""
            click.secho(plain(record.getMessage() + cause), fg="red", err=True)

    logging.getLogger("toolcast").handlers = [Brief(logging.WARNING)]
