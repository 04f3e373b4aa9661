"""Renders the Markdown and HTML in a description as the plain text that a model needs.

Descriptions are often not meant as Markdown at all. So where CommonMark would read code or
mathematics as markup (`a*b*c`, `a<b and c>d`, `handlers[name](args)`), the text is kept as written.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_CODE_SPAN = re.compile(r"`[^`\n]+`")
_INLINE_MARKUP = re.compile(r"\]\(|<[A-Za-z/!]|&#?\w+;|\*.*\*|\b_|\\[_*#]|``", re.DOTALL)
_BLOCK_MARKUP = re.compile(r"^[ \t]*(?:[-*+#>=|]|___|<!--|```|~~~|\[.*\]:)", re.MULTILINE)
# Fences, link definitions and HTML may reach across a blank line.
_SPANS_PARAGRAPHS = re.compile(r"```|~~~|\]:|</|<!--")
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
# Control characters, which the input never has, mark links and list items while we render.
_LINK_START, _LINK_END, _ITEM = "\x02", "\x03", "\x04"
_LINK = f'"?{_LINK_START}[^{_LINK_END}]*{_LINK_END}[.,]?"?'
_LINKS = rf"{_LINK}(?:,? (?:and |or )?{_LINK})*"
_MORE = (
    r"(?:for (?:more|further|additional|information|details|(?:a|the)(?: \w+)? list)|to learn)\b"
)
_SEE = r"(?:please )?(?:see|refer to|visit|read)(?: the| our)?"
# A sentence that only points at a link is useless without the link's target.
_SEE_LINK = re.compile(
    r'(?:^|(?<=[.!?)"] ))'
    rf"(?:{_MORE}[^.\n{_LINK_START}]{{0,120}}? {_SEE} {_LINKS}"
    rf"|{_SEE} {_LINKS} {_MORE}[\w ]{{0,60}})"
    r'(?: in the [\w ]{1,40})?(?:\.|(?<=\.)|(?<=\.")|$)(?=\s|$)',
    re.IGNORECASE | re.MULTILINE,
)
_TAG = re.compile(r"<(?P<closes>/?)(?P<name>\w+)(?P<attributes>\s[^>]*)?/?>")
_TAG_TEXTS = {
    **dict.fromkeys(["a", "b", "em", "i", "small", "span", "strong", "u"], ""),
    **dict.fromkeys(["blockquote", "details", "div", "pre", "sub", "summary", "sup"], " "),
    **dict.fromkeys(["br", "hr", "img", "p", "h1", "h2", "h3", "h4", "h5", "h6"], " "),
    **dict.fromkeys(["dd", "dl", "dt", "ol", "ul", "table", "tbody", "td", "th", "thead"], " "),
    "tr": " ",
    "code": "`",
    "tt": "`",
    "li": _ITEM,
}
_NEED_NO_END_TAG = {"br", "hr", "img", "p", "li", "ul", "ol", "dd", "dt", "td", "th", "tr"}
_TABLE_RULE = re.compile(r"[-|:=_ ]{3,}")
_INDENTED_BULLET = re.compile(r"\n[-*+] +")  # CommonMark reads it as more of the same paragraph.
_WILDCARD_EDGE = re.compile(r"""^(?:[/.,\]]|['"]\W)|(?:[/\[(=]|[\s(\[]['"])$""")
_ALERT = re.compile(r"^\[!([A-Z]+)\]")
_ADDRESS = re.compile(r"https?:|mailto:|[/#]")


@lru_cache(maxsize=8192)
def clean(text: str) -> str:
    """Remove the markup and link targets that cost tokens and tell a model nothing.

    The result is one line, and one more for each item of a list.
    """
    text = unicodedata.normalize("NFC", _CONTROL.sub("", text.replace("\r\n", "\n")))
    pieces = [text] if _SPANS_PARAGRAPHS.search(text) else _BLANK_LINE.split(text)
    cleaned = " ".join(filter(None, map(_clean_paragraph, pieces))).replace(" \n", "\n").strip()
    if cleaned.startswith("- ") and text.startswith(("* ", "+ ")) and "\n" not in cleaned:
        return text[0] + cleaned[1:]  # "* matches all" is not a list of one item.
    return cleaned


@lru_cache(maxsize=8192)  # Documents repeat whole paragraphs.
def _clean_paragraph(text: str) -> str:
    """Clean one paragraph. The Markdown parser is slow, so it runs only if there may be markup."""
    has_blocks = bool(_BLOCK_MARKUP.search(text))
    if not has_blocks and not _INLINE_MARKUP.search(_CODE_SPAN.sub("`", text)):
        return " ".join(text.split())
    tokens = _parser().parse(text) if has_blocks or "\n\n" in text else _parser().parseInline(text)
    text = "\n".join(_blocks(tokens, text))
    if _LINK_START in text:
        text = _SEE_LINK.sub("", text).replace(_LINK_START, "").replace(_LINK_END, "")
    return "\n- ".join(" ".join(item.split()) for item in text.split(_ITEM))


