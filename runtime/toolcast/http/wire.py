"""Builds the httpx2 request for a stub's `Request`. Nothing is sent here."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

import httpx2

from toolcast.errors import ArgumentError, SetupError
from toolcast.http import styles
from toolcast.http.auth import AuthValues, named_values, secrets_in
from toolcast.http.bodies import encode_body
from toolcast.http.clients import AnyClient
from toolcast.http.collisions import refuse_collisions
from toolcast.http.escaping import escape, escape_cookie
from toolcast.http.request import Request
from toolcast.package.model import HttpToolSpec
from toolcast.package.options import Options
from toolcast.package.routes import PLACEHOLDER, SecurityScheme, WireStyle
from toolcast.package.unset import UNSET
from toolcast.results.files import FindFile
from toolcast.results.masking import MASK, Secrets
from toolcast.schema.view import Schema

_LEGAL_IN_A_PATH = "/%:@!$&'()*+,;={}"


class RequestBuilder:
    """Builds the requests of one operation."""

    def __init__(
        self,
        spec: HttpToolSpec,
        schemes: Mapping[str, SecurityScheme],
        options: Options,
        files: FindFile,
    ) -> None:
        self._spec = spec
        self._route = spec.route
        self._schemes = schemes
        self._options = options
        self._files = files

    def build(
        self, request: Request, auth: AuthValues, client: AnyClient, secrets: Secrets
    ) -> httpx2.Request:
        """Return the request to send. The client's own secrets are added to `secrets`."""
        refuse_collisions(self._spec, request)
        path, _, fixed_query = self._route.path.partition("#")[0].partition("?")
        path = "/" + self._fill(path.removeprefix("/"), request)
        content_type, content = self._body(request)
        try:
            built = self._base_request(client, path, content)
            # So far, every header and query value comes from the application.
            secrets.add(*secrets_in(named_values(built)))
            # The query is added afterwards, since httpx2 would let it replace the client's own.
            _add_query(built, self._fixed_query(fixed_query, request))
            _add_query(built, self._query(request, auth, set(built.url.params)))
        except httpx2.InvalidURL as error:
            raise ArgumentError(f"The arguments make an invalid URL: {error}.") from None
        self._add_headers(built.headers, request, auth)
        if content_type:
            built.headers["Content-Type"] = content_type
        return built

    def _body(self, request: Request) -> tuple[str, bytes] | tuple[None, None]:
        body = self._route.body
        if not body or (request.body is UNSET and not body.required):
            return None, None
        value = {} if request.body is UNSET else request.body
        return encode_body(value, body, self._files, self._taken("body"))

    def _base_request(self, client: AnyClient, path: str, content: bytes | None) -> httpx2.Request:
        """Return a request that has the client's own headers, query and cookies."""
        server, _, query = self._server().partition("?")
        if not _is_http(server, client):
            shown = re.sub(r"^(\w+://)?.*@", rf"\1{MASK}@", server) or "/"
            raise SetupError(
                f"The server for {self._spec.name} is {shown!r}, which is not a whole HTTP "
                "URL. Pass base_url to toolset(), with any base path."
            )
        url = server.rstrip("/") + path
        timeout = self._options.get("timeout", httpx2.USE_CLIENT_DEFAULT)
        built = client.build_request(self._route.method, url, content=content, timeout=timeout)
        _add_query(built, [query])
        return built

    def _server(self) -> str:
        if "base_url" in self._options:
            return self._options["base_url"]
        values = {**self._route.server_variables, **self._options.get("server_variables", {})}
        if missing := [
            name for name in PLACEHOLDER.findall(self._route.server) if name not in values
        ]:
            raise SetupError(f"Pass server_variables={{{missing[0]!r}: ...}} to toolset().")
        return PLACEHOLDER.sub(lambda placeholder: values[placeholder[1]], self._route.server)

    def _given(self, request: Request, location: str) -> Iterator[tuple[str, Any, WireStyle]]:
        """Yield the name, value and style of each parameter that is sent in a location."""
        for name, value in getattr(request, location).items():
            style = self._route.style_of(location, name)
            # Only JSON has a way to say null. Otherwise it is left out, or sent empty if required.
            is_required = name in self._declared(location).get("required", ())
            if value is not None or styles.is_json(style) or is_required:
                yield name, value, style

    def _fill(self, template: str, request: Request) -> str:
        """Return a path with the values of its parameters in their places."""
        pieces, position = [], 0
        for placeholder in PLACEHOLDER.finditer(template):
            name = placeholder[1]
            text = styles.path_text(
                name, request.path.get(name), self._route.style_of("path", name)
            )
            # In an OData key, a quote is written twice, or it ends the key.
            if _is_quoted(placeholder):
                text = re.sub("'|%27", "%27%27", text)
            pieces += [quote(template[position : placeholder.start()], safe=_LEGAL_IN_A_PATH), text]
            position = placeholder.end()
        return "".join(pieces) + quote(template[position:], safe=_LEGAL_IN_A_PATH)

    def _fixed_query(self, template: str, request: Request) -> Iterator[str]:
        """Yield the query that is written in the path's key, except what an argument replaces."""
        for piece in template.split("&"):
            if request.query.get(piece.partition("=")[0]) is None:
                yield self._fill(piece, request)

    def _query(self, request: Request, auth: AuthValues, present: set[str]) -> Iterator[str]:
        taken = self._taken("query") | present
        for name, value, style in self._given(request, "query"):
            yield from styles.query_parts(name, value, style, taken)
        for name, secret in auth["query"].items():
            yield f"{escape(name)}={escape(secret)}"

    def _add_headers(self, headers: httpx2.Headers, request: Request, auth: AuthValues) -> None:
        headers.encoding = "utf-8"
        if self._route.accept:
            headers["Accept"] = self._route.accept
        for name, value, style in self._given(request, "header"):
            headers[name] = styles.header_text(name, value, style)
        for name, secret in auth["header"].items():
            headers[name] = secret
        cookies = re.findall(r"[^;\s][^;]*", headers.get("cookie", ""))
        cookies += self._cookies(request, auth, {cookie.partition("=")[0] for cookie in cookies})
        if cookies:
            headers["Cookie"] = "; ".join(cookies)

    def _cookies(self, request: Request, auth: AuthValues, present: set[str]) -> Iterator[str]:
        taken = self._taken("cookie") | present
        for name, value, style in self._given(request, "cookie"):
            yield from styles.cookie_parts(name, value, style, taken)
        for name, secret in auth["cookie"].items():
            yield f"{name}={escape_cookie(secret)}"

    def _taken(self, location: str) -> set[str]:
        """Return the names in a location that belong to credentials or to declared parameters.

        Hidden and dropped parameters count, so that a model cannot set one through an object's key.
        """
        used = (self._schemes[name] for names in self._route.security for name in names)
        secret = {scheme.name for scheme in used if scheme.location == location}
        return secret | set(self._declared(location).get("properties", {}))

    def _declared(self, location: str) -> Schema:
        """Return the schema of one part of a call, such as its query."""
        declared: Schema = self._spec.schema.get("properties", {}).get(location) or {}
        return declared


def _is_quoted(placeholder: re.Match[str]) -> bool:
    """Return whether a placeholder lies between single quotes, as in `Users('{id}')`."""
    before, after = (
        unquote(placeholder.string[: placeholder.start()]),
        unquote(placeholder.string[placeholder.end() :]),
    )
    return before.count("'") % 2 == 1 and "'" in after


def _is_http(server: str, client: AnyClient) -> bool:
    try:
        url = httpx2.URL(server)
    except httpx2.InvalidURL:
        return False
    url = url if url.scheme else client.base_url
    return url.scheme in ("http", "https") and bool(url.host)


def _add_query(request: httpx2.Request, parts: Iterable[str]) -> None:
    if added := "&".join(filter(None, parts)):
        query = "&".join(filter(None, [request.url.query.decode(), added]))
        request.url = request.url.copy_with(query=query.encode())
