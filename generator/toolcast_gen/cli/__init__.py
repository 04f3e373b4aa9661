"""The `toolcast` command. Each subcommand is imported only when it runs, to start quickly."""

import gc
import importlib
from typing import Any

import click

from toolcast.documents.nodes import DocumentError
from toolcast.errors import SetupError
from toolcast_gen.cli.console import escape_unprintable_characters
from toolcast_gen.diagnostics import Fatal
from toolcast_gen.text.reporting import printable

# The key under which click's `Context.meta` holds the subcommand's arguments as they were typed.
AS_TYPED = "toolcast.as_typed"

# Libraries and large documents are millions of objects that live until exit, so a short command
# only wastes time if it collects garbage as often as Python does by default.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
_LONG_RUNNING = ("run", "serve")

_MODULES = {
    "generate": "generate",
    "check": "generate",
    "diff": "diff",
    "update": "update",
    "lint": "lint",
    "list": "listing",
    "call": "call",
    "run": "run",
    "serve": "serve",
}


class _CannotRun(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    """Loads subcommands on demand, and turns expected errors into a message and exit status 2."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        escape_unprintable_characters()
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"{__name__}.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        ctx.meta[AS_TYPED] = args[1:]
        if args[0] not in _LONG_RUNNING:
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (Fatal, DocumentError, SetupError, OSError) as error:
            raise _CannotRun("\n".join(map(printable, str(error).splitlines()))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="toolcast", prog_name="toolcast")
def main() -> None:
    """Compile OpenAPI documents and Python functions to strict OpenAI tools and typed stubs.

    \b
    Examples:
      toolcast generate openapi.yaml -o generated/shop
      toolcast generate app/tools.py -o generated/app_tools
      toolcast check
      toolcast diff --base main
      toolcast run generated/shop "What is in stock?" --model gpt-5.5
      toolcast serve generated/shop

    The exit status is 0 for success, 1 for findings, and 2 if the command could not run.
    """
