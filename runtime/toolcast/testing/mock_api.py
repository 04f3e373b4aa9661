"""An in-process stand-in for the API that an OpenAPI document describes."""

import os
import re
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import httpx2

from toolcast.documents.openapi import Operation, open_document, operations
from toolcast.http.wire import SLOT
from toolcast.testing.examples import documented_reply

_Answer = Callable[[httpx2.Request], httpx2.Response]


class MockAPI:
    """Answers each operation from the document's examples, or else from its schemas.

    An operation is named by its route ("GET /pets/{id}"), or by its operationId in any case style.
    """

    def __init__(self, document: str | os.PathLike[str]) -> None:
        self.requests: list[httpx2.Request] = []
        """Every request so far."""
        self.transport = httpx2.MockTransport(self._answer)
        root = open_document(Path(document))
        # Where two templates fit a path, the one with more fixed text is meant.
        self._operations = sorted(
            operations(root, lambda *_: None), key=lambda o: -len(SLOT.sub("", o.path))
        )
        servers = [urlsplit(server.text("url")).path for server in root["servers"].elements()]
        self._base_paths = [path.rstrip("/") for path in (*servers, root.text("basePath"), "")]
        self._queued: dict[str, list[_Answer]] = {}
        self._lock = threading.Lock()

    def client(self) -> httpx2.Client:
        """Return a client for `toolset(http_client=...)`. It serves async calls too."""
        return httpx2.Client(transport=self.transport, base_url="http://api.invalid")

    def reply(
        self,
        operation: str,
        status: int = 200,
        *,
        json: Any = None,
        headers: Mapping[str, str] | None = None,
        times: int = 1,
    ) -> None:
        """Answer the next `times` requests so. Without `json`, the document gives the body."""
        found = self._named(operation)

        def answer(_: httpx2.Request) -> httpx2.Response:
            response = (
                documented_reply(found, status)
                if json is None
                else httpx2.Response(status, json=json)
            )
            response.headers.update(headers or {})
            return response

        self._queued.setdefault(found.source, []).extend([answer] * times)

    def time_out(self, operation: str, *, times: int = 1) -> None:
        """Let the next `times` requests end in a read timeout, without any waiting."""

        def answer(request: httpx2.Request) -> httpx2.Response:
            raise httpx2.ReadTimeout("The mock API timed out.", request=request)

        self._queued.setdefault(self._named(operation).source, []).extend([answer] * times)

    def _named(self, name: str) -> Operation:
        def letters(text: str) -> str:
            return re.sub(r"[\W_]", "", text).lower()

        for operation in self._operations:
            if operation.source == name or letters(
                operation.node.text("operationId") or operation.source
            ) == letters(name):
                return operation
        raise ValueError(f'The document has no operation {name!r}. Write it as "GET /path/{{id}}".')

    def _answer(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        operation = self._routed(request)
        with self._lock:
            self.requests.append(request)
            queued = self._queued.get(operation.source) if operation else None
            answer = queued.pop(0) if queued else None
        if operation is None:
            problem = f"The document has no {request.method} {request.url.path}."
            return httpx2.Response(404, json={"error": problem})
        return answer(request) if answer else documented_reply(operation)

    def _routed(self, request: httpx2.Request) -> Operation | None:
        path = request.url.raw_path.decode().partition("?")[0]
        known_base = "|".join(_pattern(base, "[^/]+") for base in self._base_paths)
        for base, slot in (
            (known_base, "[^/]+"),
            (known_base, ".+"),
            (".*", "[^/]+"),
            (".*", ".+"),
        ):
            for operation in self._operations:
                if operation.method == request.method and re.fullmatch(
                    f"(?:{base}){_pattern(operation.path, slot)}", path
                ):
                    return operation
        return None


def _pattern(template: str, slot: str) -> str:
    fixed = SLOT.split(re.split("[?#]", template)[0])[::2]
    return slot.join(re.escape(quote(text, safe="/%:@!$&'()*+,;=")) for text in fixed)
