"""Builds the httpx2 request for a stub's `Request`: its URL, headers and body. Nothing is sent."""

import base64
import mimetypes
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

import httpx2

from toolcast import jsontext
from toolcast.errors import ArgumentError, SetupError
from toolcast.http import styles
from toolcast.http.auth import AuthValues, named_values, secrets_in
from toolcast.http.clients import AnyClient
from toolcast.http.styles import escape, escape_cookie, text_of
from toolcast.package.model import (
    OTHER_FIELDS,
    PLACEHOLDER,
    WHOLE_BODY,
    BodyFormat,
    HttpToolSpec,
    SecurityScheme,
    WireStyle,
)
from toolcast.package.options import Options
from toolcast.package.requests import UNSET, Request
from toolcast.results.files import UNKNOWN_TYPE, File, FindFile, name_of
from toolcast.results.masking import MASK, Secrets
from toolcast.schema.view import Schema

_LEGAL_IN_A_PATH = "/%:@!$&'()*+,;={}"


MultipartPart = tuple[str, tuple[str | None, bytes, str | None]]
"""A part as httpx2 takes it: its name, then its filename, content and media type."""

_CONTENT_KEYS = {"text", "base64", "handle"}
_FILE_KEYS = {*_CONTENT_KEYS, "filename"}
_RECORD_SEPARATOR = "\x1e"  # Starts each value of a JSON text sequence (RFC 7464).
_UNNAMED_PART = "file"  # For a multipart body that the document does not describe as an object.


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
        return _encode_body(value, body, self._files, self._taken("body"))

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
        url = self._route.server_url(self._options.get("server_variables"))
        for variable in PLACEHOLDER.finditer(self._route.server):
            if variable[0] in url:
                raise SetupError(f"Pass server_variables={{{variable[1]!r}: ...}} to toolset().")
        return url

    def _given(self, request: Request, location: str) -> Iterator[tuple[str, Any, WireStyle]]:
        """Yield the name, value and style of each parameter that is sent in a location."""
        for name, value in getattr(request, location).items():
            style = self._route.style_of(location, name)
            # Only JSON has a way to say null. Otherwise it is left out, or sent empty if required.
            is_required = name in self._declared(location).get("required", ())
            if value is not None or style.is_json or is_required:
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


def _encode_body(
    value: Any, body: BodyFormat, files: FindFile, declared: set[str]
) -> tuple[str, bytes]:
    """Return the content type and the content. `declared` names the document's fields."""
    media_type = body.media_type
    match body.encoding, value:
        case "multipart", _:
            return _multipart(media_type, list(_parts(value, body, files, declared)))
        case "file", _:
            file = _read_file("body", value, files)
            return _file_type(media_type, file), file.data
        case "form", dict():
            text = styles.form_text(value, body.fields, declared)
        case "lines", _:
            rows = value if isinstance(value, list) else [value]
            start = _RECORD_SEPARATOR if "json-seq" in media_type else ""
            text = "".join(f"{start}{jsontext.dump(row)}\n" for row in rows)
        case "json_or_text", str():
            media_type, text = "text/plain", value
        case "json" | "json_or_text", _:
            text = jsontext.dump(value)
        case _:
            text = text_of(value)
    return media_type, text.encode()


def _multipart(media_type: str, parts: list[MultipartPart]) -> tuple[str, bytes]:
    boundary = os.urandom(16).hex()
    # httpx2 writes the parts. It supports only form-data, and writes nothing if there are no parts.
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    content = httpx2.Request("POST", "/", headers=headers, files=parts).read()
    kept = [piece for piece in media_type.split(";") if "boundary=" not in piece.lower()]
    media_type = _concrete(";".join(kept)) or "multipart/form-data"
    return f"{media_type}; boundary={boundary}", content or f"--{boundary}--\r\n".encode()


def _parts(
    value: Any, body: BodyFormat, files: FindFile, declared: set[str]
) -> Iterator[MultipartPart]:
    if isinstance(value, dict) and not (WHOLE_BODY in body.files and _is_file(value)):
        taken = declared | set(value)
        for name, field in value.items():
            takes_files = name in body.files or (
                name not in declared and OTHER_FIELDS in body.files
            )
            uploads = files if takes_files else None
            yield from _field_parts(name, field, body.style_of(name), uploads, taken)
        return
    for index, item in enumerate(value if isinstance(value, list) else [value]):
        style = body.fields.get(str(index)) or body.style_of(OTHER_FIELDS)
        if WHOLE_BODY in body.files and _is_file(item):
            yield _UNNAMED_PART, _file_part("body", item, style, files)
        elif "form-data" in body.media_type and isinstance(item, dict) and len(item) == 1:
            # A form whose order matters is a list of objects, each with one named field.
            [(name, field)] = item.items()
            yield from _field_parts(name, field, style, files if name in body.files else None, ())
        else:
            yield _UNNAMED_PART, _part(item, style)


