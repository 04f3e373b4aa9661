"""Counts the strict tools and the lossless calls of every OpenAPI document under a folder.

It prints a Markdown table, and each fault on standard error. It exits with 1 if there is a fault.
"""

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.correctness.checking import COLUMNS, Findings, check_document
from benchmarks.correctness.documents import find_documents


def print_row(label: object, counts: Counter[str]) -> None:
    print(f"| {label} |", *(f"{counts[column]:,} |" for column in COLUMNS), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.correctness", description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of documents, or one document")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--budget", metavar="TOKENS", help="generate with this budget")
    options = parser.parse_args()
    sources = [options.folder] if options.folder.is_file() else list(find_documents(options.folder))
    if not sources:
        parser.error(f"there is no OpenAPI document under {options.folder}")
    flags = ["--budget", options.budget] if options.budget else []
    print("| Document |", *(f"{column} |" for column in COLUMNS))
    print("|---" * (len(COLUMNS) + 1) + "|")
    total = Findings()
    os.environ["PYTHONHASHSEED"] = "0"  # For the workers: rstr draws from sets of characters.
    # A process for each document gives its memory back.
    with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
        results = pool.map(partial(check_document, flags=flags, seed=options.seed), sources)
        for source, findings in zip(sources, results, strict=True):
            print_row(source.name, findings.counts)
            for fault in findings.faults:
                print(f"{source.name}: {fault}", file=sys.stderr)
            total.counts += findings.counts
            total.not_sampled += findings.not_sampled
            total.faults += findings.faults
    print_row("All", total.counts)
    print(f"\nFaults: {len(total.faults):,}")
    for reason, count in total.not_sampled.most_common():
        print(f"Not sampled, for {reason}: {count:,}")
    return 1 if total.faults else 0


if __name__ == "__main__":
    sys.exit(main())
