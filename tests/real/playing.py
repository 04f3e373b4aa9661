"""Lets any model play a task from a shell, from the definitions alone, and counts its tokens.

    python -m tests.real.playing serve &             # Starts the three servers.
    python -m tests.real.playing start triage code   # Prints the play's id, request and tools.
    python -m tests.real.playing turn ID <<< '[{"name": "find_functions", "arguments": {...}}]'
    python -m tests.real.playing answer ID "Done."   # Checks the server, and prints the counts.

`toolcast.run` drives each play, with the player in the model's place. Input tokens are the
definitions and the history of each request, summed over the turns, with no cache discount. Output
tokens are the calls and the answer. Both are by `o200k_base`, which tiktoken downloads once.
"""

import json
import signal
import sys
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from queue import Queue
from socketserver import ThreadingMixIn
from xmlrpc.client import Fault, ServerProxy
from xmlrpc.server import SimpleXMLRPCServer

import click

import toolcast
from tests.real import servers
from tests.real.tasks import DOCUMENTS, TASKS, Space, packages_of
from toolcast import jsontext
from toolcast.testing import ScriptedModel, Turn

MODES = ["code", "direct"]
MAX_TURNS = 30


class Play(ScriptedModel):
    """One attempt at a task. As the loop's model, it waits for the player to give each turn."""

    def __init__(self, task, mode, space, packages, count):
        super().__init__("This turn is never taken, so the script never runs out.")
        self.task, self.mode, self.space = task, mode, space
        self._packages, self._count = packages, count
        self._to_player, self._from_player = Queue(), Queue()
        self._shown = set()
        self._output_tokens = 0
        self._is_over = False

    def start(self):
        """Set the data up, and return the request and the definitions."""
        self.task.set_up(self.space)
        threading.Thread(target=self._run, daemon=True).start()
        return self._news()

    def turn(self, calls):
        """Make some calls, and return their outputs and any definitions that are new."""
        if not calls or not isinstance(calls, list):
            raise ValueError("A turn is a list of one or more calls.")
        calls = [(call["name"], jsontext.dump(call["arguments"])) for call in calls]
        self._output_tokens += sum(self._count(name + arguments) for name, arguments in calls)
        return self._give(Turn(calls=calls))

    def answer(self, text):
        """End the play, and return its score."""
        if not self._is_over:
            self._output_tokens += self._count(text)
            self._give(Turn(text=text))
        try:
            self.task.check(self.space, text)
            verdict = {"finished": True}
        except (AssertionError, LookupError, ValueError) as error:
            verdict = {"finished": False, "check": repr(error)[:300]}
        texts = (text for body in self.requests for _, text in _parts(body))
        tokens = {"input_tokens": sum(map(self._count, texts))}
        tokens["output_tokens"] = self._output_tokens
        return verdict | {"turns": len(self.requests)} | tokens

    def _run(self):
        options = {"model": "player", "input": self.space.fill(self.task.request)}
        try:
            with self.space.tools(self._packages) as tools:
                if self.mode == "code":
                    tools = toolcast.code_mode(tools)
                else:
                    options["search"] = "local"
                ending = toolcast.run(self.client(), tools, max_turns=MAX_TURNS, **options).outcome
        except Exception as error:  # The player would otherwise wait for ever.
            ending = repr(error)
        self._is_over = True
        self._to_player.put(f"The run is over: {ending}")

    def _next_turn(self, body):
        new = [part for part in _parts(body) if part[0] and part not in self._shown]
        self._shown.update(new)
        self._to_player.put("\n".join(f"[{label}] {text}" for label, text in new))
        return self._from_player.get()

    def _give(self, turn):
        if self._is_over:
            raise ValueError("The run is over. Give an answer to see its score.")
        self._from_player.put(turn)
        return self._news()

    def _news(self):
        return self._to_player.get()


