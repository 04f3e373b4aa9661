"""Decides which parts of a request are secrets. `results.masking` then masks them."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import httpx2

from toolcast.names import is_credential_name
from toolcast.results.masking import SAFE_LENGTH

NamedValue = tuple[str, str]
"""The name and value of a header or a query parameter."""

_PUBLIC = re.compile(r"accept.*|connection|content-.*|host|user-agent|.*version", re.IGNORECASE)


def secrets_in(values: Iterable[NamedValue]) -> Iterator[str]:
    """Yield what may be a secret in values that the application or its HTTP client wrote."""
    for name, value in values:
        if name.lower() == "authorization":
            yield from _authorization_secrets(value)
        if is_public(name):
            continue
        if is_secret(name):
            yield value
        words = re.findall(r'[^\s;,"]+', value)
        assigned = [word.partition("=")[2] for word in words]  # As in a cookie.
        yield from (text for text in (*words, *assigned) if len(text) >= SAFE_LENGTH)


def is_public(name: str) -> bool:
    """Return whether a header is never a secret, such as a media type or an API version."""
    return bool(_PUBLIC.fullmatch(name))


def is_secret(name: str) -> bool:
    """Return whether the name of a header or query parameter suggests a credential."""
    return is_credential_name(name, is_header=True)


def named_values(request: httpx2.Request) -> set[NamedValue]:
    """Return a request's headers and query. A user and password in its URL count as a header."""
    url = request.url
    values = {*request.headers.multi_items(), *url.params.multi_items()}
    if url.userinfo:
        values.add(("authorization", f"Basic {basic_token(url.username, url.password)}"))
    return values


def basic_token(user: str, password: str) -> str:
    """Return the token of HTTP basic authentication."""
    return base64.b64encode(f"{user}:{password}".encode()).decode()


def _authorization_secrets(header: str) -> Iterator[str]:
    scheme, _, token = header.rpartition(" ")
    yield token
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(token).decode().partition(":")
            yield password or user
            # Some APIs take the key as the user name, with a placeholder as the password.
            if "@" not in user and len(user) > 2 * max(len(password), SAFE_LENGTH):
                yield user
