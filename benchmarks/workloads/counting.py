import asyncio

from toolcast import Injected


async def count(totals: Injected[dict[str, int]]) -> None:
    """Add one to the total."""
    await asyncio.sleep(0)
    totals["calls"] += 1
