"""Lets several commands share click options, and reads the secrets and JSON that flags give."""

import os
from collections.abc import Callable
from typing import Any

import click

from toolcast import jsontext

CommandFunction = Callable[..., Any]
OptionDecorator = Callable[[CommandFunction], CommandFunction]


def with_options(command: CommandFunction, options: list[OptionDecorator]) -> CommandFunction:
    """Add options to a command. Its help lists them in the order given."""
    for option in reversed(options):
        command = option(command)
    return command


def secret_from(variable: str, flag: str) -> str:
    """Read a secret from the environment, which keeps it out of the shell's history."""
    if not os.environ.get(variable, "").strip():  # No error quotes it, as it may be the secret.
        problem = "the environment variable is not set, or is empty"
        raise click.BadParameter(problem, param_hint=flag)
    return os.environ[variable]


def named_secret(text: str, flag: str) -> tuple[str, str]:
    """Read `NAME=VARIABLE`, and return the name with the secret."""
    name, _, variable = text.partition("=")
    if not (name and variable):
        problem = "write a name, then =, then the name of an environment variable"
        raise click.BadParameter(problem, param_hint=flag)
    return name, secret_from(variable, flag)


def json_object(text: str, flag: str) -> dict[str, Any]:
    try:
        value = jsontext.parse(text or "{}")
    except ValueError:
        value = None
    if not isinstance(value, dict):
        example = '{"owner": "me"}'
        raise click.BadParameter(f"write a JSON object, such as '{example}'", param_hint=flag)
    return value
