"""The HTTP clients of a toolset: when they close, and what calls share through them."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

import toolcast
from tests.http.loopback import clients
from toolcast import jsontext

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


def test_the_toolsets_own_async_client_is_closed_with_its_loop(toolset, listing, server):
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


@pytest.mark.parametrize("given", [False, True])
def test_a_cookie_from_one_call_is_not_sent_with_the_next(toolset, listing, server, send, given):
    server.reply(302, location="/moved", set_cookie="hop=first")
    server.reply(200, set_cookie="session=first")
    tools = toolset(**clients() if given else {})
    assert send(tools, listing).ok and send(tools, listing).ok
    assert "cookie" not in server.received[2].headers


def test_a_cookie_in_a_clients_own_auth_flow_stays_with_its_call(toolset, listing, server, send):
    challenge = 'Digest realm="a", nonce="b"'
    server.reply(401, www_authenticate=challenge, set_cookie="challenge=first")
    tools = toolset(**clients(auth=httpx2.DigestAuth("user", "password")))
    assert send(tools, listing).ok and send(tools, listing).ok
    cookies = [request.headers["cookie"] for request in server.received]
    assert cookies == [None, "challenge=first", None]


def test_the_applications_own_cookies_are_sent_and_no_reply_changes_them(toolset, listing, server):
    server.reply(200, set_cookie="login=application")
    server.reply(200, set_cookie="login=someone-else")
    with httpx2.Client(verify=False) as client:
        tools = toolset(http_client=client)
        client.get(server.url)
        assert tools.send(listing).ok and tools.send(listing).ok
    assert [request.headers["cookie"] for request in server.received[1:]] == [
        "login=application"
    ] * 2


@pytest.mark.parametrize(
    ("option", "client", "advice"),
    [
        ("http_client", httpx2.AsyncClient(verify=False), "Pass it as async_http_client"),
        ("async_http_client", httpx2.Client(verify=False), "Pass it as http_client"),
        ("http_client", type("Client", (), {"__module__": "httpx"})(), "uses the httpx2 package"),
        ("http_client", "text", "must be an httpx2.Client, and this is builtins.str"),
    ],
)
def test_a_client_of_the_wrong_kind_is_refused_at_once(toolset, option, client, advice):
    with pytest.raises(TypeError, match=advice):
        toolset(**{option: client})


def test_a_large_reply_is_not_parsed_on_the_event_loop(toolset, listing, server, monkeypatch):
    def parse(text, real=jsontext.parse):
        threads.append(threading.current_thread())
        return real(text)

    threads = []
    monkeypatch.setattr(jsontext, "parse", parse)
    server.reply(200, b'"%s"' % (b"x" * 100_000))
    assert len(asyncio.run(toolset(**clients()).asend(listing)).value) == 100_000
    assert threads and threading.current_thread() not in threads


def test_calls_at_the_same_time_keep_their_own_credentials(helpdesk, toolset, server):
    with toolset(credentials={"ApiKey": lambda context: context["key"]}) as tools:

        def read(number):
            request = helpdesk.module.stubs.get_ticket(ticket_id=number)
            return tools.send(request, context={"key": f"/tickets/{number}"})

        with ThreadPoolExecutor(4) as pool:
            assert all(result.ok for result in pool.map(read, range(8)))
    assert all(seen.target == seen.headers["x-api-key"] for seen in server.received)


def test_send_raises_for_an_invalid_argument(helpdesk, toolset, send):
    with pytest.raises(toolcast.ArgumentError, match="ticketId"):
        send(toolset(), helpdesk.module.stubs.get_ticket(ticket_id=".."))
