"""Reads an HTTP reply, and says what a model may know of it. A reply is never validated."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from toolcast import jsontext
from toolcast.codec.aliases import AliasFinder
from toolcast.errors import APIError, OutcomeUnknown
from toolcast.http.cursors import total_in
from toolcast.http.paging import Pager
from toolcast.http.sender import Exchange, retry_after
from toolcast.http.styles import text_of
from toolcast.http.transfer import NOT_IN_TEXT, Download
from toolcast.names import has_credential_format, is_credential_name
from toolcast.package.model import SAFE_METHODS, RequestParameter, bare_media_type
from toolcast.package.requests import Request
from toolcast.results.files import File, file_of, viewable
from toolcast.results.masking import MASK, Secrets
from toolcast.results.result import OUTCOME_UNKNOWN
from toolcast.results.writer import LARGE_TEXT, Report

_TEXT_TYPE = re.compile(r"text/|json|[+/]xml|yaml|javascript|urlencoded")
_MEDIA_TYPE = re.compile(r"(image|audio|video|font)/|application/pdf")
_MARKUP_START = re.compile(rb"\s*<")
_JSON_START = re.compile(r"\s*[\[{]")
_MAX_ERROR_PAGE = 2_000  # Characters. A proxy's page of HTML has little to tell a model.
_MAX_HEADER = 2_000  # Characters.
# These are about the connection, caching, browsers or tracing, or are read for other keys.
_ROUTINE_HEADER = re.compile(
    r"content-(type|length|encoding|language|security.*)|transfer-encoding|connection|keep-alive"
    r"|date|age|expires|cache-control|pragma|vary|via|server|link|.*authenticate|.*cookie.*"
    r"|(.*api|odata|x-ms|x-aspnet)-?version"
    r"|access-control-.*|strict-transport-security|referrer-policy"
    r"|x-(frame-options|xss-protection|content-type-options|powered-by|runtime)"
    r"|.*rate-?limit.*|.*(request|correlation|trace)-?id|traceparent"
)


@dataclass(frozen=True, repr=False)
class HttpReply:
    """The last reply of a call. The slow part of reading it is in `report`, for any thread."""

    exchange: Exchange
    request: Request  # As it was sent, with the supplied values.
    pager: Pager
    is_failure: Callable[[Any], object] | None

    @property
    def is_small(self) -> bool:
        """Whether `report` is so quick that it is not worth a thread."""
        return len(self.exchange.download.content) < LARGE_TEXT

    def report(self) -> Report:
        download = self.exchange.download
        response, raw = download.response, bytes(download.content)
        status, headers = response.status_code, response.headers
        media_type = bare_media_type(headers.get("content-type", ""))
        text, body, value = _read_body(download, raw, media_type)
        problem = _problem(response, self.exchange) or self._problem_in(body)
        page = self.pager.read(None if problem else body, headers, response.request.url)
        content = dict(self._head(response, problem)) | page.for_model()
        if download.is_start_of_stream:
            content["incomplete"] = True
        elif isinstance(value, bytes):  # Part of a file gets no handle, so it cannot be uploaded.
            content["binary"] = file_of(raw, media_type)
        if text is not None:
            content["body"] = body
        kind = OutcomeUnknown if self.exchange.maybe_written else APIError
        return Report(
            content,
            value,
            kind(f"HTTP {status} {problem}", status=status) if problem else None,
            status,
            headers,
            max_output=_MAX_ERROR_PAGE if problem and isinstance(body, str) else None,
            text=text if isinstance(body, dict | list) else None,
            raw=raw,
            is_incomplete=download.is_start_of_stream,
            page=None if problem else page,
        )

    def _problem_in(self, body: Any) -> str | None:
        """Ask `is_failure`. One that is written for objects need not cope with a list or a text."""
        if self.is_failure and body is not None:
            with suppress(*(() if isinstance(body, dict) else (AttributeError, TypeError))):
                return "The body reports a failure." if self.is_failure(body) else None
        return None

    def _head(self, response: httpx2.Response, problem: str | None) -> Iterator[tuple[str, Any]]:
        """Yield the keys of the output that come from the status and the headers."""
        status, headers = response.status_code, response.headers
        used = set()  # The headers that have a key of their own.
        yield "status", status
        if see_other := self.exchange.see_other:
            yield "redirected", {"status": 303, "location": self._without_hidden(see_other)}
        if problem:
            yield "error", problem
            if (seconds := retry_after(headers)) is not None:
                used.add("retry-after")
                yield "retry_after_seconds", math.ceil(seconds)
        if "location" in headers and (status in (201, 202) or 300 <= status < 400):
            used.add("location")
            yield "location", self._without_hidden(headers["location"])
        if total := total_in(headers):
            used.add(total[0])
            yield "total", total[1]
        declared = (name for name in self.pager.spec.route.reply_headers if name not in used)
        if names := [name for name in declared if self._says_something(name, response)]:
            yield "headers", {name: self._without_hidden(headers[name]) for name in names}

    def _says_something(self, name: str, response: httpx2.Response) -> bool:
        """Say whether a declared header is of use to a model, and is no credential."""
        value = response.headers.get(name, "")
        if not 0 < len(value) <= _MAX_HEADER or _ROUTINE_HEADER.fullmatch(name):
            return False
        # A server may renew a credential in the header that it came in, whatever its name.
        if self.exchange.secrets.appear_in(response.request.headers.get(name, "")):
            return False
        # A random value is taken for an id here, so only a well-known format gives it away.
        return not (is_credential_name(name, is_header=True) or has_credential_format(value))

    def _without_hidden(self, url: str) -> str:
        """Return a header's value, such as a URL, with hidden and pinned parameters masked."""
        spec, hidden = self.pager.spec, Secrets()
        shown = {argument.place for argument in spec.arguments}
        for location in ("path", "query", "header", "cookie"):
            for name, value in getattr(self.request, location).items():
                if RequestParameter(location, name) not in shown:
                    hidden.add(*map(text_of, value if isinstance(value, list) else [value]))
                    url = re.sub(rf"(?<=[?&]{re.escape(name)}=)[^&#]*", MASK, url)
        for field in [value.keys[-1] for value in spec.supplied if value.context_key]:
            name = rf"([^=&#]*(\[|%5B))?{re.escape(field)}(\]|%5D)?"  # Alone or in brackets.
            url = re.sub(rf"([?&]{name}=)[^&#]*", rf"\g<1>{MASK}", url)
        hidden.add(*AliasFinder(spec).hidden_texts({"query": self.request.query}))
        return hidden.mask(url)


