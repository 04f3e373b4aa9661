"""Every host as `host(tools, calls, **options)`, which returns the output of each call."""

import asyncio
import json

from mcp import Client

import toolcast
from tests.hosts import drivers
from toolcast.mcp import server


def reply(calls):
    items = [
        {"type": "function_call", "call_id": f"c{n}", "name": name, "arguments": json.dumps(given)}
        for n, (name, given) in enumerate(calls)
    ]
    return {"object": "response", "status": "completed", "output": items}


def dispatch(tools, calls):
    return [tools.dispatch(*call).output for call in calls]


def adispatch(tools, calls):
    async def run():
        return [(await tools.adispatch(*call)).output for call in calls]

    return asyncio.run(run())


def answer(tools, calls, **options):
    return [item["output"] for item in tools.answer(reply(calls), **options)]


def aanswer(tools, calls, **options):
    return [item["output"] for item in asyncio.run(tools.aanswer(reply(calls), **options))]


def mcp(tools, calls, **options):
    async def run():
        async with Client(server(tools, **options)) as client:
            return [(await client.call_tool(*call)).content[0].text for call in calls]

    return asyncio.run(run())


def agent(driver):
    class AsWritten(driver):
        def strict(self, id):
            return json.dumps(self.calls[id][1])

    def host(tools, calls, **options):
        return AsWritten(tools, calls, **options).start().outputs

    host.__name__ = driver.__name__
    return host


def in_a_program(outer):
    def host(tools, calls, **options):
        programs = [("run_code", {"code": f"{name}(**{given!r})"}) for name, given in calls]
        outputs = map(json.loads, outer(toolcast.code_mode(tools), programs, **options))
        return [json.dumps(output.get("result", output)) for output in outputs]

    host.__name__ = f"program_{outer.__name__}"
    return host


_AGENTS = [drivers.Loop, drivers.AsyncLoop, drivers.OpenAIAgents, drivers.PydanticAI]
_AGENTS += [drivers.LangChain, drivers.AsyncLangChain]
WITH_APPROVAL = [answer, aanswer, mcp, *map(agent, _AGENTS), *map(in_a_program, [answer, aanswer])]
HOSTS = [dispatch, adispatch, *WITH_APPROVAL]
