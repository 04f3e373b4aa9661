"""Chooses the credentials of a request, and says where each one goes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from toolcast.concurrency import threads
from toolcast.errors import SetupError
from toolcast.http.escaping import fits_header
from toolcast.http.secrets import basic_token, is_public, secrets_in
from toolcast.package.options import Context, Credential, Options
from toolcast.package.routes import HttpRoute, SecurityScheme
from toolcast.results.masking import Secrets

AuthValues = dict[str, dict[str, str]]
"""The text to send, by location and then by name."""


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
            secrets.add("" if is_public(name) else text)
    secrets.add(*secrets_in(values["header"].items()))
    return values


def fixed_secrets(schemes: Mapping[str, SecurityScheme], options: Options) -> Iterator[str]:
    """Yield the secrets that a toolset was given as text. Any reply or handler may show one."""
    for name, credential in options.get("credentials", {}).items():
        if isinstance(credential, str):
            scheme, secret = schemes[name], credential.strip()
            yield from (secret, *secrets_in([(scheme.name, _with_prefix(scheme, secret))]))
    for name, credential in options.get("headers", {}).items():
        if isinstance(credential, str) and not is_public(name):
            yield from (credential.strip(), *secrets_in([(name, credential.strip())]))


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
    secret: object = threads.resolve(credential(context)) if callable(credential) else credential
    if secret is None:
        return ""
    if not isinstance(secret, str) or not fits_header(secret.strip()):
        raise SetupError(f"The value for {name!r} must be one line of text.")
    return secret.strip()  # A token that was read from a file ends in a newline.
