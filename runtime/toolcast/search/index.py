"""Finds tools by the words of a query and, given an `embed` function, by its meaning.

SQLite's FTS5 finds the candidates and scores them with BM25, which cannot tell `create project`
from `create project category`, nor match `remove` to a DELETE. So for a short query a tool gains
further points for performing the action asked for, and for being about nothing but the query.
"""

import math
import re
import sqlite3
import threading
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from operator import mul
from statistics import fmean

from toolcast.caching import cached_property
from toolcast.package.model import HttpToolSpec, ToolSpec
from toolcast.package.options import Embed
from toolcast.prose import first_sentence, split_sentences
from toolcast.results.result import log
from toolcast.schema.view import Schema
from toolcast.search.words import (
    FILLER_WORDS,
    READING,
    ROOT_LETTERS,
    STOP_WORDS,
    Phrases,
    action_asked,
    actions_named,
    actions_of_route,
    agreement,
    is_plural,
    is_verb,
    roots_of,
    search_words,
)

_MAX_SUMMARY = 200
_FILTER_SEGMENTS = ("/filter", "/query", "/list")
_NOT_A_RESOURCE = re.compile(r"\{[^}]*\}|\.json\b|\?.*")


class SearchEntry:
    """A tool's searchable parts. A Python function has no method, path or tags."""

    def __init__(self, spec: ToolSpec, definition: Schema) -> None:
        self.name = spec.name
        self.deprecated = spec.deprecated
        self.description: str = definition.get("description", "")
        self.definition = definition
        self._spec = spec

    @property
    def writes_by_its_method(self) -> bool:
        spec = self._spec
        return isinstance(spec, HttpToolSpec) and not (spec.read_only or self._is_filter)

    def makes(self, query: Sequence[str]) -> bool:
        """Whether a query's verb is what it writes, as `fork repo` is for `POST /{repo}/forks`."""
        if not self.writes_by_its_method or "delete" in self.actions or len(query) < 2:
            return False
        is_noun = is_plural(query[0]) or query[1] == "of"
        return not is_noun and roots_of(query[:1]) == roots_of(self.segment_words[-1][-1:])

    @cached_property
    def _is_filter(self) -> bool:
        """Whether it lists by a query in its body, as `read_runs` does at `POST /runs/filter`."""
        if not isinstance(self._spec, HttpToolSpec) or self._spec.route.method != "POST":
            return False
        named = actions_named(self.name_words, self.summary_words)
        is_read = not READING.isdisjoint(named)
        return is_read and self._spec.route.path.rstrip("/").endswith(_FILTER_SEGMENTS)

    @property
    def sentences(self) -> list[str]:
        return split_sentences(" ".join(self.description.split()))

    @cached_property
    def summary(self) -> str:
        """The first sentence of the description, on one line."""
        return first_sentence(" ".join(self.description.split()))[:_MAX_SUMMARY]

    @cached_property
    def name_words(self) -> list[str]:
        return search_words(self.name)

    @cached_property
    def summary_words(self) -> list[str]:
        return search_words(self.summary)

    @cached_property
    def segment_words(self) -> list[Sequence[str]]:
        """The words of each segment of the path. A parameter has none."""
        if not isinstance(self._spec, HttpToolSpec):
            return []
        path = _NOT_A_RESOURCE.sub("", self._spec.route.path.rstrip("/"))
        segments = path.split("/")[: -1 if self._is_filter else None]
        return [search_words(segment) for segment in segments]

    @property
    def path_words(self) -> list[str]:
        return [word for words in self.segment_words for word in words]

    @property
    def tag_words(self) -> list[str]:
        return search_words(" ".join(self._spec.tags))

    @property
    def argument_text(self) -> str:
        """The names, descriptions and enum values of the arguments."""
        return " ".join(_texts(self.definition["parameters"]))

    @cached_property
    def actions(self) -> set[str]:
        """What the tool does, such as `list` or `update`."""
        method = self._spec.route.method if isinstance(self._spec, HttpToolSpec) else ""
        # A generated name starts with the method, and `post` need not mean that it creates.
        name = [word for word in self.name_words if word != method.lower()]
        found = actions_named(name, self.summary_words)
        if self._is_filter:
            found = {"list", "search"}
        elif method:
            found |= actions_of_route(method, self.segment_words[-1], found)
        return found | {"read"} if self._spec.read_only else found


