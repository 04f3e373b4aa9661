"""Splits, joins and shortens descriptions.

A shortened description keeps what a caller would get wrong without it: the unit or the format of a
value, and a warning that something is replaced or deleted. Both are found by English phrases.
"""

import re
from functools import lru_cache
from itertools import pairwise

_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bex)(?<!\bEx)[.!?][\"')]?(?=\s+[^\sa-z]|\s*$)|[。！？]"  # noqa: RUF001
)
_WORD = re.compile(r"\w+")
_FILLERS = {"a", "an", "the", "for", "of", "in"}
_CODE_SPAN = re.compile(r"`[^`]{1,120}`")
_CLAUSE_END = re.compile(r"(?<=[,;]) | (?=\(|- |— )|\n")

_UNIT = (
    r"(?:(?:(?:milli|micro|nano)?second|minute|hour|day|week|month|year|(?:kilo|mega|giga|kibi|mebi"
    r"|gibi)?byte|bit|pixel|(?:kilo|centi|milli)?met(?:er|re)|mile|(?:kilo)?gram|ounce|pound|degree"
    r"|radian|dollar|euro|micro|millicore|token|lit(?:er|re))s|inches|feet|ms|secs?|[kmgt]i?b|px"
    r"|k[gm]|[cm]m|kwh|usd|eur|hz|celsius|fahrenheit|kelvin)"
)
_UNITS_AND_FORMATS = [
    # Units.
    rf"(?:in|as|number of|units?(?: is| are|:)) (?:whole )?{_UNIT}",
    rf"(?:^|(?<=\()){_UNIT}(?= since| until|[.)])",
    rf"(?:defaults?|minimum|maximum)(?: \w+){{0,5}} [\d.,]+ ?{_UNIT}",
    r"(?:measured|expressed|denominated) (?:in|as) \w+",
    r"cents|pence|basis points|percent(?:age)?",
    r"(?:smallest|minor|lowest) (?:\w+ )?(?:units?|denomination)",
    # Times.
    r"epoch|utc|unix ?time(?:stamp)?|yyyy|hh:mm|iana time ?zone|cron",
    # Standards and encodings.
    r"iso[- ]?\d{3,4}|rfc[- ]?(?:3339|2822|1123)|e\.164|bcp[- ]?47|cidr|pem|an? uuid",
    r"(?:two|three|[23])[- ]letter|iso (?:country|currency|language|date|week|duration)",
    r"base ?64(?:url)?|hex(?:adecimal)?|(?:url|json)[- ]encoded|(?:in|as|supports?) markdown",
    r"(?:comma|space|semicolon|pipe)[- ](?:separated|delimited)|separated by \w+",
    # Any other format. "In a structured format" names none.
    r"(?:in|of|uses?|using|has|with|follows?) (?!an? (?-i:[a-z]+ ))(?:\S+ ){1,3}format",
    r"format(?= is| must| should|:)|formatted(?= as| like| `)|(?:in|of) the form(?!\.)",
]
# The two long patterns are compiled on first use. Dispatching a call needs neither.
_UNIT_OR_FORMAT = rf"(?i)(?<![/-])\b(?:{'|'.join(_UNITS_AND_FORMATS)})\b"

