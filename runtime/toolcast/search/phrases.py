"""Learns an API's phrases from its tools, to connect the ways in which one can be written."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from toolcast.search.actions import is_verb
from toolcast.search.words import STOP_WORDS, singular

_LONGEST_PHRASE = 3
_MIN_USES_FOR_INITIALS = 3
_ABBREVIATION = slice(4, 8)  # How many letters one may have.
# Capitals, or letters with no vowel, which are unlikely to be a word.
_INITIALS = re.compile(r"\b([A-Z]{2,3})s?\b|\b([b-df-hj-np-tv-z]{2,3}?)s?\b")


class Phrases:
    """Finds, for example, that `configmap` is `config map` and that `PR` is `pull request`."""

    def __init__(self, titles: Iterable[Sequence[str]]) -> None:
        """Each title is the words of a tool's name or summary."""
        uses: Counter[tuple[str, ...]] = Counter()
        self._words: set[str] = set()
        for title in titles:
            words = [singular(word) for word in title]
            self._words.update(words)
            uses.update(_phrases_in(words))
        self._by_joined: dict[str, tuple[str, ...]] = {}
        self._by_initials: dict[str, tuple[str, ...]] = {}
        for phrase, count in uses.most_common():
            self._by_joined.setdefault("".join(phrase), phrase)
            if count >= _MIN_USES_FOR_INITIALS and not is_verb(phrase[0]):
                self._by_initials.setdefault("".join(word[0] for word in phrase), phrase)

    def split(self, words: Iterable[str]) -> list[str]:
        """Return the words, with each one that is a joined phrase replaced by its parts."""
        return [part for word in words for part in self._by_joined.get(singular(word), [word])]

    def other_spellings(self, words: Sequence[str]) -> list[str]:
        """Return the API's words that join some of these or abbreviate one, as `repo` does."""
        joined = [singular("".join(phrase)) for phrase in _phrases_in(words)]
        starts = [word[:end] for word in words for end in range(len(word) - 2)[_ABBREVIATION]]
        return [word for word in [*joined, *starts] if word in self._words]

    def spelled_out(self, query: str) -> str:
        """Return the query, with a phrase in place of any initials that the API does not use."""

        def replacement(match: re.Match[str]) -> str:
            initials = (match[1] or match[2]).lower()
            is_word = initials in self._words or match[0].lower() in STOP_WORDS
            phrase = None if is_word else self._by_initials.get(initials)
            return " ".join([initials, *phrase]) if phrase else match[0]

        return _INITIALS.sub(replacement, query)


def _phrases_in(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for start in range(len(words)):
        for end in range(start + 2, min(start + _LONGEST_PHRASE, len(words)) + 1):
            phrase = tuple(words[start:end])
            if STOP_WORDS.isdisjoint(phrase) and "".join(phrase).isascii():
                yield phrase
