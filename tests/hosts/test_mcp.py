"""`toolcast.mcp.server`, with the official client in this process."""

import asyncio
import json
import threading

import httpx2
import pytest
from mcp import Client, MCPError

import toolcast
from tests.hosts.conftest import BODY, PAGE, answer
from tests.hosts.serving import call
from tests.support import document, generate_into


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
    assert ["inputSchema" in tool for tool in found["loaded"]] == [True]
    assert found["more"] and found["loaded"][0]["name"] not in found["more"]


def test_a_long_list_comes_in_pages_that_a_client_can_take(tmp_path):
    choices = {"type": "string", "enum": [f"{n:03}" + "é" * 40 for n in range(200)]}
    parameters = [{"name": "kind", "in": "query", "schema": choices}]
    paths = {f"/things{n}": {"get": {"parameters": parameters}} for n in range(25)}
    tools = generate_into(tmp_path, document(paths)).toolset(read_results=False)

    async def scenario(client):
        pages = [await client.list_tools()]
        while pages[-1].next_cursor:
            pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
        with pytest.raises(MCPError, match="cursor") as caught:
            await client.list_tools(cursor="nonsense")
        assert (len(pages), caught.value.code) == (2, -32602)
        return [tool.name for page in pages for tool in page.tools]

    assert connected(toolcast.mcp.server(tools), scenario) == tools.names


def over_http(tools, scenario):
    """Give a scenario `ask`, which posts one call in the revision that has no sessions."""
    app = toolcast.mcp.server(tools).streamable_http_app()
    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
    meta = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}

    async def ask(name, arguments, login=None):
        params = {"name": name, "arguments": "ARGUMENTS", "_meta": meta}
        text = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        headers = {"Mcp-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call"}
        headers |= {"Mcp-Name": name, "Content-Type": "application/json", **(login or {})}
        headers["Accept"] = "application/json, text/event-stream"
        url = "http://127.0.0.1:8000/mcp" + headers.pop("query", "")
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app)) as client:
            content = text.replace('"ARGUMENTS"', arguments)
            reply = await client.post(url, content=content, headers=headers)
        return json.loads(reply.json()["result"]["content"][0]["text"])

    async def main():
        async with app.router.lifespan_context(app):
            return await scenario(ask)

    return asyncio.run(main())


@pytest.mark.parametrize(
    "place",
    "Authorization X-Api-Key Cookie X-Forwarded-User X-Workspace-Id X-Auth-Token query".split(),
)
def test_clients_that_log_in_differently_cannot_read_each_others_results(tools, place):
    def login(user, request_id):
        return {place: f"?key={user}", "Mcp-Session-Id": "1", "X-Request-Id": request_id}

    async def scenario(ask):
        digest = await ask("list_tickets", "{}", login("ada", "1"))
        reading = json.dumps({"result_id": digest["result_id"], "query": "length(@)"})
        assert await ask("read_result", reading, login("ada", "2")) == {"body": 40}
        assert "error" in await ask("read_result", reading, login("bo", "1"))

    over_http(tools, scenario)


def test_a_long_number_arrives_whole_over_http(desk):
    amount = "0.10000000000000000001"
    assert over_http(desk.toolset(), lambda ask: ask("quote", f'{{"amount":{amount}}}')) == amount
