"""Functions that the hosts' tests run."""

import asyncio
import os
import sys
import time
from pathlib import Path

from toolcast import Injected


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
