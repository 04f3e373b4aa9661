"""Names a source's candidates, and picks those that the settings ask for."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from toolcast.dialects.strict import OPENAI
from toolcast.names import nearest
from toolcast_gen.config.settings import Settings
from toolcast_gen.diagnostics import Diagnostics, Fatal
from toolcast_gen.model import Candidate
from toolcast_gen.text import naming

T = TypeVar("T")

_LABELS = ("tag", "method", "path")


@dataclass(eq=False)
class Chosen:
    """A candidate with the name, read-only mark and metadata that the settings give it."""

    candidate: Candidate
    base_name: str  # Before any prefix or rename. Settings may use either name.
    name: str
    read_only: bool
    metadata: dict[str, Any] = field(default_factory=dict)

    def entry_in(self, by_name: Mapping[str, T]) -> T | None:
        """Return this tool's entry in a setting that is keyed by either of its names."""
        return by_name.get(self.name, by_name.get(self.base_name))

    def is_called(self, pattern: str) -> bool:
        """Say whether a glob pattern matches either of the tool's names."""
        if pattern.isidentifier():  # It has no wildcard, so a plain comparison is enough.
            return pattern in (self.base_name, self.name)
        return fnmatchcase(self.base_name, pattern) or fnmatchcase(self.name, pattern)


def choose(
    candidates: list[Candidate], settings: Settings, diagnostics: Diagnostics
) -> list[Chosen]:
    """Return the candidates that pass the settings' filters, sorted by name.

    Every candidate is named before any is filtered out, so a filter never changes a tool's name.
    """
    candidates = [replace(given, name=_wanted_name(given, settings)) for given in candidates]
    every = [
        Chosen(candidate, name, _final_name(name, candidate, settings), candidate.read_only)
        for candidate, name in zip(candidates, _unique_names(candidates), strict=True)
    ]
    _check_named_tools_exist(every, settings)
    for tool in _matching(every, settings.mark_read_only, "mark-read-only"):
        tool.read_only = True
    _add_metadata(every, settings)
    excluded = _matching(every, settings.exclude, "exclude")
    chosen = [
        tool
        for tool in (_matching(every, settings.include, "include") if settings.include else every)
        if tool not in excluded
        and (tool.read_only or not settings.read_only)
        and not (tool.candidate.deprecated and settings.no_deprecated)
    ]
    _check_names(chosen, Counter(candidate.name for candidate in candidates), settings, diagnostics)
    return sorted(chosen, key=lambda tool: tool.name)


def _check_named_tools_exist(every: list[Chosen], settings: Settings) -> None:
    base_names = [tool.base_name for tool in every]
    all_names = list(dict.fromkeys(name for tool in every for name in (tool.base_name, tool.name)))
    for key, named, known in (
        ("rename", settings.rename, base_names),
        ("describe", [name for name in settings.describe if ":" not in name], all_names),
        ("media-type", settings.media_type, all_names),
        ("fields", settings.fields, all_names),
    ):
        for name in named:
            if name not in known:
                raise Fatal(f"{key}: no tool is named {name!r}.{nearest(name, known)}")


def _add_metadata(every: list[Chosen], settings: Settings) -> None:
    """Merge the entries that match a tool. Its exact name wins over patterns, then a later one."""
    names = {name for tool in every for name in (tool.base_name, tool.name)}
    for pattern in sorted(settings.metadata, key=names.__contains__):
        for tool in _matching(every, [pattern], "metadata"):
            tool.metadata |= settings.metadata[pattern]


def _wanted_name(candidate: Candidate, settings: Settings) -> str:
    if settings.names == "summary":
        return naming.ascii_snake(candidate.summary) or candidate.route_name
    return candidate.route_name if settings.names == "route" else candidate.name


def _unique_names(candidates: list[Candidate]) -> list[str]:
    """Add a suffix to all candidates that share a name, so that their order does not matter."""
    names = [candidate.name for candidate in candidates]
    suffixes: list[Callable[[Candidate], str]] = [
        lambda candidate: "" if candidate.route_name == candidate.name else candidate.route_name,
        lambda candidate: naming.short_hash(candidate.origin),
    ]
    for suffix in suffixes:
        counts = Counter(names)
        names = [
            f"{name}_{suffix(candidate)}" if counts[name] > 1 and suffix(candidate) else name
            for name, candidate in zip(names, candidates, strict=True)
        ]
    return [naming.shortened(n, c.origin) for n, c in zip(names, candidates, strict=True)]


def _final_name(name: str, candidate: Candidate, settings: Settings) -> str:
    return settings.rename.get(name, naming.shortened(settings.prefix + name, candidate.origin))


def _check_names(
    chosen: list[Chosen], wanted: Counter[str], settings: Settings, diagnostics: Diagnostics
) -> None:
    """Raise `Fatal` for an illegal or repeated name, and warn of one that needed a suffix."""
    origins: dict[str, str] = {}
    for tool in chosen:
        candidate = tool.candidate
        if not OPENAI.is_legal_name(tool.name):
            raise Fatal(
                f"{tool.name!r} is not a tool name. "
                f"Use up to {OPENAI.max_name_length} letters, digits, _ or -."
            )
        if origins.setdefault(tool.name, candidate.origin) != candidate.origin:
            raise Fatal(
                f"{origins[tool.name]} and {candidate.origin} would both be named {tool.name}."
            )
        if wanted[candidate.name] > 1 and tool.base_name not in settings.rename:
            message = f"Several tools want the name {candidate.name}, so this one is {tool.name}."
            diagnostics.warn("name-clash", candidate.place, message)


def _matching(every: list[Chosen], patterns: Iterable[str], key: str) -> Collection[Chosen]:
    """Return the tools that any pattern matches. A pattern that matches none is an error."""
    found: dict[Chosen, None] = {}
    for pattern in patterns:
        label, _, wanted = pattern.partition(":")
        if label in _LABELS:
            known = {tool: tool.candidate.labels.get(label, []) for tool in every}
            fold = str if label == "path" else str.lower
            matches = [
                tool
                for tool in every
                if any(fnmatchcase(fold(v), fold(wanted)) or v == wanted for v in known[tool])
            ]
            names = {f"{label}:{value}" for values in known.values() for value in values}
        else:
            matches = [tool for tool in every if tool.is_called(pattern)]
            names = {tool.base_name for tool in every}
        if not matches:
            raise Fatal(f"{key}: {pattern!r} matches no tool.{nearest(pattern, sorted(names))}")
        found |= dict.fromkeys(matches)
    return found.keys()
