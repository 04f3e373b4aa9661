"""The request that follows a redirect. httpx2's own would take key headers to any origin."""

import httpx2

from toolcast.http.secrets import Secrets

_HARMLESS_HEADERS = {"accept", "accept-encoding", "connection", "content-type", "user-agent"}
_DERIVED_HEADERS = {"host", "content-length", "transfer-encoding"}


def redirected(
    sent: httpx2.Request, response: httpx2.Response, secrets: Secrets
) -> httpx2.Request | None:
    """Return None if the reply is no redirect, or one that cannot be followed safely."""
    url = _target(sent.url, response, secrets) if response.has_redirect_location else None
    if url is None:
        return None
    status = response.status_code
    becomes_get = (status == 303 and sent.method != "HEAD") or (
        status in (301, 302) and sent.method == "POST"
    )
    names = set(sent.headers) - _DERIVED_HEADERS
    if url.origin != sent.url.origin:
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


def _target(source: httpx2.URL, response: httpx2.Response, secrets: Secrets) -> httpx2.URL | None:
    try:
        url = source.join(response.headers["location"])
        if url.scheme not in ("http", "https") or not url.host:
            return None
        if url.origin == source.origin:
            named = {part.partition("=")[0] for part in _query(url)}
            unnamed = [part for part in _query(source) if part.partition("=")[0] not in named]
            return _with_query(url, [*_query(url), *filter(secrets.appear_in, unnamed)])
        url = _with_query(url, [part for part in _query(url) if not secrets.appear_in(part)])
    except (httpx2.InvalidURL, ValueError):
        return None
    return None if secrets.appear_in(str(url)) else url


def _query(url: httpx2.URL) -> list[str]:
    """The parts stay as written, since a signed URL does not survive being escaped again."""
    return [part for part in url.query.decode().split("&") if part]


def _with_query(url: httpx2.URL, parts: list[str]) -> httpx2.URL:
    return url.copy_with(query="&".join(parts).encode() or None)
