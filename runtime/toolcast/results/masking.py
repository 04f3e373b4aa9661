"""Masks secrets in what a model or a log sees. The application's own values are never changed.

A server seldom echoes a secret as it was sent. So each text is searched as it is, and again with
each layer of escapes removed: for a URL, for HTML or as a string literal, in any mix. Every layer
is also searched for the secret in base64.
"""

import base64
import json
import logging
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, Self
from urllib.parse import quote, unquote

from toolcast import jsontext

TextRange = tuple[int, int]

MASK = "***"
MIN_LENGTH = 4  # A shorter value keeps nothing secret, and masking "1" would ruin every reply.
SAFE_LENGTH = 8  # A shorter secret is masked only as a whole word: "test" must not damage "latest".

_URL_SAFE = str.maketrans("+/", "-_")
_MAX_LAYERS = 4  # Such as a URL inside a URL, in an HTML page, in a JSON string.
_MIN_BASE64_LINE, _SAMPLE = 32, 100_000  # Characters.
_HEX = "[0-9a-fA-F]"
_ESCAPE = re.compile(
    rf"%(?:[0-7]{_HEX}|[c-fC-F]{_HEX}(?:%[89abAB]{_HEX}){{1,3}})"  # One character in UTF-8.
    rf"|&(?:#[0-9]{{1,32}}|#[xX]{_HEX}{{1,32}}|[a-zA-Z][a-zA-Z0-9]{{1,31}});?"
    rf"|\\\\*(?:u[dD][89abAB]{_HEX}{{2}}\\+u{_HEX}{{4}}|u{_HEX}{{4}}|x{_HEX}{{2}}|[bfnrt])?"
)
# JSON has many of these. Replacing them first gives the same text, several times faster.
_FREQUENT = (r"\"", r"\/", r"\n", r"\r")


class SecretText(str):
    """The value of a hidden pydantic secret. It is sent as it is, and masked when it comes back."""

    __slots__ = ()

    def __repr__(self) -> str:
        return repr(MASK)


def unmarked(value: Any) -> Any:
    """Return a JSON value with a plain str for each `SecretText`. The validator takes no other."""
    return jsontext.map_scalars(value, lambda v: str(v) if isinstance(v, SecretText) else v)


