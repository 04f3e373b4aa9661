"""Cleans, cuts and joins descriptions."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_CODE_SPAN = re.compile(r"`[^`\n]+`")
_INLINE_MARKUP = re.compile(r"\]\(|<[A-Za-z/!]|&#?\w+;|\*.*\*|\b_|\\[_*#]|``", re.DOTALL)
_BLOCK_MARKUP = re.compile(r"^[ \t]*(?:[-*+#>=|]|___|<!--|```|~~~|\[.*\]:)", re.MULTILINE)
# Fences, link definitions and HTML may reach across a blank line.
_SPANS_PARAGRAPHS = re.compile(r"```|~~~|\]:|</|<!--")
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_WORD = re.compile(r"\w+")
_FILLERS = {"a", "an", "the", "for", "of", "in"}
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bex)(?<!\bEx)[.!?][\"')]?(?=\s+[^\sa-z]|\s*$)|[。！？]"  # noqa: RUF001
)


@lru_cache(maxsize=8192)
def clean(text: str) -> str:
    """Remove the markup and link targets that cost tokens and tell a model nothing.

    The result is one line, and one more for each item of a list.
    """
    text = unicodedata.normalize("NFC", _CONTROL.sub("", text.replace("\r\n", "\n")))
    pieces = [text] if _SPANS_PARAGRAPHS.search(text) else _BLANK_LINE.split(text)
    cleaned = " ".join(filter(None, map(_cleaned, pieces))).replace(" \n", "\n").strip()
    if cleaned.startswith("- ") and text.startswith(("* ", "+ ")) and "\n" not in cleaned:
        return text[0] + cleaned[1:]  # "* matches all" is not a list of one item.
    return cleaned


@lru_cache(maxsize=8192)  # Documents repeat whole paragraphs.
def _cleaned(text: str) -> str:
    """Clean one paragraph. The Markdown parser is slow, so it runs only if there may be markup."""
    has_blocks = bool(_BLOCK_MARKUP.search(text))
    if not has_blocks and not _INLINE_MARKUP.search(_CODE_SPAN.sub("`", text)):
        return " ".join(text.split())
    from toolcast_gen.text import markdown

    return markdown.to_text(text, has_blocks=has_blocks or "\n\n" in text)


def first_sentence(text: str) -> str:
    end = _SENTENCE_END.search(text)
    return text[: end.end()] if end else text


def split_sentences(text: str) -> list[str]:
    """Return the sentences of a text. There is always at least one."""
    ends = [end.end() for end in _SENTENCE_END.finditer(text)]
    pieces = (text[start:end].strip() for start, end in pairwise([0, *ends, len(text)]))
    return [piece for piece in pieces if piece] or [""]


def repeats(text: str, other: str) -> bool:
    """Say whether `other` has every significant word of `text`, ignoring a plural ending."""
    present = set(_WORD.findall(other.lower()))
    return all(
        {word, f"{word}s", f"{word}es", word.removesuffix("s")} & present
        for word in _WORD.findall(text.lower())
        if word not in _FILLERS
    )


def truncated(text: str, limit: int) -> str:
    """Cut a text to `limit` characters, after a sentence if possible and otherwise at a word."""
    if len(text) <= limit:
        return text
    ends = [end.end() for end in _SENTENCE_END.finditer(text, 0, limit + 2) if end.end() <= limit]
    return text[: ends[-1]] if ends else text[: limit - 1].rsplit(" ", 1)[0].rstrip(".,") + "…"


def join_sentences(*texts: str) -> str:
    """Join the texts that are not empty, adding a full stop between them where one is missing."""
    *leading, last = [*filter(None, texts)] or [""]
    if not leading:
        return last
    ended = (text if text.rstrip("\"')")[-1:] in ".!?:。…" else f"{text}." for text in leading)
    return " ".join([*ended, last])
