import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

import toolcast
from tests.http.loopback import clients

PATIENCE = 10  # Seconds. Only a failing test waits for them.


@pytest.fixture
def toolset(helpdesk, server):
    return lambda **options: helpdesk.module.toolset(base_url=server.url, **options)


@pytest.fixture
def listing(helpdesk):
    return helpdesk.module.stubs.list_tickets()


def test_closing_ends_the_connections_and_the_toolset_can_start_again(
    toolset, listing, server, send
):
    tools = toolset()
    assert send(tools, listing).ok
    assert server.disconnected.wait(PATIENCE)
    assert send(tools, listing).ok


def test_an_async_client_of_its_own_ends_with_each_loop(toolset, listing, server):
    tools = toolset()
    for _ in range(2):
        assert asyncio.run(tools.asend(listing)).ok
        assert server.disconnected.wait(PATIENCE)
        server.disconnected.clear()


def test_a_plain_close_also_ends_async_connections(toolset, listing, server):
    async def main():
        with toolset() as tools:
            await tools.asend(listing)
        return await asyncio.to_thread(server.disconnected.wait, PATIENCE)

    assert asyncio.run(main())


@pytest.mark.parametrize("option", ["http_client", "async_http_client"])
def test_one_given_client_serves_every_call_and_stays_open(toolset, listing, server, send, option):
    client = clients(headers={"X-Mine": "yes"})[option]
    assert send(toolset(**{option: client}), listing).ok
    assert server.received[0].headers["x-mine"] == "yes"
    assert not client.is_closed


def test_an_async_client_serves_one_sync_call_after_another(toolset, listing):
    tools = toolset(async_http_client=httpx2.AsyncClient())
    assert [tools.send(listing).ok for _ in range(3)] == [True] * 3


def test_a_cookie_from_one_call_does_not_travel_with_the_next(toolset, listing, server):
    server.reply(200, set_cookie="session=first")
    with toolset() as tools:
        tools.send(listing)
        tools.send(listing)
    assert "cookie" not in server.received[1].headers


def test_calls_at_the_same_time_keep_their_own_credentials(helpdesk, toolset, server):
    with toolset(credentials={"ApiKey": lambda context: context["key"]}) as tools:

        def read(number):
            described = helpdesk.module.stubs.get_ticket(ticket_id=number)
            return tools.send(described, context={"key": f"/tickets/{number}"})

        with ThreadPoolExecutor(4) as pool:
            assert all(result.ok for result in pool.map(read, range(8)))
    assert all(seen.target == seen.headers["x-api-key"] for seen in server.received)


def test_a_mistake_of_the_application_raises(helpdesk, toolset, send):
    with pytest.raises(toolcast.ArgumentError, match="ticketId"):
        send(toolset(), helpdesk.module.stubs.get_ticket(ticket_id=".."))
