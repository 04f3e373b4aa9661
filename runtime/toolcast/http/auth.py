"""Chooses the credentials of a request, says which values are secrets, and renews them.

`results.masking` then keeps those secrets from the model and from logs.
"""

import base64
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import httpx2

from toolcast import concurrency
from toolcast.concurrency import current_deadline
from toolcast.errors import SetupError
from toolcast.http.styles import fits_header
from toolcast.names import is_credential_name, looks_like_credential
from toolcast.objects import is_secret
from toolcast.package.model import HttpRoute, SecurityScheme
from toolcast.package.options import Context, Credential, Options
from toolcast.results.masking import SAFE_LENGTH, Secrets, SecretText

AuthValues = dict[str, dict[str, str]]
"""The text to send, by location and then by name."""
NamedValue = tuple[str, str]
"""The name and value of a header or a query parameter."""

_PUBLIC = re.compile(r"accept.*|connection|content-.*|host|user-agent|.*version", re.IGNORECASE)
_PER_REQUEST = re.compile(r"idempoten|correlation|(request|trace).?id|traceparent", re.IGNORECASE)

_in_hook: ContextVar[bool] = ContextVar("toolcast_in_unauthorized_hook", default=False)


def authenticate(
    route: HttpRoute,
    schemes: Mapping[str, SecurityScheme],
    options: Options,
    context: Context,
    secrets: Secrets,
) -> AuthValues:
    """Return the credentials and extra headers of one request, and add them to `secrets`."""
    values: AuthValues = {"header": {}, "query": {}, "cookie": {}}
    for name, secret in _choose(route.security, options.get("credentials", {}), context).items():
        scheme = schemes[name]
        values[scheme.location][scheme.name] = _with_prefix(scheme, secret)
        secrets.add(secret)
    for name, credential in options.get("headers", {}).items():
        if text := _ask(name, credential, context):
            values["header"][name] = text
            secrets.add_marked(text)
    secrets.add(*secrets_in(values["header"].items()))
    return values


def fixed_secrets(schemes: Mapping[str, SecurityScheme], options: Options) -> Iterator[str]:
    """Yield the secrets that a toolset was given as text. Any reply or handler may show one."""
    for name, credential in options.get("credentials", {}).items():
        if secret := _fixed(credential):
            scheme = schemes[name]
            yield from (secret, *secrets_in([(scheme.name, _with_prefix(scheme, secret))]))
    for name, credential in options.get("headers", {}).items():
        if text := _fixed(credential):
            yield from [text] if isinstance(text, SecretText) else []
            yield from secrets_in([(name, text)])


def _choose(
    alternatives: Sequence[Sequence[str]], credentials: Mapping[str, Credential], context: Context
) -> dict[str, str]:
    """Return the secrets of the first alternative that is complete, or else of the fullest."""

    @cache
    def secret_for(scheme: str) -> str:
        return _ask(scheme, credentials.get(scheme), context)

    fullest: dict[str, str] = {}
    for names in filter(None, alternatives):
        given = {name: secret for name in names if (secret := secret_for(name))}
        if len(given) == len(names):
            return given
        fullest = max(fullest, given, key=len)
    return fullest


def _with_prefix(scheme: SecurityScheme, secret: str) -> str:
    if scheme.prefix == "Basic ":
        user, _, password = secret.partition(":")
        return scheme.prefix + basic_token(user, password)
    return scheme.prefix + secret


def _ask(name: str, credential: Credential | None, context: Context) -> str:
    """Return a credential's text for this call, or "" if there is none."""
    secret: object = (
        concurrency.resolve(credential(context)) if callable(credential) else credential
    )
    if secret is None:
        return ""
    if (text := _fixed(secret)) is None or not fits_header(text):
        raise SetupError(f"The value for {name!r} must be one line of text.")
    return text


