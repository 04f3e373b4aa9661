"""Finds what OpenAI would refuse in a list of tool definitions."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolcast.dialects import strict
from toolcast.dialects.strict import OPENAI
from toolcast_gen.model.diagnostics import Diagnostic, Place


@dataclass(frozen=True)
class _ListedTool:
    """A function tool in a list of definitions, with its position."""

    tool: dict[str, Any]
    holder: str  # A JSON pointer to its list. Names must be unique within a list.
    index: int

    @property
    def name(self) -> str:
        return str(OPENAI.function_of(self.tool).get("name", f"tool {self.index}"))

    @property
    def is_for_chat(self) -> bool:
        return OPENAI.function_of(self.tool) is not self.tool

    def pointer_to(self, place: str) -> str:
        """Turn a violation's place, a key or a pointer into `parameters`, into a full pointer."""
        function = "/function" if self.is_for_chat and place != "type" else ""
        inside = f"parameters{place[1:]}" if place.startswith("#") else place
        return f"{self.holder}/{self.index}{function}/{inside}"


def check_definitions(tools: list[Any], file: Path) -> Iterator[Diagnostic]:
    functions = list(_functions(tools, "#"))
    names = set()
    for listed in functions:
        errors = strict.violations(listed.tool)
        if (listed.holder, listed.name) in names:
            errors.append(strict.Violation("strict-name", "name", "another tool has this name"))
        names.add((listed.holder, listed.name))
        doubts = strict.Inspection(OPENAI.function_of(listed.tool).get("parameters")).doubts
        for fault in (*errors, *doubts):
            place = Place(str(file), listed.pointer_to(fault.place))
            message, remedy = f"{listed.name}: {fault.message}.", strict.REMEDIES[fault.rule]
            yield Diagnostic(fault.rule, place, message, remedy, is_error=fault not in doubts)
    # Only a warning, since a request may use only some of the list.
    if (count := sum(listed.is_for_chat for listed in functions)) > (
        limit := OPENAI.max_chat_tools
    ):
        message = f"{count:,} tools, and a Chat Completions request takes {limit}."
        yield Diagnostic("strict-limit", Place(str(file), "#"), message, "Send fewer at a time.")


def _functions(tools: list[Any], holder: str) -> Iterator[_ListedTool]:
    """Yield the function tools. Strict mode does not apply to built-in ones such as web_search."""
    for index, entry in enumerate(tools):
        tool = entry if isinstance(entry, dict) else {}
        looks_like_one = "function" in tool or {"name", "parameters"} <= tool.keys()
        if tool.get("type") == "namespace" and isinstance(tool.get("tools"), list):
            yield from _functions(tool["tools"], f"{holder}/{index}/tools")
        elif tool.get("type") in (None, "function") or looks_like_one:
            yield _ListedTool(tool, holder, index)
