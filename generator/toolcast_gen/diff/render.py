"""Writes reports as coloured text or as JSON."""

import json
from collections.abc import Iterator

import click

from toolcast_gen.diff.quoting import code
from toolcast_gen.diff.report import PackageReport, ReportItem
from toolcast_gen.text.reporting import printable

_COLORS = {"breaking": "red", "risky": "yellow", "compatible": "green"}


def as_text(reports: list[PackageReport]) -> str:
    return "\n\n".join("\n".join(_lines(report)) for report in reports)


def as_json(reports: list[PackageReport]) -> str:
    rows = [
        {
            "tool": change.tool,
            "level": change.level,
            "rule": change.finding.rule,
            "path": change.finding.path,
            "message": change.finding.message,
        }
        for report in reports
        for change in report.comparison.rows
    ]
    return json.dumps({"changes": rows}, indent=2)


def _lines(report: PackageReport) -> Iterator[str]:
    yield f"{click.style(printable(report.package), bold=True)}: {report.summary}"
    for warning in report.warnings:
        yield f"  {click.style('warning:', fg='yellow', bold=True)} {warning}"
    by_heading: dict[str, list[ReportItem]] = {}
    for item in report.items:  # The most important come first, and so do their tools.
        by_heading.setdefault(_heading(item), []).append(item)
    for heading, items in by_heading.items():
        yield f"\n  {click.style(heading, bold=True)}"
        for item in items:
            level = click.style(f"{item.level:<10}", fg=_COLORS[item.level])
            mark = click.style("NEW WRITE: ", fg="red", bold=True) if item.is_new_write else ""
            yield f"    {level}  {mark}{item.message} {click.style(f'[{item.rule}]', dim=True)}"


def _heading(item: ReportItem) -> str:
    names = [
        f"{printable(tool)} ({code(', '.join(paths))})" if paths else printable(tool)
        for tool, paths in item.tools.items()
    ]
    return f"{len(names):,} tools: {', '.join(names)}" if len(names) > 1 else names[0]
