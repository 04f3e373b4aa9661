"""Prints a Markdown table of each figure beside its peer's and its target."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.measures import MEASURES, Benchmarks
from benchmarks.process import WORKLOADS, once, peer_python


def main() -> None:
    listing = (f"  {name:<10}{measure.__doc__}" for name, (measure, _) in MEASURES.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(["measures:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="MEASURE", help="all, if none is named")
    parser.add_argument("--corpus", type=Path, help="has github.json and stripe.yaml")
    parser.add_argument("--bfcl", type=Path, help="has the questions and possible_answer/")
    parser.add_argument("--peers", type=Path, default=".cache/peers", help="their environment")
    parser.add_argument("--runs", type=int, default=5, help="of each timed process")
    parser.add_argument("--processes", type=int, default=200, help="for `exits`")
    parser.add_argument("--behaviour", action="store_true", help="only show what the peers do")
    options = parser.parse_intermixed_args()
    if options.behaviour:
        if not options.corpus:
            parser.error("--behaviour needs --corpus")
        script = WORKLOADS / "peer_behaviour.py"
        print(once([peer_python(options.peers), script, options.corpus]).printed, end="")
        return
    names = options.names or list(MEASURES)
    for name in names:
        if name not in MEASURES:
            parser.error(f"there is no measure {name}. Choose from {', '.join(MEASURES)}")
        if (needed := MEASURES[name][1]) and not getattr(options, needed):
            parser.error(f"{name} needs --{needed}")
    print("| Work | toolcast | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks = Benchmarks(options, Path(scratch))
        for name in names:
            for *cells, met in MEASURES[name][0](benchmarks):
                print("|", " | ".join([*cells, "yes" if met else "no"]), "|", flush=True)


main()
