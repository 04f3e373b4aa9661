"""`toolcast call`."""

import sys
from pathlib import Path
from typing import Any

import click

from toolcast import Call, Request, Result, ToolError, Toolset
from toolcast.batch import Settled
from toolcast.jsontext import dump
from toolcast.results import failed
from toolcast.toolset import prepare
from toolcast_gen.cli.loading import load_toolset, package_options
from toolcast_gen.cli.report import show_internal_errors
from toolcast_gen.words import plain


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
    with load_toolset(folder, **flags) as toolset:
        result = (_rehearse if dry_run else Toolset.dispatch)(toolset, tool, arguments)
    click.echo("\n".join(map(plain, result.output.splitlines())))
    sys.exit(0 if result.ok else 1)


def _rehearse(toolset: Toolset, name: str, arguments: str) -> Result:
    job = prepare(toolset, Call(id="", name=name, arguments=arguments), None)
    if isinstance(job, Settled):
        return job.result
    if job.tool.binding:
        return Result(output=f"Would call {job.tool.entry['source']} with {dump(job.call.decoded)}")
    described: Request = job.invoke()
    try:
        request, secrets = job.tool.package.sender.build(
            job.tool.entry, described, job.call.context
        )
    except ToolError as error:
        return failed(error)
    headers = [f"{k.decode()}: {v.decode()}" for k, v in request.headers.raw]
    body = ["", request.content.decode(errors="backslashreplace")] if request.content else []
    return Result(
        output=secrets.mask("\n".join([f"{request.method} {request.url}", *headers, *body]))
    )
