"""Writes reports as Markdown that fits in one pull-request comment."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from toolcast_gen.diff.changes import LEVELS
from toolcast_gen.diff.quoting import code
from toolcast_gen.diff.report import PackageReport, ReportItem
from toolcast_gen.diff.rules import LEVEL_OF

MAX_CHARACTERS = 65_536  # GitHub refuses a longer comment.
_MAX_TOOLS_NAMED = 20  # For a shared change.
_MANY_TOOLS = 10
_LONG = 20  # With more items than this, a report gets an overview and a section is folded.
_BEFORE_FOLD = 10
_SECTION_OVERHEAD = 100  # Room for the lines that fold a section.
_NEW_WRITES = "New writes"


@dataclass
class _Section:
    title: str
    items: list[ReportItem]
    lines: dict[int, str] = field(default_factory=dict)  # Of the items that fit, by position.

    def fill(self, room: int) -> int:
        """Add the items that fit in `room` characters, and return how many characters they take."""
        used = 0
        for position, item in enumerate(self.items):
            if position not in self.lines and used + len(line := _line(item)) < room:
                self.lines[position] = line
                used += len(line) + 1
        return used

    def text(self) -> str:
        lines = [line for _, line in sorted(self.lines.items())]
        if len(lines) > _LONG:
            more = f"\n<details><summary>{len(lines) - _BEFORE_FOLD:,} more</summary>\n"
            lines = [*lines[:_BEFORE_FOLD], more, *lines[_BEFORE_FOLD:], "\n</details>"]
        if rest := [item for position, item in enumerate(self.items) if position not in self.lines]:
            lines.append(
                f"\nLeft out to fit a comment: {_by_rule(rest)}, in {_tools(rest, most=5)}. "
                "The text and JSON formats list them."
            )
        return "\n".join([f"**{self.title}**\n", *lines])


def as_markdown(reports: list[PackageReport]) -> str:
    """Show every item if all fit. Otherwise leave out the least important, and say which."""
    sections = [list(_sections(report)) for report in reports]
    titles = [_NEW_WRITES, *map(str.capitalize, LEVELS)]
    ranked = sorted((s for own in sections for s in own), key=lambda s: titles.index(s.title))

    def text() -> str:
        parts = zip(map(_heading, reports), sections, strict=True)
        return "\n\n".join("\n\n".join([top, *(s.text() for s in own)]) for top, own in parts)

    room = MAX_CHARACTERS - len(text()) - _SECTION_OVERHEAD * len(ranked)
    # Each section first gets a share, so that many new writes cannot hide a breaking change.
    share = room // (4 * len(ranked) or 1)
    room -= sum(section.fill(share) for section in ranked)
    for section in ranked:
        room -= section.fill(room)
    return _within_limit(text())


def _within_limit(text: str) -> str:
    """Cut at a line, for the rare report whose headings alone are too long."""
    if len(text) < MAX_CHARACTERS:
        return text
    note = "\n\nThe rest is left out to fit a comment. The text and JSON formats list it."
    return text[: MAX_CHARACTERS - len(note)].rpartition("\n")[0] + note


def _heading(report: PackageReport) -> str:
    parts = [f"### Tool changes in {code(report.package)}"]
    parts += [f"> **Warning:** {warning}" for warning in report.warnings]
    parts.append(report.summary)
    if len(report.items) > _LONG:
        overview = (f"- {one.title}: {_by_rule(one.items)}" for one in _sections(report))
        parts.append("\n".join(overview))
    return "\n\n".join(parts)


def _sections(report: PackageReport) -> Iterator[_Section]:
    if writes := [item for item in report.items if item.is_new_write]:
        # Existing tools that became writes come before added ones, and deletions lead those.
        writes.sort(key=lambda item: (LEVELS.index(item.level), "`DELETE " not in item.message))
        yield _Section(_NEW_WRITES, writes)
    for level in LEVELS:
        if items := [i for i in report.items if i.level == level and not i.is_new_write]:
            yield _Section(level.capitalize(), sorted(items, key=_importance))


def _importance(item: ReportItem) -> tuple[bool, bool, int, int]:
    """Put a change to many tools first. Descriptions take the most room, so they come last."""
    is_description = item.rule == "description-changed"
    rule = list(LEVEL_OF).index(item.rule)
    return len(item.tools) < _MANY_TOOLS, is_description, rule, -len(item.tools)


def _line(item: ReportItem) -> str:
    rule = f"{item.rule}, {item.level}" if item.is_new_write else item.rule
    if len(item.tools) == 1:
        return f"- {_tools([item])}: {item.message} ({rule})"
    return f"- **{len(item.tools):,} tools**: {item.message} ({rule})\n  - In {_tools([item])}"


def _tools(items: Iterable[ReportItem], most: int = _MAX_TOOLS_NAMED) -> str:
    tools = {tool: paths for item in items for tool, paths in item.tools.items()}
    names = [
        f"{code(tool)} at {code(', '.join(paths))}" if paths else code(tool)
        for tool, paths in list(tools.items())[:most]
    ]
    return ", ".join(names) + (f" and {len(tools) - most:,} more" if len(tools) > most else "")


def _by_rule(items: Iterable[ReportItem]) -> str:
    """Count the changes of each rule, as in "tool removed (54), enum narrowed (2)"."""
    counts: Counter[str] = Counter()
    for item in items:
        counts[item.rule] += sum(len(paths) or 1 for paths in item.tools.values())
    return ", ".join(f"{rule.replace('-', ' ')} ({n:,})" for rule, n in counts.most_common())
