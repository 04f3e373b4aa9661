"""Compares two packages: matches their tools, and runs the rules on each pair."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter

from toolcast.jsontext import dump
from toolcast_gen.diff.changes import LEVELS, Finding, ToolChange
from toolcast_gen.diff.moves import moves
from toolcast_gen.diff.pairing import paired
from toolcast_gen.diff.quoting import code
from toolcast_gen.diff.rules import CHECKS, LEVEL_OF
from toolcast_gen.diff.snapshot import Snapshot, ToolVersion
from toolcast_gen.diff.wording import edits_between


@dataclass(frozen=True)
class Comparison:
    """The changes between two packages, with the worst level first."""

    rows: list[ToolChange]  # For JSON and exit codes. A moved tool is removed and added.
    for_reviewer: list[ToolChange]  # A moved tool is one change, followed by its others.


def compare(old: Snapshot, new: Snapshot) -> Comparison:
    pairs = list(paired(old, new, attrgetter("spec.origin"), attrgetter("spec.name")))
    kept = [_change(now, one) for was, now in pairs if was and now for one in _findings(was, now)]
    removed = {was: _change(was, _removed(was)) for was, now in pairs if was and not now}
    added = {now: _change(now, _added(now)) for was, now in pairs if now and not was}
    rows = [*kept, *removed.values(), *added.values()]
    for was, now in moves(list(removed), list(added)):
        kept += [_change(now, finding) for finding in _moved(was, now)]
        del removed[was], added[now]
    return Comparison(_in_order(rows), _in_order([*kept, *removed.values(), *added.values()]))


def _change(tool: ToolVersion, finding: Finding) -> ToolChange:
    return ToolChange(tool.spec.name, LEVEL_OF[finding.rule], finding)


def _in_order(changes: list[ToolChange]) -> list[ToolChange]:
    return sorted(changes, key=lambda change: (LEVELS.index(change.level), change.tool))


def _removed(tool: ToolVersion) -> Finding:
    return Finding("tool-removed", "", f"The tool for {code(tool.spec.origin)} is gone.")


def _added(tool: ToolVersion) -> Finding:
    message = f"The tool for {code(tool.spec.origin)} is new."
    return Finding("tool-added", "", message, is_new_write=not tool.spec.read_only)


def _moved(old: ToolVersion, new: ToolVersion) -> Iterator[Finding]:
    """Report a moved tool as one change, followed by its other changes."""
    was, now = code(old.spec.origin), code(new.spec.origin)
    message = f"The tool moved from {was} to {now}, and was named {code(old.spec.name)}."
    # A move is a guess, so it must not let a write through unmarked.
    yield Finding("tool-removed", "", message, is_new_write=not new.spec.read_only)
    for finding in _findings(old, new):
        is_the_move = finding.rule == "route-changed" and finding.message.endswith(f"{now}.")
        if finding.rule != "tool-renamed" and not is_the_move:
            yield replace(finding, is_new_write=False)


def _findings(old: ToolVersion, new: ToolVersion) -> list[Finding]:
    found = [finding for check in CHECKS for finding in check(old, new)]
    # Compare the text, because a model writes the properties in the order that it reads them.
    if not found and dump(old.definition) != dump(new.definition):
        found.append(_definition_changed(old, new))
    return list(dict.fromkeys(found))


def _definition_changed(old: ToolVersion, new: ToolVersion) -> Finding:
    """Report a changed definition that no other rule explains.

    The edits are shown only if there are new words, since a setting can shorten every tool.
    """
    message = "The model sees a different definition of the same calls"
    was, now = (" ".join(_descriptions(tool.definition)) for tool in (old, new))
    has_new_words = not set(now.split()) <= set(was.split())
    edits = f"{message}: {edits_between(was, now)}." if has_new_words else ""
    return Finding("definition-changed", "", f"{message}.", for_reviewer=edits)


def _descriptions(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        if isinstance(text := value.get("description"), str):
            yield text
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _descriptions(item)
