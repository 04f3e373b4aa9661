"""Masks secrets in what a model or a log sees. The application's own values are never changed."""

import logging
import re
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, Self

from toolcast import jsontext
from toolcast.results.escapes import decodings, spans_in

MASK = "***"
MIN_LENGTH = 4  # A shorter value keeps nothing secret, and masking "1" would ruin every reply.
SAFE_LENGTH = 8  # A shorter secret is masked only as a whole word: "test" must not damage "latest".


class SecretText(str):
    """The value of a hidden pydantic secret. It is sent as it is, and masked when it comes back."""

    __slots__ = ()

    def __repr__(self) -> str:
        return repr(MASK)


def unmarked(value: Any) -> Any:
    """Return a JSON value with a plain str for each `SecretText`. The validator takes no other."""
    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [unmarked(item) for item in value]
    return str(value) if isinstance(value, SecretText) else value


class Secrets:
    """The secrets of one call.

    Inside a `with` block, `masked` and the log filters use them. A call that is made inside
    another, as by a handler, shares the outer call's secrets, since its reply may be returned.
    """

    def __init__(self) -> None:
        self._forms: set[str] = set()  # Each secret, and what it becomes when it is unescaped.
        self.hide_queries = False  # Whether URLs in httpx2's log lines lose their whole query.

    @classmethod
    def of_running_call(cls) -> Self:
        """Return the secrets of the call that is running, or an empty set outside any call."""
        secrets = cls()
        if outer := _current.get():
            secrets._forms = outer._forms
        return secrets

    def add(self, *values: str) -> None:
        """Add secrets. Values that are too short to be one are ignored."""
        for value in values:
            for form in decodings(value):
                if len(form) >= MIN_LENGTH:  # In a form or a query, a plus sign stands for a space.
                    self._forms.update((form, form.replace(" ", "+"), form.replace("+", " ")))

    def add_marked(self, value: Any) -> None:
        """Add each `SecretText` in a JSON value, at any depth."""
        if isinstance(value, SecretText):
            self.add(value.strip())
        elif isinstance(value, dict | list | tuple):
            for item in value.values() if isinstance(value, dict) else value:
                self.add_marked(item)

    def appear_in(self, text: str) -> bool:
        """Return whether the text holds a secret, plainly or escaped."""
        return bool(self._forms) and any(any(self._find(form)) for form in decodings(text))

    def mask(self, text: str) -> str:
        """Return the text with `***` in place of each secret, however it is escaped."""
        if not self.appear_in(text):
            return text
        pieces, position = [], 0
        for start, end in sorted(spans_in(text, self._find)):
            if start >= position:
                pieces += [text[position:start], MASK]
            position = max(position, end)
        return "".join(pieces) + text[position:]

    def mask_json(self, value: Any, text: str | None = None) -> Any:
        """Return a JSON value without secrets: a masked copy, or the value itself if it has none.

        If the value was parsed from `text`, passing that saves time.
        """
        if self._forms and self.appear_in(text or jsontext.dump(value)):
            return self._masked_copy(value)
        return value

    def _masked_copy(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.mask(value)
        if isinstance(value, list):
            return [self._masked_copy(item) for item in value]
        if isinstance(value, dict):
            return {self.mask(key): self._masked_copy(item) for key, item in value.items()}
        is_secret_number = jsontext.kind_of(value) == "number" and str(value) in self._forms
        return MASK if is_secret_number else value

    def _find(self, text: str) -> Iterator[tuple[int, int]]:
        for form in tuple(self._forms):  # A copy, since another thread of the call may add more.
            start = text.find(form)
            while start >= 0:
                end = start + len(form)
                in_a_word = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
                if len(form) >= SAFE_LENGTH or not in_a_word:
                    yield start, end
                start = text.find(form, end)

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)


_current: ContextVar[Secrets | None] = ContextVar("toolcast_secrets", default=None)


def masked(value: Any, text: str | None = None) -> Any:
    """Return a JSON value without the running call's secrets. See `Secrets.mask_json`."""
    secrets = _current.get()
    return secrets.mask_json(value, text) if secrets else value


def _mask_record(record: logging.LogRecord) -> bool:
    if not (secrets := _current.get()):
        return True
    message = record.getMessage()
    if (safe := secrets.mask(message)) != message:
        record.msg, record.args = safe, ()
    if record.exc_info:
        traceback = logging.Formatter().formatException(record.exc_info)
        if secrets.appear_in(traceback):  # A handler would format the exception itself again.
            record.exc_info, record.exc_text = None, secrets.mask(traceback)
    return True


def _drop_query(record: logging.LogRecord) -> bool:
    """Remove the whole query from a logged URL: a client's own auth may have put a secret there."""
    if (secrets := _current.get()) and secrets.hide_queries:
        record.msg, record.args = re.sub(r"\?\S+", f"?{MASK}", record.getMessage()), ()
    return True


logging.getLogger("toolcast").addFilter(_mask_record)
for _name in ("httpx2", "httpcore2.http11", "httpcore2.http2", "hpack.hpack"):
    logging.getLogger(_name).addFilter(_drop_query)
    logging.getLogger(_name).addFilter(_mask_record)
