"""Shortens a description without losing the units and formats that a value must be given in."""

import re
from functools import lru_cache

from toolcast_gen.text import prose

_UNIT = (
    r"(?:(?:(?:milli|micro|nano)?second|minute|hour|day|week|month|year|(?:kilo|mega|giga|kibi|mebi"
    r"|gibi)?byte|bit|pixel|(?:kilo|centi|milli)?met(?:er|re)|mile|(?:kilo)?gram|ounce|pound|degree"
    r"|radian|dollar|euro|micro|millicore|token|lit(?:er|re))s|inches|feet|ms|secs?|[kmgt]i?b|px"
    r"|k[gm]|[cm]m|kwh|usd|eur|hz|celsius|fahrenheit|kelvin)"
)
_PHRASES = [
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
_UNIT_OR_FORMAT = re.compile(rf"(?<![/-])\b(?:{'|'.join(_PHRASES)})\b", re.IGNORECASE)
_CODE_SPAN = re.compile(r"`[^`]{1,120}`")
_CLAUSE_END = re.compile(r"(?<=[,;]) | (?=\(|- |— )|\n")
_MAX_EXTRA_SENTENCES = 2
_MAX_EXTRA_LENGTH = 200


def summary(text: str) -> str:
    """Return the first sentence, and the later ones that add a unit or a format."""
    first, extras = _essentials(text)
    return " ".join([first, *(_around_unit(extra, _MAX_EXTRA_LENGTH) for extra in extras)])


@lru_cache(maxsize=16_384)
def shortened(text: str, length: int) -> str:
    """Cut a text to about `length` characters. Its units and formats stay, even at length 0."""
    if len(text) <= length:
        return text
    start = prose.truncated(text, length) if length else ""
    first, extras = _essentials(text)
    lost = [sentence for sentence in (first, *extras) if _units(sentence) - _units(start)]
    if lost and lost[0] == first and len(first) <= 2 * length:
        start, lost = first, lost[1:]
    return " ".join(filter(None, [start, *(_around_unit(sentence, length) for sentence in lost)]))


@lru_cache(maxsize=8192)
def _essentials(text: str) -> tuple[str, tuple[str, ...]]:
    """Return the first sentence, and later ones that each add a unit or a format."""
    first, *rest = prose.split_sentences(text)
    kept = [first]
    for sentence in filter(_units, rest):
        if _units(sentence).difference(*map(_units, kept)):
            kept.append(sentence)
    return first, tuple(kept[1 : 1 + _MAX_EXTRA_SENTENCES])


@lru_cache(maxsize=16_384)  # The search is slow, and documents repeat whole sentences.
def _units(text: str) -> frozenset[str]:
    return frozenset(found.lower() for found in _UNIT_OR_FORMAT.findall(text))


def _around_unit(sentence: str, length: int) -> str:
    """Return a sentence, or if it is too long only its clauses that give a unit or a format."""
    if len(sentence) <= length:
        return sentence
    clauses = []
    protected = _CODE_SPAN.sub(lambda code: code[0].replace(" ", "\0"), sentence)  # Never cut.
    for clause in _CLAUSE_END.split(protected):
        if found := _UNIT_OR_FORMAT.search(clause):
            start = clause.rfind(" ", 0, max(found.start() - 40, 0)) + 1
            end = clause.find(" ", found.end() + 50)
            words = clause[start : end if end > 0 else None].strip("(,;. ")
            clauses.append(words if "(" in words else words.replace(")", ""))
    text = ", ".join(clauses[:3]).replace("\0", " ")
    return f"{'' if sentence.startswith(text[:10]) else '…'}{text}." if text else sentence
