"""Cleans a source's descriptions of markup. `toolcast.prose` cuts and joins them."""

import re
import unicodedata
from functools import lru_cache

from toolcast.prose import first_sentence as first_sentence
from toolcast.prose import truncated as truncated

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_CODE_SPAN = re.compile(r"`[^`\n]+`")
_INLINE_MARKUP = re.compile(r"\]\(|<[A-Za-z/!]|&#?\w+;|\*.*\*|\b_|\\[_*#]|``", re.DOTALL)
_BLOCK_MARKUP = re.compile(r"^[ \t]*(?:[-*+#>=|]|___|<!--|```|~~~|\[.*\]:)", re.MULTILINE)
# Fences, link definitions and HTML may reach across a blank line.
_SPANS_PARAGRAPHS = re.compile(r"```|~~~|\]:|</|<!--")
_BLANK_LINE = re.compile(r"\n[ \t]*\n")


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
