"""Lets several commands share a list of click options."""

from collections.abc import Callable
from typing import Any

CommandFunction = Callable[..., Any]
OptionDecorator = Callable[[CommandFunction], CommandFunction]


def with_options(command: CommandFunction, options: list[OptionDecorator]) -> CommandFunction:
    """Add options to a command. Its help lists them in the order given."""
    for option in reversed(options):
        command = option(command)
    return command