def _texts(schema: Schema) -> Iterator[str]:
    """Yield the names, descriptions and enum values in a schema.

    Named schemas are left out: they are large, and shared by tools that do different things.
    """
    properties = schema.get("properties", {})
    yield from (schema.get("description", ""), *properties)
    yield from (value for value in schema.get("enum", ()) if isinstance(value, str))
    for child in (*properties.values(), *schema.get("anyOf", ()), schema.get("items")):
        yield from _texts(child) if child else ()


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
        written = search_words(self._phrases.spelled_out(query))[:_MAX_QUERY_WORDS]
        words = [word for word in written if word not in STOP_WORDS] or written
        parts = self._phrases.split(words)
        mentioned = [*words, *parts, *self._phrases.other_spellings(written)]
        # Where an API says `read`, the few names with `get` in them would win every such query.
        scores = self._bm25([word for word in mentioned if word != "get"] or mentioned)
        if len(query.split()) > _MAX_TITLE_WORDS:
            return scores
        action = action_asked(written)
        wanted = _noun_roots(parts) or roots_of(parts)
        mentioned_roots = roots_of(mentioned)
        for name in scores:
            # The further points count only as far as the tool is about what the query names.
            # An abbreviation, such as `repo`, stands for the word that starts with it.
            shared = tuple(self._subjects[name] & mentioned_roots)
            found = (root.startswith(shared) for root in wanted)
            relevance = sum(found) / max(len(wanted), 1)
            entry = self._entries[name]
            same_action = agreement(action, entry.actions) if action else entry.makes(written)
            if action in READING and entry.writes_by_its_method:
                same_action /= 2  # It may be named like a read, but a real read is a safer guess.
            focus = self._focus(name, mentioned_roots)
            scores[name] += _TITLE_WEIGHT * relevance * (same_action + focus)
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
        prose = search_words(f"{entry.description} {entry.argument_text}")
        return {
            "name": entry.name_words,
            "headline": [*headline, *added],
            "everything": [*entry.name_words, *added, *prose],
        }


def _noun_roots(words: Sequence[str]) -> frozenset[str]:
    """Return the roots of the words other than the first verb and filler words.

    A later verb is really a noun, as in `list check runs`.
    """
    verb = next(filter(is_verb, words), None)
    return roots_of(word for word in words if word != verb and word not in FILLER_WORDS)


def _terms(words: list[str]) -> list[str]:
    """Return the terms to index: the words, and the start of each long one.

    Stemming alone would keep `history` apart from `historic`.
    """
    return words + [f"{word[:ROOT_LETTERS]}0" for word in words if len(word) >= ROOT_LETTERS]


Vector = Sequence[float]

_TEXTS_PER_CALL = 256  # Well within what hosted embedding APIs take in one request.
_MAX_DESCRIPTION = 300
_MAX_ARGUMENT_NAMES = 150
_BOILERPLATE_USES = 4  # A sentence that this many tools share says nothing about one of them.
_COMMON_ARGUMENT_SHARE = 0.05  # Nor does an argument that this share of them has.


class PackageEntries:
    """The tools of one package. Every toolset that combines it shares their embeddings."""

    def __init__(self, entries: list[SearchEntry], embed: Embed | None) -> None:
        self.entries = entries
        self.embed = embed
        self._lock = threading.Lock()
        self._vectors: list[Vector] = []

    def similarities(self, embed: Embed, query: Vector) -> dict[str, float]:
        """Return each tool's cosine similarity to a query. The first call embeds the tools."""
        entries = self.entries
        with self._lock:
            if len(self._vectors) < len(entries):
                texts = _texts_to_embed(entries)
                # After a failure this goes on from where it stopped.
                for start in range(len(self._vectors), len(texts), _TEXTS_PER_CALL):
                    batch = texts[start : start + _TEXTS_PER_CALL]
                    self._vectors += _unit_vectors(embed, batch, len(query))
        if self._vectors and len(self._vectors[0]) != len(query):
            raise ValueError("embed must return vectors that all have the same length.")
        pairs = zip(entries, self._vectors, strict=True)
        return {entry.name: sum(map(mul, vector, query)) for entry, vector in pairs}


