"""Chooses a request's credentials and says where each goes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from toolcast.errors import SetupError
from toolcast.http.secrets import Secrets, basic_token, is_public
from toolcast.http.styles import fits_header
from toolcast.package.manifest import Route, Scheme
from toolcast.package.options import Context, Credential, Options


@dataclass
class Authentication:
    values: dict[str, dict[str, str]] = field(repr=False)  # By location and name.
    secrets: Secrets


def authenticate(
    route: Route, schemes: Mapping[str, Scheme], options: Options, context: Context
) -> Authentication:
    credentials = options.get("credentials", {})
    values: dict[str, dict[str, str]] = {"header": {}, "query": {}, "cookie": {}}
    secrets = Secrets()
    # A reply may hold a credential that this request did not need.
    secrets.add(*(given.strip() for given in credentials.values() if isinstance(given, str)))
    for name, secret in _chosen(route.get("security", []), credentials, context).items():
        scheme = schemes[name]
        values[scheme["location"]][scheme["name"]] = _written(scheme, secret)
        secrets.add(secret)
    for name, credential in options.get("headers", {}).items():
        if text := _ask(name, credential, context):
            values["header"][name] = text
            secrets.add("" if is_public(name) else text)
    secrets.add_found_in(values["header"].items())
    return Authentication(values, secrets)


def _chosen(
    alternatives: list[list[str]], credentials: Mapping[str, Credential], context: Context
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


def _written(scheme: Scheme, secret: str) -> str:
    prefix = scheme.get("prefix", "")
    if prefix == "Basic ":
        user, _, password = secret.partition(":")
        return prefix + basic_token(user, password)
    return prefix + secret


def _ask(name: str, credential: Credential | None, context: Context) -> str:
    secret: object = credential(context) if callable(credential) else credential
    if secret is None:
        return ""
    if not isinstance(secret, str) or not fits_header(secret.strip()):
        raise SetupError(f"The value for {name!r} must be one line of text.")
    return secret.strip()  # A token read from a file ends in a newline.
