"""Finds tools by what they do, with SQLite's FTS5 as the ranker."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from typing import Any

_WEIGHTS = "3.0, 2.0, 1.0, 0.5"  # Name, description, argument names and values, their descriptions.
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
        self._database.execute(
            "CREATE VIRTUAL TABLE tools USING fts5("
            "name, description, arguments, details, tool UNINDEXED, tokenize='porter unicode61')"
        )
        self._database.executemany(
            "INSERT INTO tools VALUES (?, ?, ?, ?, ?)", map(_row, definitions)
        )

    def __del__(self) -> None:
        self._database.close()

    def search(self, query: str, limit: int) -> list[str]:
        words = list(dict.fromkeys(_words(query)))[:_MAX_QUERY_WORDS]
        telling = [word for word in words if word not in _STOP_WORDS and not word.isdigit()]
        if not (telling := telling or words):
            return []
        with self._lock:
            rows = self._database.execute(
                "SELECT tool FROM tools WHERE tools MATCH ? "
                f"ORDER BY tool = ? DESC, bm25(tools, {_WEIGHTS}), tool LIMIT ?",
                (" OR ".join(f'"{word}"' for word in telling), query.strip(), limit),
            )
            return [name for (name,) in rows]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _row(definition: dict[str, Any]) -> tuple[str, ...]:
    properties = definition["parameters"]["properties"]
    columns = (
        definition["name"],
        definition.get("description", ""),
        " ".join([*properties, *_texts(properties.values(), "enum")]),
        " ".join(_texts(properties.values(), "description")),
    )
    return (*(" ".join(_words(column)) for column in columns), definition["name"])


def _texts(schemas: Iterable[dict[str, Any]], keyword: str) -> Iterator[str]:
    for schema in schemas:
        yield str(schema.get(keyword, ""))
        yield from _texts([schema["items"]] if "items" in schema else [], keyword)
