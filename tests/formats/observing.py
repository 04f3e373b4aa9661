"""Runs one call of a frozen package and describes its effect as JSON, to record or to compare."""

import asyncio
import importlib
import json
import re
from pathlib import Path

import httpx2

from tests.support import Package

HERE = Path(__file__).parent
RECORDINGS = HERE / "recordings"

_CLIENT_HEADERS = {"accept-encoding", "connection", "content-length", "host", "user-agent"}


class FrozenPackage:
    """`setup` is a recipe or a recording: it may have `options`, an `instance` and a `reply`."""

    def __init__(self, name, setup):
        self._package = Package(HERE / name)
        options = dict(setup.get("options", {}))
        if "files" in options:
            options["files"] = {key: text.encode() for key, text in options["files"].items()}
        instance = [self._source_class()(**setup["instance"])] if "instance" in setup else []
        self._reply = setup.get("reply")
        reply = {"json": self._reply or {}, "headers": setup.get("reply_headers")}
        self.tools = self._package.toolset(
            *instance, answer=lambda _: httpx2.Response(200, **reply), **options
        )

    def observe(self, tool, arguments, context=None, *, use_asyncio=False):
        """Return the decoded call with its requests or its value, or else the kind of error."""
        text = json.dumps(arguments)
        self._package.sent.clear()
        if use_asyncio:
            result = asyncio.run(self.tools.adispatch(tool, text, context=context))
        else:
            result = self.tools.dispatch(tool, text, context=context)
        requests = [_described(request) for request in self._package.sent]
        if not result.ok:
            return {"error": type(result.error).__name__, "requests": requests}
        call = self.tools.decode(tool, text, context=context)
        if requests:
            output = {"output": result.output} if self._reply else {}
            return {"call": call, "requests": requests, **output}
        return {"call": call, "value": repr(result.value), "output": result.output}

    def _source_class(self):
        module, _, name = self._package.read("manifest.json")["source"].partition(":")
        return getattr(importlib.import_module(module), name)


def _described(request):
    headers = {key: value for key, value in request.headers.items() if key not in _CLIENT_HEADERS}
    body = request.read().decode(errors="backslashreplace")
    if boundary := re.search(r"boundary=(\w+)", headers.get("content-type", "")):  # It is random.
        headers["content-type"] = headers["content-type"].replace(boundary[1], "BOUNDARY")
        body = body.replace(boundary[1], "BOUNDARY")
    return {"method": request.method, "url": str(request.url), "headers": headers, "body": body}
