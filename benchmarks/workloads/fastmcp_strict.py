"""The peer: FastMCP's from_openapi, then the Agents SDK's strict converter. Prints the size."""

import asyncio
import contextlib
import json
import sys
from pathlib import Path

import httpx2
import yaml
from agents.strict_schema import ensure_strict_json_schema
from fastmcp import FastMCP

path = Path(sys.argv[1])
data = path.read_bytes()
document = json.loads(data) if path.suffix == ".json" else yaml.load(data, yaml.CSafeLoader)
transport = httpx2.MockTransport(lambda _: httpx2.Response(200))
client = httpx2.AsyncClient(base_url="http://127.0.0.1", transport=transport)
definitions = []
for tool in asyncio.run(FastMCP.from_openapi(document, client=client).list_tools()):
    with contextlib.suppress(Exception):  # A tool that it cannot make strict is left out.
        parameters = ensure_strict_json_schema(tool.parameters)
        head = {"type": "function", "name": tool.name, "description": tool.description}
        definitions.append({**head, "parameters": parameters, "strict": True})
print(len(json.dumps(definitions, separators=(",", ":"), ensure_ascii=False).encode()))
