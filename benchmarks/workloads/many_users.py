"""Many users call one MCP server, which has a pool of 5. Prints what went wrong, as JSON.

    python -m benchmarks.workloads.many_users

A tenth of the calls add a row and then fail. Others ask for another user's result or file.
"""

import asyncio
import json
import logging
import random
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import httpx2
from mcp import Client
from sqlalchemy import create_engine
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlalchemy.orm import sessionmaker

import toolcast
from tests.support import document, generate_into
from toolcast.mcp import server

POOL = {"pool_size": 5, "max_overflow": 0, "connect_args": {"timeout": 60}}
MAX_SECONDS = 600
FUNCTIONS = Path(__file__).with_name("note_tools.py")
UPLOAD = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
OPERATIONS = {
    "get": {"operationId": "download"},
    "put": {"operationId": "upload", "requestBody": {"required": True, "content": UPLOAD}},
}


def file_of(user):
    return b"\x00" + user.encode()


def file_server(request):
    """Give a user their file, and say whose file was uploaded."""
    if request.method == "PUT":
        return httpx2.Response(200, json=request.read()[1:].decode())
    headers = {"content-type": "application/octet-stream"}
    return httpx2.Response(200, content=file_of(request.headers["x-user"]), headers=headers)


class Load:
    """Plays the users, and counts what they see."""

    def __init__(self, add, seed):
        self.add, self.seed = add, seed
        self.counts, self.committed, self.failed = Counter(), set(), set()
        self.result_ids, self.handles = {}, {}

    async def play(self, client, user, calls):
        async def call(name, **arguments):
            self.counts["calls"] += 1
            result = await client.call_tool(name, arguments, meta={"user": user})
            return None if result.is_error else json.loads(result.content[0].text)

        chance = random.Random(f"{self.seed} {user}")
        self.result_ids[user] = (await call("report"))["result_id"]
        self.handles[user] = (await call("download"))["binary"]["handle"]
        for number in range(2, calls):
            fails = number % 10 == 9
            if fails or chance.random() < 0.5:
                ending = chance.choice(["refuse", "crash", "not_json"]) if fails else "return"
                output = await call(self.add, note=f"{user} {number}", ending=ending)
                (self.failed if output is None else self.committed).add(f"{user} {number}")
                self.counts["wrong outcomes"] += (output is None) != fails
                continue
            owner = chance.choice([user, chance.choice(sorted(self.handles))])
            if chance.random() < 0.5:
                output = await call("read_result", result_id=self.result_ids[owner], query="[0]")
            else:
                handle = chance.choice([self.handles[owner], f"{owner}.bin"])
                output = await call("upload", body={"handle": handle})
            if owner == user:
                self.counts["wrong outcomes"] += not output or output["body"].split()[0] != user
            else:
                self.counts["tries for another's"] += 1
                self.counts["reads of another's"] += output is not None


async def measure(folder, *, is_async, users=50, calls=100, seed=1):
    """Each of `users` makes `calls` calls, over a connection of its own. All run at once."""
    path = folder / "notes.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (note TEXT);")
    if is_async:
        engine = create_async_engine(f"sqlite+aiosqlite:///{path}", **POOL)
    else:
        engine = create_engine(f"sqlite:///{path}", **POOL)
    sessions = (async_sessionmaker if is_async else sessionmaker)(engine)
    shared = {"user": lambda context: context["user"], "max_output": 1000}
    functions = generate_into(folder, FUNCTIONS).module.toolset(
        resources={"db": lambda context: sessions.begin()}, **shared
    )
    files = generate_into(folder, document({"/file": OPERATIONS})).module.toolset(
        async_http_client=httpx2.AsyncClient(transport=httpx2.MockTransport(file_server)),
        headers={"x-user": lambda context: context["user"]},
        files=lambda context: {f"{context['user']}.bin": file_of(context["user"])},
        **shared,
    )
    # A real service takes the user from verified authentication.
    tools = toolcast.combine(functions, files)
    service = server(tools, context=lambda request: {"user": request.meta["user"]})
    load = Load("add_async" if is_async else "add", seed)

    async def connect(user):
        async with Client(service) as client:
            await load.play(client, user, calls)

    async with asyncio.timeout(MAX_SECONDS):
        await asyncio.gather(*(connect(f"user{number}") for number in range(users)))
    connections_out = engine.pool.checkedout()
    if disposing := engine.dispose():
        await disposing
    with closing(sqlite3.connect(path)) as connection:
        rows = {note for (note,) in connection.execute("SELECT note FROM notes")}
    return dict(load.counts) | {
        "failed writes": len(load.failed),
        "connections out": connections_out,
        "rows of failed calls": len(rows & load.failed),
        "rows lost": len(load.committed - rows),
    }


if __name__ == "__main__":
    sys.path.append(str(FUNCTIONS.parent))
    logging.disable()  # Each failure would print a traceback.
    for is_async in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            counts = asyncio.run(measure(Path(folder), is_async=is_async))
        print(
            json.dumps({"async": is_async, **counts, "seconds": round(time.perf_counter() - start)})
        )
