"""Starts the MCP server in its arguments, and prints the seconds until it has listed its tools."""

import json
import subprocess
import sys
import time

client = {"name": "benchmark", "version": "1"}
hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
messages = [
    {"id": 1, "method": "initialize", "params": hello},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
]
pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
start = time.perf_counter()
with subprocess.Popen(sys.argv[1:], text=True, **pipes) as server:
    for message in messages:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        if "id" in message:
            reply = server.stdout.readline()
    seconds = time.perf_counter() - start
    server.terminate()
assert len(json.loads(reply)["result"]["tools"]) > 1000
print(seconds)