@cache
def _parser() -> MarkdownIt:
    """Return a CommonMark parser with our exceptions. Plain descriptions never need its import."""
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock, blockquote, html_block

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            """A bare word in parentheses is more often an argument than an address."""
            return not re.fullmatch(r"\w+", url)

        def normalizeLink(self, url: str) -> str:
            return url

    def quote_unless_comparison(state: StateBlock, start: int, end: int, silent: bool) -> bool:
        first = state.bMarks[start] + state.tShift[start]
        is_comparison = re.match(r">(=|\d| \d+(?![\d.]))", state.src[first : first + 12])
        return not is_comparison and blockquote(state, start, end, silent)

    def comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
        """Only a comment is an HTML block, since the text inside other tags is still Markdown."""
        is_comment = state.src.startswith("<!--", state.bMarks[start] + state.tShift[start])
        return is_comment and html_block(state, start, end, silent)

    # Indented text is prose here. Without `text_join`, an escape stays a token of its own.
    parser = Parser("commonmark", {"maxNesting": 100}).disable(["code", "autolink", "text_join"])
    parser.block.ruler.at("html_block", comment, {"alt": ["paragraph"]})
    interrupted = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.at("blockquote", quote_unless_comparison, {"alt": interrupted})
    return parser


def _blocks(tokens: Sequence[Token], source: str) -> Iterator[str]:
    for index, token in enumerate(tokens):
        if token.type == "inline":
            text = _inline(token.children or (), source)
            text = _ALERT.sub(lambda alert: f"{alert[1].capitalize()}:", text)
            opening = tokens[index - 1]
            yield _heading(text, opening.markup) if opening.type == "heading_open" else text
        elif token.type == "html_block":
            _, end, after = token.content.partition("-->")
            yield from _blocks(_parser().parseInline(after if end else token.content), source)
        elif token.type == "fence":
            language = "" if re.fullmatch(r"\s*[\w+-]*\s*", token.info) else token.info
            yield _code(f"{language} {token.content}".strip())
        elif token.type == "list_item_open":
            yield token.info + token.markup if token.info else _ITEM


def _heading(text: str, markup: str) -> str:
    if markup == "#" and text.startswith("of "):  # "# of items" is a count.
        return f"# {text}"
    return f"{text.rstrip(' .:')}:"


def _code(text: str) -> str:
    return f"``{text}``" if "`" in text else f"`{text}`"


def _inline(tokens: Sequence[Token], source: str) -> str:
    text = ""
    opened: list[tuple[Token, int]] = []  # Each open link or emphasis, and where its text starts.
    for token in tokens:
        if token.nesting == 1:
            opened.append((token, len(text)))
        elif token.nesting == -1:
            opening, start = opened.pop()
            render = _link if opening.type == "link_open" else _emphasis
            text = text[:start] + render(opening, text[start:], text[start - 1 : start])
        else:
            text += _leaf(token, source)
    lines = (line for line in text.split("\n") if not _TABLE_RULE.fullmatch(line))
    return _INDENTED_BULLET.sub(_ITEM, "\n".join(lines))


def _link(opening: Token, text: str, before: str) -> str:
    target = str(opening.attrs["href"])
    is_call = re.match(r"[\w\])]", before, re.ASCII) and not _ADDRESS.match(target)
    return f"[{text}]({target})" if is_call else f"{_LINK_START}{text}{_LINK_END}"


def _emphasis(opening: Token, text: str, before: str) -> str:
    """Drop the marks around a phrase. Keep them in `a*b*c`, `/*/x/*`, `'*' or '*'`, `__init__`."""
    marks = opening.markup
    is_inside_a_word = re.match(r"[\w/*=\\\[\])]", before, re.ASCII)
    is_special_name = marks == "__" and text.isidentifier() and text.islower()
    is_literal = is_inside_a_word or is_special_name or _WILDCARD_EDGE.search(text)
    return f"{marks}{text}{marks}" if is_literal else text


def _leaf(token: Token, source: str) -> str:
    match token.type:
        case "softbreak" | "hardbreak":
            return "\n"
        case "code_inline":
            return _code(token.content)
        case "html_inline":
            return _html(token.content, source)
        case "text" if "={" in token.content:  # MDX writes attributes that are not valid HTML.
            return _TAG.sub(lambda tag: _html(tag[0], source), token.content)
        case "image":
            return ""
        case "text_special" if token.info == "escape" and token.content not in "_*#":
            return token.markup  # The backslash of `\.` belongs to a regular expression.
    return token.content


def _html(written: str, source: str) -> str:
    """Replace a real HTML tag. Keep what only looks like one, such as `<name>` or `<b and c>`."""
    if written.startswith("<!--"):
        return ""
    tag = _TAG.fullmatch(written)
    if not tag or (name := tag["name"].lower()) not in _TAG_TEXTS:
        return written
    if tag["closes"]:
        return " " if name == "li" else _TAG_TEXTS[name]
    if attributes := (tag["attributes"] or "").strip("/ \n"):
        is_real = bool(re.match(r"[\w-]+=|open$", attributes))
    else:
        is_real = name in _NEED_NO_END_TAG or f"</{tag['name']}>" in source
    return _TAG_TEXTS[name] if is_real else written