def _problem(response: httpx2.Response, exchange: Exchange) -> str | None:
    status = response.status_code
    is_read = response.request.method in SAFE_METHODS
    if response.is_success or (is_read and status == httpx2.codes.NOT_MODIFIED):
        return None
    notes = []
    if status == httpx2.codes.NOT_MODIFIED:
        notes.append("The server has not confirmed the write.")
    elif response.is_redirect and not is_read:
        notes.append("The redirect was not followed, and the server has not confirmed the write.")
    if status in (401, 403) and exchange.left_origin:
        notes.append("The request was redirected to another origin, which gets no credentials.")
    if exchange.maybe_written:
        notes.append(OUTCOME_UNKNOWN)
    reason = httpx2.codes.get_reason_phrase(status) or "The request failed"
    return " ".join([f"{reason}.", *notes]) if notes else reason


def _read_body(download: Download, raw: bytes, media_type: str) -> tuple[Any, Any, Any]:
    """Return a body's text or None, what the model gets of it, and what the application gets.

    The model gets JSON or text, whatever the media type says. The application gets JSON, text or
    bytes, as the media type says.
    """
    response, says_text = download.response, _TEXT_TYPE.search(media_type)
    # A download often keeps its media type when it answers with an error.
    may_be_error = not response.is_success or raw.startswith((b"{", b"["))
    is_media = (_MEDIA_TYPE.match(media_type) and not may_be_error) or viewable(File(raw))
    if not raw or (is_media and not says_text):
        return None, None, raw or None
    body = text = _decoded(raw, response.charset_encoding)
    says_json = "json" in media_type or not media_type
    if says_json or _JSON_START.match(text):
        with suppress(ValueError):
            body = jsontext.parse(text)
    # A stream may stop in the middle of a character.
    is_known_text = says_text or body is not text or download.is_start_of_stream
    if not is_known_text and NOT_IN_TEXT.search(text):
        return None, None, raw
    if says_json:
        return text, body, body
    return text, body, text if says_text or response.charset_encoding else raw


def _decoded(raw: bytes, charset: str | None) -> str:
    """Decode a body by its byte order mark, its `charset` or its own declaration, or as UTF-8."""
    from w3lib.encoding import html_to_unicode  # Imported on use, for a quick start.

    # Only markup can name its own encoding. In JSON, a `<meta charset>` is just part of a string.
    charset = charset or (None if _MARKUP_START.match(raw) else "utf-8")
    return html_to_unicode(charset and f"text/plain; charset={charset}", raw)[1]
