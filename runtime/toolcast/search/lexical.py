"""Ranks tools by the words of a query.

SQLite's FTS5 finds the candidates and scores them with BM25, which cannot tell `create project`
from `create project category`, nor match `remove` to a DELETE. So for a short query a tool gains
further points for performing the action asked for, and for being about nothing but the query.
"""

import math
import sqlite3
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence

from toolcast.search import actions
from toolcast.search.entry import SearchEntry
from toolcast.search.phrases import Phrases
from toolcast.search.words import FILLER_WORDS, ROOT_LETTERS, STOP_WORDS, roots_of, words_of

# BM25 marks down a long row, which would bury a tool with many arguments. So each view of a tool
# is a table of its own, and their scores add up.
_VIEW_WEIGHTS = {"name": 0.5, "headline": 0.5, "everything": 1.0}
_TITLE_WEIGHT = 0.6  # For each of the two further scores. The best BM25 score counts as 1.
_MAX_TITLE_WORDS = 7  # A longer query is a sentence, whose words mostly describe values.
_MAX_QUERY_WORDS = 200


class LexicalIndex:
    """The words of a set of tools. It is safe to share between threads."""

    def __init__(self, entries: Sequence[SearchEntry]) -> None:
        self._lock = threading.Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._entries = {entry.name: entry for entry in entries}
        self._phrases = Phrases(words for e in entries for words in (e.name_words, e.summary_words))
        self._titles = {entry.name: self._titles_of(entry) for entry in entries}
        self._subjects = {
            entry.name: roots_of(entry.tag_words).union(*self._titles[entry.name])
            for entry in entries
        }
        uses = Counter(root for subject in self._subjects.values() for root in subject)
        self._rarity = {root: math.log((len(entries) + 1) / count) for root, count in uses.items()}
        views = {entry.name: self._views_of(entry) for entry in entries}
        for view in _VIEW_WEIGHTS:
            self._database.execute(
                f"CREATE VIRTUAL TABLE {view} USING fts5(text, tool UNINDEXED, tokenize=porter)"
            )
            rows = ((" ".join(_terms(words[view])), tool) for tool, words in views.items())
            self._database.executemany(f"INSERT INTO {view} VALUES (?, ?)", rows)

    def __del__(self) -> None:
        self._database.close()

    def scores(self, query: str) -> dict[str, float]:
        """Return a positive score for each tool that shares a word with the query."""
        written = words_of(self._phrases.spelled_out(query))[:_MAX_QUERY_WORDS]
        words = [word for word in written if word not in STOP_WORDS] or written
        parts = self._phrases.split(words)
        mentioned = [*words, *parts, *self._phrases.other_spellings(written)]
        scores = self._bm25(mentioned)
        if len(query.split()) > _MAX_TITLE_WORDS:
            return scores
        action = actions.action_asked(written)
        wanted = _noun_roots(parts) or roots_of(parts)
        mentioned_roots = roots_of(mentioned)
        for name in scores:
            # The further points count only as far as the tool is about what the query names.
            # An abbreviation, such as `repo`, stands for the word that starts with it.
            shared = tuple(self._subjects[name] & mentioned_roots)
            found = (root.startswith(shared) for root in wanted)
            relevance = sum(found) / max(len(wanted), 1)
            agreement = actions.agreement(action, self._entries[name].actions)
            if action in actions.READING and self._entries[name].writes_by_its_method:
                agreement /= 2  # It may be named like a read, but a real read is the safer guess.
            focus = self._focus(name, mentioned_roots)
            scores[name] += _TITLE_WEIGHT * relevance * (agreement + focus)
        return scores

    def _bm25(self, words: list[str]) -> dict[str, float]:
        """Return the score of each tool that has any of the words, scaled so that the best is 1."""
        if not words:
            return {}
        any_term = " OR ".join(f'"{term}"' for term in dict.fromkeys(_terms(words)))
        scores: dict[str, float] = defaultdict(float)
        with self._lock:
            for view, weight in _VIEW_WEIGHTS.items():
                matches = f"SELECT tool, rank FROM {view} WHERE {view} MATCH ?"
                for name, rank in self._database.execute(matches, [any_term]):
                    scores[name] -= weight * rank  # A better match has a more negative rank.
        best = max(scores.values(), default=1)
        return {name: score / best for name, score in scores.items()}

    def _focus(self, name: str, mentioned: frozenset[str]) -> float:
        """Return how much of a tool's titles the query mentions, from 0 to 1."""

        def weight(roots: frozenset[str]) -> float:
            return math.fsum(self._rarity[root] for root in roots)

        shares = [weight(title & mentioned) / weight(title) for title in self._titles[name]]
        return sum(shares) / max(len(shares), 1)

    def _titles_of(self, entry: SearchEntry) -> list[frozenset[str]]:
        """Return what a tool acts on, according to its name, summary, path and last segment."""
        segments = [words for words in entry.segment_words if words]
        sentences = map(self._phrases.split, [entry.name_words, entry.summary_words])
        titles = [_noun_roots(words) for words in sentences]
        for words in map(self._phrases.split, [entry.path_words, *segments[-1:]]):
            # In a path only the last word can be a verb, as in `/orders/{id}/cancel`.
            titles.append(roots_of(words[:-1]) | _noun_roots(words[-1:]))
        return [title for title in titles if title]

    def _views_of(self, entry: SearchEntry) -> dict[str, list[str]]:
        """Return a tool's words for each table of the index."""
        headline = [*entry.name_words, *entry.summary_words]
        # The path and the tags mostly repeat the headline, and that must not count twice.
        known = roots_of(headline)
        route = dict.fromkeys([*self._phrases.split(entry.path_words), *entry.tag_words])
        added = [word for word in route if not roots_of([word]) <= known]
        prose = words_of(f"{entry.description} {entry.argument_text}")
        return {
            "name": entry.name_words,
            "headline": [*headline, *added],
            "everything": [*entry.name_words, *added, *prose],
        }


def _noun_roots(words: Sequence[str]) -> frozenset[str]:
    """Return the roots of the words other than the first verb and filler words.

    A later verb is really a noun, as in `list check runs`.
    """
    verb = next(filter(actions.is_verb, words), None)
    return roots_of(word for word in words if word != verb and word not in FILLER_WORDS)


def _terms(words: list[str]) -> list[str]:
    """Return the terms to index: the words, and the start of each long one.

    Stemming alone would keep `history` apart from `historic`.
    """
    return words + [f"{word[:ROOT_LETTERS]}0" for word in words if len(word) >= ROOT_LETTERS]
