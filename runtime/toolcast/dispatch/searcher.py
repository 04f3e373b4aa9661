"""`search_tools` as a job, so that a slow `embed` runs in a thread and under the call's timeout."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from toolcast import jsontext
from toolcast.dispatch.job import Job
from toolcast.dispatch.tool import LoadedPackage, LoadedTool
from toolcast.package.model import BuiltInToolSpec
from toolcast.results.report import Report
from toolcast.results.result import Call
from toolcast.results.writer import ResultWriter
from toolcast.search import tool as search_tool

if TYPE_CHECKING:
    from toolcast.search.index import Index
    from toolcast.search.vectors import ToolVectors

_SPEC = BuiltInToolSpec(search_tool.NAME, "", search_tool.DEFINITION["parameters"])
# Kept by package, so that every toolset that combines it shares its embeddings.
_vectors: WeakKeyDictionary[LoadedPackage, ToolVectors] = WeakKeyDictionary()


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
            PackageEntries(own, one.options.get("embed"), _vectors.setdefault(one, ToolVectors()))
            for one, own in entries.items()
        ]
    )


class ToolSearcher(LoadedTool):
    """Answers a model's searches. `index` is called in the job, since it may build the index."""

    is_built_in = True

    def __init__(self, packages: Iterable[LoadedPackage], index: Callable[[], Index]) -> None:
        narrowest = min(packages, key=lambda package: package.max_output)
        definition = search_tool.DEFINITION
        super().__init__(_SPEC, definition, narrowest, partial(self._search, index))

    def job_for(self, call: Call) -> Job:
        # It ignores `max_output`, because a digest could drop the name of a loaded tool.
        new_writer = partial(ResultWriter, call_id=call.id)
        return Job(replace(call, read_only=True), self, {"arguments": call.arguments}, new_writer)

    def _search(self, index: Callable[[], Index], arguments: str) -> Report:
        result = search_tool.answer(index(), arguments, max_output=self.max_output)
        return Report(
            {"body": jsontext.parse(result.output)}, result.value, result.error, is_bare=True
        )
