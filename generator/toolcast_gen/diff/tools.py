"""Compares two packages tool by tool."""

from collections.abc import Iterator
from operator import itemgetter

from toolcast.json.jsontext import dump
from toolcast.json.schemas import reachable
from toolcast.package.manifest import Entry
from toolcast_gen.diff.arguments import compare_arguments
from toolcast_gen.diff.changes import LEVELS, Change, Finding
from toolcast_gen.diff.pairing import paired
from toolcast_gen.diff.quoting import changed, code
from toolcast_gen.diff.routes import compare_routes
from toolcast_gen.diff.snapshot import Snapshot, Version


def compare(old: Snapshot, new: Snapshot) -> list[Change]:
    """Return the changes, with the worst level first."""
    changes = []
    for was, now in paired(old.entries, new.entries, itemgetter("source"), itemgetter("name")):
        if was and now:
            findings = _findings(Version(was, old), Version(now, new))
            changes += [Change(one.rule, one.path, one.message, now["name"]) for one in findings]
        elif was:
            message = f"The tool for {code(was['source'])} is gone."
            changes.append(Change("tool-removed", "", message, was["name"]))
        elif now:
            message = f"The tool for {code(now['source'])} is new."
            changes.append(Change("tool-added", "", message, now["name"]))
    return sorted(changes, key=lambda change: (LEVELS.index(change.level), change.tool))


def _findings(old: Version, new: Version) -> list[Finding]:
    found = [*_heading(old.entry, new.entry), *compare_routes(old, new)]
    if _content(old) != _content(new):  # Most tools are untouched, and a walk is slow.
        found += compare_arguments(old, new)
    # As text, since the order of the properties is the order in which a model writes them.
    if not found and dump(old.definition) != dump(new.definition):
        message = "The model sees a different definition of the same calls."
        found.append(Finding("definition-changed", "", message))
    return list(dict.fromkeys(found))


def _content(tool: Version) -> object:
    return tool.entry, reachable(tool.entry["schema"], tool.package.definitions)


def _heading(old: Entry, new: Entry) -> Iterator[Finding]:
    if old["name"] != new["name"]:
        yield Finding("tool-renamed", "", f"The tool was named {code(old['name'])}.")
    if old["description"] != new["description"]:
        was, now = old["description"] or None, new["description"] or None
        yield Finding("description-changed", "", changed("The description", was, now))
    if old["read_only"] != new["read_only"]:
        state = "now" if new["read_only"] else "no longer"
        yield Finding("read-only-changed", "", f"The tool is {state} read-only.")
