"""`toolcast serve`: offers the tools of generated packages to MCP clients."""

import asyncio
import re
import secrets
from pathlib import Path
from typing import Any

import click

from toolcast_gen.cli.console import show_internal_errors
from toolcast_gen.cli.loading import (
    code_option,
    in_code_mode,
    load_toolset,
    package_options,
)
from toolcast_gen.cli.options import secret_from
from toolcast_gen.diagnostics import Fatal
from toolcast_gen.text.reporting import counted

_DEFAULT_HOST, _DEFAULT_PORT = "127.0.0.1", 8000


@click.command("serve")
@click.argument("folders", type=Path, nargs=-1, required=True, metavar="DIR...")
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
@click.option(
    "--token",
    metavar="VARIABLE",
    help="For http. The bearer token that clients must send, from this environment variable. "
    "Default: a new one, which is printed.",
)
@click.option("--no-auth", is_flag=True, help="For http behind a proxy: require no token.")
@click.option("--search", is_flag=True, help="Offer search_tools and call_tool, not every tool.")
@code_option
@package_options
def serve_command(
    folders: tuple[Path, ...],
    transport: str,
    host: str | None,
    port: int | None,
    token: str | None,
    no_auth: bool,
    search: bool,
    code: bool,
    **flags: Any,
) -> None:
    """Serve the tools of one or more packages to MCP clients.

    Every valid call runs, so approval is the client's job. With several packages, start the value
    of --base-url, --credential, --header, --context or --mock with a folder's name and a colon to
    give it to that package alone.

    \b
    Examples:
      toolcast serve generated/helpdesk --credential ApiKey=HELPDESK_KEY
      toolcast serve generated/github --transport http --token MCP_TOKEN --search
      toolcast serve generated/helpdesk generated/github --header github:Authorization=GITHUB
    """
    if transport == "stdio" and (no_auth or (host, port, token) != (None, None, None)):
        raise click.UsageError("--host, --port, --token and --no-auth need --transport http.")
    if no_auth and token is not None:
        raise click.UsageError("Give --token or --no-auth, not both.")
    try:
        from toolcast.mcp import server
        from toolcast_gen.cli.transports import HttpListener, StandardStreams
    except ImportError as error:
        raise Fatal(str(error)) from None

    channel: StandardStreams | HttpListener
    if transport == "stdio":
        channel = StandardStreams()  # This comes first, because importing a package may print.
        notice = "standard input and output"
    else:
        secret = None if no_auth else _bearer_token(token)
        port = _DEFAULT_PORT if port is None else port
        channel = HttpListener(host or _DEFAULT_HOST, port, secret)
        notice = channel.url
        if no_auth:
            notice += "\nWhoever can reach this address can call them as you."
        elif token is None:
            notice += f"\nClients must send the header Authorization: Bearer {secret}"
    show_internal_errors()
    with load_toolset(folders, flags) as toolset:
        name = "+".join(folder.resolve().name for folder in folders)
        offered = in_code_mode(toolset, search) if code else toolset
        mcp_server = server(offered, name=name, search=search)
        click.echo(f"Serving {counted(len(toolset.names), 'tool')} on {notice}", err=True)
        asyncio.run(channel.serve(mcp_server))


def _bearer_token(variable: str | None) -> str:
    if variable is None:
        return secrets.token_urlsafe(32)
    token = secret_from(variable, "--token").strip()
    if not re.fullmatch("[!-~]+", token):
        raise click.BadParameter(
            "the variable must hold a token of ASCII characters, without spaces",
            param_hint="--token",
        )
    return token
