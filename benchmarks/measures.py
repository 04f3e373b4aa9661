"""Each measure runs its workloads in processes of their own, and yields rows of the table."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path

import psutil

from benchmarks import search
from benchmarks.process import (
    TOOLCAST,
    WORKLOADS,
    Command,
    medians,
    once,
    peak_megabytes,
    peer_python,
)

# The work, our figure, the peer's, their ratio, the target, and whether it is met.
Row = tuple[str, str, str, str, str, bool]
CHOSEN = 20
# For ten times the work: a linear cost gives about 10, and a quadratic one 100.
MOST_GROWTH = 25


def ratio_row(work: str, ours: float, peer: float, unit: str, most: float) -> Row:
    cells = (f"{value:,.{0 if value >= 100 else 2}f} {unit}" for value in (ours, peer))
    return (
        work,
        next(cells),
        next(cells),
        f"{ours / peer:.3f}",
        f"{most}",
        ours <= most * peer,
    )


def minified_kilobytes(package: Path) -> float:
    definitions = json.loads((package / "responses.json").read_bytes())
    return len(json.dumps(definitions, separators=(",", ":"), ensure_ascii=False).encode()) / 1000


def workload(script: str, *arguments: object) -> Command:
    return [sys.executable, WORKLOADS / script, *map(str, arguments)]


def figures(script: str, *arguments: object) -> list[float]:
    return [float(word) for word in once(workload(script, *arguments)).printed.split()]


def is_running(pid: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def wide_union(branches: int) -> str:
    """A document whose one operation takes a list of a union with a discriminator."""
    text = {"type": "string"}
    schemas = {
        f"Kind{number}": {
            "properties": {"kind": text, f"field{number}": text},
            "required": ["kind"],
        }
        for number in range(branches)
    }
    references = [{"$ref": f"#/components/schemas/{name}"} for name in schemas]
    union = {"oneOf": references, "discriminator": {"propertyName": "kind"}}
    body = {"properties": {"events": {"type": "array", "items": union}}}
    send = {
        "operationId": "send",
        "requestBody": {"content": {"application/json": {"schema": body}}},
    }
    paths = {"/events": {"post": send}}
    return json.dumps({"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}})


class Benchmarks:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.corpus, self.runs = options.corpus, options.runs
        self.folders = (scratch / f"package_{number}" for number in count())

    @cached_property
    def peer(self) -> Path:
        return peer_python(self.options.peers)

    @cached_property
    def things(self) -> Path:
        return self.package(WORKLOADS / "things.yaml")

    def package(self, source: Path, *flags: str) -> Path:
        folder = next(self.folders)
        once(self.generate(source, *flags, into=folder))
        return folder

    def generate(self, source: Path, *flags: str, into: Path | None = None) -> Command:
        """Into a new folder each time, so that every file is really written."""
        return [TOOLCAST, "generate", source, "-o", into or next(self.folders), *flags]

    def fastmcp(self, source: Path) -> Command:
        return [self.peer, WORKLOADS / "fastmcp_strict.py", source]

    def github(self) -> Iterator[Row]:
        """Generate GitHub and 20 of its tools, start an application, and size the definitions"""
        source = self.corpus / "github.json"
        whole, compact = self.package(source), self.package(source, "--compact")
        start = workload("start_application.py", whole)
        once(start)  # These first runs also warm the bytecode.
        once(self.fastmcp(source))
        names = [tool["name"] for tool in json.loads((whole / "responses.json").read_bytes())]
        wanted = [name for name in names if name.startswith("issues_")][:CHOSEN]
        costs = medians(
            self.runs,
            peer=lambda: self.fastmcp(source),
            whole=lambda: self.generate(source),
            chosen=lambda: self.generate(source, *(f"--include={name}" for name in wanted)),
            start=lambda: start,
        )
        peer = costs["peer"]
        yield ratio_row("Generate GitHub: time", costs["whole"].seconds, peer.seconds, "s", 0.4)
        memory, peers = map(peak_megabytes, [self.generate(source), self.fastmcp(source)])
        yield ratio_row("Generate GitHub: memory", memory, peers, "MB", 0.64)
        yield ratio_row(
            "Generate 20 GitHub tools", costs["chosen"].seconds, peer.seconds, "s", 0.15
        )
        yield ratio_row("Start an application", costs["start"].seconds, peer.seconds, "s", 0.035)
        size = int(peer.printed) / 1000
        yield ratio_row("GitHub's definitions", minified_kilobytes(whole), size, "KB", 0.92)
        yield ratio_row("The same, `--compact`", minified_kilobytes(compact), size, "KB", 0.6)

    def stripe(self) -> Iterator[Row]:
        """Generate Stripe"""
        source = self.corpus / "stripe.yaml"
        costs = medians(
            self.runs, peer=lambda: self.fastmcp(source), ours=lambda: self.generate(source)
        )
        yield ratio_row("Generate Stripe", costs["ours"].seconds, costs["peer"].seconds, "s", 0.25)

    def serve(self) -> Iterator[Row]:
        """Serve GitHub over MCP"""
        source = self.corpus / "github.json"
        package = self.package(source)
        servers: list[Command] = [
            [TOOLCAST, "serve", package],
            [self.peer, WORKLOADS / "fastmcp_serve.py", source],
        ]
        timer = workload("first_list.py")
        rounds = [
            [float(once(timer + server).printed) for server in servers]
            for _ in range(self.runs + 1)
        ]
        ours, peer = map(statistics.median, zip(*rounds[1:], strict=True))  # The first warms up.
        yield ratio_row("Serve GitHub over MCP, to the first list", ours, peer, "s", 0.25)

    def loop(self) -> Iterator[Row]:
        """A run of two turns"""
        package, script = self.package(WORKLOADS / "adding.py"), WORKLOADS / "two_turns.py"
        pythons = {"toolcast": sys.executable, "by_hand": sys.executable, "agents": self.peer}
        rounds = [
            {
                loop: float(once([python, script, loop, package]).printed)
                for loop, python in pythons.items()
            }
            for _ in range(3 * self.runs)  # These are short, and so the noisiest.
        ]
        ours, by_hand, agents = (statistics.median(r[loop] for r in rounds) for loop in pythons)
        work = f"Two turns, against a loop by hand (Agents SDK: {agents:.2f} ms)"
        yield ratio_row(work, ours, by_hand, "ms", 1.2)

    def digest(self) -> Iterator[Row]:
        """Digest a reply of 10 MB"""
        for shape in ("issues", "rows", "texts"):
            ours, loads = figures("digest.py", self.things, shape)
            yield ratio_row(f"Digest 10 MB of {shape}, against `json.loads`", ours, loads, "ms", 5)

    def scaling(self) -> Iterator[Row]:
        """Generate ten times the operations"""
        github = self.corpus / "github.json"
        sources = [self.scratch / "once.json", self.scratch / "ten_times.json"]
        for copies, source in zip(("1", "10"), sources, strict=True):
            once(workload("copy_operations.py", github, copies, source))
        costs = medians(
            self.runs, one=lambda: self.generate(sources[0]), ten=lambda: self.generate(sources[1])
        )
        one, ten = costs["one"], costs["ten"]
        yield ratio_row("Ten times the operations: time", ten.seconds, one.seconds, "s", 12)
        small, large = (peak_megabytes(self.generate(source)) for source in sources)
        yield ratio_row("Ten times the operations: memory", large, small, "MB", 12)

    def search(self) -> Iterator[Row]:
        """How often local search finds the right function"""
        functions, questions, plain, ours = search.hit_rates(self.options.bfcl, self.scratch)
        work = f"Search: right among the first 5 of {functions}, for {questions} questions"
        yield work, f"{ours:.1%}", f"{plain:.1%}", "", "at least 95%", ours >= 0.95

    def shapes(self) -> Iterator[Row]:
        """How much reply shapes add to a package"""
        for name, file in [("GitHub", "github.json"), ("Stripe", "stripe.yaml")]:
            package = self.package(self.corpus / file)
            whole = sum(path.stat().st_size for path in package.glob("*.*")) / 1000
            rest = whole - (package / "reply_shapes.json").stat().st_size / 1000
            yield ratio_row(
                f"{name}'s package, with and without reply shapes", whole, rest, "KB", 1.33
            )

    def deferred(self) -> Iterator[Row]:
        """The tokens of GitHub that search="server" leaves in view"""
        seen, whole = figures("server_search.py", self.package(self.corpus / "github.json"))
        work = 'Tokens of GitHub in view with `search="server"`, and without'
        yield (
            work,
            f"{seen:,.0f}",
            f"{whole:,.0f}",
            f"{seen / whole:.3f}",
            "under 12,000",
            seen < 12_000,
        )

    def calls(self) -> Iterator[Row]:
        """Check 100,000 recorded calls against a change to GitHub's package"""
        source = self.corpus / "github.json"
        old, new = self.package(source), self.package(source, "--pin", "per_page=10")
        commands: list[Command] = []
        for calls in (100_000, 10_000):
            once(workload("write_calls.py", old, calls, log := self.scratch / f"{calls}.jsonl"))
            commands.append([TOOLCAST, "diff", old, new, "--calls", log])
        many, few = (once(command).seconds for command in commands)
        yield ratio_row("100,000 recorded calls, against 10,000: time", many, few, "s", 12)
        large, small = map(peak_megabytes, commands)
        yield ratio_row("100,000 recorded calls, against 10,000: memory", large, small, "MB", 1.1)
        same = once([TOOLCAST, "diff", old, old, "--calls", commands[0][-1]]).seconds
        yield ratio_row("The same calls if no tool changed", same, many, "s", 0.5)

    def program(self) -> Iterator[Row]:
        """A program of 200 calls, and one over 10 MB of replies"""
        rounds = [figures("program_calls.py", self.things) for _ in range(self.runs)]
        ours, direct = map(statistics.median, zip(*rounds, strict=True))
        yield ratio_row("A program of 200 calls, against 200 of `dispatch`", ours, direct, "ms", 4)
        size, seconds, right = json.loads(once(workload("program_replies.py", self.things)).printed)
        work = f"A program over {size:.1f} MB of replies"
        yield work, f"{seconds:.2f} s", "", "", "works within the default limits", right

    def exits(self) -> Iterator[Row]:
        """Processes that run a program under arun and exit"""
        processes, aborted, left = self.options.processes, 0, 0
        for _ in range(processes):
            command = workload("program_exit.py", self.things)
            # One line, since a sandbox that is left behind could hold the pipe open.
            with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
                sandboxes = [int(word) for word in process.stdout.readline().split()]
                aborted += process.wait() != 0 or not sandboxes
            if any(map(is_running, sandboxes)):
                time.sleep(1)  # It may be on its way out.
                left += sum(map(is_running, sandboxes))
        work = f"{processes} processes that run a program under `arun` and exit"
        yield (
            work,
            f"{aborted} failed, {left} sandboxes left",
            "",
            "",
            "none",
            not (aborted or left),
        )

    def files(self) -> Iterator[Row]:
        """The source files that one HTTP call crosses"""
        helpdesk = self.package(Path(__file__).parent.parent / "specs" / "helpdesk.yaml")
        files = len(once(workload("files_crossed.py", helpdesk)).printed.split())
        yield "Source files that one HTTP call crosses", str(files), "", "", "under 43", files < 43

    def growth(self) -> Iterator[Row]:
        """Ten times the pages, the queued calls and the branches of a union"""
        counting, unions = self.package(WORKLOADS / "counting.py"), {}
        for branches in (400, 40):
            source = self.scratch / f"union_{branches}.json"
            source.write_text(wide_union(branches), encoding="utf-8")
            unions[branches] = self.package(source)
        for work, name, packages in [
            (
                "items of a stored result to read",
                "paging",
                dict.fromkeys([30_000, 3_000], self.things),
            ),
            ("calls that queue for one object", "queueing", dict.fromkeys([500, 50], counting)),
            ("branches and tagged items to decode", "branches", unions),
        ]:
            [large], [small] = (
                figures("growth.py", name, packages[size], size) for size in packages
            )
            yield ratio_row(f"Ten times the {work}", large, small, "ms", MOST_GROWTH)
        large, small = ((path / "manifest.json").stat().st_size / 1000 for path in unions.values())
        yield ratio_row("Ten times the branches: the manifest", large, small, "KB", MOST_GROWTH)


# Each measure by its name, with the option that gives the data it needs.
MEASURES = {
    measure.__name__: (measure, option)
    for measure, option in [
        (Benchmarks.github, "corpus"),
        (Benchmarks.stripe, "corpus"),
        (Benchmarks.shapes, "corpus"),
        (Benchmarks.serve, "corpus"),
        (Benchmarks.scaling, "corpus"),
        (Benchmarks.deferred, "corpus"),
        (Benchmarks.calls, "corpus"),
        (Benchmarks.search, "bfcl"),
        (Benchmarks.loop, None),
        (Benchmarks.digest, None),
        (Benchmarks.program, None),
        (Benchmarks.exits, None),
        (Benchmarks.growth, None),
        (Benchmarks.files, None),
    ]
}
