"""Arranges a comparison for a reviewer: a change that several tools share becomes one item."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

from toolcast_gen.diff.changes import LEVELS, ToolChange
from toolcast_gen.diff.quoting import code
from toolcast_gen.diff.snapshot import Snapshot
from toolcast_gen.diff.tools import Comparison, compare
from toolcast_gen.text.reporting import counted, minified_size, size_text, tokens

_PATH = "\0"  # Stands for the path in a message. Quoted text never has a control character.
_MAX_NAMES = 3


@dataclass(frozen=True)
class ReportItem:
    """One sentence of a report, and the tools that it is true of."""

    level: str
    rule: str
    message: str
    is_new_write: bool
    tools: dict[str, list[str]]  # With each one's paths, if the message does not give them.


@dataclass(frozen=True)
class PackageReport:
    """What changed in one package."""

    package: str
    old: Snapshot
    new: Snapshot
    warnings: list[str] = field(default_factory=list)  # Markdown, like a finding's message.

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.old, self.new)

    @cached_property
    def items(self) -> list[ReportItem]:
        """The report's items: new writes first, and then the worst level."""
        groups: dict[Hashable, list[ToolChange]] = defaultdict(list)
        for change in self.comparison.for_reviewer:
            groups[_sharing_key(change)].append(change)
        items = []
        for group in groups.values():
            is_shared = len({change.tool for change in group}) > 1
            items += [_item(group)] if is_shared else [_item([change]) for change in group]
        return sorted(items, key=lambda item: not item.is_new_write)

    @property
    def new_writes(self) -> int:
        return sum(change.finding.is_new_write for change in self.comparison.rows)

    @property
    def summary(self) -> str:
        counts = Counter(change.level for change in self.comparison.for_reviewer)
        if not counts:
            return f"No change {'in the generated files' if self.warnings else 'for the model'}."
        levels = ", ".join(f"{counts[level]:,} {level}" for level in LEVELS if counts[level])
        writes = f"; {counted(self.new_writes, 'new write')}" if self.new_writes else ""
        was, now = (minified_size(t.definition for t in tools) for tools in (self.old, self.new))
        return (
            f"{levels}{writes}. Size: {size_text(was)} to {size_text(now)} "
            f"({now - was:+,} bytes, about {tokens(now - was):+,} tokens)."
        )


def _sharing_key(change: ToolChange) -> Hashable:
    """Return a key that is equal for the same edit, though tools reach it by different paths."""
    finding = change.finding
    if finding.is_new_write:  # Each of these needs its own look.
        return change
    sentence = _sentence(change)
    # "X is gone" is the same edit only for the same field. A quoted value is evidence enough.
    field_name = "" if "`" in sentence else _field_name(finding.path)
    return finding.rule, sentence, field_name


def _sentence(change: ToolChange) -> str:
    """Return a change's message with a placeholder for its path."""
    finding = change.finding
    message = finding.for_reviewer or finding.message
    return message.replace(code(finding.path), _PATH, 1) if finding.path else message


def _field_name(path: str) -> str:
    """Return the end of a path: `count` for `lines[].count`, or `tags.*` for `issue.tags.*`."""
    return re.sub(r".*\.(?!\*|<key>)", "", path)


def _item(group: list[ToolChange]) -> ReportItem:
    """Return the one item that stands for a group of equal changes."""
    first = group[0]
    paths = {change.finding.path for change in group}
    names = sorted(paths if len(paths) == 1 else set(map(_field_name, paths)))
    subject = ", ".join(names[:_MAX_NAMES]) + (", ..." if names[_MAX_NAMES:] else "")
    tools: dict[str, list[str]] = {change.tool: [] for change in group}
    for change in group:
        if len(paths) > 1:
            tools[change.tool].append(change.finding.path)
    tools = {tool: [] if own == [subject] else own for tool, own in tools.items()}
    message = _sentence(first).replace(_PATH, code(subject))
    return ReportItem(first.level, first.finding.rule, message, first.finding.is_new_write, tools)
