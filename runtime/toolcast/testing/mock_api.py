"""An in-process mock of the API that an OpenAPI document describes."""

import os
import re
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import quote, urlsplit

import httpx2

from toolcast.documents.loading import DocumentError, load
from toolcast.documents.openapi import Operation, open_document, operations
from toolcast.package.routes import PLACEHOLDER
from toolcast.testing.examples import documented_reply

_Responder = Callable[[httpx2.Request], httpx2.Response]
_SEGMENT = "[^/]+"


class MockAPI:
    """A mock API that answers from an OpenAPI document's examples, or else from its schemas.

    `document` is the document's path. Methods name an operation by its tool's name, its route
    ("GET /pets/{id}") or its operationId. A name from `--rename`, `--prefix` or `--names summary`
    is known once the generated package is imported. A request that matches no operation gets a 404.

    It opens no socket and keeps no state, and it checks neither requests nor credentials.
    """

    def __init__(self, document: str | os.PathLike[str]) -> None:
        self.requests: list[httpx2.Request] = []
        """Every request so far."""
        self.transport = httpx2.MockTransport(self._answer)
        root = open_document(Path(document))
        self._file_name = root.file.name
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
        origins = {name, *_origins_of_tool(name, self._file_name)}
        found = [operation for operation in self._operations if operation.origin in origins]
        if len(found) > 1:
            routes = " or ".join(repr(operation.origin) for operation in found)
            raise ValueError(f"Several packages have a tool {name!r}. Write it as {routes}.")
        found = found or [op for op in self._operations if _normalized(name) in _spellings(op)]
        if not found:
            raise ValueError(
                f"The document has no operation {name!r}. Import the package that has this tool "
                'first, or write it as "GET /path/{id}".'
            )
        return found[0]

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


def _origins_of_tool(name: str, file_name: str) -> Iterator[str]:
    """Yield the operation of a tool in each imported package that was generated from a file."""
    for module in list(sys.modules.values()):
        members = vars(module) if type(module) is ModuleType else {}
        if "toolset" in members and "stubs" in members and members.get("__file__"):
            with suppress(DocumentError):  # It is some other package, or its folder is gone.
                manifest, _ = load(Path(members["__file__"]).with_name("manifest.json"))
                if manifest.get("source") == file_name:
                    tools = manifest["tools"]
                    yield from (tool["source"] for tool in tools if tool["name"] == name)


def _spellings(operation: Operation) -> set[str]:
    """Return an operation's id, its route and the name that the route gives, all normalized."""
    route = operation.origin
    names = (operation.node.text("operationId"), route, route.replace("{", " by "))
    return {_normalized(name) for name in names if name}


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
