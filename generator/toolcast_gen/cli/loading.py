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
from toolcast.dispatch.toolset import tools_of
from toolcast_gen.model.diagnostics import Fatal

Command = TypeVar("Command", bound=Callable[..., Any])

_PACKAGE_NAME = "_toolcast_package"


def _from_environment(
    _: click.Context, __: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    """A secret on the command line would stay in the shell's history."""
    found = {}
    for text in given:
        name, _equals, variable = text.partition("=")
        if variable not in os.environ:  # Neither half is repeated: it may be the secret itself.
            raise click.BadParameter(
                "write NAME=VARIABLE, with an environment variable that is set"
            )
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


def _secret_option(flag: str, key: str, metavar: str, help: str) -> Callable[[Command], Command]:
    return click.option(
        flag, key, metavar=metavar, multiple=True, callback=_from_environment, help=help
    )


def package_options(command: Command) -> Command:
    variable = "from this environment variable."
    options: list[Callable[[Command], Command]] = [
        click.option("--base-url", metavar="URL", help="In place of the document's server."),
        _secret_option("--credential", "credentials", "SCHEME=VARIABLE", f"A secret, {variable}"),
        _secret_option("--header", "headers", "NAME=VARIABLE", f"A header's value, {variable}"),
        json_option("--context", "Values for hidden and injected arguments."),
        click.option("--mock", type=Path, metavar="SPEC", help="Answer from this document."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def load_toolset(folder: Path, mock: Path | None, **flags: Any) -> Toolset:
    options = {name: value for name, value in flags.items() if value}
    if mock:
        from toolcast.testing import MockAPI

        options["http_client"] = MockAPI(mock).client()
    try:
        toolset: Toolset = _import(folder).toolset(**options)
    except ImportError as error:
        raise Fatal(f"{error}. Run this where the source of {folder} can be imported.") from None
    except (TypeError, ValueError) as error:  # A class's tools need an instance, for one.
        raise Fatal(f"Cannot load {folder}: {error}") from None
    if mock and any(tool.binding for tool in tools_of(toolset).values()):
        raise Fatal(
            f"--mock stands in for an HTTP API. The functions of {folder} would really run."
        )
    return toolset


def _import(folder: Path) -> Any:
    spec = importlib.util.spec_from_file_location(_PACKAGE_NAME, folder / "__init__.py")
    if not (spec and spec.loader and (folder / "manifest.json").is_file()):
        raise Fatal(f"{folder} is not a generated package. Run `toolcast generate` first.")
    sys.path.insert(0, str(Path.cwd()))  # As `python -m` would, for the source of Python tools.
    for name in [name for name in sys.modules if name.startswith(f"{_PACKAGE_NAME}.")]:
        del sys.modules[name]  # Left by another package, if this process has loaded one.
    package = sys.modules[_PACKAGE_NAME] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package
