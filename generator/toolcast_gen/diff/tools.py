"""Compares two packages: matches their tools, and runs the rules on each pair."""

from operator import attrgetter

from toolcast.json.jsontext import dump
from toolcast_gen.diff.changes import LEVELS, Finding, ToolChange
from toolcast_gen.diff.pairing import paired
from toolcast_gen.diff.quoting import code
from toolcast_gen.diff.rules import CHECKS, LEVEL_OF
from toolcast_gen.diff.snapshot import Snapshot, ToolVersion


def compare(old: Snapshot, new: Snapshot) -> list[ToolChange]:
    """Return the changes, with the worst level first."""
    found: list[tuple[str, Finding]] = []
    for was, now in paired(old, new, attrgetter("spec.origin"), attrgetter("spec.name")):
        if was and now:
            found += [(now.spec.name, finding) for finding in _findings(was, now)]
        elif was:
            message = f"The tool for {code(was.spec.origin)} is gone."
            found.append((was.spec.name, Finding("tool-removed", "", message)))
        elif now:
            message = f"The tool for {code(now.spec.origin)} is new."
            found.append((now.spec.name, Finding("tool-added", "", message)))
    changes = [ToolChange(tool, LEVEL_OF[finding.rule], finding) for tool, finding in found]
    return sorted(changes, key=lambda change: (LEVELS.index(change.level), change.tool))


def _findings(old: ToolVersion, new: ToolVersion) -> list[Finding]:
    found = [finding for check in CHECKS for finding in check(old, new)]
    # Compare the text, because a model writes the properties in the order that it reads them.
    if not found and dump(old.definition) != dump(new.definition):
        message = "The model sees a different definition of the same calls."
        found.append(Finding("definition-changed", "", message))
    return list(dict.fromkeys(found))
