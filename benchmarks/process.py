"""Times whole processes."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PEERS = ["fastmcp==4.2.10", "openai-agents==0.28.0", "pyyaml"]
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
    megabytes: float
    printed: str


def peer_python(folder: Path) -> Path:
    """Install the peers in an environment of their own, once."""
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEERS], check=True)
    return python


def once(command: Command) -> Cost:
    environment = os.environ | NO_TELEMETRY
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Cost(time.perf_counter() - start, kilobytes / 1024, printed)


def medians(runs: int, **commands: Callable[[], Command]) -> dict[str, Cost]:
    """Take turns, so that a slow spell of the machine falls on every command alike."""
    rounds = [{name: once(command()) for name, command in commands.items()} for _ in range(runs)]
    return {
        name: Cost(
            statistics.median(costs[name].seconds for costs in rounds),
            statistics.median(costs[name].megabytes for costs in rounds),
            rounds[0][name].printed,
        )
        for name in commands
    }
