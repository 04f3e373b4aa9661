"""Prints findings and sizes for a person at a terminal."""

import os
import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import click

from toolcast_gen.diagnostics import Diagnostic

_SHOWN_PER_RULE = 3
_BYTES_PER_TOKEN = 4.5
_MAX_MESSAGE = 400


def plain(text: str) -> str:
    """Keep a document's or a model's text from steering the terminal."""
    unsafe = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
    return re.sub(unsafe, lambda found: ascii(found[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tokens(size: int) -> int:
    return round(size / _BYTES_PER_TOKEN)


def size_text(size: int) -> str:
    return f"{size:,} bytes" if abs(size) < 1_000 else f"{size / 1_000:,.1f} KB"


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