def _fixed(value: Any) -> str | None:
    """Return a text or a pydantic `SecretStr`, without the newline that a file ends in."""
    if is_secret(value) and isinstance(text := value.get_secret_value(), str):
        return SecretText(text.strip())
    return value.strip() if isinstance(value, str) else None


def secrets_in(values: Iterable[NamedValue], *, from_auth: bool = False) -> Iterator[str]:
    """Yield the secrets among values that the application or its HTTP client wrote.

    A secret has a credential's name or looks like one. An account id or the word "production" is
    none, since masking it would damage ordinary data. `from_auth` says that a client's `auth`
    wrote the values, so that any long one counts.
    """
    for name, value in values:
        if name.lower().endswith("authorization"):
            yield from _authorization_secrets(value)
        if _is_public(name):
            continue
        is_cookie = name.lower() == "cookie"
        if is_named := is_credential_name(name, is_header=True):
            yield value
        for word in re.findall(r'[^\s;,"]+', value):  # As in `Token abc` and `a=1; b=2`.
            key, _, assigned = word.partition("=")
            if is_credential_name(key, is_header=True):
                yield assigned
            for text in (word, assigned):
                is_ordinary = is_cookie and (text.isalpha() or text.isdigit())
                is_long = len(text) >= SAFE_LENGTH and not is_ordinary
                if (is_long and (is_named or from_auth)) or looks_like_credential(text, name):
                    yield text
        if looks_like_credential(value, name):
            yield from (value, value.rpartition(" ")[2])


def _is_public(name: str) -> bool:
    """Return whether a header is never a secret, such as a media type or an API version."""
    return bool(_PUBLIC.fullmatch(name))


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


class _Shared:
    """What the running calls that sent the same credentials have in common."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.refreshes = 0


_shared: WeakValueDictionary[tuple[int, frozenset[NamedValue]], _Shared] = WeakValueDictionary()


class Refresh:
    """Renews one call's credentials after a 401. Make it before the request is sent.

    A refresh token can often be used only once. So calls that sent the same credentials and get a
    401 together share one run of the `on_unauthorized` hook.
    """

    def __init__(
        self, hook: Callable[[], object], request: httpx2.Request, auth: AuthValues
    ) -> None:
        self._hook = hook
        given = (value for named in auth.values() for value in named.items())
        credentials = frozenset(filter(_may_be_credential, given))
        self._sent = _credentials_in(request)
        # The key has the process id, because a lock that is held at a fork stays held in the child.
        self._shared = _shared.setdefault((os.getpid(), credentials), _Shared())
        self._refreshes_before = self._shared.refreshes

    def renew(self, rebuild: Callable[[], httpx2.Request]) -> httpx2.Request | None:
        """Return the request with new credentials, or None if they have not changed.

        The hook is skipped if another call has run it meanwhile, and that has changed them.
        """
        shared, deadline = self._shared, current_deadline()
        if _in_hook.get():  # The hook itself made this call.
            return None
        if not shared.lock.acquire(timeout=min(deadline.remaining(), threading.TIMEOUT_MAX)):
            return None
        try:
            if shared.refreshes > self._refreshes_before and (request := self._changed(rebuild)):
                return request
            if not deadline.remaining():
                return None
            token = _in_hook.set(True)
            try:
                concurrency.resolve(self._hook())
            finally:
                _in_hook.reset(token)
            shared.refreshes += 1
            return self._changed(rebuild)
        finally:
            shared.lock.release()

    def _changed(self, rebuild: Callable[[], httpx2.Request]) -> httpx2.Request | None:
        request = rebuild()
        return request if _credentials_in(request) != self._sent else None


def _credentials_in(request: httpx2.Request) -> set[NamedValue]:
    return set(filter(_may_be_credential, named_values(request)))


def _may_be_credential(value: NamedValue) -> bool:
    """Say whether a value may be a credential. One that is new for each request is not."""
    name, _ = value
    return not _is_public(name) and not _PER_REQUEST.search(name)
