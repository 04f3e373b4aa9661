"""Lets any model play a task from a shell, from the definitions alone, and counts its tokens.

    python -m tests.real.playing serve &             # Starts the three servers.
    python -m tests.real.playing start triage code   # Prints the play's id, request and tools.
    python -m tests.real.playing turn ID <<< '[{"name": "find_functions", "arguments": {...}}]'
    python -m tests.real.playing answer ID "Done."   # Checks the server, and prints the counts.

`toolcast.run` drives each play, with the player in the model's place. In the mode `fastmcp`, a
plain loop drives FastMCP's code mode, from the environment of the benchmarks' peers.

Input tokens are the definitions and the history of each request, summed over the turns, with no
cache discount. Output tokens are the calls and the answer. Both are by `o200k_base`, which tiktoken
downloads once.
"""

import asyncio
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
from mcp import Client, StdioServerParameters

import toolcast
from benchmarks.process import NO_TELEMETRY, WORKLOADS, peer_python
from tests.real import installing, servers
from tests.real.tasks import BASE_PATHS, DOCUMENTS, TASKS, Space, packages_of
from toolcast import jsontext
from toolcast.testing import ScriptedModel, Turn

MODES = ["code", "direct", "fastmcp"]
MAX_TURNS = 30


class Play(ScriptedModel):
    """One attempt at a task. As the loop's model, it waits for the player to give each turn.

    `sources` are generated packages, or for FastMCP the files of documents.
    """

    def __init__(self, task, mode, space, sources, count):
        super().__init__("This turn is never taken, so the script never runs out.")
        self.task, self.mode, self.space = task, mode, space
        self._sources, self._count = sources, count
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
        try:
            ending = self._loop(self.space.fill(self.task.request))
        except Exception as error:  # The player would otherwise wait for ever.
            ending = repr(error)
        self._is_over = True
        self._to_player.put(f"The run is over: {ending}")

    def _loop(self, request):
        options = {"model": "player", "input": request, "max_turns": MAX_TURNS}
        with self.space.tools(self._sources) as tools:
            if self.mode == "code":
                return toolcast.run(self.client(), toolcast.code_mode(tools), **options).outcome
            return toolcast.run(self.client(), tools, search="local", **options).outcome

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


class PeerPlay(Play):
    """An attempt with FastMCP's code mode, whose requests are written as the loop writes them."""

    def _loop(self, request):
        return asyncio.run(self._converse([{"role": "user", "content": request}]))

    async def _converse(self, items):
        server = self.space.server
        arguments = [WORKLOADS / "fastmcp_code.py", server.url + BASE_PATHS[self.space.api]]
        peer = StdioServerParameters(
            command=str(peer_python(installing.CACHE / "peers")),
            args=[*map(str, [*arguments, *self._sources])],
            env={"AUTHORIZATION": server.authorization, **NO_TELEMETRY},
        )
        async with Client(peer) as client:
            tools = list(map(_definition, (await client.list_tools()).tools))
            for _ in range(MAX_TURNS):
                self.requests.append({"tools": tools, "input": list(items)})
                if not (calls := self._next_turn(self.requests[-1]).calls):
                    return "completed"
                for name, text in calls:
                    result = await client.call_tool(name, json.loads(text))
                    output = "\n".join(block.text for block in result.content)
                    items.append({"type": "function_call", "name": name, "arguments": text})
                    answer = {"call_id": f"call_{len(items)}", "output": output}
                    items.append({"type": "function_call_output", **answer})
        return "max_turns"


def _definition(tool):
    fields = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", **fields}


def documents_for_peer(api, server, folder):
    """Save a server's documents. FastMCP refuses Swagger 2.0, so that is converted."""
    for number, path in enumerate(DOCUMENTS[api]):
        file = folder / f"{api}_{number}.json"
        file.write_text(json.dumps(document := server.get(path)), encoding="utf-8")
        if "swagger" in document:
            installing.execute(*installing.swagger2openapi(), "--patch", "--outfile", file, file)
        yield file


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
        self._sources, self._plays = {}, {}
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for api, server in self._servers.items():
            self._sources[api] = dict.fromkeys(MODES, packages_of(api, server, folder))
            self._sources[api]["fastmcp"] = list(documents_for_peer(api, server, folder))
        # Without a budget, one definition of Kubernetes is larger than a whole search's room.
        self._sources["kubernetes"]["direct"] = packages_of(
            "kubernetes", self._servers["kubernetes"], folder, "--budget", 2000
        )

    def start(self, name, mode):
        task = TASKS[name]
        space = Space(task.api, self._servers[task.api])
        kind = PeerPlay if mode == "fastmcp" else Play
        play = kind(task, mode, space, self._sources[task.api][mode], self._count)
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
