"""The peer of code mode: FastMCP's own, over OpenAPI 3 documents, on standard input and output.

Usage: fastmcp_code.py BASE_URL DOCUMENT... The variable AUTHORIZATION holds that header.
"""

import json
import os
import sys
from pathlib import Path

import httpx2
from fastmcp import FastMCP
from fastmcp.experimental.transforms.code_mode import CodeMode

base_url, *documents = sys.argv[1:]
headers = {"Authorization": os.environ["AUTHORIZATION"]}
# The servers are on loopback, where Kubernetes has a certificate of its own making.
client = httpx2.AsyncClient(base_url=base_url, headers=headers, verify=False, timeout=60)
server = FastMCP(transforms=[CodeMode(max_tool_calls=500)])  # As many as toolcast allows.
for path in documents:
    document = json.loads(Path(path).read_bytes())
    # By default it refuses a reply that strays from its document, and a file's path as a value.
    options = {"validate_output": False, "allow_path_slashes": True}
    server.mount(FastMCP.from_openapi(document, client=client, **options))
server.run(show_banner=False)
