"""Imports GitHub's package, takes its tools and dispatches one call."""

import importlib
import sys
from pathlib import Path

import httpx2

folder = Path(sys.argv[1])
sys.path.insert(0, str(folder.parent))
client = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, json={})))
tools = importlib.import_module(folder.name).toolset(http_client=client)
assert tools.responses_tools()
assert tools.dispatch("repos_get", '{"owner": "a", "repo": "b"}').ok
