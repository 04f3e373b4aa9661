"""Embeds tools and queries with the application's `embed` function."""

import math
import threading
from array import array
from collections import Counter
from collections.abc import Sequence
from operator import mul

from toolcast.package.options import Embed
from toolcast.search.entry import SearchEntry

Vector = Sequence[float]

_TEXTS_PER_CALL = 256  # Well within what hosted embedding APIs take in one request.
_MAX_DESCRIPTION = 300
_MAX_ARGUMENT_NAMES = 150
_BOILERPLATE_USES = 4  # A sentence that this many tools share says nothing about one of them.
_COMMON_ARGUMENT_SHARE = 0.05  # Nor does an argument that this share of them has.


class ToolVectors:
    """The embeddings of one package's tools, shared by every toolset that combines it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._vectors: list[Vector] = []

    def similarities(
        self, embed: Embed, entries: Sequence[SearchEntry], query: Vector
    ) -> dict[str, float]:
        """Return each tool's cosine similarity to a query. The first call embeds the tools."""
        with self._lock:
            if len(self._vectors) < len(entries):
                texts = _texts_to_embed(entries)
                # After a failure this goes on from where it stopped.
                for start in range(len(self._vectors), len(texts), _TEXTS_PER_CALL):
                    batch = texts[start : start + _TEXTS_PER_CALL]
                    self._vectors += unit_vectors(embed, batch, len(query))
        if self._vectors and len(self._vectors[0]) != len(query):
            raise ValueError("embed must return vectors that all have the same length.")
        pairs = zip(entries, self._vectors, strict=True)
        return {entry.name: sum(map(mul, vector, query)) for entry, vector in pairs}


def unit_vectors(embed: Embed, texts: list[str], length: int | None = None) -> list[Vector]:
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
    arguments = [list(entry.parameters.get("properties", ())) for entry in entries]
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
