"""Code mode over MCP, in the frameworks and from the command line."""

import asyncio
import json

import pytest
from mcp import Client

import toolcast
from tests import support
from tests.hosts import drivers
from tests.hosts.serving import appeared, call, served
from tests.http.loopback import Server
from tests.loop.support import serving
from toolcast.testing import ScriptedModel, Turn

PROGRAM = """
outcomes = [len(list_tickets())]
for id in (1, 2, 3):
    try:
        outcomes.append(delete_ticket(id=id))
    except Exception as error:
        outcomes.append(str(error))
outcomes
"""
RUN = ("run_code", {"code": PROGRAM})


class MCP(drivers.Driver):
    def step(self, _, context):
        async def scenario():
            server = toolcast.mcp.server(self.tools, context=lambda _: context, **self.options)
            async with Client(server) as client:
                return await client.call_tool(*self.calls["c0"])

        self.outputs = [asyncio.run(scenario()).content[0].text]


@pytest.mark.parametrize("driver", [MCP, *drivers.FRAMEWORKS])
def test_the_hook_decides_each_inner_call_and_a_pause_denies(driver, tickets, tools):
    seen = []

    def approve(call):
        seen.append(call.name)
        return (
            call.read_only
            or {1: True, 2: "Keep it.", 3: toolcast.PAUSE}[call.decoded["path"]["id"]]
        )

    run = driver(toolcast.code_mode(tools), [RUN], approve=approve).start({"tenant": "south"})
    count, deleted, denied, paused = json.loads(run.outputs[0])["result"]
    assert (count, deleted, run.waiting) == (40, {"id": 7}, [])
    assert ("Keep it." in denied, "approval" in paused) == (True, True)
    assert seen == ["list_tickets", *["delete_ticket"] * 3]
    assert [sent.url.raw_path for sent in tickets.sent] == [
        b"/v1/tickets?tenant=south",
        b"/v1/tickets/1",
    ]


@pytest.mark.parametrize("driver", [drivers.OneToolNode, drivers.AsyncOneToolNode])
def test_a_program_beside_a_paused_call_runs_once(driver, tickets, tools, desk):
    calls = [("run_code", {"code": "delete_ticket(id=1)"}), ("quote", {"amount": 1})]
    run = driver(
        toolcast.code_mode(tools), calls, approve=lambda c: c.name != "quote" or toolcast.PAUSE
    )
    run.more_tools = [desk.toolset()]
    run.start().resume({"c1": True})
    assert (len(tickets.sent), len(run.outputs)) == (1, 2)


def test_serve_offers_code_mode_and_a_cancelled_program_stops_between_calls(desk, tmp_path):
    (tmp_path / "next").mkdir()
    (tmp_path / "next" / "go").touch()
    program = f"transfer(folder={str(tmp_path)!r})\ntransfer(folder={str(tmp_path / 'next')!r})"

    async def scenario(server):
        async with Client(server) as client:
            listed = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
            assert list(listed) == ["find_functions", "run_code", "read_result"]
            assert not listed["run_code"].read_only_hint
            running = asyncio.create_task(call(client, "run_code", code=program))
            await appeared(tmp_path / "debited")
            running.cancel()
            await asyncio.wait([running])
            assert await call(client, "run_code", code="1 + 1") == (True, {"result": 2})
            (tmp_path / "go").touch()
            await appeared(tmp_path / "credited")

    with served("stdio", desk.folder, "--code") as server:
        asyncio.run(scenario(server))
    assert not (tmp_path / "next" / "debited").exists()


@pytest.mark.parametrize(("flags", "deleted"), [([], ["2"]), (["--yes"], ["1", "2", "3"])])
def test_run_asks_before_each_write_of_a_program(tickets_folder, flags, deleted):
    with Server() as api, serving(ScriptedModel(Turn(calls=[RUN]), "Done.")) as url:
        api.reply(200, b"[]", Content_Type="application/json")
        where = ["--model", "m", "--model-url", url, "--base-url", api.url]
        where += ["--context", '{"tenant": "north"}']
        done = support.toolcast(
            "run", tickets_folder, "Go.", "--code", *where, *flags, input="n\ny\n"
        )
    assert done.exit_code == 0, done.output
    assert [sent.target[-1] for sent in api.received if sent.method == "DELETE"] == deleted
    assert done.output.count("Allow delete_ticket") == (0 if flags else 3)
    assert "Allow run_code" not in done.output


def test_code_and_search_do_not_go_together(tickets_folder):
    flags = ["--transport=http", "--port=0", "--code", "--search"]
    assert "not both" in support.toolcast("serve", tickets_folder, *flags).output
