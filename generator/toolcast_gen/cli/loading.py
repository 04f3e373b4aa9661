"""The flags that `call`, `run` and `serve` share, and the toolset that they describe."""

import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import Any

import click

from toolcast import Toolset
from toolcast.dispatch.tool import FunctionTool
from toolcast.dispatch.toolset import dispatcher_of
from toolcast_gen.cli.options import CommandFunction, OptionDecorator, with_options
from toolcast_gen.model.diagnostics import Fatal

_PACKAGE_NAME = "_toolcast_package"


def _from_environment(
    _: click.Context, __: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    """Read secrets from environment variables, which keeps them out of the shell's history."""
    found = {}
    for text in given:
        name, _equals, variable = text.partition("=")
        if variable not in os.environ:  # The message does not quote it, as it may be the secret.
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


def json_option(name: str, help: str) -> OptionDecorator:
    return click.option(name, metavar="JSON", callback=_json_object, help=help)


def _secret_option(flag: str, key: str, metavar: str, help: str) -> OptionDecorator:
    return click.option(
        flag, key, metavar=metavar, multiple=True, callback=_from_environment, help=help
    )


def package_options(command: CommandFunction) -> CommandFunction:
    """Add the flags that `load_toolset` takes to a command."""
    variable = "from this environment variable."
    options: list[OptionDecorator] = [
        click.option("--base-url", metavar="URL", help="In place of the document's server."),
        _secret_option("--credential", "credentials", "SCHEME=VARIABLE", f"A secret, {variable}"),
        _secret_option("--header", "headers", "NAME=VARIABLE", f"A header's value, {variable}"),
        json_option("--context", "Values for hidden and injected arguments."),
        click.option("--mock", type=Path, metavar="SPEC", help="Answer from this document."),
    ]
    return with_options(command, options)


def load_toolset(folder: Path, mock: Path | None, **flags: Any) -> Toolset:
    """Import a generated package and return its toolset, or raise `Fatal`."""
    options = {name: value for name, value in flags.items() if value}
    if mock:
        from toolcast.testing import MockAPI

        options["http_client"] = MockAPI(mock).client()
    try:
        toolset: Toolset = _import(folder).toolset(**options)
    except ImportError as error:
        raise Fatal(f"{error}. Run this where the source of {folder} can be imported.") from None
    except (TypeError, ValueError) as error:  # For example, a class's tools need an instance.
        raise Fatal(f"Cannot load {folder}: {error}") from None
    if mock and any(isinstance(t, FunctionTool) for t in dispatcher_of(toolset).tools.values()):
        raise Fatal(
            f"--mock stands in for an HTTP API. The functions of {folder} would really run."
        )
    return toolset


def _import(folder: Path) -> Any:
    spec = importlib.util.spec_from_file_location(_PACKAGE_NAME, folder / "__init__.py")
    if not (spec and spec.loader and (folder / "manifest.json").is_file()):
        raise Fatal(f"{folder} is not a generated package. Run `toolcast generate` first.")
    sys.path.insert(0, str(Path.cwd()))  # Python tools import their source from here.
    for name in [name for name in sys.modules if name.startswith(f"{_PACKAGE_NAME}.")]:
        del sys.modules[name]  # Left over from a package that this process loaded earlier.
    package = sys.modules[_PACKAGE_NAME] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package
