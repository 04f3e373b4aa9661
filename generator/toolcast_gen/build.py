"""From a toolset's settings to its tools, lowered and checked. Nothing is written here."""

import gc
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from toolcast.documents.openapi import open_document
from toolcast.json.schemas import Schema, compile_schema, reachable
from toolcast.package.manifest import Skipped
from toolcast_gen.config.settings import Settings
from toolcast_gen.lowering.fit import Lowered, lower
from toolcast_gen.lowering.lower import Policy
from toolcast_gen.model.diagnostics import Diagnostics, Fatal, Place, Unusable
from toolcast_gen.model.tools import Source, Tool
from toolcast_gen.selection.choosing import Chosen, choose
from toolcast_gen.selection.shaping import Shaper
from toolcast_gen.sources.openapi.reader import read_openapi

_DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml")
_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # A large document is millions, and none is garbage.
_RECURSION_LIMIT = 5_000  # Enough for a document that nests as deep as the loader allows.


@dataclass(frozen=True)
class Built:
    tool: Tool
    lowered: Lowered
    place: Place


@dataclass(frozen=True)
class Build:
    source: Source
    tools: list[Built]
    named_schemas: dict[str, Schema]  # Only those that the tools use.
    skipped: list[Skipped]
    diagnostics: Diagnostics


def build(settings: Settings, folder: Path, progress: Callable[[str], None] | None = None) -> Build:
    """Paths in `settings` are relative to `folder`."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    diagnostics = Diagnostics()
    policy = Policy(portable=settings.profile == "portable", compact=settings.compact)
    with _opened(settings, folder, diagnostics) as source:
        shaper = Shaper(settings, source.named_schemas, diagnostics)
        tools, skipped = [], list(source.skipped)
        used: dict[str, Schema] = {}
        wanted = choose(source.candidates, settings, diagnostics)
        for number, chosen in enumerate(wanted, start=1):
            if progress:
                progress(f"Compiling tool {number:,} of {len(wanted):,}")
            place = chosen.candidate.place
            try:
                tool, lowered, needed = _compiled(chosen, shaper, source, policy)
            except Unusable as error:
                diagnostics.warn(
                    error.rule, place, f"{chosen.candidate.origin} is skipped. {error}"
                )
                skipped.append({"source": chosen.candidate.origin, "reason": str(error)})
                continue
            for rule, message in lowered.warnings.items():
                diagnostics.warn(rule, place, message)
            tools.append(Built(tool, lowered, place))
            used |= needed
    if tools:
        shaper.check_every_pattern_matched()
    skipped.sort(key=lambda entry: entry["source"])
    return Build(source, tools, dict(sorted(used.items())), skipped, diagnostics)


def _compiled(
    chosen: Chosen, shaper: Shaper, source: Source, policy: Policy
) -> tuple[Tool, Lowered, dict[str, Schema]]:
    try:
        tool = shaper.read(chosen)
        lowered = lower(tool, source.named_schemas, policy)
    except RecursionError:
        raise Unusable("Its schemas nest too deeply.") from None
    needed = reachable(tool.schema, source.named_schemas)
    try:
        compile_schema({**tool.schema, "$defs": needed})  # Now, and not first at dispatch.
    except ValueError as error:
        raise Unusable(f"Its schema does not compile: {str(error).splitlines()[0][:200]}") from None
    return tool, lowered, needed


@contextmanager
def _opened(settings: Settings, folder: Path, diagnostics: Diagnostics) -> Iterator[Source]:
    name = settings.source
    if re.match(r"[A-Za-z][\w+.-]+://", name):
        raise Fatal(
            "A build never uses the network. Save the document as a file, and name that file."
        )
    python = re.fullmatch(r"(?P<target>.+\.py|[^\W\d]\w*(\.\w+)*)(:(?P<class>\w+))?", name)
    is_document = name.lower().endswith(_DOCUMENT_SUFFIXES) or (folder / name).is_file()
    if python and (python["target"].endswith(".py") or not is_document):
        # Imported here, since griffe takes a tenth of a second that a document does not need.
        from toolcast_gen.sources.python.importing import imported
        from toolcast_gen.sources.python.reader import read_functions

        with imported(python["target"], folder) as module:
            yield read_functions(module, python["class"] or "", diagnostics)
        return
    root = open_document(folder / name)
    if settings.validate_document:
        from toolcast_gen.sources.openapi.validation import validate

        validate(root, diagnostics)
    yield read_openapi(root, diagnostics)
