"""A real database with a sync and an async pool."""

import asyncio
import os
import sqlite3
import threading
import time
from contextlib import closing

import pytest
from sqlalchemy import create_engine
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlalchemy.orm import sessionmaker

from tests.support import ROOT, generate_into

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

SCHEMA = """
CREATE TABLE orders (name TEXT PRIMARY KEY);
CREATE TABLE lines (sku TEXT PRIMARY KEY, "order" TEXT);
INSERT INTO orders VALUES ('first');
INSERT INTO lines VALUES ('taken', 'first');
"""


class Database:
    """Each pool has two connections. `opened` counts the transactions that were asked for."""

    def __init__(self, path):
        self.path, self.opened = path, 0
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(SCHEMA)
        pool = {"pool_size": 2, "max_overflow": 0, "pool_timeout": 10}
        self.engine = create_engine(f"sqlite:///{path}", **pool)
        self.async_engine = create_async_engine(f"sqlite+aiosqlite:///{path}", **pool)
        self.context = {"hanging": threading.Event(), "released": threading.Event()}

    def sync(self, context):
        self.opened += 1
        return sessionmaker(self.engine).begin()

    def async_(self, context):
        self.opened += 1
        return async_sessionmaker(self.async_engine).begin()

    def connections_out(self):
        return self.engine.pool.checkedout() + self.async_engine.pool.checkedout()

    def orders(self):
        """Return the new orders that were committed, and assert that no connection is out."""
        assert not self.connections_out()
        with closing(sqlite3.connect(self.path)) as connection:
            return sorted(
                {name for (name,) in connection.execute("SELECT * FROM orders")} - {"first"}
            )


def eventually(condition):
    end = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.005)


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path / "shop.db")
    yield database
    database.context["released"].set()
    database.engine.dispose()
    asyncio.run(database.async_engine.dispose())


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return generate_into(tmp_path_factory.mktemp("shop"), ROOT / "tests/services/shop.py").module
