"""How often local search finds the right function of the Berkeley Function Calling Leaderboard."""

import importlib
import json
import re
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.process import TOOLCAST

FIRST = 5
_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def hit_rates(bfcl: Path, scratch: Path) -> tuple[int, int, float, float]:
    """Return the counts of functions and questions, and the rates of plain FTS5 and of toolcast."""
    functions: dict[str, Any] = {}
    questions = []
    for file in sorted(bfcl.glob("*.json"), reverse=True):
        answers = {
            row["id"]: row["ground_truth"] for row in _rows(bfcl / "possible_answer" / file.name)
        }
        for row in _rows(file):
            for function in row["function"]:
                functions.setdefault(function["name"], function)
            questions.append((row["question"][0][-1]["content"], next(iter(answers[row["id"]][0]))))

    def rate(search: Callable[[str], list[str]]) -> float:
        return sum(right in search(question) for question, right in questions) / len(questions)

    return len(functions), len(questions), rate(_plain(functions)), rate(_ours(functions, scratch))


def _rows(file: Path) -> Iterator[Any]:
    return map(json.loads, file.read_text(encoding="utf-8").splitlines())


def _plain(functions: dict[str, Any]) -> Callable[[str], list[str]]:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE tools USING fts5(name, text, tokenize=porter)")
    rows = [(name, json.dumps(function)) for name, function in functions.items()]
    database.executemany("INSERT INTO tools VALUES (?, ?)", rows)

    def search(question: str) -> list[str]:
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        query = "SELECT name FROM tools WHERE tools MATCH ? ORDER BY rank LIMIT ?"
        return [name for (name,) in database.execute(query, (words, FIRST))]

    return search


def _ours(functions: dict[str, Any], scratch: Path) -> Callable[[str], list[str]]:
    """Each function becomes an operation, so that search sees what the generator really emits."""
    paths = {}
    for name, function in functions.items():
        content = {"application/json": {"schema": _as_json_schema(function["parameters"])}}
        described = {"operationId": name, "description": function["description"]}
        paths[f"/{name}"] = {
            "post": {**described, "requestBody": {"required": True, "content": content}}
        }
    source, package = scratch / "bfcl.json", scratch / "bfcl_tools"
    source.write_text(json.dumps({"openapi": "3.1.0", "paths": paths}), encoding="utf-8")
    subprocess.run([TOOLCAST, "generate", source, "-o", package], check=True, capture_output=True)
    entries = json.loads((package / "manifest.json").read_bytes())["tools"]
    original = {entry["name"]: entry["source"].removeprefix("POST /") for entry in entries}
    sys.path.insert(0, str(scratch))
    tools = importlib.import_module(package.name).toolset()
    return lambda question: [original[name] for name in tools.search(question, FIRST)]


def _as_json_schema(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    return {
        key: _TYPES.get(value, value)
        if key == "type" and isinstance(value, str)
        else _as_json_schema(value)
        for key, value in schema.items()
    }
