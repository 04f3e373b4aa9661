"""`toolcast.mcp.server`, with the official client in this process."""

import asyncio
import json
import threading

import pytest
from mcp import Client, MCPError

import toolcast
from tests.hosts.conftest import BODY, PAGE, answer
from tests.hosts.serving import call


def connected(server, scenario, mode="auto"):
    async def main():
        async with Client(server, mode=mode) as client:
            return await scenario(client)

    return asyncio.run(main())


async def names(client):
    return [tool.name for tool in (await client.list_tools()).tools]


def test_the_server_lists_every_tool_and_read_result(tools):
    listed = connected(toolcast.mcp.server(tools), lambda client: client.list_tools()).tools
    dumped = [tool.model_dump(by_alias=True, exclude_none=True) for tool in listed]
    assert dumped[:-1] == tools.mcp_tools()
    assert dumped[-1]["name"] == "read_result"
    assert "loses-data" not in json.dumps(dumped)


@pytest.mark.parametrize(("read_results", "count"), [(True, 1), (False, 0)])
def test_read_results_is_obeyed(tickets, read_results, count):
    server = toolcast.mcp.server(tickets.toolset(read_results=read_results))
    assert connected(server, names).count("read_result") == count


def test_an_unknown_tool_is_an_error_of_the_protocol(tools):
    async def scenario(client):
        with pytest.raises(MCPError, match="Did you mean get_ticket") as caught:
            await client.call_tool("get_tickets", {})
        assert caught.value.code == -32602

    connected(toolcast.mcp.server(tools), scenario)


@pytest.mark.parametrize("verdict", ["Not today.", toolcast.PAUSE])
def test_the_hook_can_stop_a_call(tickets, tools, verdict):
    server = toolcast.mcp.server(tools, approve=lambda _: verdict)
    ok, output = connected(server, lambda client: call(client, "delete_ticket", id=7))
    assert (ok, tickets.sent) == (False, [])
    assert "did not run" in output["error"]


def test_a_context_comes_from_each_request(tickets, tools):
    server = toolcast.mcp.server(tools, context=lambda request: {"tenant": request.method})
    connected(server, lambda client: call(client, "list_tickets"))
    assert tickets.sent[0].url.params["tenant"] == "tools/call"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_only_the_client_that_got_a_digest_can_read_on(tools, mode):
    server = toolcast.mcp.server(tools)

    async def scenario(client):
        _, digest = await call(client, "list_tickets")
        reading = {"result_id": digest["result_id"], "query": "[39].body"}
        async with Client(server, mode=mode) as other:
            assert not (await call(other, "read_result", **reading))[0]
        assert await call(client, "read_result", **reading) == (True, {"body": PAGE[39]["body"]})

    connected(server, scenario, mode)


def test_search_finds_a_definition_and_call_tool_runs_it(tickets, tools):
    async def scenario(client):
        assert await names(client) == ["search_tools", "call_tool", "read_result"]
        _, found = await call(client, "search_tools", query="change a ticket")
        assert found["loaded"][0] == tools.mcp_tools()[-1]
        for wrong in ({"name": "nothing"}, {"name": "get_ticket", "id": 7}, {"arguments": {}}):
            assert (await client.call_tool("call_tool", wrong)).is_error
        inner = {"name": "update_ticket", "arguments": {"id": 7, **BODY}}
        assert not (await client.call_tool("call_tool", inner)).is_error

    connected(toolcast.mcp.server(tools, search=True), scenario)
    assert [json.loads(request.content) for request in tickets.sent] == [BODY]


def test_a_search_ends_at_the_call_timeout(tickets):
    released = threading.Event()

    def embed(texts):
        released.wait(30)
        return [[1.0] for _ in texts]

    server = toolcast.mcp.server(tickets.toolset(embed=embed), search=True, call_timeout=0.05)
    try:
        answered = connected(server, lambda client: call(client, "search_tools", query="a ticket"))
    finally:
        released.set()
    assert answered == (False, {"error": "The call timed out after 0.05 seconds."})


def test_search_shows_only_the_definitions_that_fit(tickets):
    server = toolcast.mcp.server(tickets.toolset(answer=answer, max_output=400), search=True)
    _, found = connected(server, lambda client: call(client, "search_tools", query="ticket"))
    assert ["inputSchema" in tool for tool in found["loaded"]] == [True, False, False, False, False]
