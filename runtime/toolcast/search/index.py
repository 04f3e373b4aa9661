"""Finds tools by what they do, with SQLite's FTS5 as the ranker."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from toolcast.json.schemas import Schema

# BM25 marks down a long row, which would bury a tool with many arguments. So each view of a tool
# is a table of its own, and their scores add up.
_WEIGHTS = {"name": 0.5, "headline": 0.5, "everything": 1.0}
_ROOT_LETTERS = 6
_MAX_QUERY_WORDS = 200
_STOP_WORDS = frozenset(
    "a about an and any are as at be been but by can could did do does for from give had has have "
    "how i if in into is it its let like me my need of on or our please s should so some tell than "
    "that the their them then there these this to us using want was we were what when where which "
    "who why will with would you your".split()
)


class Index:
    def __init__(self, definitions: Iterable[dict[str, Any]]) -> None:
        self._lock = threading.Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        views = {definition["name"]: _views(definition) for definition in definitions}
        for view in _WEIGHTS:
            self._database.execute(
                f"CREATE VIRTUAL TABLE {view} USING fts5(text, tool UNINDEXED, tokenize=porter)"
            )
            rows = ((" ".join(_terms(texts[view])), tool) for tool, texts in views.items())
            self._database.executemany(f"INSERT INTO {view} VALUES (?, ?)", rows)

    def __del__(self) -> None:
        self._database.close()

    def search(self, query: str, limit: int) -> list[str]:
        terms = list(dict.fromkeys(_terms(query)))[:_MAX_QUERY_WORDS]
        telling = [term for term in terms if term not in _STOP_WORDS] or terms
        if not telling:
            return []
        any_term = " OR ".join(f'"{term}"' for term in telling)
        scores = " UNION ALL ".join(
            f"SELECT tool, {weight} * rank AS score FROM {view} WHERE {view} MATCH :terms"
            for view, weight in _WEIGHTS.items()
        )
        with self._lock:
            rows = self._database.execute(
                f"SELECT tool FROM ({scores}) GROUP BY tool "
                "ORDER BY tool = :query DESC, sum(score), tool LIMIT :limit",
                {"terms": any_term, "query": query.strip(), "limit": limit},
            )
            return [name for (name,) in rows]


def _terms(text: str) -> list[str]:
    """A long word also counts by its start, since stemming keeps history apart from historic."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    words = [word for word in words if not word.isdigit()]
    return words + [f"{word[:_ROOT_LETTERS]}0" for word in words if len(word) >= _ROOT_LETTERS]


def _views(definition: dict[str, Any]) -> dict[str, str]:
    name, description = definition["name"], definition.get("description", "")
    return {
        "name": name,
        "headline": f"{name} {description.partition('. ')[0]}",
        "everything": " ".join([name, description, *_texts(definition["parameters"])]),
    }


def _texts(schema: Schema) -> Iterator[str]:
    """Definitions are left out: they are large, and shared by tools that do different things."""
    properties = schema.get("properties", {})
    yield from (schema.get("description", ""), *properties)
    yield from (value for value in schema.get("enum", ()) if isinstance(value, str))
    for child in (*properties.values(), *schema.get("anyOf", ()), schema.get("items")):
        yield from _texts(child) if child else ()
