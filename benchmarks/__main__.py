"""Prints a Markdown table of each figure beside its peer's and its target."""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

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

Row = tuple[str, str, str, str, str, bool]
CHOSEN = 20


def ratio_row(work: str, ours: float, peer: float, unit: str, most: float) -> Row:
    figures = (f"{value:,.{0 if value >= 100 else 2}f} {unit}" for value in (ours, peer))
    return (
        work,
        next(figures),
        next(figures),
        f"{ours / peer:.3f}",
        f"{most}",
        ours <= most * peer,
    )


def minified_kilobytes(package: Path) -> float:
    definitions = json.loads((package / "responses.json").read_bytes())
    return len(json.dumps(definitions, separators=(",", ":"), ensure_ascii=False).encode()) / 1000


class Benchmarks:
    def __init__(self, corpus: Path, bfcl: Path, peers: Path, scratch: Path, runs: int) -> None:
        self.corpus, self.bfcl, self.scratch, self.runs = corpus, bfcl, scratch, runs
        self.peer = peer_python(peers)
        self.folders = (scratch / f"package_{number}" for number in count())

    def generate(self, source: Path, *flags: str, into: Path | None = None) -> Command:
        """Into a new folder each time, so that every file is really written."""
        return [TOOLCAST, "generate", source, "-o", into or next(self.folders), *flags]

    def fastmcp(self, source: Path) -> Command:
        return [self.peer, WORKLOADS / "fastmcp_strict.py", source]

    def github(self) -> Iterator[Row]:
        source, whole, compact = self.corpus / "github.json", next(self.folders), next(self.folders)
        start: Command = [sys.executable, WORKLOADS / "start_application.py", whole]
        once(self.generate(source, into=whole))
        once(self.generate(source, "--compact", into=compact))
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
        source = self.corpus / "stripe.yaml"
        costs = medians(
            self.runs, peer=lambda: self.fastmcp(source), ours=lambda: self.generate(source)
        )
        yield ratio_row("Generate Stripe", costs["ours"].seconds, costs["peer"].seconds, "s", 0.25)

    def serve(self) -> Iterator[Row]:
        source, package = self.corpus / "github.json", next(self.folders)
        once(self.generate(source, into=package))
        servers: list[Command] = [
            [TOOLCAST, "serve", package],
            [self.peer, WORKLOADS / "fastmcp_serve.py", source],
        ]
        timer: Command = [sys.executable, WORKLOADS / "first_list.py"]
        rounds = [
            [float(once(timer + server).printed) for server in servers]
            for _ in range(self.runs + 1)
        ]
        ours, peer = map(statistics.median, zip(*rounds[1:], strict=True))  # The first warms up.
        yield ratio_row("Serve GitHub over MCP, to the first list", ours, peer, "s", 0.25)

    def loop(self) -> Iterator[Row]:
        package, script = next(self.folders), WORKLOADS / "two_turns.py"
        once(self.generate(WORKLOADS / "adding.py", into=package))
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
        package = next(self.folders)
        once(self.generate(WORKLOADS / "large_reply.yaml", into=package))
        for shape in ("issues", "rows", "texts"):
            printed = once([sys.executable, WORKLOADS / "digest.py", package, shape]).printed
            ours, loads = map(float, printed.split())
            yield ratio_row(f"Digest 10 MB of {shape}, against `json.loads`", ours, loads, "ms", 5)

    def scaling(self) -> Iterator[Row]:
        script, github = WORKLOADS / "copy_operations.py", self.corpus / "github.json"
        sources = [self.scratch / "once.json", self.scratch / "ten_times.json"]
        for copies, source in zip(("1", "10"), sources, strict=True):
            once([sys.executable, script, github, copies, source])
        costs = medians(
            self.runs, one=lambda: self.generate(sources[0]), ten=lambda: self.generate(sources[1])
        )
        one, ten = costs["one"], costs["ten"]
        yield ratio_row("Ten times the operations: time", ten.seconds, one.seconds, "s", 12)
        small, large = (peak_megabytes(self.generate(source)) for source in sources)
        yield ratio_row("Ten times the operations: memory", large, small, "MB", 12)

    def search(self) -> Iterator[Row]:
        functions, questions, plain, ours = search.hit_rates(self.bfcl, self.scratch)
        work = f"Search: right among the first 5 of {functions}, for {questions} questions"
        yield work, f"{ours:.1%}", f"{plain:.1%}", "", "at least 95%", ours >= 0.95


def main() -> None:
    groups = ["github", "stripe", "serve", "loop", "digest", "scaling", "search"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="has github.json, stripe.yaml")
    parser.add_argument("--bfcl", type=Path, required=True, help="has questions, possible_answer/")
    parser.add_argument(
        "--peers", type=Path, default=Path(".cache/peers"), help="their environment"
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", choices=groups, action="append")
    parser.add_argument("--behaviour", action="store_true", help="only show what the peers do")
    options = parser.parse_args()
    if options.behaviour:
        script = WORKLOADS / "peer_behaviour.py"
        print(once([peer_python(options.peers), script, options.corpus]).printed, end="")
        return
    print("| Work | toolcast | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks = Benchmarks(
            options.corpus, options.bfcl, options.peers, Path(scratch), options.runs
        )
        for group in options.only or groups:
            for *cells, met in getattr(benchmarks, group)():
                print("|", " | ".join([*cells, "yes" if met else "no"]), "|", flush=True)


main()
