"""The peer of `toolcast serve`: FastMCP's from_openapi, on standard input and output."""

import json
import sys
from pathlib import Path

import httpx2
from fastmcp import FastMCP

transport = httpx2.MockTransport(lambda _: httpx2.Response(200))
client = httpx2.AsyncClient(base_url="http://127.0.0.1", transport=transport)
document = json.loads(Path(sys.argv[1]).read_bytes())
FastMCP.from_openapi(document, client=client).run(show_banner=False)
