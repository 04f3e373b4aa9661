import asyncio
import time
from functools import partial

import pytest

from tests.http.loopback import Server
from tests.support import HELPDESK, generate_into


@pytest.fixture(scope="session")
def generate_once(tmp_path_factory):
    """Like `generate`, for a fixture that many tests share."""
    return partial(generate_into, tmp_path_factory.mktemp("packages"))


@pytest.fixture(scope="session")
def helpdesk(generate_once):
    return generate_once(HELPDESK)


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def elsewhere():
    """A second origin."""
    with Server() as running:
        yield running


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def waits(monkeypatch):
    """The seconds that were to be slept, in place of the sleeping."""
    asked = []
    real = asyncio.sleep

    def sleep(seconds):
        asked.extend([seconds] if seconds else [])

    def asleep(seconds):
        sleep(seconds)
        return real(0)

    monkeypatch.setattr(time, "sleep", sleep)
    monkeypatch.setattr(asyncio, "sleep", asleep)
    return asked


@pytest.fixture(params=["sync", "async"])
def send(request):
    """`send(tools, request)` by each way in turn. It closes the toolset."""

    def by_sync(tools, described, **options):
        with tools:
            return tools.send(described, **options)

    async def by_async(tools, described, **options):
        async with tools:
            return await tools.asend(described, **options)

    if request.param == "sync":
        return by_sync
    return lambda *arguments, **options: asyncio.run(by_async(*arguments, **options))
