"""`toolcast serve`: offers a package's tools to MCP clients."""

import asyncio
from pathlib import Path
from typing import Any

import click

from toolcast_gen.cli.loading import load_toolset, package_options
from toolcast_gen.cli.report import show_internal_errors
from toolcast_gen.model.diagnostics import Fatal
from toolcast_gen.text.reporting import counted

_DEFAULT_HOST, _DEFAULT_PORT = "127.0.0.1", 8000


@click.command("serve")
@click.argument("folder", type=Path, metavar="DIR")
@click.option(
    "--transport",
    type=click.Choice(["stdio", "http"]),
    default="stdio",
    help="How clients connect. Default: stdio.",
)
@click.option("--host", metavar="ADDRESS", help=f"For http. Default: {_DEFAULT_HOST}.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"For http. Default: {_DEFAULT_PORT}. 0 picks a free one.",
)
@click.option("--search", is_flag=True, help="Offer search_tools and call_tool, not every tool.")
@package_options
def serve_command(
    folder: Path, transport: str, host: str | None, port: int | None, search: bool, **flags: Any
) -> None:
    """Serve a package's tools to MCP clients.

    Every valid call runs, so approval is the client's job. Over http there is no authentication:
    whoever can reach the port acts with your credentials.

    \b
    Examples:
      toolcast serve generated/helpdesk --credential ApiKey=HELPDESK_KEY
      toolcast serve generated/github --transport http --port 8000 --search
    """
    if transport == "stdio" and (host is not None or port is not None):
        raise click.UsageError("--host and --port need --transport http.")
    try:
        from toolcast.mcp import server
        from toolcast.mcp.transports import HttpListener, StandardStreams
    except ImportError as error:
        raise Fatal(str(error)) from None

    # This comes first, because importing the package may print.
    channel = (
        StandardStreams()
        if transport == "stdio"
        else HttpListener(host or _DEFAULT_HOST, _DEFAULT_PORT if port is None else port)
    )
    show_internal_errors()
    with load_toolset(folder, **flags) as toolset:
        where = channel.url if isinstance(channel, HttpListener) else "standard input and output"
        click.echo(f"Serving {counted(len(toolset.names), 'tool')} on {where}", err=True)
        if isinstance(channel, HttpListener) and not channel.is_loopback:
            click.echo("Whoever can reach this address can call them as you.", err=True)
        asyncio.run(channel.serve(server(toolset, name=folder.resolve().name, search=search)))