def _unit_vectors(embed: Embed, texts: list[str], length: int | None = None) -> list[Vector]:
    """Call `embed`, and scale its vectors to a norm of 1. Raises ValueError if they are unfit."""
    returned = embed(list(texts))
    try:
        vectors = [array("d", iter(vector)) for vector in returned]
    except TypeError as error:
        raise ValueError(f"embed must return a list of numbers for each text: {error}.") from None
    if len(vectors) != len(texts):
        raise ValueError(f"embed returned {len(vectors)} vectors for {len(texts)} texts.")
    if not all(vector and len(vector) == (length or len(vectors[0])) for vector in vectors):
        raise ValueError("embed must return vectors that all have the same length.")
    return [_scaled(vector) for vector in vectors]


def _scaled(vector: Vector) -> Vector:
    norm = math.hypot(*vector) or 1
    if not math.isfinite(norm):
        raise ValueError("embed returned a NaN or an infinity.")
    return array("f", [number / norm for number in vector])


def _texts_to_embed(entries: Sequence[SearchEntry]) -> list[str]:
    """Return a short text for each tool, with only what sets it apart from the others."""
    sentences = [entry.sentences for entry in entries]
    arguments = [list(entry.definition["parameters"].get("properties", ())) for entry in entries]
    sentence_uses = Counter(sentence for own in sentences for sentence in set(own))
    argument_uses = Counter(name for own in arguments for name in own)
    common = max(_BOILERPLATE_USES, _COMMON_ARGUMENT_SHARE * len(entries))
    texts = []
    for entry, own, names in zip(entries, sentences, arguments, strict=True):
        title = " ".join(word for word in dict.fromkeys(entry.name_words) if word.isalpha())
        distinctive = [*own[:1], *(s for s in own[1:] if sentence_uses[s] < _BOILERPLATE_USES)]
        rare = ", ".join(name.replace("_", " ") for name in names if argument_uses[name] < common)
        description = " ".join(distinctive)[:_MAX_DESCRIPTION]
        texts.append(f"{title}: {description} {rare[:_MAX_ARGUMENT_NAMES]}".strip())
    return texts


# Both are relative to the nearest tool in meaning, which scores 1.
_LEXICAL_WEIGHT = 0.4
_ACTION_WEIGHT = 0.3  # Embeddings put `create x` close to `delete x`.
_ROUNDING_ERROR = 1e-6
_MAX_QUERY_CHARACTERS = 2_000
_GOOD_MATCHES = 20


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
        good = ranked[: max(limit, _GOOD_MATCHES)]
        ranked = sorted(good, key=lambda name: self.entries[name].deprecated)
        return list(dict.fromkeys([*named, *ranked]))[:limit]

    def named_in(self, query: str) -> list[str]:
        """Return the tools that a query names exactly, alone or between commas."""
        parts = dict.fromkeys(part.strip() for part in query.split(","))
        return [part for part in parts if part in self.entries]

    def _fused(self, query: str, lexical: dict[str, float]) -> dict[str, float]:
        """Combine the scores by words with those by meaning, if there are embeddings."""
        meaning = self._meaning(query) if query.strip() else {}
        if not meaning:
            return lexical
        action = action_asked(search_words(query))
        best = max(lexical.values(), default=1)
        # A combined toolset may have tools with no embedding. Their words stand in for it.
        meaning = {name: score / best for name, score in lexical.items()} | meaning
        return {
            name: score
            + _LEXICAL_WEIGHT * lexical.get(name, 0)
            + _ACTION_WEIGHT * agreement(action, self.entries[name].actions)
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
        (query_vector,) = _unit_vectors(embed, [query])
        found: dict[str, float] = {}
        for package in self._packages:
            if package.embed == embed:
                found |= package.similarities(embed, query_vector)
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