class Secrets:
    """The secrets of one call.

    Inside a `with` block, `masked` and the log filters use them. A call that is made inside
    another, as by a handler, shares the outer call's secrets, since its reply may be returned.
    """

    def __init__(self) -> None:
        self._forms: set[str] = set()  # Each secret, and what it becomes when it is unescaped.
        self._base64: set[str] = set()
        self.masked_texts: set[str] = set()
        """Each text in which `mask_json` has put a mask, so that it is not written back."""
        self.hide_queries = False  # Whether URLs in httpx2's log lines lose their whole query.

    @classmethod
    def of_running_call(cls) -> Self:
        """Return the secrets of the call that is running, or an empty set outside any call."""
        secrets = cls()
        if outer := _current.get():
            secrets._forms, secrets._base64 = outer._forms, outer._base64
            secrets.masked_texts = outer.masked_texts
        return secrets

    def add(self, *values: str) -> None:
        """Add secrets. Values that are too short to be one are ignored."""
        for value in values:
            for form in _decodings(value):
                if len(form) >= MIN_LENGTH:  # In a form or a query, a plus sign stands for a space.
                    self._forms.update((form, form.replace(" ", "+"), form.replace("+", " ")))
            if len(value) >= MIN_LENGTH:
                # What is put in base64 is often a URL or a JSON text.
                in_json = json.dumps(value)[1:-1]
                in_url = quote(value, safe="", errors="replace")
                for form in {value, in_url, in_json, in_json.replace("/", r"\/")}:
                    self._base64.update(_in_base64(form))

    def add_marked(self, value: Any) -> None:
        """Add each `SecretText` in a JSON value, at any depth."""
        self.add(*(v.strip() for v in jsontext.scalars_in(value) if isinstance(v, SecretText)))

    def appear_in(self, text: str) -> bool:
        """Return whether the text holds a secret, plainly or escaped."""
        return bool(self._forms) and any(any(self._find(form)) for form in _decodings(text))

    def mask(self, text: str) -> str:
        """Return the text with `***` in place of each secret, however it is escaped."""
        if not self.appear_in(text):
            return text
        pieces, position = [], 0
        for start, end in sorted(_spans_in(text, self._find)):
            if start >= position:
                pieces += [text[position:start], MASK]
            position = max(position, end)
        return "".join(pieces) + text[position:]

    def mask_json(self, value: Any, text: str | None = None) -> Any:
        """Return a JSON value without secrets: a masked copy, or the value itself if it has none.

        If the value was parsed from `text`, passing that saves time.
        """
        if not self._forms:
            return value
        text = text or jsontext.dump(value)
        # If the text is thick with escapes, collecting its strings is quicker than removing those.
        if text.count("\\", 0, _SAMPLE) > _SAMPLE / 25:
            text = "\0".join(map(str, jsontext.scalars_in(value, with_keys=True)))
        return self._masked_copy(value) if self.appear_in(text) else value

    def _masked_copy(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._masked_text(value)
        if isinstance(value, list):
            return [self._masked_copy(item) for item in value]
        if isinstance(value, dict):
            copy = {}
            for key, item in value.items():
                name, number = self._masked_text(key), 1
                while name != key and (name in copy or name in value):  # Two keys stay two.
                    number += 1
                    name = f"{self.mask(key)} ({number})"
                copy[name] = self._masked_copy(item)
            return copy
        is_secret_number = jsontext.kind_of(value) == "number" and str(value) in self._forms
        return self._masked_text(str(value)) if is_secret_number else value

    def _masked_text(self, text: str) -> str:
        if (safe := self.mask(text)) == text:
            return text
        file = from_base64(text)
        if file and "\n" in file and self.appear_in(file):
            # A file in base64 must still decode, so the mask goes inside it.
            safe = base64.b64encode(self._masked_text(file).encode()).decode()
        else:
            self.masked_texts.add(safe)
        return safe

    def _find(self, text: str) -> Iterator[tuple[int, int]]:
        for form in tuple(self._forms):  # A copy, since another thread of the call may add more.
            start = text.find(form)
            while start >= 0:
                end = start + len(form)
                in_a_word = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
                if len(form) >= SAFE_LENGTH or not in_a_word:
                    yield start, end
                start = text.find(form, end)
        for form in tuple(self._base64):
            # Base64 is often broken into lines. Of two short pieces in a row, one is still whole.
            size = min(len(form) // 2, _MIN_BASE64_LINE // 2)
            if form[:size] in text or form[size : 2 * size] in text:
                letters = r"(?:[\r\n]\s*+)?".join(map(re.escape, form))
                # A character at either end holds a few bits of the secret.
                pattern = rf"[\w+/-]?{letters}[\w+/-]?={{0,2}}"
                yield from (found.span() for found in re.finditer(pattern, text, re.ASCII))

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


def _in_base64(secret: str) -> Iterator[str]:
    """Yield what base64 of any text with this secret in it holds, in both alphabets.

    Base64 writes three bytes as four characters, so a secret has three spellings, depending on how
    many bytes come before it. Each is given without the characters that its neighbours change.
    """
    data = secret.encode(errors="replace")
    for shift in range(3):
        encoded = base64.b64encode(bytes(shift) + data).decode()
        spelling = encoded[(shift * 4 + 2) // 3 : (shift + len(data)) * 4 // 3]
        if len(data) < SAFE_LENGTH:  # So few characters would also be found by chance.
            spelling = "" if shift else encoded
        if len(spelling) >= SAFE_LENGTH:
            yield from (spelling, spelling.translate(_URL_SAFE))


def from_base64(text: str) -> str | None:
    """Return the UTF-8 text that a whole string holds in base64, or None if it holds none."""
    try:
        return base64.b64decode("".join(text.splitlines()), validate=True).decode()
    except ValueError:
        return None


def _decodings(text: str) -> Iterator[str]:
    """Yield the text, and then the text with one more layer of escapes removed each time."""
    yield text
    for _ in range(_MAX_LAYERS):
        if not _may_have_escapes(text):
            return
        escaped = text
        for escape in _FREQUENT:
            text = text.replace(escape, _unescape(escape))
        if _may_have_escapes(text):
            text = _ESCAPE.sub(lambda found: _unescape(found[0]), text)
        if text == escaped:
            return
        yield text


def _may_have_escapes(text: str) -> bool:
    return "%" in text or "&" in text or "\\" in text


def _spans_in(text: str, find: Callable[[str], Iterable[TextRange]]) -> list[TextRange]:
    """Run `find` on each decoding of the text, and return its spans as positions in the text."""
    spans: list[TextRange] = []
    for layer in reversed(list(_decodings(text))):
        spans = [*_before_decoding(spans, layer), *find(layer)]
    return spans


def _before_decoding(spans: list[TextRange], escaped: str) -> Iterator[TextRange]:
    """Convert positions in the next decoding of a text to positions in the text itself."""
    if not spans:
        return
    # From each position in `starts` on, the escaped text is longer by the matching `shifts` entry.
    starts, shifts = [0], [0]
    for found in _ESCAPE.finditer(escaped):
        decoded, shift = _unescape(found[0]), shifts[-1]
        starts.append(found.start() - shift + min(len(decoded), 1))
        shifts.append(shift + len(found[0]) - len(decoded))
    for start, end in spans:
        yield (
            start + shifts[bisect_right(starts, start) - 1],
            end + shifts[bisect_right(starts, end) - 1],
        )


@lru_cache(maxsize=1024)
def _unescape(escape: str) -> str:
    if escape[0] == "%":
        return unquote(escape)
    if escape[0] == "&":
        import html  # Imported on use, since it loads a table of every entity.

        return html.unescape(escape)
    # Each further layer of quoting doubles the backslashes, so any number of them counts as one.
    code = re.sub(r"\\+", r"\\", escape).replace("\\x", "\\u00")
    return "" if code == "\\" else str(json.loads(f'"{code}"'))


def masked_texts() -> list[str]:
    """Return the texts in which `masked` has put a mask during the running call."""
    secrets = _current.get()
    return list(secrets.masked_texts) if secrets else []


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
