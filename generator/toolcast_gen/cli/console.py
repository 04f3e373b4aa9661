"""Printing on a console whose encoding lacks some characters, such as cp1252."""

import codecs
import io
import json
import sys
from typing import TextIO

import click

from toolcast_gen.text.reporting import printable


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
        if printable(char) != char or not (keeps_unicode or char.isascii())
    }
    click.echo(text.translate(escapes))
