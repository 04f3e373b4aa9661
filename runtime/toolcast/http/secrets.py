"""Keeps a request's secrets out of results, errors and httpx2's logs."""

import base64
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import httpx2

from toolcast.json import jsontext

Field = tuple[str, str]
"""The name and value of a header or a query parameter."""

MASK = "***"
_TRIVIAL = 4  # A shorter value keeps nothing secret, and masking "1" would ruin every reply.
_SHORT = 8  # A shorter secret is masked only as a whole word: "test" must not damage "latest".
_PUBLIC = re.compile(r"accept.*|connection|content-.*|host|user-agent|.*version", re.IGNORECASE)
_SECRET = re.compile(r"auth|cookie|key|pass|secret|signature|token", re.IGNORECASE)


class Secrets:
    def __init__(self) -> None:
        self._values: set[str] = set()
        self._pattern = ""

    def add(self, *values: str) -> None:
        if new := {value for value in values if len(value) >= _TRIVIAL} - self._values:
            self._values |= new
            longest_first = sorted(self._values, key=len, reverse=True)
            self._pattern = "|".join(map(_pattern_for, longest_first))

    def add_found_in(self, fields: Iterable[Field]) -> None:
        """Add what may be a secret in fields that the application or its HTTP client wrote."""
        for name, value in fields:
            if name.lower() == "authorization":
                self.add(*_authorization_secrets(value))
            if not is_public(name):
                self.add(value if is_secret(name) else "")
                words = re.findall(r'[^\s;,"]+', value)
                assigned = [word.partition("=")[2] for word in words]  # As in a cookie.
                self.add(*(text for text in (*words, *assigned) if len(text) >= _SHORT))

    def mask(self, text: str) -> str:
        return re.sub(self._pattern, MASK, text) if self._pattern else text

    def mask_json(self, value: Any) -> Any:
        """Mask a parsed value. Masking its text could break the JSON, or miss an escape."""
        if not self._pattern:
            return value
        if isinstance(value, str):
            return self.mask(value)
        if isinstance(value, list):
            return [self.mask_json(item) for item in value]
        if isinstance(value, dict):
            return {self.mask(key): self.mask_json(item) for key, item in value.items()}
        is_secret_number = str(value) in self._values and jsontext.kind_of(value) == "number"
        return MASK if is_secret_number else value

    def appear_in(self, text: str) -> bool:
        return self.mask(text) != text

    @contextmanager
    def masked_in_logs(self) -> Iterator[None]:
        token = _in_flight.set(self)
        try:
            yield
        finally:
            _in_flight.reset(token)


def is_public(name: str) -> bool:
    """Masking a media type or an API version would only damage replies."""
    return bool(_PUBLIC.fullmatch(name))


def is_secret(name: str) -> bool:
    return bool(_SECRET.search(name))


def fields_of(request: httpx2.Request) -> set[Field]:
    url = request.url
    fields = {*request.headers.multi_items(), *url.params.multi_items()}
    if url.userinfo:
        fields.add(("authorization", f"Basic {basic_token(url.username, url.password)}"))
    return fields


def basic_token(user: str, password: str) -> str:
    return base64.b64encode(f"{user}:{password}".encode()).decode()


def _authorization_secrets(header: str) -> Iterator[str]:
    scheme, _, token = header.rpartition(" ")
    yield token
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(token).decode().partition(":")
            yield password or user
            # Some APIs take the key as the user's name, with a filler for a password.
            if "@" not in user and len(user) > 2 * max(len(password), _SHORT):
                yield user


def _pattern_for(secret: str) -> str:
    pattern = "".join(map(_spellings, secret))
    return pattern if len(secret) >= _SHORT else rf"(?<![^\W_]){pattern}(?![^\W_])"


def _spellings(character: str) -> str:
    """Match a character as it is, or as a URL or a string literal would escape it."""
    if character.isascii() and character.isalnum():
        return character
    in_url = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
    in_literal = rf"\\u{ord(character):04x}"
    plain = "[ +]" if character == " " else re.escape(character)
    return rf"(?:{plain}|\\{plain}|(?i:{in_url}|{in_literal}))"


_in_flight: ContextVar[Secrets | None] = ContextVar("toolcast_secrets", default=None)


def _mask_record(record: logging.LogRecord) -> bool:
    if secrets := _in_flight.get():
        # The whole query goes, since a client's own auth may just have put a secret in it.
        without_query = re.sub(r"\?\S+", f"?{MASK}", record.getMessage())
        record.msg, record.args = secrets.mask(without_query), ()
    return True


# These log each URL with its query, and headers.
for _name in ("httpx2", "httpcore2.http11", "httpcore2.http2", "hpack.hpack"):
    logging.getLogger(_name).addFilter(_mask_record)
