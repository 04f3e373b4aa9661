"""The flags that describe a toolset, shared by `generate`, `check` and `list`."""

import atexit
import gc
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from toolcast.documents.nodes import Node
from toolcast.jsontext import parse
from toolcast_gen.build import Build, build
from toolcast_gen.cli.console import print_diagnostics, progress_spinner
from toolcast_gen.cli.options import CommandFunction, OptionDecorator, with_options
from toolcast_gen.config.settings import Settings, configured_toolsets, settings_from
from toolcast_gen.diagnostics import Fatal
from toolcast_gen.text.reporting import printable


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in text for text in given):
        raise click.BadParameter("write the tool's name, then =, then the value")
    return dict(text.split("=", 1) for text in given)


def _fields(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for text in given:
        tool, equals, paths = text.partition("=")
        if not equals:
            raise click.BadParameter(
                "write the tool's name, then =, then fields, as in find=id,name"
            )
        fields.setdefault(tool, []).extend(path.strip() for path in paths.split(","))
    return fields


def _pins(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    return dict(map(_pin, given))


def _pin(text: str) -> tuple[str, Any]:
    for equals in re.finditer("=", text):  # A name may have one too, as `Date<=` does.
        with suppress(ValueError):
            return text[: equals.start()], parse(text[equals.end() :])
    raise click.BadParameter(
        f"{printable(text)} is not PATH=JSON. "
        "Text needs double quotes, as in --pin 'state=\"open\"'"
    )


def _repeatable(name: str, metavar: str, help: str) -> OptionDecorator:
    callback = _pairs if "=" in metavar else lambda _, __, given: list(given)
    return click.option(name, multiple=True, metavar=metavar, callback=callback, help=help)


def _flag(name: str, help: str) -> OptionDecorator:
    return click.option(name, is_flag=True, help=help)


def toolset_options(command: CommandFunction) -> CommandFunction:
    options: list[OptionDecorator] = [
        click.argument("source", required=False),
        _repeatable("--overlay", "FILE", "Apply an OpenAPI Overlay to the document first."),
        _repeatable(
            "--include", "PATTERN", "Keep only tools that match: a name, tag:, method: or path:."
        ),
        _repeatable("--exclude", "PATTERN", "Leave out tools that match. Wins over --include."),
        _flag("--read-only", "Keep only tools that change nothing."),
        _flag("--no-deprecated", "Leave out deprecated operations."),
        _repeatable("--mark-read-only", "PATTERN", "Count these tools as changing nothing."),
        click.option(
            "--names",
            type=click.Choice(["id", "route", "summary"]),
            help="Name tools by operation id (the default), method and path, or summary.",
        ),
        click.option("--prefix", metavar="TEXT", help="Put this before every tool's name."),
        _repeatable("--rename", "TOOL=NAME", "Give a tool another name."),
        _repeatable("--describe", "TOOL[:PATH]=TEXT", "Describe a tool, or one of its arguments."),
        _repeatable("--keep", "[TOOL:]PATH", "Show only these paths, and what is required."),
        _repeatable("--hide", "[TOOL:]PATH", "Take a value from the context, not from the model."),
        click.option(
            "--pin",
            multiple=True,
            metavar="[TOOL:]PATH=JSON",
            callback=_pins,
            help="Always send this value, and do not show it to the model.",
        ),
        _repeatable("--drop", "[TOOL:]PATH", "Remove an optional argument or field."),
        _repeatable("--multi-segment", "[TOOL:]ARG", "Let a path value hold slashes."),
        _repeatable("--media-type", "TOOL=TYPE", "Send a tool's body in this media type."),
        click.option(
            "--fields",
            multiple=True,
            metavar="TOOL=PATH,...",
            callback=_fields,
            help="Show the model only these fields of a tool's result.",
        ),
        _flag("--result-types", "Generate static types for replies too."),
        _flag("--compact", "Cut descriptions to a sentence, keeping units and formats."),
        click.option(
            "--budget",
            type=click.IntRange(min=1),
            metavar="TOKENS",
            help="Fit each definition to this size. No call is lost.",
        ),
        click.option(
            "--profile",
            type=click.Choice(["openai", "portable"]),
            help="portable moves bounds, patterns and formats into descriptions.",
        ),
        _flag("--validate", "Fail unless openapi-spec-validator accepts the document."),
        _flag("--fail-on-warning", "Fail if there is any warning."),
        click.option("-v", "--verbose", is_flag=True, help="List every warning."),
    ]
    return with_options(command, options)


def requested_toolsets(flags: dict[str, Any]) -> tuple[Path, list[Settings]]:
    """Return the toolset that the flags describe or, with no source, the configured ones.

    The first value is the folder that their paths are relative to.
    """
    given = {name.replace("_", "-"): value for name, value in flags.items() if value}
    if "source" in given:
        return Path(), [settings_from(given, "options")]
    checks = {key: given.pop(key) for key in ("validate", "fail-on-warning") if key in given}
    if given:
        raise click.UsageError(
            f"--{next(iter(given))} needs a SOURCE, or goes in the configuration."
        )
    folder, toolsets = configured_toolsets()
    return folder, [
        settings_from(t.model_dump(by_alias=True, exclude_unset=True) | checks, "options")
        for t in toolsets
    ]


def fails_checks(result: Build, settings: Settings) -> bool:
    """Say whether `--validate` or `--fail-on-warning` rejects a build."""
    return any(d.is_error or settings.fail_on_warning for d in result.diagnostics.sorted())


def build_toolset(
    settings: Settings, folder: Path, *, verbose: bool, document: Node | None = None
) -> Build:
    """Build a toolset while showing progress. Raise `Fatal` if it has no tools."""
    with progress_spinner(f"Reading {settings.source}") as show:
        result = build(settings, folder, show, document)
    if not result.source.module:  # A user's module may have objects that must be finalized.
        # Python then exits without freeing the document, which takes a tenth of a large build.
        atexit.register(gc.freeze)
    if not result.tools:
        print_diagnostics(result.diagnostics.sorted(), verbose=verbose)
        cause = (
            "every one was left out or skipped"
            if result.source.candidates
            else "it has no operations or public functions"
        )
        raise Fatal(f"{settings.source} gives no tools: {cause}.")
    return result
