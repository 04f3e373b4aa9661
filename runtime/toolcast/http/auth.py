"""Chooses a request's credentials and says where each goes."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from toolcast.errors import SetupError
from toolcast.http.secrets import Secrets
from toolcast.http.styles import fits_header
from toolcast.manifest import Route, Scheme
from toolcast.options import Context, Credential, Options


@dataclass
class Authentication:
    values: dict[str, dict[str, str]] = field(repr=False)  # By location and name.
    secrets: Secrets


def authenticate(
    route: Route, schemes: Mapping[str, Scheme], options: Options, context: Context
) -> Authentication:
    credentials = options.get("credentials", {})

    @cache
    def secret_for(scheme: str) -> str | None:
        return _ask(scheme, credentials.get(scheme), context)

    def given(alternative: list[str]) -> list[str]:
        return [scheme for scheme in alternative if secret_for(scheme)]

    alternatives = [names for names in route.get("security", []) if names]
    complete = next((names for names in alternatives if given(names) == names), None)
    values: dict[str, dict[str, str]] = {"header": {}, "query": {}, "cookie": {}}
    secrets = []
    for name in complete or max(map(given, alternatives), key=len, default=[]):
        scheme, secret = schemes[name], secret_for(name) or ""
        prefix = scheme.get("prefix", "")
        if prefix == "Basic ":
            user, _, password = secret.partition(":")
            secrets += [secret, password or user]
            secret = base64.b64encode(secret.encode()).decode()
        secrets.append(secret)
        values[scheme["location"]][scheme["name"]] = prefix + secret
    for name, credential in options.get("headers", {}).items():
        if text := _ask(name, credential, context):
            values["header"][name] = text
            if not _is_public(name):
                secrets += [text, text.split(maxsplit=1)[-1]]  # Also without a word like "Bearer".
    return Authentication(values, Secrets(secrets))


def _ask(name: str, credential: Credential | None, context: Context) -> str | None:
    secret: object = credential(context) if callable(credential) else credential
    if secret is None:
        return None
    if not isinstance(secret, str) or not fits_header(secret.strip()):
        raise SetupError(f"The value for {name!r} must be one line of text.")
    return secret.strip()  # A token read from a file ends in a newline.


def _is_public(header: str) -> bool:
    """Masking a media type or an API version would only damage replies."""
    name = header.lower()
    return name.startswith(("accept", "content-", "user-agent")) or name.endswith("version")