_LOSE = r"delete|remove|clear|erase|discard|purge|destroy|wipe|unset|reset|drop|revoke|lose"
_LOST = r"deleted|removed|cleared|erased|discarded|purged|destroyed|wiped|reset|dropped|lost|unset"
_WARNINGS = [
    rf"(?:{_LOSE}|replace)s(?! (?:of|is|are|for)\b)|overwrit(?:e|es|ing|ten)",
    rf"(?:will|would|also|permanently|(?:this|it) (?:may|can))(?: \w+ly)? (?:{_LOSE}|replace)",
    rf"(?:is|are|gets?|(?:will|would|may)(?: also| all)? be)(?: \w+ly| also| all| then| being)? "
    rf"(?:{_LOST}|replaced|emptied)",
    rf"(?:causes?|results? in)\b[^.]{{0,60}}\b(?:to be (?:{_LOST})|deletion|removal|loss)",
    r"(?:existing|previous|old)\b[^.]{0,40}\b(?:not (?:kept|preserved|retained)|overridden)",
    r"(?:supersedes|overrides) (?:the|all|any) (?:existing|stored|previous)|lose access",
    r"(?:omit\w*|leave out|left out)\b[^.]{0,30}\b(?:reverts? to|(?:is|are|be) set to null)",
    r"(?:replac|overrid|delet|remov|clear)(?:e|es|s|ing)? (?:the |an? |its |your )?"
    r"(?:all|any|every|existing|current|previous|entire|whole)",
    r"to [_*]*replace[_*]* (?:the|this|its)",
    rf"(?:empty|null|omit\w*)\b[^.]{{0,60}}\bto (?:{_LOSE})",
    r"(?:full|complete) replacement|irreversibl[ey]|destructive|data loss|is permanent",
    r"not reversible|no undo|permanent (?:deletion|removal)|cascades? to",
    r"(?:cannot|can not|can.t) be (?:undone|recovered|restored|reversed)",
]
_WARNING = rf"(?i)(?<!not )(?<!never )(?<!n't )(?<![/-])\b(?:{'|'.join(_WARNINGS)})\b"
# "This field will be removed in a future release" is about the API, and not about anyone's data.
_ABOUT_THE_API = re.compile(r"deprecat|\b(?:future|next|later) (?:\w+ )?(?:release|version)", re.I)

_MAX_UNIT_SENTENCES = 2  # After the first sentence.
_MAX_UNIT_LENGTH = 200  # Of a longer sentence, only the clauses that matter are kept.
_MAX_WARNING_LENGTH = 400


def first_sentence(text: str) -> str:
    end = _SENTENCE_END.search(text)
    return text[: end.end()] if end else text


def split_sentences(text: str) -> list[str]:
    """Return the sentences of a text. There is always at least one."""
    ends = [end.end() for end in _SENTENCE_END.finditer(text)]
    pieces = (text[start:end].strip() for start, end in pairwise([0, *ends, len(text)]))
    return [piece for piece in pieces if piece] or [""]


def join_sentences(*texts: str) -> str:
    """Join the texts that are not empty, adding a full stop between them where one is missing."""
    *leading, last = [*filter(None, texts)] or [""]
    if not leading:
        return last
    ended = (text if text.rstrip("\"')")[-1:] in ".!?:。…" else f"{text}." for text in leading)
    return " ".join([*ended, last])


def cut_at_sentence(text: str, limit: int) -> str:
    """Cut a text to `limit` characters, after a sentence if possible and otherwise at a word."""
    if len(text) <= limit:
        return text
    ends = [end.end() for end in _SENTENCE_END.finditer(text, 0, limit + 2) if end.end() <= limit]
    return text[: ends[-1]] if ends else text[: limit - 1].rsplit(" ", 1)[0].rstrip(".,") + "…"


def excerpt(text: str, length: int = 80) -> str:
    """Return the start of a text, with an ellipsis if there is more. Errors quote by it."""
    return text if len(text) <= length else f"{text[:length]}…"


def repeats(text: str, other: str) -> bool:
    """Say whether `other` has every significant word of `text`, ignoring a plural ending."""
    present = set(_WORD.findall(other.lower()))
    return all(
        {word, f"{word}s", f"{word}es", word.removesuffix("s")} & present
        for word in _WORD.findall(text.lower())
        if word not in _FILLERS
    )


def is_essential(sentence: str) -> bool:
    """Say whether a sentence gives a unit or a format, or warns of replacing or deleting."""
    return bool(_units(sentence)) or is_warning(sentence)


@lru_cache(maxsize=16_384)
def unit_in(text: str) -> str:
    """Return the words of a text that give a unit or a format, such as `in cents`."""
    found = (words for words in re.findall(_UNIT_OR_FORMAT, text) if not words.endswith(" the"))
    return " ".join([*dict.fromkeys(found)][:2]).lower()


