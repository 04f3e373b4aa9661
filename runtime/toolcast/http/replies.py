"""Reads an HTTP reply: its body, and whether it means success. It is not validated."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from toolcast import jsontext
from toolcast.errors import APIError
from toolcast.http.exchange import Exchange
from toolcast.http.transfer import Download
from toolcast.package.routes import SAFE_METHODS
from toolcast.results.result import OUTCOME_UNKNOWN

_TEXT_WORDS = ("text/", "json", "+xml", "/xml", "yaml", "javascript", "urlencoded")


@dataclass(frozen=True, repr=False)
class HttpReply:
    """The last reply of a call. Nothing in it is masked."""

    status: int
    headers: httpx2.Headers
    media_type: str  # Without parameters, in lower case. Empty if the server gave none.
    body: Any  # A JSON value, text or bytes. None if the reply is empty.
    text: str | None  # The body before it was parsed. None if it is empty or binary.
    problem: str | None  # For the model: why the call failed. None if it succeeded.
    see_other: str | None  # Where a 303 pointed after a write. This reply comes from there.

    @property
    def error(self) -> APIError | None:
        """The failure, for the application."""
        if self.problem is None:
            return None
        return APIError(f"HTTP {self.status} {self.problem}", status=self.status)


def read_reply(download: Download, exchange: Exchange) -> HttpReply:
    response, content = download.response, bytes(download.content)
    media_type = str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()
    text = _text(response, content, media_type) if content else None
    body = (content or None) if text is None else text
    if text is not None and ("json" in media_type or not media_type):
        with suppress(ValueError):
            body = jsontext.parse(text)
    problem = _problem(response, exchange)
    return HttpReply(
        response.status_code, response.headers, media_type, body, text, problem, exchange.see_other
    )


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


def _text(response: httpx2.Response, content: bytes, media_type: str) -> str | None:
    """Return the body as text, or None if it is binary."""
    is_declared_text = any(word in media_type for word in _TEXT_WORDS)
    if media_type and not is_declared_text and not response.charset_encoding:
        return None
    try:
        text = content.decode(response.encoding or "utf-8", errors="replace")
    except (LookupError, ValueError):  # Python has codecs, such as "hex", that are not charsets.
        text = content.decode(errors="replace")
    # Some servers put a charset on every reply, images included.
    looks_binary = "\0" in text or "\ufffd" in text
    return None if looks_binary and not is_declared_text else text.removeprefix("\ufeff")
