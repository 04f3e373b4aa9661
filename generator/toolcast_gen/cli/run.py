"""`toolcast run`: lets a model use a package's tools from the command line."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import toolcast
from toolcast import Call, Result, Run, Text
from toolcast.jsontext import dump
from toolcast.loop.interface import DEFAULT_MAX_TURNS, Event
from toolcast.prose import excerpt
from toolcast_gen.cli.console import show_internal_errors
from toolcast_gen.cli.loading import code_option, in_code_mode, load_toolset, package_options
from toolcast_gen.cli.options import json_object, secret_from
from toolcast_gen.diagnostics import Fatal
from toolcast_gen.text.reporting import counted, printable, without_controls

if TYPE_CHECKING:
    from openai import OpenAI

_MAX_SHOWN = 300


@click.command("run")
@click.argument("folder", type=Path, metavar="DIR")
@click.argument("prompt")
@click.option("--model", required=True, metavar="NAME", help="The model to ask.")
@click.option("--model-url", metavar="URL", help="A compatible server, in place of OpenAI.")
@click.option("--model-key", metavar="VARIABLE", help="Its key, from this environment variable.")
@click.option(
    "--api",
    type=click.Choice(["responses", "chat"]),
    default="responses",
    help="Which API to call. Default: responses.",
)
@click.option(
    "--max-turns",
    type=click.IntRange(min=1),
    default=DEFAULT_MAX_TURNS,
    metavar="N",
    help=f"The most requests to the model. Default: {DEFAULT_MAX_TURNS}.",
)
@click.option("--search", type=click.Choice(["local", "server"]), help="Let the model find tools.")
@code_option
@click.option(
    "--request", metavar="JSON", default="{}", help="More parameters for each request to the model."
)
@click.option("-y", "--yes", is_flag=True, help="Run writes without asking.")
@package_options
def run_command(folder: Path, prompt: str, model: str, yes: bool, **flags: Any) -> None:
    """Let a model use a package's tools, and show each call.

    OpenAI's key comes from OPENAI_API_KEY. Each call that is not read-only asks first.

    \b
    Examples:
      toolcast run generated/helpdesk "Close ticket 7" --model gpt-5.5 --mock specs/helpdesk.yaml
      toolcast run generated/helpdesk "What is open?" --model m --model-url http://127.0.0.1:8080/v1
    """
    options = {key: flags[key] for key in ("api", "max_turns", "search")}
    # A very long number is read as a Decimal, which the SDK cannot write.
    options["request"] = json.loads(dump(json_object(flags["request"], "--request")))
    show_internal_errors()
    with (
        _model_client(flags["model_url"], flags["model_key"]) as client,
        load_toolset([folder], flags) as toolset,
    ):
        options |= {"model": model, "input": prompt, "approve": None if yes else _ask}
        offered = in_code_mode(toolset, flags["search"]) if flags["code"] else toolset
        if flags["code"] and not yes:  # A program's time would include the wait for each answer.
            options["call_timeout"] = None
        try:
            events = toolcast.stream(client, offered, **options)
            _show(events)
        except toolcast.RunError as error:
            where = client.base_url.copy_with(userinfo=b"", query=None)
            raise Fatal(f"{error} ({where})") from None
        except TypeError as error:  # --request has a key that the SDK does not accept.
            raise Fatal(f"{error}. Put a server's own keys in --request's extra_body.") from None
        except ValueError as error:
            raise Fatal(str(error)) from None
    sys.exit(0 if events.run.outcome == "completed" else 1)


def _model_client(url: str | None, key_variable: str | None) -> "OpenAI":
    """Return a client for OpenAI, or one for another server that holds nothing meant for OpenAI."""
    from openai import OpenAI

    key = None if key_variable is None else secret_from(key_variable, "--model-key")
    if not url:
        key = key or os.environ.get("OPENAI_API_KEY")
        if not (key or os.environ.get("OPENAI_BASE_URL")):
            raise Fatal("Set OPENAI_API_KEY, or name a compatible server with --model-url.")
        return OpenAI(api_key=key or "none")
    # The SDK would also send the organization, the project and any headers that these name.
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        return OpenAI(api_key=key or "none", base_url=url)
    finally:
        os.environ.update(hidden)


def _ask(call: Call) -> bool | str:
    question = f"  Allow {call.name} with {printable(dump(call.decoded))}?"
    try:
        return call.read_only or click.confirm(question, err=True) or "the user declined."
    except click.Abort as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None  # Ctrl-C ends the run, not only this call.
        click.echo(err=True)
        return "the user gave no answer."


def _show(events: Iterable[Event]) -> None:
    """Print the model's text to standard output, and other events to standard error."""
    mid_line = False
    for event in events:
        if isinstance(event, Text):
            lines = event.text.expandtabs(4).split("\n")
            click.echo("\n".join(map(without_controls, lines)), nl=False)
            mid_line = not event.text.endswith("\n")
            continue
        if mid_line:
            click.echo()
            mid_line = False
        _report(event)


def _report(event: Call | Result | Run) -> None:
    match event:
        case Call():
            click.secho(f"-> {printable(event.name)} {_cut(event.arguments)}", fg="cyan", err=True)
        case Result():
            for call, result in zip(event.calls, event.results, strict=True):  # A program's own.
                line = f"   {printable(call.name)} {_cut(call.arguments)}"
                click.secho(line if result.ok else f"{line} failed", dim=True, err=True)
            click.secho(f"<- {_cut(event.output)}", fg="green" if event.ok else "red", err=True)
        case Run():
            if event.outcome == "refusal":
                click.echo(printable(event.text))
            calls = counted(len(event.calls), "call")
            tokens = counted(event.usage.total_tokens, "token")
            click.secho(f"{event.outcome}: {calls}, {tokens}", dim=True, err=True)


def _cut(text: str) -> str:
    return printable(excerpt(text, _MAX_SHOWN))
