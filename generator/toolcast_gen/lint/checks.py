"""Finds what OpenAI would refuse in tool definitions, and what makes poor tools in a document."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolcast.dialects import strict
from toolcast.dialects.strict import OPENAI
from toolcast.documents.loading import load
from toolcast.documents.openapi import open_document
from toolcast_gen.build import build
from toolcast_gen.config.settings import settings_from
from toolcast_gen.lint.advice import warn_of_credentials, warn_of_hashed_names
from toolcast_gen.lint.references import warn_of_outside_references
from toolcast_gen.model.diagnostics import Diagnostic, Diagnostics, Fatal, Place
from toolcast_gen.sources.opening import python_source
from toolcast_gen.text.reporting import minified_size, size_text, tokens

HUGE_BYTES = 20_000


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


def lint(file: Path) -> list[Diagnostic]:
    """Return the findings for a Python source, an OpenAPI document or a list of definitions."""
    python = python_source(str(file), Path())
    if python and (python.attribute or file.suffix == ".py"):
        return _lint_source(file).sorted()
    content = load(file)
    if isinstance(content, list):
        return list(_lint_tools(content, file))
    if not isinstance(content, dict) or not {"openapi", "swagger"} & content.keys():
        raise Fatal(f"{file} is neither a list of tool definitions nor an OpenAPI document.")
    diagnostics = _lint_source(file)
    warn_of_outside_references(open_document(file), diagnostics)
    return diagnostics.sorted()


def _lint_tools(tools: list[Any], file: Path) -> Iterator[Diagnostic]:
    functions = list(_functions(tools, "#"))
    names = set()
    for one in functions:
        errors = strict.violations(one.tool)
        if (one.holder, one.name) in names:
            errors.append(strict.Violation("strict-name", "name", "another tool has this name"))
        names.add((one.holder, one.name))
        doubts = strict.Inspection(OPENAI.function_of(one.tool).get("parameters")).doubts
        for fault in (*errors, *doubts):
            place = Place(str(file), one.pointer_to(fault.place))
            message, remedy = f"{one.name}: {fault.message}.", strict.REMEDIES[fault.rule]
            yield Diagnostic(fault.rule, place, message, remedy, is_error=fault not in doubts)
    # Only a warning, since a request may use only some of the list.
    if (count := sum(one.is_for_chat for one in functions)) > (limit := OPENAI.max_chat_tools):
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


def _lint_source(file: Path) -> Diagnostics:
    result = build(settings_from({"source": str(file), "validate": True}, "lint"), Path())
    for built in result.tools:
        if not built.tool.description:
            message = f"{built.tool.name} has no description."
            result.diagnostics.warn("no-description", built.place, message)
        if (size := minified_size([built.lowered.definition])) > HUGE_BYTES:
            message = f"{built.tool.name} takes {size_text(size)}, about {tokens(size):,} tokens."
            result.diagnostics.warn("huge-schema", built.place, message)
    warn_of_credentials(result)
    warn_of_hashed_names(result)
    return result.diagnostics
