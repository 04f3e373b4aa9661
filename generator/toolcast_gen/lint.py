"""Finds what OpenAI would refuse in tool definitions, and what makes poor tools in a document."""

from collections import Counter
from pathlib import Path
from typing import Any

from toolcast import strict
from toolcast.documents.loading import DocumentError, load
from toolcast_gen.build import build
from toolcast_gen.config import settings_from
from toolcast_gen.diagnostics import Diagnostic, Fatal, Place
from toolcast_gen.words import minified_size, size_text, tokens

HUGE_BYTES = 20_000


def lint(file: Path) -> list[Diagnostic]:
    try:
        content = load(file)
    except DocumentError as error:
        raise Fatal(str(error)) from None
    if isinstance(content, list):
        return _lint_tools(content, file)
    if not isinstance(content, dict) or not {"openapi", "swagger"} & content.keys():
        raise Fatal(f"{file} is neither a list of tool definitions nor an OpenAPI document.")
    return _lint_document(file)


def _lint_tools(tools: list[Any], file: Path) -> list[Diagnostic]:
    found = []
    names: Counter[str] = Counter()
    for index, (at, tool) in enumerate(_functions(tools, "#")):
        function = strict.function_of(tool)
        name = str(function.get("name", f"tool {index}"))
        at += "/function" if function is not tool else ""
        violations = strict.violations(tool)
        names[key := f"{at.rpartition('/tools/')[0]} {name}"] += 1
        if names[key] > 1:
            violations.append(strict.Violation("strict-name", "name", "another tool has this name"))
        for one in violations:
            inside = f"parameters{one.place[1:]}" if one.place.startswith("#") else one.place
            place = Place(str(file), f"{at}/{inside}")
            found.append(
                Diagnostic(
                    one.rule, place, f"{name}: {one.message}.", strict.REMEDIES[one.rule], True
                )
            )
    return found


def _functions(tools: list[Any], at: str) -> list[tuple[str, dict[str, Any]]]:
    """Built-in tools, such as web_search, have no schema to check."""
    found = []
    for index, tool in enumerate(tools):
        tool = tool if isinstance(tool, dict) else {}
        if tool.get("type") == "namespace" and isinstance(tool.get("tools"), list):
            found += _functions(tool["tools"], f"{at}/{index}/tools")
        elif tool.get("type") in (None, "function") or {"function", "parameters"} & tool.keys():
            found.append((f"{at}/{index}", tool))
    return found


def _lint_document(file: Path) -> list[Diagnostic]:
    result = build(settings_from({"source": str(file), "validate": True}, "lint"), Path())
    for built in result.tools:
        if not built.tool.description:
            result.diagnostics.warn(
                "no-description", built.place, f"{built.tool.name} has no description."
            )
        if (size := minified_size([built.lowered.definition])) > HUGE_BYTES:
            message = f"{built.tool.name} takes {size_text(size)}, about {tokens(size):,} tokens."
            result.diagnostics.warn("huge-schema", built.place, message)
    return result.diagnostics.sorted()
