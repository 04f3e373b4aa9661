"""Measures the time and the memory of whole processes."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

PEERS = ["fastmcp[code-mode]==4.2.10", "openai-agents==0.28.0", "pyyaml"]
NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "OTEL_SDK_DISABLED": "true",
    "DO_NOT_TRACK": "1",
}
WORKLOADS = Path(__file__).parent / "workloads"
TOOLCAST = Path(sys.executable).with_name("toolcast")

Command = list[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    printed: str


def peer_python(folder: Path) -> Path:
    """Install the peers in an environment of their own, once."""
    python, installed = folder / "bin" / "python", folder / ".installed"
    if not installed.exists():  # An install that was cut short starts again.
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEERS], check=True)
        installed.touch()
    return python


def _environment() -> dict[str, str]:
    environment = os.environ | NO_TELEMETRY
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return environment


def once(command: Command) -> Cost:
    start = time.perf_counter()
    printed = subprocess.check_output(command, text=True, env=_environment())
    return Cost(time.perf_counter() - start, printed)


def peak_megabytes(command: Command) -> float:
    """Return the most memory that a command and its child processes hold together.

    This samples Linux's proportional set size, which counts a shared page once. Sampling slows the
    command down, so it is not timed in the same run.
    """
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, env=_environment()) as process:
        while process.poll() is None:
            with suppress(psutil.Error):  # A process may end while it is being read.
                tree = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in tree))
            time.sleep(0.002)
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return peak / 2**20


def medians(runs: int, **commands: Callable[[], Command]) -> dict[str, Cost]:
    """Take turns, so that a slow spell of the machine falls on every command alike."""
    rounds = [{name: once(command()) for name, command in commands.items()} for _ in range(runs)]
    return {
        name: Cost(
            statistics.median(costs[name].seconds for costs in rounds), rounds[0][name].printed
        )
        for name in commands
    }
