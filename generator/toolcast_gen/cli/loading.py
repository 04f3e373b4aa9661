"""The flags that `call`, `run` and `serve` share, and the toolset that they describe."""

import importlib.util
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import toolcast
from toolcast import Toolset, combine
from toolcast.dispatch.tool import FunctionTool
from toolcast.dispatch.toolset import dispatcher_of
from toolcast.package.model import HttpToolSpec
from toolcast_gen.cli.options import (
    CommandFunction,
    OptionDecorator,
    json_object,
    named_secret,
    with_options,
)
from toolcast_gen.diagnostics import Fatal

Flags = Mapping[str, Sequence[str]]
"""The values of each flag of `package_options`, as they were typed."""

_FLAGS = {
    "--base-url": ("URL", "In place of the document's server."),
    "--credential": ("SCHEME=VARIABLE", "A secret, from this environment variable."),
    "--header": ("NAME=VARIABLE", "A header's value, from this environment variable."),
    "--context": ("JSON", "Values for hidden and injected arguments."),
    "--mock": ("SPEC", "Answer from this document."),
}


def package_options(command: CommandFunction) -> CommandFunction:
    """Add the flags that `load_toolset` takes to a command."""
    options: list[OptionDecorator] = [
        click.option(flag, metavar=metavar, multiple=True, help=help)
        for flag, (metavar, help) in _FLAGS.items()
    ]
    return with_options(command, options)


code_option = click.option(
    "--code",
    is_flag=True,
    help="Let the model call the tools from Python programs. Needs toolcast[code].",
)


def in_code_mode(toolset: Toolset, search: object) -> Toolset:
    """Return the toolset that `--code` offers, or raise. `search` is the value of that flag."""
    if search:
        raise click.UsageError("Give --code or --search, not both. Code mode has its own search.")
    try:
        return toolcast.code_mode(toolset)
    except (ImportError, ValueError) as error:
        raise Fatal(str(error)) from None


def load_toolset(folders: Sequence[Path], flags: Flags) -> Toolset:
    """Import generated packages and return their tools as one toolset, or raise `Fatal`."""
    packages = [_Package(folder, number) for number, folder in enumerate(folders)]
    for flag in _FLAGS:  # --base-url comes first, since it decides which packages are one API.
        for value in flags[flag.removeprefix("--").replace("-", "_")]:
            _apply(flag, value, packages)
    toolsets = [package.toolset() for package in packages]
    for folder, toolset in zip(folders, toolsets, strict=True):
        tools = dispatcher_of(toolset).tools.values()
        if flags["mock"] and any(isinstance(tool, FunctionTool) for tool in tools):
            raise Fatal(
                f"--mock stands in for an HTTP API. The functions of {folder} would really run."
            )
    try:
        return combine(*toolsets) if len(toolsets) > 1 else toolsets[0]
    except ValueError as error:
        raise Fatal(str(error)) from None


def _apply(flag: str, value: str, packages: list["_Package"]) -> None:
    """Give a flag's value to its packages. `helpdesk:VALUE` is for that one alone.

    A value with no such prefix is shared only among packages of one API, so that one API's secret
    cannot go to another.
    """
    prefix, colon, rest = value.partition(":")
    meant = [package for package in packages if prefix in (package.name, str(package.folder))]
    if meant and colon and not rest.startswith("//"):
        value = rest
    elif len(packages) == 1 or flag == "--context":
        meant = packages
    else:
        scheme = value.partition("=")[0] if flag == "--credential" else None
        meant = [package for package in packages if package.could_use(scheme)] or packages[:1]
    if flag != "--context" and len(meant) > 1 and not _are_one_api(meant):
        example = f"{meant[0].folder}:{_FLAGS[flag][0]}"
        raise click.BadParameter(f"say which package it is for, as in {example}", param_hint=flag)
    for package in meant:
        package.set_option(flag, value)


def _are_one_api(packages: list["_Package"]) -> bool:
    return len({package.servers() for package in packages}) == 1


class _Package:
    """An imported package, and the options that the flags give its `toolset()`."""

    def __init__(self, folder: Path, number: int) -> None:
        self.folder = folder
        self.name = folder.resolve().name
        self._module_name = f"_toolcast_package_{number}"
        self._module: Any = None
        self._options: dict[str, Any] = {}

    def set_option(self, flag: str, value: str) -> None:
        if flag == "--base-url":
            self._options["base_url"] = value
        elif flag == "--context":
            self._options.setdefault("context", {}).update(json_object(value, flag))
        elif flag == "--mock":
            from toolcast.testing import MockAPI

            self._options["http_client"] = MockAPI(Path(value)).client()
        else:
            name, secret = named_secret(value, flag)
            option = "headers" if flag == "--header" else "credentials"
            self._options.setdefault(option, {})[name] = secret

    def servers(self) -> frozenset[str]:
        """Return where the package's requests go. A relative address is unique to the package."""
        tools = dispatcher_of(self.toolset()).tools.values()
        servers = {
            self._options.get("base_url", tool.spec.route.server_url())
            for tool in tools
            if isinstance(tool.spec, HttpToolSpec)
        }
        return frozenset(url if "://" in url else f"{self.folder}/{url}" for url in servers)

    def could_use(self, scheme: str | None) -> bool:
        """Whether the package sends requests, and has this security scheme if one is given."""
        if scheme is None:
            return bool(self.servers())
        return any(
            scheme in loaded.spec.schemes for loaded in dispatcher_of(self.toolset()).packages
        )

    def toolset(self) -> Toolset:
        try:
            self._module = self._module or _import(self.folder, self._module_name)
            toolset: Toolset = self._module.toolset(**self._options)
        except ImportError as error:
            raise Fatal(
                f"{error}. Run this where the source of {self.folder} can be imported."
            ) from None
        except (TypeError, ValueError) as error:  # For example, a class's tools need an instance.
            raise Fatal(f"Cannot load {self.folder}: {error}") from None
        return toolset


def _import(folder: Path, name: str) -> Any:
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    if not (spec and spec.loader and (folder / "manifest.json").is_file()):
        raise Fatal(f"{folder} is not a generated package. Run `toolcast generate` first.")
    sys.path.insert(0, str(Path.cwd()))  # Python tools import their source from here.
    for stale in [module for module in sys.modules if module.startswith(f"{name}.")]:
        del sys.modules[stale]  # Left over from a package that this process loaded earlier.
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package
