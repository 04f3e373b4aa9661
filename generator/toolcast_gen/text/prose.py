"""Descriptions without the markup and link targets that cost tokens and tell a model nothing."""

import html
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

_TAGS = (
    "a|b|blockquote|br|code|dd|details|div|dl|dt|em|h[1-6]|hr|i|img|li|ol|p|pre|small|span|strong"
    "|sub|summary|sup|table|tbody|td|th|thead|tr|tt|u|ul"
)
_TARGET = r"\((?:[^()\s]|\([^()\s]*\))*(?:\s+\"[^\"\n]*\")?\)"
_LINK_TEXT = r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]"
_LINK = rf'"?{_LINK_TEXT}{_TARGET}[.,]?"?'
_LINKS = rf"{_LINK}(?:,? (?:and |or )?{_LINK})*"
_MORE = (
    r"(?:for (?:more|further|additional|information|details|(?:a|the)(?: \w+)? list)|to learn)\b"
)
_SEE = r"(?:please )?(?:see|refer to|visit|read)(?: the| our)?"
# A whole sentence that only points at a link says nothing once the link's target is gone.
_POINTER = (
    r'(?i)(?:^|(?<=[.!?)"] ))'
    rf"(?:{_MORE}[^.\n\[]{{0,120}}? {_SEE} {_LINKS}|{_SEE} {_LINKS} {_MORE}[\w ]{{0,60}})"
    r'(?: in the [\w ]{1,40})?(?:\.|(?<=\.)|(?<=\.")|$)(?=\s|$)'
)
# Applied in order, to everything but code spans.
_RULES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"<!--[^<>]*-->", ""),
    (r"(?i)</?(?:code|tt)>", "`"),
    (r"(?i)<li>", "\n- "),
    (r"(?i)</?(?:a|b|em|i|small|span|strong|u)(?:\s[^<>]*)?>", ""),
    (rf"(?i)</?(?:{_TAGS})(?:\s[^<>]*)?/?>", " "),
    (_POINTER, ""),
    (rf"!{_LINK_TEXT}{_TARGET}", ""),
    (rf"{_LINK_TEXT}{_TARGET}", r"\1"),
    (r"^ {0,3}\[[^\]\n]+\]: +\S+$", ""),
    (r"^[ \t]*(?:>[ \t]?)+(?![=\d])", ""),
    (r"\[!([A-Z]+)\]", lambda alert: f"{alert[1].capitalize()}:"),
    (r"^ {0,3}#{1,6} +(.*?)[ .:#]*$", r"\1:"),
    (r"^[ \t]*[-|:=*_ ]{3,}$", ""),
    (r"(?<![\w*/])\*\*(?=[^\s*/])([^*]+)\*\*(?![*/])", r"\1"),
    (r"(?<![^\s(])([*_])(?=[A-Za-z])([A-Za-z0-9 ,.'-]+)\1(?![^\s.,:;)])", r"\2"),
    (r"\\([_*#])", r"\1"),
    (r"&#?\w+;", lambda entity: html.unescape(entity[0])),
]
_REWRITES = [(re.compile(pattern, re.MULTILINE), replacement) for pattern, replacement in _RULES]
_WORD = re.compile(r"\w+")
_FILLERS = {"a", "an", "the", "for", "of", "in"}
_CODE = re.compile(r"```[\w+-]*\n(.*?)```|`[^`\n]+`", re.DOTALL)
_HELD = "\ue000"  # Stands in for each code span while the rest is rewritten.
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\ue000]")
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bex)(?<!\bEx)[.!?][\"')]?(?=\s+[^\sa-z]|\s*$)|[。！？]"  # noqa: RUF001
)


@lru_cache(maxsize=8192)
def clean(text: str) -> str:
    spans: list[str] = []

    def hold(code: re.Match[str]) -> str:
        spans.append(code[0] if code[1] is None else f"`{code[1].strip()}`")
        return f"{_HELD}{len(spans) - 1}{_HELD}"

    text = unicodedata.normalize("NFC", _CONTROL.sub("", text.replace("\r\n", "\n")))
    text = _CODE.sub(hold, text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = re.sub(f"{_HELD}([0-9]+){_HELD}", lambda held: spans[int(held[1])], text)
    items = re.split(r"\n[ \t]*[-*+] +", text)
    return "\n- ".join(" ".join(item.split()) for item in items).strip()


def first_sentence(text: str) -> str:
    end = _SENTENCE_END.search(text)
    return text[: end.end()] if end else text


def repeats(text: str, other: str) -> bool:
    """Say whether `other` has every significant word of `text`, ignoring a plural ending."""
    present = set(_WORD.findall(other.lower()))
    return all(
        {word, f"{word}s", f"{word}es", word.removesuffix("s")} & present
        for word in _WORD.findall(text.lower())
        if word not in _FILLERS
    )


def within(text: str, limit: int) -> str:
    """Cut a text to `limit` characters, after a sentence if possible and otherwise at a word."""
    if len(text) <= limit:
        return text
    ends = [end.end() for end in _SENTENCE_END.finditer(text, 0, limit + 2) if end.end() <= limit]
    return text[: ends[-1]] if ends else text[: limit - 1].rsplit(" ", 1)[0] + "…"


def sentences(*texts: str) -> str:
    """Join the texts that are not empty, adding a full stop between them where one is missing."""
    *leading, last = [text for text in texts if text] or [""]
    ended = (text if text.rstrip("\"')")[-1:] in ".!?:。" else f"{text}." for text in leading)
    return " ".join([*ended, last])
