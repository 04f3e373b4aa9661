"""Builds the HTTP request for a stub's request. No I/O happens here."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

import httpx2

from toolcast.errors import ArgumentError, SetupError
from toolcast.http import styles
from toolcast.http.auth import Authentication
from toolcast.http.bodies import encode_body
from toolcast.http.request import Request
from toolcast.http.secrets import MASK, fields_of
from toolcast.package.manifest import Entry, Route, Scheme, Style
from toolcast.package.options import Options
from toolcast.package.unset import UNSET

AnyClient = httpx2.Client | httpx2.AsyncClient

SLOT = re.compile(r"\{([^{}]+)\}")
_LEGAL_IN_A_PATH = "/%:@!$&'()*+,;={}"


class Wire:
    """One operation's way onto the wire."""

    def __init__(self, entry: Entry, schemes: Mapping[str, Scheme], options: Options) -> None:
        self._entry = entry
        self._route: Route = entry["route"]
        self._schemes = schemes
        self._options = options

    def build(self, request: Request, auth: Authentication, client: AnyClient) -> httpx2.Request:
        path, _, fixed_query = self._route["path"].partition("#")[0].partition("?")
        path = "/" + self._fill(path.removeprefix("/"), request)
        content_type, content = self._body(request)
        try:
            built = self._start(client, path, content)
            auth.secrets.add_found_in(fields_of(built))  # So far, all are the application's own.
            # Added afterwards, since httpx2 would drop these for a client's own query and cookies.
            _add_query(built, self._fixed_query(fixed_query, request))
            _add_query(built, self._query(request, auth, set(built.url.params)))
        except httpx2.InvalidURL as error:
            raise ArgumentError(f"The arguments make an invalid URL: {error}.") from None
        self._add_headers(built.headers, request, auth)
        if content_type:
            built.headers["Content-Type"] = content_type
        return built

    def _body(self, request: Request) -> tuple[str, bytes] | tuple[None, None]:
        body = self._route.get("body")
        if not body or (request.body is UNSET and not body["required"]):
            return None, None
        value = {} if request.body is UNSET else request.body
        return encode_body(value, body, self._options.get("files", {}), self._taken("body"))

    def _start(self, client: AnyClient, path: str, content: bytes | None) -> httpx2.Request:
        """Return a request that has the client's own headers, query and cookies."""
        server, _, query = self._server().partition("?")
        if not _is_http(server, client):
            shown = re.sub(r"^(\w+://)?.*@", rf"\1{MASK}@", server) or "/"
            raise SetupError(
                f"The server for {self._entry['name']} is {shown!r}, which is not a whole HTTP "
                "URL. Pass base_url to toolset(), with any base path."
            )
        url = server.rstrip("/") + path
        timeout = self._options.get("timeout", httpx2.USE_CLIENT_DEFAULT)
        built = client.build_request(self._route["method"], url, content=content, timeout=timeout)
        _add_query(built, [query])
        return built

    def _server(self) -> str:
        if "base_url" in self._options:
            return self._options["base_url"]
        values = {**self._route.get("variables", {}), **self._options.get("server_variables", {})}
        if missing := [name for name in SLOT.findall(self._route["server"]) if name not in values]:
            raise SetupError(f"Pass server_variables={{{missing[0]!r}: ...}} to toolset().")
        return SLOT.sub(lambda slot: values[slot[1]], self._route["server"])

    def _style(self, location: str, name: str) -> Style:
        return self._route.get("styles", {}).get(location, {}).get(name, {})

    def _given(self, request: Request, location: str) -> Iterator[tuple[str, Any, Style]]:
        for name, value in getattr(request, location).items():
            style = self._style(location, name)
            if value is not None or styles.is_json(style):  # Only JSON has a way to say null.
                yield name, value, style

    def _fill(self, template: str, request: Request) -> str:
        pieces = SLOT.split(template)  # Fixed text and slot names, in turns.
        return "".join(
            styles.path_text(piece, request.path.get(piece), self._style("path", piece))
            if index % 2
            else quote(piece, safe=_LEGAL_IN_A_PATH)
            for index, piece in enumerate(pieces)
        )

    def _fixed_query(self, template: str, request: Request) -> Iterator[str]:
        """The query in a path key, less what an argument replaces."""
        for piece in template.split("&"):
            if request.query.get(piece.partition("=")[0]) is None:
                yield self._fill(piece, request)

    def _query(self, request: Request, auth: Authentication, present: set[str]) -> Iterator[str]:
        taken = self._taken("query") | present
        for name, value, style in self._given(request, "query"):
            is_form = isinstance(value, dict) and "media_type" not in style
            if style.get("style") == "querystring" and not is_form:
                yield styles.escape(styles.text_of(styles.serialised(value, style)))
            else:
                yield from map("=".join, styles.pairs(name, value, style, taken))
        for name, secret in auth.values["query"].items():
            yield f"{styles.escape(name)}={styles.escape(secret)}"

    def _add_headers(self, headers: httpx2.Headers, request: Request, auth: Authentication) -> None:
        headers.encoding = "utf-8"
        if accept := self._route.get("accept"):
            headers["Accept"] = accept
        for name, value, style in self._given(request, "header"):
            headers[name] = styles.header_text(name, value, style)
        for name, secret in auth.values["header"].items():
            headers[name] = secret
        cookies = re.findall(r"[^;\s][^;]*", headers.get("cookie", ""))
        cookies += self._cookies(request, auth, {cookie.partition("=")[0] for cookie in cookies})
        if cookies:
            headers["Cookie"] = "; ".join(cookies)

    def _cookies(self, request: Request, auth: Authentication, present: set[str]) -> Iterator[str]:
        taken = self._taken("cookie") | present
        for name, value, style in self._given(request, "cookie"):
            escaped = styles.cookie_text if style.get("style") == "cookie" else styles.escape
            for key, text in styles.pairs(name, value, style, taken, escaped):
                yield f"{key.replace('=', '%3D')}={text}"
        for name, secret in auth.values["cookie"].items():
            yield f"{name}={styles.cookie_text(secret)}"

    def _taken(self, location: str) -> set[str]:
        """The names of arguments and credentials, hidden and dropped ones too."""
        declared = self._entry["schema"].get("properties", {}).get(location, {})
        secret = {s["name"] for s in self._schemes.values() if s["location"] == location}
        return secret | set(declared.get("properties", {}))


def _is_http(server: str, client: AnyClient) -> bool:
    try:
        url = httpx2.URL(server)
    except httpx2.InvalidURL:
        return False
    url = url if url.scheme else client.base_url
    return url.scheme in ("http", "https") and bool(url.host)


def _add_query(request: httpx2.Request, parts: Iterable[str]) -> None:
    query = "&".join(filter(None, [request.url.query.decode(), *parts]))
    request.url = request.url.copy_with(query=query.encode() or None)
