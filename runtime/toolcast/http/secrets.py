"""Keeps a request's secrets out of results, errors and httpx2's logs."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import quote, quote_plus

MASK = "***"
_SHORT = 8  # A shorter secret is masked only as a whole word: "test" must not damage "latest".


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        spellings = {text for value in values if value for text in _spellings(value)}
        self._pattern = "|".join(
            re.escape(text) if len(text) >= _SHORT else rf"(?<!\w){re.escape(text)}(?!\w)"
            for text in sorted(spellings, key=len, reverse=True)
        )

    def mask(self, text: str) -> str:
        return re.sub(self._pattern, MASK, text) if self._pattern else text

    def appear_in(self, text: str) -> bool:
        return self.mask(text) != text

    @contextmanager
    def masked_in_logs(self) -> Iterator[None]:
        token = _in_flight.set(self)
        try:
            yield
        finally:
            _in_flight.reset(token)


def _spellings(value: str) -> list[str]:
    in_json = json.dumps(value)[1:-1]
    in_urls = [quote(value), quote(value, safe=""), quote_plus(value)]
    return [value, in_json, in_json.replace("/", r"\/"), *in_urls]


_in_flight: ContextVar[Secrets | None] = ContextVar("toolcast_secrets", default=None)


def _mask_record(record: logging.LogRecord) -> bool:
    if secrets := _in_flight.get():
        record.msg, record.args = secrets.mask(record.getMessage()), ()
    return True


# These log each URL with its query, and the headers of each reply.
for _name in ("httpx2", "httpcore2.http11", "httpcore2.http2"):
    logging.getLogger(_name).addFilter(_mask_record)
