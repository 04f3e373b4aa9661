"""An HTTP reply as a result. Replies are not validated against the document."""

from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2

from toolcast import jsontext
from toolcast.errors import APIError
from toolcast.http.exchange import Reply, retry_after
from toolcast.http.secrets import Secrets
from toolcast.results import Result, output_of

_TEXT_WORDS = ("text/", "json", "+xml", "/xml", "yaml", "javascript", "urlencoded")


def result_of(reply: Reply, secrets: Secrets, limit: int) -> Result:
    response = reply.response
    report: dict[str, Any] = {"status": response.status_code}
    error = None
    if not response.is_success and response.status_code != 304:
        reason = httpx2.codes.get_reason_phrase(response.status_code)
        error = APIError(
            f"HTTP {response.status_code} {reason}".strip(), status=response.status_code
        )
        report["error"] = reason or "The request failed."
        if (seconds := retry_after(response)) is not None:
            report["retry_after_seconds"] = round(seconds)
    if link := _next_link(response):
        report["next_page"] = _next_page(link, secrets)
    value = _body(reply, secrets)
    if isinstance(value, bytes):
        report["binary"] = {"media_type": _media_type(response) or "unknown", "bytes": len(value)}
    elif reply.content:
        report["body"] = value
    return Result(output=output_of(report, limit), value=value, error=error)


def _media_type(response: httpx2.Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()


def _body(reply: Reply, secrets: Secrets) -> Any:
    if not reply.content:
        return None
    media_type = _media_type(reply.response)
    is_text = any(word in media_type for word in _TEXT_WORDS) or reply.response.charset_encoding
    if not is_text and (media_type or b"\0" in reply.content):
        return reply.content
    text = secrets.mask(reply.content.decode(reply.response.encoding or "utf-8", errors="replace"))
    if "json" in media_type or not media_type:
        with suppress(ValueError):
            return jsontext.parse(text.removeprefix("\ufeff"))
    return text


def _next_link(response: httpx2.Response) -> str | None:
    links = response.links.values()
    return next((link["url"] for link in links if "next" in link.get("rel", "").split()), None)


def _next_page(url: str, secrets: Secrets) -> dict[str, str] | str:
    """Give the next page's query, which is what a model can pass as arguments."""
    query = {}
    with suppress(ValueError):
        pairs = parse_qsl(urlsplit(url).query)
        query = {name: value for name, value in pairs if not secrets.appear_in(f"{name} {value}")}
    return query or secrets.mask(url)
