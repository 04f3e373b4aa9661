"""Finds text that a server has escaped: for a URL, for HTML or as a string literal, in any mix."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from urllib.parse import unquote

TextRange = tuple[int, int]

_MAX_LAYERS = 4  # Such as a URL inside a URL, in an HTML page, in a JSON string.
_HEX = "[0-9a-fA-F]"
_ESCAPE = re.compile(
    rf"%(?:[0-7]{_HEX}|[c-fC-F]{_HEX}(?:%[89abAB]{_HEX}){{1,3}})"  # One character in UTF-8.
    rf"|&(?:#[0-9]{{1,32}}|#[xX]{_HEX}{{1,32}}|[a-zA-Z][a-zA-Z0-9]{{1,31}});?"
    rf"|\\\\*(?:u[dD][89abAB]{_HEX}{{2}}\\+u{_HEX}{{4}}|u{_HEX}{{4}}|x{_HEX}{{2}}|[bfnrt])?"
)
# JSON has many of these. Replacing them first gives the same text, several times faster.
_FREQUENT = (r"\"", r"\/", r"\n", r"\r")


def decodings(text: str) -> Iterator[str]:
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


def spans_in(text: str, find: Callable[[str], Iterable[TextRange]]) -> list[TextRange]:
    """Run `find` on each decoding of the text, and return its spans as positions in the text."""
    spans: list[TextRange] = []
    for layer in reversed(list(decodings(text))):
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
