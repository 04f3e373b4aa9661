"""The two ways in which a model finds tools that it was not shown.

`search_tools` is ours, and the loop and the MCP server both offer it. Its one argument takes words
or exact names, so a model needs no second tool to load a candidate that an earlier answer named.

OpenAI's tool search works on namespaces. Until a model loads one it sees only its name and
description, so those must tell it what is inside. A deferred tool outside a namespace would show
its whole description.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from toolcast import jsontext, names
from toolcast.package.model import HttpToolSpec, ToolSpec
from toolcast.prose import excerpt
from toolcast.results.result import DEFAULT_MAX_OUTPUT
from toolcast.results.writer import Report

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
_MAX_LINE = 99


def answer(
    index: Index,
    query: str,
    show: Callable[[str], object] | None = None,
    max_output: int = DEFAULT_MAX_OUTPUT,
) -> Report:
    """Answer one call. This blocks while the application's `embed` function runs.

    The result's value is the names of the loaded tools, and so is its output's `loaded`. A host
    that cannot add tools to a conversation gives `show`, to put each whole definition there. The
    best match is loaded whatever its size, and the rest is fitted to `max_output` characters.
    """
    if _is_only_names(query, index):
        wanted = ranked = index.named_in(query)[:_CANDIDATES_PER_SEARCH]
    else:
        ranked = index.search(query, _CANDIDATES_PER_SEARCH)
        wanted = ranked[:_LOADED_PER_SEARCH]
    if show:
        room = min(_TOKENS_PER_SEARCH, max_output / jsontext.BYTES_PER_TOKEN)
        loaded = _fitting(wanted, show, room)
    else:
        loaded = _fitting(wanted, lambda name: index.entries[name].definition, _TOKENS_PER_SEARCH)
    report: dict[str, Any] = {"loaded": list(map(show or str, loaded))}
    rest = (name for name in ranked if name not in loaded)
    more = {name: excerpt(index.entries[name].summary, _MAX_LINE) for name in rest}
    while more and len(jsontext.dump(report | {"more": more})) > max_output:
        more.popitem()
    if more:
        report["more"] = more
    if not loaded:
        report["hint"] = "Try other words."
    return Report(report, loaded, is_fitted=True)


def loaded_by(output: object) -> list[str]:
    """Return the names that a recorded output loaded. An error or a damaged output loaded none."""
    with suppress(ValueError):
        output = jsontext.parse(output) if isinstance(output, str) else output
    names = output.get("loaded") if isinstance(output, Mapping) else None
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def _fitting(best: list[str], definition: Callable[[str], object], room: float) -> list[str]:
    """Return the best match, and those of the others whose definitions fit beside it."""
    loaded: list[str] = []
    for name in best:
        size = jsontext.estimate_tokens(definition(name))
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


_MAX_MEMBERS = 9  # OpenAI advises fewer than ten.
_MAX_DESCRIPTION = 260
_MAX_TOPIC = 48  # A name has at most 64 characters.
_NOT_A_TOPIC = re.compile(r"(api|apis|rest|v?\d[\w.]*|.*\{.*)?", re.IGNORECASE)


class Namespace(NamedTuple):
    name: str
    description: str
    members: list[str]  # The names of its tools.


def namespaces_of(specs: Iterable[ToolSpec], taken: Collection[str]) -> list[Namespace]:
    """Group tools by tag, or else by path or module. No namespace gets a name that is `taken`."""
    by_topic: dict[str, list[ToolSpec]] = {}
    for spec in sorted(specs, key=lambda spec: (_location(spec), spec.name)):
        by_topic.setdefault(_topic(spec), []).append(spec)
    namespaces, taken = [], set(taken)
    for topic, group in sorted(by_topic.items()):
        for members in _even_parts([spec.name for spec in group]):
            # The suffix keeps clear of the names that OpenAI reserves, such as `web`.
            taken.add(name := names.unused(f"{topic}_tools", taken))
            namespaces.append(Namespace(name, _description(members), members))
    return namespaces


def _location(spec: ToolSpec) -> str:
    """Return an operation's path, or a function's module. Related tools sort next to each other."""
    return spec.route.path if isinstance(spec, HttpToolSpec) else spec.origin.partition(":")[0]


def _topic(spec: ToolSpec) -> str:
    segments = [part for part in _location(spec).split("/") if not _NOT_A_TOPIC.fullmatch(part)]
    topics = (names.snake(text) for text in (*spec.tags, *segments))
    return next((topic for topic in topics if topic and topic.isascii()), "api")[:_MAX_TOPIC]


def _even_parts(members: list[str]) -> Iterator[list[str]]:
    count = -(-len(members) // _MAX_MEMBERS)
    for part in range(count):
        yield members[len(members) * part // count : len(members) * (part + 1) // count]


def _description(members: list[str]) -> str:
    """List the tools' names if they fit, or else the words of those names, the most used first."""
    start = members[0]
    while not all(name.startswith(start) and name != start for name in members):
        start = "".join(start[:-1].rpartition("_")[:2])  # The words that they all begin with.
    rests = ", ".join(name.removeprefix(start) for name in members)
    if len(listed := f"{start}*: {rests}" if start else rests) <= _MAX_DESCRIPTION:
        return listed
    counts = Counter(word.lower() for name in members for word in names.words(name))
    words = [word for word, _ in counts.most_common()]
    while len(" ".join(words)) > _MAX_DESCRIPTION:
        words.pop()
    return f"Tools about: {' '.join(words)}"