@lru_cache(maxsize=16_384)  # The search is slow, and documents repeat whole sentences.
def is_warning(sentence: str) -> bool:
    """Say whether a sentence warns that a call replaces or deletes something."""
    return bool(re.search(_WARNING, sentence)) and not _ABOUT_THE_API.search(sentence)


@lru_cache(maxsize=8192)
def warnings_in(text: str) -> tuple[str, ...]:
    """Return a text's warnings. A very long one is cut to the clauses that warn."""
    found = dict.fromkeys(filter(is_warning, split_sentences(text)))
    return tuple(_essential_clauses(sentence, 0) for sentence in found)


def summary(text: str) -> str:
    """Return the first sentence, and the later ones that add a unit, a format or a warning."""
    first, later = _essentials(text)
    return " ".join(
        [first, *(_essential_clauses(sentence, _MAX_UNIT_LENGTH) for sentence in later)]
    )


@lru_cache(maxsize=16_384)
def shorten_keeping_essentials(text: str, length: int) -> str:
    """Cut a text to about `length` characters. Its units and warnings stay, even at length 0."""
    if len(text) <= length:
        return text
    start = cut_at_sentence(text, length) if length else ""
    first, later = _essentials(text)
    lost = [
        sentence
        for sentence in (first, *later)
        if _units(sentence) - _units(start) or (is_warning(sentence) and sentence not in start)
    ]
    if lost and lost[0] == first and _essential_clauses(first, 2 * length) == first:
        start, lost = first, lost[1:]
    return " ".join(
        filter(None, [start, *(_essential_clauses(sentence, length) for sentence in lost)])
    )


def cut_keeping_warnings(text: str, limit: int) -> str:
    """Cut a text to at most `limit` characters, giving up other sentences before its warnings."""
    if len(text) <= limit:
        return text
    for room in range(limit, limit // 4, -max(limit // 16, 1)):
        start = cut_at_sentence(text, room)
        kept = " ".join([start, *(lost for lost in warnings_in(text) if lost not in start)])
        if len(kept) <= limit:
            break
    return cut_at_sentence(kept, limit)


@lru_cache(maxsize=8192)
def _essentials(text: str) -> tuple[str, tuple[str, ...]]:
    """Return the first sentence, and the later ones that warn or that add a unit or a format."""
    first, *rest = split_sentences(text)
    with_units = [first]
    for sentence in filter(_units, rest):
        if _units(sentence).difference(*map(_units, with_units)):
            with_units.append(sentence)
    wanted = {*with_units[1 : 1 + _MAX_UNIT_SENTENCES], *filter(is_warning, rest)} - {first}
    return first, tuple(sentence for sentence in dict.fromkeys(rest) if sentence in wanted)


@lru_cache(maxsize=16_384)
def _units(text: str) -> frozenset[str]:
    return frozenset(found.lower() for found in re.findall(_UNIT_OR_FORMAT, text))


def _essential_clauses(sentence: str, length: int) -> str:
    """Return an essential sentence, or if it is too long only the clauses that make it so."""
    warns = is_warning(sentence)
    if len(sentence) <= (max(length, _MAX_WARNING_LENGTH) if warns else length):
        return sentence
    clauses = []
    protected = _CODE_SPAN.sub(lambda code: code[0].replace(" ", "\0"), sentence)  # Never cut.
    for clause in _CLAUSE_END.split(protected):
        if found := (warns and re.search(_WARNING, clause)) or re.search(_UNIT_OR_FORMAT, clause):
            start = clause.rfind(" ", 0, max(found.start() - 40, 0)) + 1
            end = clause.find(" ", found.end() + 50)
            words = clause[start : end if end > 0 else None].strip("(,;. ")
            clauses.append(words if "(" in words else words.replace(")", ""))
    text = ", ".join(clauses[:3]).replace("\0", " ")
    return f"{'' if sentence.startswith(text[:10]) else '…'}{text}." if text else sentence
