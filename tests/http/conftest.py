"""Fixtures for loopback servers, and for making each call both sync and async."""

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
    """A second server, and so a second origin."""
    with Server() as running:
        yield running


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def waits(monkeypatch):
    """Skip every sleep, and record its seconds in this list."""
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
def dispatch(request):
    """`dispatch(tools, name, arguments)`, once sync and once async."""
    if request.param == "sync":
        return lambda tools, *call: tools.dispatch(*call)
    return lambda tools, *call: asyncio.run(tools.adispatch(*call))


@pytest.fixture(params=["sync", "async"])
def send(request):
    """`send(tools, request)`, once sync and once async. It closes the toolset."""

    def by_sync(tools, stub_request, **options):
        with tools:
            return tools.send(stub_request, **options)

    async def by_async(tools, stub_request, **options):
        async with tools:
            return await tools.asend(stub_request, **options)

    if request.param == "sync":
        return by_sync
    return lambda *arguments, **options: asyncio.run(by_async(*arguments, **options))