def _parts(body):
    """Yield each text that a request makes a model read. What the model wrote has no label."""
    definitions = list(body["tools"])
    for item in body["input"]:
        match item:
            case {"role": "user"}:
                yield "request", item["content"]
            case {"type": "function_call"}:
                yield "", item["name"] + item["arguments"]
            case {"type": "function_call_output"}:
                yield f"output of {item['call_id']}", item["output"]
            case {"tools": added}:
                definitions += added
            case {"type": "reasoning"}:  # The scripted model's placeholder.
                pass
            case _:
                yield "message", jsontext.dump(item)
    yield from (("tool", jsontext.dump(definition)) for definition in definitions)


class Stage:
    """The running servers with their packages, and the plays so far."""

    def __init__(self, stack):
        import tiktoken

        self._encoding = tiktoken.get_encoding("o200k_base")
        self._servers = {api: stack.enter_context(getattr(servers, api)()) for api in DOCUMENTS}
        self._packages, self._plays = {}, {}
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for api, server in self._servers.items():
            self._packages[api] = dict.fromkeys(MODES, packages_of(api, server, folder))
        # Without a budget, one definition of Kubernetes is larger than a whole search's room.
        self._packages["kubernetes"]["direct"] = packages_of(
            "kubernetes", self._servers["kubernetes"], folder, "--budget", 2000
        )

    def start(self, name, mode):
        task = TASKS[name]
        space = Space(task.api, self._servers[task.api])
        play = Play(task, mode, space, self._packages[task.api][mode], self._count)
        play_id = f"{name}-{mode}-{space.name.partition('-')[2]}"
        self._plays[play_id] = play
        return f"[play] {play_id}\n{play.start()}"

    def turn(self, play_id, calls):
        return self._play(play_id).turn(json.loads(calls))

    def answer(self, play_id, text):
        score = {"play": play_id, **self._play(play_id).answer(text)}
        del self._plays[play_id]
        score["tokenizer"] = self._encoding.name
        print(json.dumps(score), flush=True)
        score.pop("check", None)  # It gives the right answer away.
        return json.dumps(score)

    def _play(self, play_id):
        if play_id not in self._plays:
            raise ValueError(f"No open play has the id {play_id!r}. `start` prints the id.")
        return self._plays[play_id]

    def _count(self, text):
        return len(self._encoding.encode_ordinary(text))


class _Listener(ThreadingMixIn, SimpleXMLRPCServer):
    daemon_threads = True


@click.group(help=__doc__.partition("\n")[0])
@click.option("--port", default=8642, help="Where `serve` listens, on loopback.")
@click.pass_context
def main(context, port):
    context.obj = port


@main.command()
@click.pass_obj
def serve(port):
    """Run the servers until interrupted, and print the score of each play."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _Listener((servers.HOST, port), logRequests=False) as listener, ExitStack() as stack:
        listener.register_instance(Stage(stack))
        print("Ready.", flush=True)
        listener.serve_forever()


@main.command()
@click.argument("task", type=click.Choice(list(TASKS)))
@click.argument("mode", type=click.Choice(MODES))
def start(task, mode):
    """Set a task up with data of its own, and print the request and the definitions."""
    _ask("start", task, mode)


@main.command()
@click.argument("play")
def turn(play):
    """Make the calls on standard input: [{"name": ..., "arguments": {...}}, ...]."""
    _ask("turn", play, sys.stdin.read())


@main.command()
@click.argument("play")
@click.argument("text")
def answer(play, text):
    """End a play with the answer to its user, and print the score."""
    _ask("answer", play, text)


def _ask(method, *arguments):
    port = click.get_current_context().obj
    try:
        with ServerProxy(f"http://{servers.HOST}:{port}") as stage:
            click.echo(getattr(stage, method)(*arguments))
    except Fault as fault:
        raise click.ClickException(fault.faultString) from None
    except ConnectionRefusedError:
        raise click.ClickException(f"Nothing listens on port {port}. Run `serve` first.") from None


if __name__ == "__main__":
    main()
