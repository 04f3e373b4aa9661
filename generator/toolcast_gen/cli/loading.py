"""The flags that `call` and `run` share, and the toolset that they describe."""

import importlib.util
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from toolcast import Toolset
from toolcast.documents.loading import DocumentError
from toolcast_gen.diagnostics import Fatal

Command = TypeVar("Command", bound=Callable[..., Any])

_PACKAGE_NAME = "_toolcast_package"


def _from_environment(
    _: click.Context, __: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    """A secret on the command line would stay in the shell's history."""
    found = {}
    for text in given:
        name, _equals, variable = text.partition("=")
        if variable not in os.environ:  # It is not repeated, since it may be the secret itself.
            raise click.BadParameter(f"after {name}= write the name of a set environment variable")
        found[name] = os.environ[variable]
    return found


def _json_object(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, Any]:
    try:
        value = json.loads(text or "{}")
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise click.BadParameter('write a JSON object, such as \'{"owner": "me"}\'')
    return value


def json_option(name: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, metavar="JSON", callback=_json_object, help=help)


def package_options(command: Command) -> Command:
    secret: dict[str, Any] = {"multiple": True, "callback": _from_environment}
    options: list[Callable[[Command], Command]] = [
        click.option(
            "--base-url", metavar="URL", help="Where the API is, in place of its document's server."
        ),
        click.option(
            "--credential",
            "credentials",
            metavar="SCHEME=VARIABLE",
            help="A scheme's secret, from this environment variable.",
            **secret,
        ),
        click.option(
            "--header",
            "headers",
            metavar="NAME=VARIABLE",
            help="A header's value, from this environment variable.",
            **secret,
        ),
        json_option("--context", "Values for hidden and injected arguments."),
        click.option(
            "--mock", type=Path, metavar="SPEC", help="Answer from this document, and send nothing."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def load_toolset(folder: Path, mock: Path | None, **flags: Any) -> Toolset:
    options = {name: value for name, value in flags.items() if value}
    if mock:
        from toolcast.testing import MockAPI

        try:
            options["http_client"] = MockAPI(mock).client()
        except DocumentError as error:
            raise Fatal(str(error)) from None
    try:
        toolset: Toolset = _import(folder).toolset(**options)
    except ImportError as error:
        raise Fatal(f"{error}. Run this where the source of {folder} can be imported.") from None
    except (TypeError, ValueError) as error:  # A class's tools need an instance, for one.
        raise Fatal(f"Cannot load {folder}: {error}") from None
    return toolset


def _import(folder: Path) -> Any:
    spec = importlib.util.spec_from_file_location(_PACKAGE_NAME, folder / "__init__.py")
    if not (spec and spec.loader and (folder / "manifest.json").is_file()):
        raise Fatal(f"{folder} is not a generated package. Run `toolcast generate` first.")
    sys.path.insert(0, str(Path.cwd()))  # As `python -m` would, for the source of Python tools.
    sys.modules.pop(f"{_PACKAGE_NAME}.stubs", None)
    package = sys.modules[_PACKAGE_NAME] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package
