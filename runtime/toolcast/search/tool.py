"""`search_tools`, with which a model finds tools: its definition, and the answer to a call.

The loop and the MCP server both offer it. Its one argument takes words or exact names, so a model
needs no second tool to load a candidate that an earlier answer named.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from toolcast import jsontext
from toolcast.results.report import Report
from toolcast.results.result import DEFAULT_MAX_OUTPUT

if TYPE_CHECKING:
    from toolcast.search.index import Index

NAME = "search_tools"
DESCRIPTION = (
    "Find tools for a task. Many more tools exist than you can see, so search before you "
    "give up. The best matches are loaded, and can be called from your next turn on. Further "
    "candidates are listed under `more`: to load one, search for its exact name."
)
_QUERY = (
    "One operation in a few words, as the API's documentation would title it: a "
    "verb and a resource, such as 'list invoices' or 'delete comment'. Leave out "
    "ids and other values. Or exact tool names, separated by commas."
)
SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {"query": {"type": "string", "description": _QUERY}},
    "required": ["query"],
}

_LOADED_PER_SEARCH = 5
_TOKENS_PER_SEARCH = 3_000
_CANDIDATES_PER_SEARCH = 20
_MAX_LINE = 100


def answer(
    index: Index,
    query: str,
    show: Callable[[str], object] = str,
    max_output: int = DEFAULT_MAX_OUTPUT,
) -> Report:
    """Answer one call. This blocks while the application's `embed` function runs.

    The result's value is the names of the loaded tools. Its output holds `show(name)` for each,
    so a host that cannot add tools to a conversation can put whole definitions there. The
    further candidates are cut to fit `max_output` characters, and the loaded tools never are.
    """
    if _is_only_names(query, index):
        loaded = ranked = index.named_in(query)[:_CANDIDATES_PER_SEARCH]
    else:
        ranked = index.search(query, _CANDIDATES_PER_SEARCH)
        loaded = _fitting(ranked[:_LOADED_PER_SEARCH], index)
    report: dict[str, Any] = {"loaded": [show(name) for name in loaded]}
    more = {name: _line(index, name) for name in ranked if name not in loaded}
    while more and len(jsontext.dump(report | {"more": more})) > max_output:
        more.popitem()
    if more:
        report["more"] = more
    if not loaded:
        report["hint"] = "Try other words."
    return Report(report, loaded, is_fitted=True)


def loaded_by(output: object) -> list[str]:
    """Return the names that a recorded output loaded. An error or a damaged output loaded none."""
    names = _field(output, "loaded")
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def _fitting(best: list[str], index: Index) -> list[str]:
    """Return the best match, and those of the others whose definitions fit beside it."""
    loaded: list[str] = []
    room: float = _TOKENS_PER_SEARCH
    for name in best:
        entry = index.entries[name]
        size = jsontext.tokens([name, entry.description, entry.parameters])
        if size <= room or not loaded:
            loaded.append(name)
            room -= size
    return loaded


def _is_only_names(query: str, index: Index) -> bool:
    """Say whether a query is a list of exact tool names.

    One plain word, such as `refund`, is a search even if a tool has that name.
    """
    parts = query.replace(",", " ").split()
    return not query.strip().isalpha() and set(parts) == set(index.named_in(query))


def _field(value: object, key: str) -> object:
    """Return one field of a JSON object, given as text or as a mapping, or else None."""
    try:
        value = jsontext.parse(value) if isinstance(value, str) else value
    except ValueError:
        return None
    return value.get(key) if isinstance(value, Mapping) else None


def _line(index: Index, name: str) -> str:
    summary = index.entries[name].summary
    return summary if len(summary) <= _MAX_LINE else f"{summary[: _MAX_LINE - 1]}…"
