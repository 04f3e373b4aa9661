"""Builds the request that follows a redirect.

httpx2's own handling is not used: it takes API keys in headers to any origin, and repeats a DELETE
at the place that a 302 names.
"""

import httpx2

from toolcast.package.routes import SAFE_METHODS
from toolcast.results.masking import Secrets

SEE_OTHER = 303
_REPEAT_THE_REQUEST = (307, 308)
_HARMLESS_HEADERS = {"accept", "accept-encoding", "connection", "content-type", "user-agent"}
_DERIVED_HEADERS = {"host", "content-length", "transfer-encoding"}


def redirected(
    sent: httpx2.Request, response: httpx2.Response, secrets: Secrets
) -> httpx2.Request | None:
    """Return the next request, or None if the reply is not a redirect that is safe to follow.

    After a write, a 301 or a 302 is not followed. Repeating the write could change the wrong
    resource, and the success of a GET would suggest that the write was carried out.
    """
    status = response.status_code
    if sent.method not in SAFE_METHODS and status not in (SEE_OTHER, *_REPEAT_THE_REQUEST):
        return None
    url = _target(sent.url, response, secrets) if response.has_redirect_location else None
    if url is None:
        return None
    becomes_get = status == SEE_OTHER and sent.method != "HEAD"
    names = set(sent.headers) - _DERIVED_HEADERS
    if not keeps_credentials(sent.url, url):
        names &= _HARMLESS_HEADERS
    if becomes_get:
        names.discard("content-type")
    return httpx2.Request(
        "GET" if becomes_get else sent.method,
        url,
        headers=[
            (name, value) for name, value in sent.headers.raw if name.decode().lower() in names
        ],
        content=None if becomes_get else sent.content,
        extensions={"timeout": sent.extensions.get("timeout", {})},
    )


def keeps_credentials(current: httpx2.URL, target: httpx2.URL) -> bool:
    """Return whether a redirect stays at its origin, or only upgrades that host to HTTPS."""
    if (current.scheme, target.scheme) == ("http", "https") and current.host == target.host:
        # A server on the standard port upgrades to the standard port. Any other is another service.
        return current.port is not None or target.port is None
    return current.origin == target.origin


def _target(current: httpx2.URL, response: httpx2.Response, secrets: Secrets) -> httpx2.URL | None:
    """Return the URL to go to, with the query's secrets only if it may have them."""
    try:
        url = current.join(response.headers["location"])
        if url.scheme not in ("http", "https") or not url.host:
            return None
        if keeps_credentials(current, url):
            named = {part.partition("=")[0] for part in _query(url)}
            unnamed = [part for part in _query(current) if part.partition("=")[0] not in named]
            return _with_query(url, [*_query(url), *filter(secrets.appear_in, unnamed)])
        url = _with_query(url, [part for part in _query(url) if not secrets.appear_in(part)])
    except (httpx2.InvalidURL, ValueError):
        return None
    return None if secrets.appear_in(str(url)) else url


def _query(url: httpx2.URL) -> list[str]:
    """Return the query's pairs as written, since escaping them again would break a signed URL."""
    return [part for part in url.query.decode().split("&") if part]


def _with_query(url: httpx2.URL, parts: list[str]) -> httpx2.URL:
    return url.copy_with(query="&".join(parts).encode() or None)
