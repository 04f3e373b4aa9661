"""Builds the HTTP request for a stub's request. No I/O happens here."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

import httpx2

from toolcast.errors import ArgumentError, SetupError
from toolcast.http import styles
from toolcast.http.auth import Authentication
from toolcast.http.bodies import encode_body
from toolcast.http.request import Request
from toolcast.manifest import Entry, Route, Scheme, Style
from toolcast.options import Options
from toolcast.unset import UNSET

SLOT = re.compile(r"\{([^{}]+)\}")
_LEGAL_IN_A_PATH = "/%:@!$&'()*+,;={}"


class Wire:
    """One operation's way onto the wire."""

    def __init__(self, entry: Entry, schemes: Mapping[str, Scheme], options: Options) -> None:
        self._entry = entry
        self._route: Route = entry["route"]
        self._schemes = schemes
        self._options = options

    def build(
        self, request: Request, auth: Authentication, client: httpx2.Client | httpx2.AsyncClient
    ) -> httpx2.Request:
        path, _, fixed_query = self._route["path"].partition("#")[0].partition("?")
        headers = httpx2.Headers(encoding="utf-8")
        if accept := self._route.get("accept"):
            headers["Accept"] = accept
        keywords: dict[str, Any] = {}
        if (body := self._route.get("body")) and (request.body is not UNSET or body["required"]):
            value = {} if request.body is UNSET else request.body
            media_type, keywords = encode_body(value, body, self._options.get("files", {}))
            headers.update({"Content-Type": media_type} if media_type else {})
        for name, value, style in self._given(request, "header"):
            headers[name] = styles.header_text(name, value, style)
        for name, secret in auth.values["header"].items():
            headers[name] = secret
        if "timeout" in self._options:
            keywords["timeout"] = self._options["timeout"]
        url = self._server().rstrip("/") + self._path(path, request)
        try:
            built = client.build_request(self._route["method"], url, headers=headers, **keywords)
            # Added afterwards, since httpx2 would drop these for a client's own query and cookies.
            query = [built.url.query.decode(), *self._query(fixed_query, request, auth)]
            built.url = built.url.copy_with(query="&".join(filter(None, query)).encode() or None)
        except httpx2.InvalidURL as error:
            raise ArgumentError(f"The arguments make an invalid URL: {error}.") from None
        if not built.url.is_absolute_url or built.url.scheme not in ("http", "https"):
            raise SetupError(
                f"The server for {self._entry['name']} is {self._server() or '/'!r}, which is not "
                "a whole HTTP URL. Pass base_url to toolset(), with any base path."
            )
        if cookies := [*built.headers.get_list("cookie"), *self._cookies(request, auth)]:
            built.headers["Cookie"] = "; ".join(cookies)
        built.read()  # A retry or a redirect sends the same bytes again.
        return built

    def _server(self) -> str:
        if "base_url" in self._options:
            return self._options["base_url"]
        values = {**self._route.get("variables", {}), **self._options.get("server_variables", {})}
        if missing := [name for name in SLOT.findall(self._route["server"]) if name not in values]:
            raise SetupError(f"Pass server_variables={{{missing[0]!r}: ...}} to toolset().")
        return SLOT.sub(lambda slot: values[slot[1]], self._route["server"])

    def _given(self, request: Request, location: str) -> Iterator[tuple[str, Any, Style]]:
        known = self._route.get("styles", {}).get(location, {})
        for name, value in getattr(request, location).items():
            if value is not None:  # A parameter has no way to say null.
                yield name, value, known.get(name, {})

    def _fill(self, template: str, request: Request) -> str:
        known = self._route.get("styles", {}).get("path", {})
        pieces = SLOT.split(template)  # Fixed text and slot names, in turns.
        return "".join(
            styles.path_text(piece, request.path.get(piece), known.get(piece, {}))
            if index % 2
            else quote(piece, safe=_LEGAL_IN_A_PATH)
            for index, piece in enumerate(pieces)
        )

    def _path(self, template: str, request: Request) -> str:
        return "/" + self._fill(template.removeprefix("/"), request)

    def _query(self, fixed: str, request: Request, auth: Authentication) -> Iterator[str]:
        for piece in fixed.split("&"):
            if piece.partition("=")[0] not in request.query:
                yield self._fill(piece, request)
        for name, value, style in self._given(request, "query"):
            if style.get("style") == "querystring" and not isinstance(value, dict):
                yield styles.escape(styles.text_of(value))
            elif style.get("style") == "querystring" and "media_type" in style:
                yield styles.pairs(name, value, style)[0][1]
            else:
                for key, text in styles.pairs(name, value, style, self._taken("query")):
                    yield f"{key}={text}"
        for name, secret in auth.values["query"].items():
            yield f"{styles.escape(name)}={styles.escape(secret)}"

    def _cookies(self, request: Request, auth: Authentication) -> Iterator[str]:
        for name, value, style in self._given(request, "cookie"):
            escaped = styles.cookie_text if style.get("style") == "cookie" else styles.escape
            for key, text in styles.pairs(name, value, style, self._taken("cookie"), escaped):
                yield f"{key.replace('=', '%3D')}={text}"
        for name, secret in auth.values["cookie"].items():
            yield f"{name}={styles.cookie_text(secret)}"

    def _taken(self, location: str) -> set[str]:
        """The names of parameters and credentials, hidden and dropped ones too."""
        declared = self._entry["schema"].get("properties", {}).get(location, {})
        secret = {s["name"] for s in self._schemes.values() if s["location"] == location}
        return secret | set(declared.get("properties", {}))
