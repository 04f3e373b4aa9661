"""Starts the MCP server in its arguments, and prints the seconds until it has listed its tools."""

import json
import subprocess
import sys
import time

client = {"name": "benchmark", "version": "1"}
hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}


def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())["result"] if "id" in message else None


pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
start = time.perf_counter()
with subprocess.Popen(sys.argv[1:], text=True, **pipes) as server:
    send({"id": 0, "method": "initialize", "params": hello})
    send({"method": "notifications/initialized"})
    pages = [send({"id": 1, "method": "tools/list"})]
    while cursor := pages[-1].get("nextCursor"):
        pages.append(send({"id": cursor, "method": "tools/list", "params": {"cursor": cursor}}))
    seconds = time.perf_counter() - start
    server.terminate()
assert sum(len(page["tools"]) for page in pages) > 1000
print(seconds)
