"""Prints the milliseconds of processor time for one piece of work at one size.

Usage: growth.py WORK PACKAGE SIZE
"""

import asyncio
import json
import sys

import httpx2
from mocked import milliseconds, package, toolset


def paging(folder, size):
    """Read a stored list of `size` items to its end."""
    items = [{"id": number, "text": "x" * 80} for number in range(size)]
    tools = toolset(folder, lambda _: httpx2.Response(200, json=items), read_results=True)
    # A new result for each timed run, so that none finds the work of the one before.
    ids = [json.loads(tools.dispatch("list_things", "{}").output)["result_id"] for _ in range(5)]

    def work():
        arguments, read = {"result_id": ids.pop(), "query": None, "offset": 0}, 0
        while arguments["offset"] is not None:
            page = json.loads(tools.dispatch("read_result", arguments).output)
            arguments["offset"] = page.get("next_offset")
            read += len(page["body"])
        assert read == size

    return work


def queueing(folder, size):
    """Start `size` calls at once that all need the same object."""
    tools = package(folder).toolset(context={"totals": {"calls": 0}})

    async def together():
        results = await asyncio.gather(*(tools.adispatch("count", "{}") for _ in range(size)))
        assert all(result.ok for result in results)

    return lambda: asyncio.run(together())


def branches(folder, size):
    """Decode a list with one item for each of a union's `size` branches."""
    tools = toolset(folder)
    events = [{"kind": f"Kind{number}", f"field{number}": "a"} for number in range(size)]
    return lambda: tools.decode("send", json.dumps({"events": events}), plain=True)


prepare = {"paging": paging, "queueing": queueing, "branches": branches}[sys.argv[1]]
print(milliseconds(prepare(sys.argv[2], int(sys.argv[3]))))
