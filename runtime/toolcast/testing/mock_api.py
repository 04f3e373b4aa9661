"""An in-process mock of the API that an OpenAPI document describes."""

import math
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

from toolcast.documents.nodes import DocumentError, Node, load
from toolcast.documents.openapi import Operation, examples_in, open_document, operations
from toolcast.package.model import PLACEHOLDER

_Responder = Callable[[httpx2.Request], httpx2.Response]
_SEGMENT = "[^/]+"
# Deeper than this, only required properties appear. Otherwise some replies would be huge.
_FULL_DEPTH = 3
_MAX_DEPTH = 12
_FORMATTED = {
    "date": "2026-01-02",
    "date-time": "2026-01-02T03:04:05Z",
    "time": "03:04:05Z",
    "email": "someone@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "uri": "https://example.com/",
    "url": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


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
                response = _documented_reply(found, status)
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
        return answer(request) if answer else _documented_reply(operation)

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


def _documented_reply(operation: Operation, status: int | None = None) -> httpx2.Response:
    """Return the documented reply for `status`, or by default for the lowest 2xx status."""
    responses = operation.replies
    if status is None:
        first = min(operation.successes, default="200")
        status = int(first) if first.isdecimal() else 200
    keys = (str(status), f"{status // 100}XX", "default")
    response = next((responses[key] for key in keys if key in responses), None)
    if response is None or status == 204 or operation.method == "HEAD":
        return httpx2.Response(status)
    content = _content(response)
    if not content:
        return httpx2.Response(status)
    listed = next((name for name in content if "json" in name), next(iter(content)))
    value = _example(content[listed].followed_or_empty())
    media_type = "application/json" if "*" in listed else listed
    headers = {"content-type": media_type}
    if isinstance(value, str) and "json" not in media_type:
        return httpx2.Response(status, text=value, headers=headers)
    return httpx2.Response(status, json={} if value is None else value, headers=headers)


def _content(response: Node) -> dict[str, Node]:
    """Return the objects that hold a response's schema and examples, by media type."""
    if "schema" not in response and "examples" not in response:
        return dict(response["content"].entries())
    examples = response["examples"].entries()  # Swagger 2.0
    content = {name: response.with_value({"example": example.value}) for name, example in examples}
    return content or {"application/json": response}


def _example(media: Node) -> Any:
    if "example" in media:
        return media["example"].followed_or_empty().value
    for example in examples_in(media):
        return example
    return _sample(media["schema"], ())


def _sample(node: Node, ancestors: tuple[str, ...]) -> Any:
    """Return a value for a schema, or None. `ancestors` stops a schema that contains itself."""
    schema = node.followed_or_empty()
    if (
        len(ancestors) > _MAX_DEPTH
        or _location(schema) in ancestors
        or not isinstance(schema.value, dict)
    ):
        return None
    for key in ("example", "const", "default"):
        if schema.get(key) is not None:
            return schema.get(key)
    for item in (*schema["examples"].elements(), *schema["enum"].elements()):
        return item.value
    ancestors = (*ancestors, _location(schema))
    branches = [*schema["oneOf"].elements(), *schema["anyOf"].elements()]
    branches.sort(key=lambda branch: branch.get("type") == "null")
    parts = [_sample(part, ancestors) for part in (*schema["allOf"].elements(), *branches[:1])]
    parts = [part for part in (*parts, _sample_of_type(schema, ancestors)) if part is not None]
    if parts and all(isinstance(part, dict) for part in parts):
        return {key: value for part in parts for key, value in part.items()}
    return parts[0] if parts else None


def _sample_of_type(schema: Node, ancestors: tuple[str, ...]) -> Any:
    kinds = [*schema["type"].texts(), schema.text("type")]
    if "object" in kinds or "properties" in schema:
        return _object(schema, ancestors)
    if "array" in kinds or "items" in schema:
        item = _sample(schema["items"], ancestors)
        return [] if item is None else [item] * min(_number(schema, "minItems", 1) or 1, 10)
    if "string" in kinds:
        return _FORMATTED.get(schema.text("format")) or _text(schema)
    if "integer" in kinds or "number" in kinds:
        lowest = max(_number(schema, "minimum", 1), _number(schema, "exclusiveMinimum", 0) + 1)
        return min(lowest, _number(schema, "maximum", lowest))
    return True if "boolean" in kinds else None


def _object(schema: Node, ancestors: tuple[str, ...]) -> dict[str, Any]:
    required = schema["required"].texts()
    found = {}
    for name, child in schema["properties"].entries():
        if child.flag("writeOnly") or (name not in required and len(ancestors) > _FULL_DEPTH):
            continue
        value = _sample(child, ancestors)
        if value is not None or name in required:
            found[name] = value
    return found


def _text(schema: Node) -> str:
    text = "string".ljust(min(_number(schema, "minLength", 0), 1_000), "x")
    return text[: _number(schema, "maxLength", len(text))]


def _number(schema: Node, keyword: str, default: int) -> int:
    value = schema.get(keyword)
    return math.ceil(value) if type(value) in (int, float) and math.isfinite(value) else default


def _location(node: Node) -> str:
    return f"{node.file}{node.at}"
