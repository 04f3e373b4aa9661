"""A diff as coloured text, as Markdown for a pull request, or as JSON."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import click

from toolcast_gen.diff.changes import LEVELS, ToolChange
from toolcast_gen.diff.quoting import code
from toolcast_gen.text.reporting import plain, size_text, tokens

_COLOURS = {"breaking": "red", "risky": "yellow", "compatible": "green"}
_MAX_IN_MARKDOWN = 200  # For each level, since a job summary has a size limit.


@dataclass(frozen=True)
class Report:
    package: str
    changes: list[ToolChange]
    old_size: int
    new_size: int

    @property
    def summary(self) -> str:
        if not self.changes:
            return "No change for the model."
        counts = Counter(change.level for change in self.changes)
        levels = ", ".join(f"{counts[level]:,} {level}" for level in LEVELS if counts[level])
        growth = self.new_size - self.old_size
        return (
            f"{levels}. Size: {size_text(self.old_size)} to {size_text(self.new_size)} "
            f"({growth:+,} bytes, about {tokens(growth):+,} tokens)."
        )


def as_text(reports: list[Report]) -> str:
    return "\n\n".join("\n".join(_text(report)) for report in reports)


def as_markdown(reports: list[Report]) -> str:
    return "\n\n".join("\n".join(_markdown(report)) for report in reports)


def as_json(reports: list[Report]) -> str:
    changes = [change for report in reports for change in report.changes]
    rows = [
        {"tool": change.tool, "level": change.level, **vars(change.finding)} for change in changes
    ]
    return json.dumps({"changes": rows}, indent=2)


def _text(report: Report) -> Iterator[str]:
    yield f"{click.style(report.package, bold=True)}: {report.summary}"
    by_tool: dict[str, list[ToolChange]] = {}
    for change in report.changes:  # The worst come first, and so do their tools.
        by_tool.setdefault(change.tool, []).append(change)
    for tool, changes in by_tool.items():
        yield f"\n  {click.style(plain(tool), bold=True)}"
        for change in changes:
            level = click.style(f"{change.level:<10}", fg=_COLOURS[change.level])
            rule = click.style(f"[{change.finding.rule}]", dim=True)
            yield f"    {level}  {change.finding.message} {rule}"


def _markdown(report: Report) -> Iterator[str]:
    yield f"### Tool changes in {code(report.package)}\n\n{report.summary}"
    for level, group in groupby(report.changes, key=lambda change: change.level):
        changes = list(group)
        yield f"\n**{level.capitalize()}**\n"
        for change in changes[:_MAX_IN_MARKDOWN]:
            yield f"- {code(change.tool)}: {change.finding.message} ({change.finding.rule})"
        if more := changes[_MAX_IN_MARKDOWN:]:
            yield f"- And {len(more):,} more, which the text and JSON formats list."
