"""The flags that describe a toolset, and the building of toolsets for any command."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from toolcast_gen.build import Build, build
from toolcast_gen.cli.report import print_diagnostics, working
from toolcast_gen.config.settings import Settings, configured_toolsets, settings_from
from toolcast_gen.model.diagnostics import Fatal

Command = TypeVar("Command", bound=Callable[..., Any])


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in text for text in given):
        raise click.BadParameter("write the tool's name, then =, then the value")
    return dict(text.split("=", 1) for text in given)


def _many(name: str, metavar: str, help: str) -> Callable[[Command], Command]:
    callback = _pairs if "=" in metavar else lambda _, __, given: list(given)
    return click.option(name, multiple=True, metavar=metavar, callback=callback, help=help)


def _flag(name: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, is_flag=True, help=help)


def toolset_options(command: Command) -> Command:
    options: list[Callable[[Command], Command]] = [
        click.argument("source", required=False),
        _many(
            "--include", "PATTERN", "Keep only tools that match: a name, tag:, method: or path:."
        ),
        _many("--exclude", "PATTERN", "Leave out tools that match. Wins over --include."),
        _flag("--read-only", "Keep only tools that change nothing."),
        _flag("--no-deprecated", "Leave out deprecated operations."),
        _many("--mark-read-only", "PATTERN", "Count these tools as changing nothing."),
        click.option("--prefix", metavar="TEXT", help="Put this before every tool's name."),
        _many("--rename", "TOOL=NAME", "Give a tool another name."),
        _many("--describe", "TOOL=TEXT", "Give a tool another description."),
        _many("--hide", "[TOOL:]ARG", "Take an argument from the context, not from the model."),
        _many("--drop", "[TOOL:]ARG", "Remove an optional argument."),
        _many("--multi-segment", "[TOOL:]ARG", "Let a path value hold slashes."),
        _many("--media-type", "TOOL=TYPE", "Send a tool's body in this media type."),
        _flag("--compact", "Keep only the first sentence of each description."),
        click.option(
            "--profile",
            type=click.Choice(["openai", "portable"]),
            help="portable moves bounds, patterns and formats into descriptions.",
        ),
        _flag("--validate", "Fail unless openapi-spec-validator accepts the document."),
        _flag("--fail-on-warning", "Fail if there is any warning."),
        click.option("-v", "--verbose", is_flag=True, help="List every warning."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def requested(flags: dict[str, Any]) -> tuple[Path, list[Settings]]:
    """Return the toolset that the flags describe or, with no source, the configured ones."""
    given = {name.replace("_", "-"): value for name, value in flags.items() if value}
    if "source" in given:
        return Path(), [settings_from(given, "options")]
    gates = {key: given.pop(key) for key in ("validate", "fail-on-warning") if key in given}
    if given:
        raise click.UsageError(
            f"--{next(iter(given))} needs a SOURCE, or goes in the configuration."
        )
    folder, toolsets = configured_toolsets()
    return folder, [settings_from(t.model_dump(by_alias=True) | gates, "options") for t in toolsets]


def built(settings: Settings, folder: Path, *, verbose: bool) -> Build:
    with working(f"Reading {settings.source}") as show:
        result = build(settings, folder, show)
    if not result.tools:
        print_diagnostics(result.diagnostics.sorted(), verbose=verbose)
        cause = (
            "every one was left out or skipped"
            if result.source.candidates
            else "it has no operations or public functions"
        )
        raise Fatal(f"{settings.source} gives no tools: {cause}.")
    return result
