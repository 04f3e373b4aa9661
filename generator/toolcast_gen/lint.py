"""The checks of `toolcast lint`.

`advise` finds what works as generated, but is unsafe or makes a tool hard for a model to choose.
`check_definitions` finds what OpenAI would refuse in a list of definitions from anywhere.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolcast.dialects import strict
from toolcast.dialects.strict import OPENAI
from toolcast.documents.nodes import DocumentError, Node
from toolcast.names import is_credential_name
from toolcast.package.model import BodyField, RequestParameter
from toolcast_gen.build import Build, Built
from toolcast_gen.diagnostics import Diagnostic, Diagnostics, Place
from toolcast_gen.model import Argument, is_free_text
from toolcast_gen.text.reporting import counted, minified_size, size_text, tokens_in_bytes

_HUGE_BYTES = 20_000

# Hexadecimal, with both digits and letters. Underscores are removed first, so a UUID matches too.
_HASH = re.compile(r"(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{20,}")


def advise(build: Build) -> None:
    """Add the warnings that only `lint` gives to a build's diagnostics."""
    for built in build.tools:
        if not built.tool.description:
            message = f"{built.tool.name} has no description."
            build.diagnostics.warn("no-description", built.place, message)
        if (size := minified_size([built.lowered.definition])) > _HUGE_BYTES:
            tokens = tokens_in_bytes(size)
            message = f"{built.tool.name} takes {size_text(size)}, about {tokens:,} tokens."
            build.diagnostics.warn("huge-schema", built.place, message)
    _warn_of_credentials(build)
    _warn_of_hashed_names(build)
    if build.source.document:
        _warn_of_outside_references(build.source.document, build.diagnostics)


def _warn_of_credentials(build: Build) -> None:
    """Warn once for each argument name that looks like a credential."""
    by_name: dict[str, list[Built]] = defaultdict(list)
    for built in build.tools:
        for argument in built.tool.model_arguments:
            if _looks_like_a_credential(argument, build):
                by_name[argument.place.keys[-1]].append(built)
    for name, tools in by_name.items():
        takers = tools[0].tool.name if len(tools) == 1 else counted(len(tools), "tool")
        message = (
            f"`{name}` in {takers} looks like a credential, which the model would have to know. "
            f"Use --hide {shlex.quote(name)}."
        )
        build.diagnostics.warn("credential-argument", tools[0].place, message)


def _warn_of_hashed_names(build: Build) -> None:
    routes = {candidate.origin: candidate.route_name for candidate in build.source.candidates}
    for built in build.tools:
        name, origin = built.tool.name, built.tool.origin
        # A name that comes from the route has no operation id behind it.
        is_route = routes[origin] and name.endswith(routes[origin])
        if not is_route and _HASH.search(name.replace("_", "")):
            message = f"{origin} is named {name}, which tells a model nothing."
            build.diagnostics.warn("hashed-name", built.place, message)


def _looks_like_a_credential(argument: Argument, build: Build) -> bool:
    return (
        isinstance(argument.place, RequestParameter | BodyField)
        and is_credential_name(argument.place.name)
        and is_free_text(argument.schema, build.named_schemas)
    )


def _warn_of_outside_references(root: Node, diagnostics: Diagnostics) -> None:
    """Warn of a file outside the document's folder, since its text goes to a model."""
    folder = root.file.parent.resolve()

    def is_outside(file: Path) -> bool:
        return not file.resolve().is_relative_to(folder)  # A symbolic link may lead out too.

    for file in root.files.reachable:
        if file != root.file and is_outside(file):
            continue  # The reference that led there is reported.
        for at, reference in root.files.index(file).references:
            node = root.files.node_at(file, at)
            with suppress(DocumentError):  # The build reports a broken reference.
                if (target := node.target(reference).file) != root.file and is_outside(target):
                    message = f"{reference} is outside the document's folder."
                    diagnostics.warn("outside-reference", node, f"{message} A model may read it.")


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
    count, limit = sum(listed.is_for_chat for listed in functions), OPENAI.max_chat_tools
    if count > limit:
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
