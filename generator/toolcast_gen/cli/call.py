"""`toolcast call`: runs one tool call from the command line."""

import re
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click
import httpx2

from toolcast import Result, ToolError, Toolset
from toolcast.dispatch.tool import Caller, HttpTool
from toolcast.dispatch.toolset import dispatcher_of
from toolcast.jsontext import dump
from toolcast.results.result import failed
from toolcast_gen.cli.console import echo_json, show_internal_errors
from toolcast_gen.cli.loading import load_toolset, package_options
from toolcast_gen.text.reporting import printable


@click.command("call")
@click.argument("folder", type=Path, metavar="DIR")
@click.argument("tool")
@click.argument("arguments", default="{}", metavar="[JSON]")
@click.option(
    "--dry-run", is_flag=True, help="Validate, and print the request with secrets masked."
)
@package_options
def call_command(folder: Path, tool: str, arguments: str, dry_run: bool, **flags: Any) -> None:
    """Dispatch one call, and print what the model would get back.

    JSON is the arguments as a model writes them, or - to read them from standard input.

    \b
    Examples:
      toolcast call generated/helpdesk get_ticket '{"ticketId": 7}' --dry-run
      toolcast call generated/helpdesk get_ticket '{"ticketId": 7}' --mock specs/helpdesk.yaml
      toolcast call generated/helpdesk list_tickets --credential ApiKey=HELPDESK_KEY
    """
    arguments = sys.stdin.read() if arguments == "-" else arguments
    show_internal_errors()
    with load_toolset([folder], flags) as toolset:
        if dry_run:
            result = _dry_run(toolset, tool, arguments)
        else:
            result = toolset.dispatch(tool, arguments)
    echo = click.echo if dry_run and result.ok else echo_json
    echo(result.output)
    sys.exit(0 if result.ok else 1)


def _dry_run(toolset: Toolset, name: str, arguments: str) -> Result:
    """Validate a call without running it. On success, the output is text that describes it."""
    job = dispatcher_of(toolset).prepare_arguments(name, arguments, Caller())
    tool, call = job.tool, job.call
    if tool is None:
        return job.result
    if not isinstance(tool, HttpTool):
        return Result(output=printable(f"Would call {tool.spec.origin} with {dump(call.decoded)}"))
    try:
        wanted = tool.completed(job.invoke(), call.context)
        files = partial(tool.package.file, job.caller)
        request, secrets = tool.package.sender.build(tool.spec, wanted, call.context, files)
    except ToolError as error:
        return failed(error)
    lines = re.split(r"\r?\n", secrets.mask(_as_text(request)))
    return Result(output="\n".join(map(printable, lines)))


def _as_text(request: httpx2.Request) -> str:
    lines = [f"{request.method} {request.url}".encode()]
    lines += [b"%s: %s" % header for header in request.headers.raw]
    if content := request.read():
        lines += [b"", content]
    return b"\n".join(lines).decode(errors="backslashreplace")
