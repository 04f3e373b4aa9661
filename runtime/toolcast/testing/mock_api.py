"""An in-process mock of the API that an OpenAPI document describes."""

import os
import re
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import httpx2

from toolcast.documents.openapi import Operation, open_document, operations
from toolcast.package.routes import PLACEHOLDER
from toolcast.testing.examples import documented_reply

_Responder = Callable[[httpx2.Request], httpx2.Response]
_SEGMENT = "[^/]+"


class MockAPI:
    """A mock API that answers from an OpenAPI document's examples, or else from its schemas.

    `document` is the document's path. Methods name an operation by its route ("GET /pets/{id}"),
    or by its operationId in any case style. A request that matches no operation gets a 404.

    It opens no socket and keeps no state, and it checks neither requests nor credentials.
    """

    def __init__(self, document: str | os.PathLike[str]) -> None:
        self.requests: list[httpx2.Request] = []
        """Every request so far."""
        self.transport = httpx2.MockTransport(self._answer)
        root = open_document(Path(document))
        self._operations = sorted(operations(root, lambda *_: None), key=_precedence)
        servers = [urlsplit(server.text("url")).path for server in root["servers"].elements()]
        bases = [path.rstrip("/") for path in (*servers, root.text("basePath"), "")]
        self._known_base = "|".join(_pattern(base, _SEGMENT) for base in bases)
        self._queued: defaultdict[str, deque[_Responder]] = defaultdict(deque)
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
        """Queue a reply for an operation's next `times` requests.

        Without `json`, the body is the one that the document gives for `status`. Raises ValueError
        if the document has no such operation.
        """
        found = self._find_by_name(operation)

        def answer(_: httpx2.Request) -> httpx2.Response:
            if json is None:
                response = documented_reply(found, status)
            else:
                response = httpx2.Response(status, json=json)
            response.headers.update(headers or {})
            return response

        self._queued[_route(found)].extend([answer] * times)

    def time_out(self, operation: str, *, times: int = 1) -> None:
        """Make an operation's next `times` requests fail at once with a read timeout."""

        def answer(request: httpx2.Request) -> httpx2.Response:
            raise httpx2.ReadTimeout("The mock API timed out.", request=request)

        self._queued[_route(self._find_by_name(operation))].extend([answer] * times)

    def _find_by_name(self, name: str) -> Operation:
        for operation in self._operations:
            if operation.origin == name:
                return operation
        for operation in self._operations:
            if _normalized(operation.node.text("operationId") or operation.origin) == _normalized(
                name
            ):
                return operation
        raise ValueError(f'The document has no operation {name!r}. Write it as "GET /path/{{id}}".')

    def _answer(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        operation = self._find_by_request(request)
        with self._lock:
            self.requests.append(request)
            queued = self._queued[_route(operation)] if operation else None
            answer = queued.popleft() if queued else None
        if operation is None:
            problem = f"The document has no {request.method} {request.url.path}."
            return httpx2.Response(404, json={"error": problem})
        return answer(request) if answer else documented_reply(operation)

    def _find_by_request(self, request: httpx2.Request) -> Operation | None:
        path, _, query = request.url.raw_path.decode().partition("?")
        candidates = [
            operation
            for operation in self._operations
            if operation.method == request.method and _fixed_query(operation) <= _pairs(query)
        ]
        # Try an exact match first. Then allow slashes in a path parameter, and any base path.
        for base, placeholder in product((self._known_base, ".*"), (_SEGMENT, ".+")):
            for operation in candidates:
                if re.fullmatch(f"(?:{base}){_pattern(operation.path, placeholder)}", path):
                    return operation
        return None


def _route(operation: Operation) -> str:
    """Return the method and path without any `#fragment`, which a request never carries."""
    return operation.origin.partition("#")[0]


def _precedence(operation: Operation) -> tuple[int, bool]:
    """Sort key: of two path templates that match, the one with more fixed text wins."""
    return -len(PLACEHOLDER.sub("", _route(operation))), "#" in operation.path


def _fixed_query(operation: Operation) -> set[str]:
    return {pair for pair in _pairs(_route(operation).partition("?")[2]) if "{" not in pair}


def _pairs(query: str) -> set[str]:
    return {pair.removesuffix("=") for pair in query.split("&") if pair}


def _pattern(template: str, placeholder: str) -> str:
    fixed = PLACEHOLDER.split(re.split("[?#]", template)[0])[::2]
    return placeholder.join(re.escape(quote(text, safe="/%:@!$&'()*+,;=")) for text in fixed)


def _normalized(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()
