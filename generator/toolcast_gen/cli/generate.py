"""`toolcast generate` and `toolcast check`, which differ only in what they do with the files."""

import keyword
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from toolcast.dialects.strict import OPENAI
from toolcast.documents.nodes import Node
from toolcast_gen.build import Build
from toolcast_gen.cli import AS_TYPED
from toolcast_gen.cli.console import print_diagnostics, progress_spinner
from toolcast_gen.cli.toolsets import (
    build_toolset,
    fails_checks,
    requested_toolsets,
    toolset_options,
)
from toolcast_gen.config.output_folder import check_output_folder
from toolcast_gen.config.settings import Settings, output_folder
from toolcast_gen.emit import output
from toolcast_gen.emit.package import package_files
from toolcast_gen.text.reporting import (
    counted,
    minified_size,
    printable,
    size_text,
    tokens_in_bytes,
)

_output_option = click.option("-o", "--output", metavar="DIR", help="The package's folder.")


@dataclass(frozen=True)
class PendingPackage:
    """A package that has been built, and the changes that would bring its folder up to date."""

    folder: Path
    build: Build
    files: dict[str, str]
    changes: list[output.FileChange]


@click.command("generate")
@_output_option
@toolset_options
def generate_command(verbose: bool, **flags: Any) -> None:
    """Write a package of tool definitions and typed stubs.

    SOURCE is an OpenAPI file, a .py file or a module name; add :NAME for a class or a FastAPI
    application. Without a source, every configured toolset is generated.

    \b
    Examples:
      toolcast generate
      toolcast generate openapi.yaml -o generated/shop
      toolcast generate github.json -o generated/issues --include tag:issues --hide owner
      toolcast generate app/tools.py -o generated/app_tools
    """
    packages = _packages(flags, verbose=verbose)
    output.apply([change for package in packages for change in package.changes])
    for package in packages:
        click.echo(package_summary(package))


@click.command("check")
@_output_option
@toolset_options
def check_command(verbose: bool, **flags: Any) -> None:
    """Generate in memory, and exit with 1 if the files on disk differ.

    \b
    Examples:
      toolcast check
      toolcast check openapi.yaml -o generated/shop
    """
    packages = _packages(flags, verbose=verbose)
    for package in packages:
        click.echo(f"{package.folder} is {'out of date:' if package.changes else 'up to date.'}")
        for change in package.changes:
            click.echo(f"  {change.state}: {change.path}")
    if any(package.changes for package in packages):
        same_flags = click.get_current_context().meta[AS_TYPED]
        click.echo(f"Run: {shlex.join(['toolcast', 'generate', *same_flags])}")
        sys.exit(1)


def _packages(flags: dict[str, Any], *, verbose: bool) -> list[PendingPackage]:
    if flags["source"] and not flags["output"]:
        raise click.UsageError("Name the package's folder with -o DIR.")
    return build_packages(*requested_toolsets(flags), verbose=verbose, documents={})


def build_packages(
    root: Path, toolsets: list[Settings], *, verbose: bool, documents: Mapping[str, Node]
) -> list[PendingPackage]:
    """Build each toolset and compare it with its folder. Nothing is written.

    `documents` has, by output, any that take the place of a source's file.
    """
    packages, refused = [], False
    for settings in toolsets:
        document = documents.get(settings.output)
        build = build_toolset(settings, root, verbose=verbose, document=document)
        with progress_spinner("Writing stubs and types"):
            files = package_files(build)
        print_diagnostics(build.diagnostics.sorted(), verbose=verbose)
        refused |= fails_checks(build, settings)
        folder = output_folder(root, settings)
        packages.append(PendingPackage(folder, build, files, output.changes(folder, files)))
    for package in packages:
        check_output_folder(package.folder, root, [other.build.source for other in packages])
    if refused:
        click.echo("Stopped by --validate or --fail-on-warning. Nothing was written.", err=True)
        sys.exit(1)
    return packages


def package_summary(package: PendingPackage) -> str:
    build = package.build
    size = minified_size(built.lowered.definition for built in build.tools)
    counts = [counted(len(build.tools), "tool")]
    counts += [f"{len(build.skipped):,} skipped"] if build.skipped else []
    counts += [counted(len(found), "warning")] if (found := build.diagnostics.sorted()) else []
    written = f"{counted(len(package.changes), 'file')} changed" if package.changes else "unchanged"
    lines = [
        f"{printable(build.source.name)} -> {package.folder}: {', '.join(counts)}; "
        f"{size_text(size)}, about {tokens_in_bytes(size):,} tokens; {written}."
    ]
    if len(build.tools) > OPENAI.max_chat_tools:
        lines.append("  That is many for one request. Choose with --include, or run with search=.")
    name = package.folder.resolve().name
    if not name.isidentifier() or keyword.iskeyword(name):
        lines.append("  Python cannot import a folder of that name. Use letters, digits and _.")
    return "\n".join(lines)
