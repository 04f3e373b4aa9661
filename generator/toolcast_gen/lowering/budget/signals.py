"""Estimates how unlikely a caller is to use an optional field, with no knowledge of the API.

A cost is roughly in bits: one more halves the chance. The weights were chosen by reading the
results on several large public APIs.
"""

import math
import re
from functools import lru_cache

from toolcast.schema.view import SchemaChoice
from toolcast_gen.text import naming

_IDENTIFYING_NAMES = {"id", "key", "name", "title", "summary"}
_COMMON_WORDS = _IDENTIFYING_NAMES | {"description", "type", "value", "amount", "email", "url"}
_COMMON_WORDS |= {"text", "body", "labels", "tags", "data", "items", "quantity", "price", "fields"}
_SOMETIMES_REQUIRED = re.compile(r"(?<!not )\b[Rr]equired (?:if|when|unless|for|in)\b")
_RARELY_SET = re.compile(
    r"\bread[- ]?only\.|\boutput only\b"
    r"|\b(?:populated|set|generated|assigned) by the (?:system|server)"
    r"|\bobserved\b|(?:^|[.(] ?|\bis )deprecated\b|\binternal use\b|\bexperimental\b"
    r"|\b(?:alpha|beta)(?:-level)? (?:field|feature)|\bfeature (?:gate|flag)\b",
    re.IGNORECASE,
)


def optional_cost(name: str, choice: SchemaChoice, optional_siblings: int) -> float:
    """Return the cost of an optional field, by its name and its annotations."""
    words = [word.lower() for word in naming.words(name)] or [""]
    if name.lower() in _IDENTIFYING_NAMES:
        return 0.4
    if name.lower() in _COMMON_WORDS:
        return 0.8
    cost = 0.7 + math.log2(optional_siblings) / 2
    # Common things have short names, unlike `imagePullPolicy`.
    cost += 1.2 * min(len(words) - 1, 2)
    cost -= 0.6 * (words[-1] in _COMMON_WORDS)
    cost -= 0.6 * bool(_SOMETIMES_REQUIRED.search(choice.annotations.get("description", "")))
    cost += 0.4 * ("default" in choice.annotations)
    cost += 0.8 * ((choice.only or {}).get("type") == "boolean")
    return max(cost, 0.8)


def is_rarely_set(choice: SchemaChoice) -> bool:
    """Say whether a field is deprecated, experimental or set by the server.

    A `readOnly` field is never offered, but many documents say so only in words.
    """
    annotations = choice.annotations
    return "deprecated" in annotations or _says_rarely_set(annotations.get("description", ""))


@lru_cache(maxsize=8192)
def _says_rarely_set(description: str) -> bool:
    return bool(_RARELY_SET.search(description))
