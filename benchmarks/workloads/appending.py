import asyncio

from toolcast import Injected


async def append(log: Injected[list[int]]) -> None:
    """Add an entry to the log."""
    await asyncio.sleep(0)
    log.append(1)
