"""`toolcast run`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

import toolcast
from toolcast import Call, Result, Run, Text
from toolcast.jsontext import dump
from toolcast.loop.conversation import DEFAULT_MAX_TURNS
from toolcast_gen.cli.loading import json_option, load_toolset, package_options
from toolcast_gen.cli.report import show_internal_errors
from toolcast_gen.diagnostics import Fatal
from toolcast_gen.words import counted, plain

_MAX_SHOWN = 300


@click.command("run")
@click.argument("folder", type=Path, metavar="DIR")
@click.argument("prompt")
@click.option("--model", required=True, metavar="NAME", help="The model to ask.")
@click.option("--model-url", metavar="URL", help="A compatible server, in place of OpenAI.")
@click.option("--api", type=click.Choice(["responses", "chat"]), default="responses")
@click.option("--max-turns", type=click.IntRange(min=1), default=DEFAULT_MAX_TURNS)
@click.option("--search", type=click.Choice(["local", "server"]), help="Let the model find tools.")
@json_option("--request", "More parameters for each request to the model.")
@click.option("-y", "--yes", is_flag=True, help="Run writes without asking.")
@package_options
def run_command(
    folder: Path, prompt: str, model: str, model_url: str | None, yes: bool, **flags: Any
) -> None:
    """Let a model use a package's tools, and show each call as it happens.

    The key comes from OPENAI_API_KEY. Each call that is not read-only asks first.

    \b
    Examples:
      toolcast run generated/helpdesk "Close ticket 7" --model gpt-5.5 --mock specs/helpdesk.yaml
      toolcast run generated/helpdesk "What is open?" --model m --model-url http://127.0.0.1:8080/v1
    """
    from openai import OpenAI

    options = {key: flags.pop(key) for key in ("api", "max_turns", "search", "request")}
    key = os.environ.get("OPENAI_API_KEY")
    if not (key or model_url or os.environ.get("OPENAI_BASE_URL")):
        raise Fatal("Set OPENAI_API_KEY, or name a compatible server with --model-url.")
    show_internal_errors()
    with (
        load_toolset(folder, **flags) as toolset,
        OpenAI(api_key=key or "none", base_url=model_url) as client,
    ):
        try:
            approve = None if yes else _ask
            for event in toolcast.stream(
                client, toolset, model=model, input=prompt, approve=approve, **options
            ):
                _show(event)
        except (toolcast.RunError, ValueError) as error:
            raise Fatal(str(error)) from None


def _ask(call: Call) -> bool | str:
    try:
        question = f"  Allow {call.name} with {plain(dump(call.decoded))}?"
        return call.read_only or click.confirm(question, err=True) or "the user declined."
    except click.Abort:
        click.echo(err=True)
        return "the user gave no answer."


def _show(event: Text | Call | Result | Run) -> None:
    """The answer goes to standard output, and all else to standard error."""
    match event:
        case Text():
            click.echo("\n".join(map(plain, event.text.expandtabs(4).split("\n"))), nl=False)
        case Call():
            click.secho(f"-> {plain(event.name)} {_cut(event.arguments)}", fg="cyan", err=True)
        case Result():
            click.secho(f"<- {_cut(event.output)}", fg="green" if event.ok else "red", err=True)
        case Run():
            click.echo(plain(event.text) if event.outcome == "refusal" else "")
            used = (
                f"{counted(len(event.calls), 'call')}, {counted(event.usage.total_tokens, 'token')}"
            )
            click.secho(f"{event.outcome}: {used}", dim=True, err=True)
            sys.exit(0 if event.outcome == "completed" else 1)


def _cut(text: str) -> str:
    return plain(text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}…")
