"""`read_result` as a tool of a dispatcher, so that it is decoded and run like any other."""

from collections.abc import Mapping, Sequence
from typing import Any

from toolcast.dispatch.tool import LoadedPackage, LoadedTool
from toolcast.errors import ToolError
from toolcast.package.model import BuiltInToolSpec
from toolcast.package.options import Context
from toolcast.results.reading import definition
from toolcast.results.report import Report
from toolcast.results.store import Owner

_SPEC = BuiltInToolSpec(definition.NAME, definition.DESCRIPTION, definition.SCHEMA)


class ResultReader(LoadedTool):
    """Reads the results that some packages have stored."""

    is_built_in = True

    def __init__(self, packages: Sequence[LoadedPackage], *, is_plain: bool) -> None:
        # A page is sized for the package that stored the result, and must not be cut again.
        widest = max(packages, key=lambda package: package.max_output)
        super().__init__(_SPEC, _SPEC.definition(), widest, self._read, is_plain=is_plain)
        self._packages = packages

    def context(self, per_call: Context | None) -> Context:
        return dict(per_call or {})  # Each package adds its own context in `_read`.

    def keywords(self, call: Mapping[str, Any], context: Context) -> dict[str, Any]:
        return {**call, "context": context}

    def has_results_for(self, context: Context | None) -> bool:
        """Say whether a call with this context and no scope could read any result."""
        return any(one.store.holds_any(Owner(one.context(context))) for one in self._packages)

    def _read(
        self,
        result_id: str,
        context: Context,
        query: str | None = None,
        offset: int = 0,
        scope: object = None,
    ) -> Report:
        from toolcast.results.reading.pages import read  # Imported on use: it loads jmespath.

        for package in self._packages:
            stored = package.store.get(result_id, Owner(package.context(context), scope))
            if stored is not None:
                page = read(stored, query, int(offset), package.max_output)
                return Report(page, page["body"])
        # Another user's id gets the same error, which does not show that the result exists.
        raise ToolError(
            "There is no result with this result_id, or it has expired. "
            "Call the tool that gave it again."
        )