def _field_parts(
    name: str, value: Any, style: WireStyle, files: FindFile | None, taken: Collection[str]
) -> Iterator[MultipartPart]:
    """Yield the parts of one field. `files` is None unless the field can hold a file."""
    items = value if isinstance(value, list) else [value]
    if files is not None and any(map(_is_file, items)):
        for item in items:
            is_file = _is_file(item)
            yield name, _file_part(name, item, style, files) if is_file else _part(item, style)
    elif files is not None and isinstance(value, dict) and all(map(_is_file, value.values())):
        for key, file in value.items():  # A map of files has a part for each, named by its key.
            styles.require_free(name, key, taken)
            yield key, _file_part(f"{name}.{key}", file, style, files)
    elif style.style:
        for key, text in styles.pairs(name, value, style, taken, str):
            yield key, _part(text, WireStyle())
    else:
        for item in styles.form_values(value, style):
            yield name, _part(item, style)


def _part(value: Any, style: WireStyle) -> tuple[None, bytes, str | None]:
    listed = _concrete_types(style.media_type or "")
    if isinstance(value, dict | list):
        listed = [name for name in listed if "json" in name.lower()]
    media_type = listed[0] if listed else None
    says_json = "json" in (media_type or "").lower()
    if isinstance(value, dict | list) and not says_json:
        media_type = "application/json"
    # Documents often describe a JSON part as a string, and mean the JSON text itself.
    is_json_text = isinstance(value, str) and value.lstrip().startswith(("{", "["))
    text = jsontext.dump(value) if says_json and not is_json_text else text_of(value)
    return None, text.encode(), media_type


def _file_part(name: str, value: Any, style: WireStyle, files: FindFile) -> tuple[str, bytes, str]:
    file = _read_file(name, value, files)
    return name_of(file), file.data, _file_type(style.media_type or "", file)


def _is_file(value: Any) -> bool:
    if isinstance(value, dict):
        return all(key in _FILE_KEYS and isinstance(item, str) for key, item in value.items())
    return isinstance(value, File | os.PathLike | bytes | bytearray)  # JSON can hold none of these.


def _read_file(name: str, value: Any, files: FindFile) -> File:
    """Return a file argument as a file: the application's own object, or what a model wrote."""
    if isinstance(value, File):
        return value
    if isinstance(value, bytes | bytearray):
        return File(bytes(value), filename=name)
    if isinstance(value, os.PathLike):
        return File(Path(value).read_bytes(), filename=Path(value).name)
    if not isinstance(value, Mapping):
        raise TypeError(f"`{name}` takes a Path or bytes, not {type(value).__name__}.")
    if len(value.keys() & _CONTENT_KEYS) != 1:
        raise ArgumentError(f"`{name}` needs exactly one of `text`, `base64` and `handle`.")
    filename = value.get("filename")
    if "handle" in value:
        if (held := files(value["handle"])) is None:
            raise ArgumentError(f"`{name}.handle` is not the handle of a file you were given.")
        file = _read_file(value["handle"], Path(held) if isinstance(held, str) else held, files)
        return replace(file, filename=filename or file.filename)
    if not filename:
        raise ArgumentError(f"`{name}.filename` is required with `text` or `base64`.")
    if "text" in value:
        return File(value["text"].encode(), filename=filename)
    try:
        data = base64.b64decode("".join(value["base64"].split()), validate=True)
    except ValueError:
        raise ArgumentError(f"`{name}.base64` is not valid base64. For text, use `text`.") from None
    return File(data, filename=filename)


def _concrete(media_type: str) -> str | None:
    """Return a media type if it can be sent, and None for a range or a list of types."""
    return media_type if media_type and not {"*", ","} & set(media_type) else None


def _concrete_types(declared: str) -> list[str]:
    """Return those of a comma-separated list of media types that are not ranges."""
    return [name.strip() for name in declared.split(",") if _concrete(name.strip())]


def _file_type(declared: str, file: File) -> str:
    """Return the media type that the document demands, or else the best that is known of a file."""
    # Only the suffix is passed on, since mimetypes reads a name like "data:..." as a data URL.
    guessed, _ = mimetypes.guess_type(f"file{PurePosixPath(file.filename or '').suffix}")
    known = guessed or (file.media_type != UNKNOWN_TYPE and _concrete(file.media_type))
    return _concrete(declared) or known or next(iter(_concrete_types(declared)), UNKNOWN_TYPE)
