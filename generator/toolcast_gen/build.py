"""Runs the stages of a build: read, choose, shape, lower and check. It writes no files."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from toolcast.dialects.strict import PROFILES
from toolcast.documents.nodes import Node
from toolcast.package.model import Skipped
from toolcast.schema.view import Schema, compile_schema, reachable
from toolcast_gen.config.settings import Settings
from toolcast_gen.diagnostics import Diagnostics, Place, Unusable
from toolcast_gen.lowering.fit import Lowered, lower
from toolcast_gen.model import Source, Tool
from toolcast_gen.selection.choosing import Chosen, choose
from toolcast_gen.selection.patterns import chosen_fields
from toolcast_gen.selection.shaping import Shaper
from toolcast_gen.sources.opening import open_source

_RECURSION_LIMIT = 5_000  # Enough for a document that nests as deep as the loader allows.


@dataclass(frozen=True)
class Built:
    """One finished tool, with its strict definition and its place in the source."""

    tool: Tool
    lowered: Lowered
    place: Place


@dataclass(frozen=True)
class Build:
    """Everything that is needed to write one package, or to report on it."""

    source: Source
    tools: list[Built]
    named_schemas: dict[str, Schema]  # Only those that the tools use.
    skipped: list[Skipped]
    diagnostics: Diagnostics
    result_types: bool  # Whether stubs get the types of their replies.


def build(
    settings: Settings,
    folder: Path,
    progress: Callable[[str], None] | None = None,
    document: Node | None = None,
) -> Build:
    """Build one toolset. Paths in `settings` are relative to `folder`.

    An operation that cannot become a tool is skipped with a warning. `progress` is called with a
    line of text for each tool. `document` takes the place of the source's file.
    """
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    diagnostics = Diagnostics()
    with open_source(settings, folder, diagnostics, document) as source:
        shaper = Shaper(settings, source.named_schemas)
        tools, skipped = [], list(source.skipped)
        used: dict[str, Schema] = {}
        wanted = choose(source.candidates, settings, diagnostics)
        for number, chosen in enumerate(wanted, start=1):
            if progress:
                progress(f"Compiling tool {number:,} of {len(wanted):,}")
            origin, place = chosen.candidate.origin, chosen.candidate.place
            try:
                tool, lowered, needed = _compiled(chosen, shaper, source, settings)
                tool.fields = chosen_fields(chosen, settings)
                tool.reply = chosen.candidate.reply
            except Unusable as error:
                diagnostics.warn(error.rule, place, f"{origin} is skipped. {error}")
                skipped.append(Skipped(origin, str(error)))
                continue
            for rule, message in lowered.warnings.items():
                diagnostics.warn(rule, place, message)
            tools.append(Built(tool, lowered, place))
            used |= needed
    if tools:
        shaper.check_every_pattern_matched()
    skipped.sort(key=lambda entry: entry.origin)
    return Build(
        source, tools, dict(sorted(used.items())), skipped, diagnostics, settings.result_types
    )


def _compiled(
    chosen: Chosen, shaper: Shaper, source: Source, settings: Settings
) -> tuple[Tool, Lowered, dict[str, Schema]]:
    """Read, shape and lower one tool. Also return the named schemas that it needs."""
    try:
        tool = shaper.read(chosen)
        lowered = lower(
            tool,
            source.named_schemas,
            PROFILES[settings.profile],
            compact=settings.compact,
            budget=settings.budget,
        )
    except RecursionError:
        raise Unusable("Its schemas nest too deeply.") from None
    needed = reachable([tool.schema, tool.source_schema], source.named_schemas)
    try:
        compile_schema({**tool.schema, "$defs": needed})  # Fail here, not at dispatch.
    except ValueError as error:
        raise Unusable(f"Its schema does not compile: {str(error).splitlines()[0][:200]}") from None
    return tool, lowered, needed
