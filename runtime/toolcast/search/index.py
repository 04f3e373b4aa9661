"""Finds tools by the words of a query and, given an `embed` function, by its meaning."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from toolcast.package.options import Embed
from toolcast.results.result import log
from toolcast.search import actions
from toolcast.search.entry import SearchEntry
from toolcast.search.lexical import LexicalIndex
from toolcast.search.vectors import ToolVectors, unit_vectors
from toolcast.search.words import words_of

# Both are relative to the nearest tool in meaning, which scores 1.
_LEXICAL_WEIGHT = 0.4
_ACTION_WEIGHT = 0.3  # Embeddings put `create x` close to `delete x`.
_ROUNDING_ERROR = 1e-6
_MAX_QUERY_CHARACTERS = 2_000
_GOOD_MATCHES = 20


class PackageEntries(NamedTuple):
    """The tools of one package, its `embed` function, and the store of what that returned."""

    entries: list[SearchEntry]
    embed: Embed | None
    vectors: ToolVectors


class Index:
    """The searchable tools of a toolset. It is safe to share between threads."""

    def __init__(self, packages: Sequence[PackageEntries]) -> None:
        self.entries = {entry.name: entry for package in packages for entry in package.entries}
        self._packages = packages
        self._lexical = LexicalIndex(list(self.entries.values()))

    def search(self, query: str, limit: int) -> list[str]:
        """Return the names of the best tools, best first. Exact names come before all others."""
        named = self.named_in(query)
        query = query[:_MAX_QUERY_CHARACTERS].encode(errors="replace").decode()
        scores = self._fused(query, self._lexical.scores(query))
        ranked = sorted(scores, key=lambda name: (-scores[name], name))
        # A deprecated tool follows the other good matches. After every weak one, it would be lost.
        good = ranked[: max(limit, _GOOD_MATCHES)] if limit >= 0 else ranked
        ranked = sorted(good, key=lambda name: self.entries[name].deprecated)
        return list(dict.fromkeys([*named, *ranked]))[: limit if limit >= 0 else None]

    def named_in(self, query: str) -> list[str]:
        """Return the tools that a query names exactly, alone or between commas."""
        parts = dict.fromkeys(part.strip() for part in query.split(","))
        return [part for part in parts if part in self.entries]

    def _fused(self, query: str, lexical: dict[str, float]) -> dict[str, float]:
        """Combine the scores by words with those by meaning, if there are embeddings."""
        meaning = self._meaning(query) if query.strip() else {}
        if not meaning:
            return lexical
        action = actions.action_asked(words_of(query))
        best = max(lexical.values(), default=1)
        # A combined toolset may have tools with no embedding. Their words stand in for it.
        meaning = {name: score / best for name, score in lexical.items()} | meaning
        return {
            name: score
            + _LEXICAL_WEIGHT * lexical.get(name, 0)
            + _ACTION_WEIGHT * actions.agreement(action, self.entries[name].actions)
            for name, score in meaning.items()
        }

    def _meaning(self, query: str) -> dict[str, float]:
        """Score each tool that has an embedding. An `embed` that fails is logged and left out."""
        functions: list[Embed] = []  # Not a set, since a callable need not be hashable.
        for package in self._packages:
            if package.embed is not None and package.embed not in functions:
                functions.append(package.embed)
        scores: dict[str, float] = {}
        for embed in functions:
            try:
                scores |= _rescaled(self._similarities(embed, query))
            except Exception as error:
                log.warning("Searching by words alone, because embed failed: %r", error)
        return scores

    def _similarities(self, embed: Embed, query: str) -> dict[str, float]:
        (query_vector,) = unit_vectors(embed, [query])
        found: dict[str, float] = {}
        for package in self._packages:
            if package.embed == embed:
                found |= package.vectors.similarities(embed, package.entries, query_vector)
        return found


def _rescaled(similarities: dict[str, float]) -> dict[str, float]:
    """Put the average tool at 0 and the nearest at 1, since each model has a range of its own."""
    if not similarities:
        return {}
    average = fmean(similarities.values())
    spread = max(similarities.values()) - average
    if spread < _ROUNDING_ERROR:  # The model cannot tell the tools apart.
        return {}
    return {name: (value - average) / spread for name, value in similarities.items()}
