"""Functions that the hosts' tests run."""

import asyncio
import os
import sys
import time
from decimal import Decimal
from pathlib import Path

from toolcast import Injected, read_only


def note(log: Injected[list], number: int) -> int:
    """Write a number in the log twice, with a wait in between."""
    log.append(number)
    time.sleep(0.02)
    log.append(number)
    return number


def shout(text: str) -> str:
    """Write to standard output in every way, and read standard input."""
    print("print", end="")
    sys.__stdout__.write("buffered")
    os.write(1, b"descriptor")
    return text.upper() + sys.stdin.read()


async def wait(folder: str) -> str:
    """Wait for a minute. Files in the folder show what happened."""
    Path(folder, "started").touch()
    try:
        await asyncio.sleep(60)
    except asyncio.CancelledError:
        Path(folder, "cancelled").touch()
        raise
    return "Done."


@read_only
async def watch(folder: str) -> str:
    """Like `wait`, but a read."""
    return await wait(folder)


async def transfer(folder: str) -> None:
    """Make two steps, and wait in between until the folder has a file named `go`."""
    Path(folder, "debited").touch()
    while not Path(folder, "go").exists():
        await asyncio.sleep(0.01)
    Path(folder, "credited").touch()


def quote(amount: Decimal, memo: str = "") -> str:
    """Repeat the arguments."""
    return f"{amount}{memo}"
