"""The tools that toolcast itself provides. They are decoded and run like any other."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

from toolcast.dispatch.job import current_job
from toolcast.dispatch.tool import LoadedPackage, LoadedTool
from toolcast.errors import ToolError
from toolcast.package.model import BuiltInToolSpec
from toolcast.results.report import Report
from toolcast.schema.view import Schema
from toolcast.search import tool as search_tool

if TYPE_CHECKING:
    from toolcast.search.index import Index
    from toolcast.search.vectors import ToolVectors

READ_RESULT = "read_result"

# Every request of a run carries these, so they are brief. A digest's note says when to call.
_READ_DESCRIPTION = (
    "Read what was left out of a result that has a result_id. If the answer has next_offset, more "
    "follows. Its rest_query reads an item that came shortened."
)
_READ_SCHEMA: Schema = {
    "type": "object",
    "properties": {
        "result_id": {"type": "string"},
        "query": {
            "type": "string",
            "description": "JMESPath inside the body: items[3].text or [?id==`7`].{by: user.login}",
        },
        "offset": {"type": "integer", "description": "Items or characters to skip."},
    },
    "required": ["result_id"],
}

# Kept by package, so that every toolset that combines it shares its embeddings.
_vectors: WeakKeyDictionary[LoadedPackage, ToolVectors] = WeakKeyDictionary()


@dataclass(eq=False)
class BuiltInTool(LoadedTool):
    """A tool that serves several packages. `package` is the one that allows the least output."""

    is_built_in = True

    served: Sequence[LoadedPackage]

    @classmethod
    def of(
        cls,
        name: str,
        description: str,
        schema: Schema,
        target: Callable[..., Any],
        packages: Sequence[LoadedPackage],
    ) -> Self:
        """Make a tool whose target takes the properties of `schema` as keywords."""
        spec = BuiltInToolSpec(name, description, schema)
        narrowest = min(packages, key=lambda p: (p.read_results is False, p.max_output))
        return cls(spec, spec.definition(), narrowest, target, packages)

    @property
    def packages(self) -> Sequence[LoadedPackage]:
        return self.served


def result_reader(packages: Sequence[LoadedPackage]) -> BuiltInTool:
    """Return `read_result`, for the results that these packages have stored."""
    target = partial(_read, packages)
    return BuiltInTool.of(READ_RESULT, _READ_DESCRIPTION, _READ_SCHEMA, target, packages)


def _read(
    packages: Sequence[LoadedPackage], result_id: str, query: str | None = None, offset: int = 0
) -> Report:
    from toolcast.results.reading import read  # Imported on use: it loads jmespath.

    for package in packages:
        store = package.store_of(current_job().caller)
        if page := read(store, result_id, (query or "").strip(), int(offset), package.max_output):
            return page
    # Another user's id gets the same error, which does not show that the result exists.
    raise ToolError(
        "There is no result with this result_id, or it has expired. "
        "Call the tool that gave it again."
    )


def tool_searcher(
    packages: Sequence[LoadedPackage],
    answer: Callable[[str], Report],
    description: str = search_tool.DESCRIPTION,
) -> BuiltInTool:
    """Return `search_tools`. Each host has its own `answer`, which takes the query."""
    return BuiltInTool.of(search_tool.NAME, description, search_tool.SCHEMA, answer, packages)


def index_of(tools: Iterable[LoadedTool]) -> Index:
    """Build the search index of some tools, which takes about a second for a large API."""
    from toolcast.search.entry import SearchEntry
    from toolcast.search.index import Index, PackageEntries  # Imported on use: it loads sqlite3.
    from toolcast.search.vectors import ToolVectors

    entries: dict[LoadedPackage, list[SearchEntry]] = {}
    for tool in tools:
        if not tool.is_built_in:
            entries.setdefault(tool.package, []).append(SearchEntry(tool.spec, tool.definition))
    return Index(
        [
            PackageEntries(
                own, package.options.get("embed"), _vectors.setdefault(package, ToolVectors())
            )
            for package, own in entries.items()
        ]
    )
