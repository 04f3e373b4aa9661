"""A toolset that was made before a fork is safe after it."""

import asyncio
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

import toolcast
from toolcast.codec.strict_calls import StrictCodec
from toolcast.http.clients import _empty_pools

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here."),
    pytest.mark.filterwarnings("ignore:.*fork"),
]
PATIENCE = 30  # Seconds. Only a failing test waits this long.


class Wrapper(httpx2.BaseTransport):
    """A transport whose connections toolcast cannot see."""

    def __init__(self):
        self.handle_request = httpx2.HTTPTransport(verify=False).handle_request


def in_child(work):
    """Return what `work` returns in a forked process."""
    forking = multiprocessing.get_context("fork")
    receiver, sender = forking.Pipe()
    child = forking.Process(target=lambda: sender.send(work()), daemon=True)
    child.start()
    try:
        assert receiver.poll(PATIENCE)
        return receiver.recv()
    finally:
        child.kill()
        child.join()


def listed(tools):
    return tools.dispatch("list_tickets", "{}")


@pytest.mark.parametrize("given", [False, True])
def test_a_child_opens_its_own_connection_and_leaves_the_parents(helpdesk, server, given):
    options = {"http_client": httpx2.Client(verify=False)} if given else {}
    with helpdesk.module.toolset(base_url=server.url, **options) as tools:
        assert listed(tools).ok
        assert in_child(lambda: (listed(tools).ok, tools.close())) == (True, None)
        assert listed(tools).ok
    parent, child, parent_again = (request.client_port for request in server.received)
    assert parent == parent_again != child


@pytest.mark.parametrize("given", [False, True])
def test_an_async_child_opens_its_own_connection(helpdesk, server, given):
    options = {"async_http_client": httpx2.AsyncClient(verify=False)} if given else {}
    tools = helpdesk.module.toolset(base_url=server.url, **options)
    with asyncio.Runner() as runner:
        assert runner.run(tools.adispatch("list_tickets", "{}")).ok
        assert in_child(lambda: asyncio.run(tools.adispatch("list_tickets", "{}")).ok)
        assert runner.run(tools.adispatch("list_tickets", "{}")).ok
    parent, child, parent_again = (request.client_port for request in server.received)
    assert parent == parent_again != child


def test_a_pool_that_is_locked_at_the_fork_does_not_block_the_child(helpdesk, server):
    client = httpx2.Client(verify=False, cookies={"a": "b"})
    tools = helpdesk.module.toolset(base_url=server.url, http_client=client)
    with client._transport._pool._optional_thread_lock:
        assert in_child(lambda: listed(tools).ok)


def test_a_thread_in_its_first_call_at_the_fork_does_not_block_the_child(helpdesk, monkeypatch):
    def slow_codec(*arguments):
        if os.getpid() == parent:
            entered.set()
            forked.wait(PATIENCE)
        return StrictCodec(*arguments)

    parent, entered, forked = os.getpid(), threading.Event(), threading.Event()
    monkeypatch.setattr("toolcast.dispatch.tool.StrictCodec", slow_codec)
    tools = helpdesk.toolset()
    with ThreadPoolExecutor() as pool:
        pool.submit(listed, tools)
        assert entered.wait(PATIENCE)
        assert in_child(lambda: listed(tools).ok)
        forked.set()


@pytest.mark.parametrize("kind", [httpx2.Client, httpx2.AsyncClient])
def test_httpx2_still_has_the_private_names_that_a_reset_uses(kind):
    client = kind(verify=False, proxy="http://127.0.0.1:1")
    before = client._transport._pool
    assert _empty_pools(client) is None
    assert client._transport._pool is not before


def test_a_client_that_cannot_be_reset_is_refused_only_in_the_child(helpdesk, server):
    client = httpx2.Client(verify=False)
    tools = helpdesk.module.toolset(base_url=server.url, http_client=client)
    assert listed(tools).ok
    del client._transport._pool._requests  # As a later httpx2 might.
    assert "after the fork" in in_child(lambda: str(listed(tools).error))


def test_a_mock_transport_is_safe(helpdesk):
    tools = helpdesk.toolset()
    assert listed(tools).ok
    assert in_child(lambda: listed(tools).ok)


def test_an_unknown_transport_is_refused_only_if_it_was_used_before_the_fork(helpdesk, server):
    client = httpx2.Client(transport=Wrapper())
    tools = helpdesk.module.toolset(base_url=server.url, http_client=client)
    assert in_child(lambda: listed(tools).ok and listed(tools).ok)
    assert listed(tools).ok
    error = in_child(lambda: listed(tools).error)
    assert isinstance(error, toolcast.SetupError)
    assert "forked" in str(error) and "Wrapper" in str(error)
    assert len(server.received) == 3
