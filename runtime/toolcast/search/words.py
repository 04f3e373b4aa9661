"""Splits names, descriptions and queries into words that can be compared."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from toolcast import names

ROOT_LETTERS = 6
STOP_WORDS = frozenset(
    "a about an and any are as at be been but by can could did do does for from give had has have "
    "how i if in into is it its let like me my need of on or our please s should so some tell than "
    "that the their them then there these this to us using want was we were what when where which "
    "who why will with would you your".split()
)
FILLER_WORDS = frozenset(["detail", "details", "info", "information"])  # As in "get order details".

_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_CJK = f"{_HAN}\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3"  # Han, kana and Hangul.
_TOKEN = re.compile(rf"([{_CJK}]+)|[^\W_{_CJK}]+")
_HAN_CHARACTER = re.compile(f"[{_HAN}]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|(?<=[\u3002\uff01\uff1f])")


def sentences_of(text: str) -> Iterator[str]:
    """Yield a text's sentences, each on one line."""
    return filter(None, (" ".join(sentence.split()) for sentence in _SENTENCE_END.split(text)))


def words_of(text: str) -> list[str]:
    """Return a text's words in lower case, without numbers.

    Chinese and Japanese have no spaces, and Korean joins particles to its words. In these
    languages every pair of neighbouring characters counts as a word, as does each Han character.
    """
    words: list[str] = []
    for token in _TOKEN.finditer(unicodedata.normalize("NFKC", text)):
        if run := token[1]:
            words += [*map("".join, pairwise(run)), *_HAN_CHARACTER.findall(run)] or [run]
        else:
            word = token[0]
            is_one_word = word.isupper() or word[1:].islower()  # As `2FA` and `K8s` are.
            parts = [word] if is_one_word else names.words(word)
            words += [part.casefold() for part in parts if not part.isdigit()]
    return words


def singular(word: str) -> str:
    """Return the singular of a regular English plural, and any other word as it is."""
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    return word[:-2] if word.endswith(("sses", "tuses", "xes", "ches", "shes")) else word[:-1]


def is_plural(word: str) -> bool:
    return singular(word) != word


def roots_of(words: Iterable[str]) -> frozenset[str]:
    """Return the words' beginnings, which `approve` and `approvals` share, without stop words."""
    return frozenset(_root(word) for word in words if word not in STOP_WORDS)


@lru_cache(maxsize=4096)
def _root(word: str) -> str:
    return singular(word)[:ROOT_LETTERS].removesuffix("e")
