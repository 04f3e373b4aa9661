"""An HTTP reply as a result. Replies are not validated against the document."""

import math
import re
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs

import httpx2

from toolcast.errors import APIError
from toolcast.http.exchange import Reply, retry_after
from toolcast.http.secrets import Secrets
from toolcast.json import jsontext
from toolcast.results.result import OUTCOME_UNKNOWN, Result, output_of

_TEXT_WORDS = ("text/", "json", "+xml", "/xml", "yaml", "javascript", "urlencoded")
_MAX_ERROR_PAGE = 2_000  # Characters. A proxy's page of HTML has little to tell a model.
# httpx2's own reading of links stops at a semicolon in a URL or an equals sign in a title.
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_REL_NEXT = re.compile(r""";\s*rel\s*=\s*["']?(?:[^"',;\s]+\s+)*next(?![^"',;\s])""", re.IGNORECASE)


def result_of(reply: Reply, secrets: Secrets, limit: int) -> Result:
    response = reply.response
    status = response.status_code
    value = _body(reply, secrets)
    report: dict[str, Any] = {"status": status}
    error = None
    if not response.is_success and status != 304:
        reason = httpx2.codes.get_reason_phrase(status)
        warning = f". {OUTCOME_UNKNOWN}" if reply.maybe_written else ""
        error = APIError(f"HTTP {status} {reason}".strip() + warning, status=status)
        report["error"] = (reason or "The request failed") + warning
        if (seconds := retry_after(response)) is not None:
            report["retry_after_seconds"] = math.ceil(seconds)
        if isinstance(value, str):
            limit = min(limit, _MAX_ERROR_PAGE)
    if status in (201, 202) and "location" in response.headers:
        report["location"] = secrets.mask(response.headers["location"])
    if link := _next_link(response):
        report["next_page"] = _next_page(link, secrets)
    if isinstance(value, bytes):
        media_type = secrets.mask(_media_type(response)) or "unknown"
        report["binary"] = {"media_type": media_type, "bytes": len(value)}
    elif reply.content:
        report["body"] = value
    return Result(output=output_of(report, limit), value=value, error=error)


def _media_type(response: httpx2.Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()


def _body(reply: Reply, secrets: Secrets) -> Any:
    if not reply.content:
        return None
    media_type = _media_type(reply.response)
    text = _text(reply, media_type)
    if text is None:
        return reply.content
    if "json" in media_type or not media_type:
        with suppress(ValueError):
            return secrets.mask_json(jsontext.parse(text))
    return secrets.mask(text)


def _text(reply: Reply, media_type: str) -> str | None:
    """Return None for a binary reply."""
    labelled_text = any(word in media_type for word in _TEXT_WORDS)
    if media_type and not labelled_text and not reply.response.charset_encoding:
        return None
    try:
        text = reply.content.decode(reply.response.encoding or "utf-8", errors="replace")
    except (LookupError, ValueError):  # Python has codecs, such as "hex", that are no charsets.
        text = reply.content.decode(errors="replace")
    # Some servers put a charset on every reply, images included.
    looks_binary = "\0" in text or "\ufffd" in text
    return None if looks_binary and not labelled_text else text.removeprefix("\ufeff")


def _next_link(response: httpx2.Response) -> str | None:
    links = _LINK.findall(response.headers.get("link", ""))
    return next((url for url, attributes in links if _REL_NEXT.search(attributes)), None)


def _next_page(url: str, secrets: Secrets) -> dict[str, str | list[str]] | str:
    """Give the next page's query, which is what a model can pass as arguments."""
    parts = url.partition("#")[0].partition("?")[2].split("&")
    query = parse_qs("&".join(part for part in parts if not secrets.appear_in(part)))
    arguments = {name: values if len(values) > 1 else values[0] for name, values in query.items()}
    return arguments or secrets.mask(url)
