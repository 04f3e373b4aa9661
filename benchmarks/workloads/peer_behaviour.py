"""Prints what the peers do in the cases of the README's comparison. Takes the corpus's folder."""

import asyncio
import json
import sys
from pathlib import Path

import httpx2
import yaml
from agents import function_tool
from agents.strict_schema import ensure_strict_json_schema
from agents.tool_context import ToolContext
from fastmcp import Client, FastMCP

HELPDESK = Path(__file__).parents[2] / "specs" / "helpdesk.yaml"
PAGE = [{"id": number, "subject": "Late", "history": "Text. " * 1000} for number in range(30)]
sent = []


def answer(request):
    sent.append(request)
    return httpx2.Response(200, json=PAGE)


def server_for(path):
    data = path.read_bytes()
    document = json.loads(data) if path.suffix == ".json" else yaml.load(data, yaml.CSafeLoader)
    client = httpx2.AsyncClient(base_url="http://127.0.0.1", transport=httpx2.MockTransport(answer))
    return FastMCP.from_openapi(document, client=client, validate_output=False)


def attempt(work, *arguments):
    try:
        return work(*arguments)
    except Exception:
        return None


async def fastmcp():
    tools = await server_for(Path(sys.argv[1], "stripe.yaml")).list_tools()
    strict = sum(attempt(ensure_strict_json_schema, tool.parameters) is not None for tool in tools)
    print(f"FastMCP: the strict converter accepts {strict} of Stripe's {len(tools)} tools")
    async with Client(server_for(HELPDESK)) as client:
        tools = {tool.name: tool.input_schema for tool in await client.list_tools()}
        strict = attempt(ensure_strict_json_schema, tools["updateTicket"])
        print(f"FastMCP: a body with a map {'can' if strict else 'cannot'} be made strict")
        required = ensure_strict_json_schema(tools["listTickets"])["required"]
        print(f"FastMCP: made strict, a tool of optional arguments requires {required}")
        await client.call_tool("updateTicket", {"ticketId": 7, "status": "no such status"})
        print(f"FastMCP: an invalid call sends {sent[-1].content.decode()}")
        output = (await client.call_tool("listTickets", {})).content[0].text
        print(f"FastMCP: a page of {len(json.dumps(PAGE)):,} characters gives {len(output):,}")


def with_a_map(counts: dict[str, int]) -> str:
    return ""


def with_a_default(limit: int = 10) -> list:
    return PAGE


asyncio.run(fastmcp())
print(
    f"Agents SDK: dict[str, int] is {'taken' if attempt(function_tool, with_a_map) else 'refused'}"
)
print(f"Agents SDK: `limit: int = 10` gives {function_tool(with_a_default).params_json_schema}")
for arguments in ('{"limit": "many"}', '{"limit": 30}'):
    context = ToolContext(None, tool_name="t", tool_call_id="c", tool_arguments=arguments)
    output = str(asyncio.run(function_tool(with_a_default).on_invoke_tool(context, arguments)))
    print(f"Agents SDK: {arguments} gives {len(output):,} characters: {output[:60]}")
