"""Arranges a comparison for a reviewer, and writes it as text, Markdown or JSON.

A report starts with what decides a review: recorded calls that break, then new writes and new
abilities. The other changes follow by level, and one that several tools share is stated once.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import click

from toolcast.schema.paths import ANY_KEY, EACH_ITEM, ValuePath, format_path
from toolcast_gen.diff.calls import CallCounts, check_calls
from toolcast_gen.diff.changes import LEVEL_OF, LEVELS, Change, code
from toolcast_gen.diff.packages import PackageVersion
from toolcast_gen.diff.schemas import MAP_KEYS
from toolcast_gen.diff.tools import compare
from toolcast_gen.text.reporting import (
    counted,
    first_few,
    minified_size,
    printable,
    size_text,
    tokens_in_bytes,
)

MAX_COMMENT = 65_536  # Characters. GitHub refuses a longer comment.
_RECORDED, _WRITES, _ABILITIES = "Recorded calls", "New writes", "New abilities"
_SECTIONS = [_RECORDED, _WRITES, _ABILITIES, *map(str.capitalize, LEVELS)]
_COLORS = {"breaking": "red", "risky": "yellow", "compatible": "green"}
_LONG = 20  # With more items than this, a report gets an overview and a section is folded.
_BEFORE_FOLD = 10
_MANY_TOOLS = 10
_MAX_FIELDS_NAMED = 3
_MAX_TOOLS_NAMED = 20  # For a shared change.
_OVERVIEW_LENGTH = 400  # The characters for the names in one line of the overview.
_SECTION_OVERHEAD = 250  # Room for the lines that fold a section, and say what it leaves out.


@dataclass
class Item:
    """One sentence of a report, and the tools that it is true of."""

    change: Change  # The first of the equal changes.
    subject: str  # Their path, or the fields that their paths end in.
    tools: dict[str, list[str]]  # With each one's paths, if those are not the subject.
    texts: list[str]  # What the model newly reads, a line for each path.

    @property
    def message(self) -> str:
        return self.change.message(self.subject)

    @property
    def section(self) -> str:
        if self.change.rule.startswith("recorded-call-"):
            return _RECORDED
        gains = {"write": _WRITES, "ability": _ABILITIES}
        return gains.get(self.change.gain or "", self.change.level.capitalize())


class PackageReport:
    """What changed in one package. `logs` are files and folders of recorded calls."""

    def __init__(
        self,
        folder: Path,
        old: PackageVersion,
        new: PackageVersion,
        logs: Sequence[Path] = (),
        warnings: Sequence[str] = (),
    ) -> None:
        self.package = str(folder)
        self._old, self._new = old, new
        self._is_stale = bool(warnings)
        self.warnings = list(warnings)  # Markdown, like a change's message.
        self.calls: CallCounts | None
        self.calls, broken = check_calls(old, new, logs) if logs else (None, [])
        if self.calls and not self.calls.checked:
            names = ", ".join(code(str(log)) for log in logs)
            self.warnings.append(
                f"There are no calls to these tools in {names}, so none was checked."
            )
        comparison = compare(old, new, broken)
        self.rows, self._for_reviewer = comparison.rows, comparison.for_reviewer

    @cached_property
    def sections(self) -> dict[str, list[Item]]:
        """The items under each title that has any, with the most important first."""
        groups: dict[Hashable, list[Change]] = defaultdict(list)
        for change in self._for_reviewer:
            groups[_sharing_key(change)].append(change)
        items = []
        for group in groups.values():
            is_shared = len({change.tool for change in group}) > 1
            items += [_item(group)] if is_shared else [_item([change]) for change in group]
        deletes = {t.spec.name for t in self._new.tools if t.route and t.route.method == "DELETE"}
        sections: dict[str, list[Item]] = defaultdict(list)
        shown: set[str] = set()
        for item in sorted(items, key=lambda item: _importance(item, deletes)):
            # Many new tools have the same text for an argument such as `owner`.
            own = item.texts[: bool(item.change.text)]
            item.texts = own + [line for line in item.texts[len(own) :] if line not in shown]
            shown.update(item.texts)
            sections[item.section].append(item)
        return sections

    @property
    def is_long(self) -> bool:
        return sum(map(len, self.sections.values())) > _LONG

    @property
    def summary(self) -> str:
        counts = Counter(change.level for change in self._for_reviewer)
        if not counts:
            return f"No change {'in the generated files' if self._is_stale else 'for the model'}."
        gains = Counter(change.gain for change in self.rows)
        text = ", ".join(f"{counts[level]:,} {level}" for level in LEVELS if counts[level])
        if gains["write"]:
            text += f"; {counted(gains['write'], 'new write')}"
        if abilities := gains["ability"]:
            text += f"; {abilities:,} new {'ability' if abilities == 1 else 'abilities'}"
        was, now = (minified_size(t.definition for t in p.tools) for p in (self._old, self._new))
        return (
            f"{text}. Size: {size_text(was)} to {size_text(now)} "
            f"({now - was:+,} bytes, about {tokens_in_bytes(now - was):+,} tokens)."
        )

    def overview(self, quoted: Callable[[str], str]) -> Iterator[str]:
        """Yield the lines of a long report's first screen. `quoted` writes a tool's name."""
        for title, items in self.sections.items():
            if title == _RECORDED:
                assert self.calls
                for verb, tools in {
                    "fail": self.calls.failing,
                    "change": self.calls.changed,
                }.items():
                    if names := [f"{quoted(tool)} ({n:,})" for tool, n in tools.most_common()]:
                        yield f"Recorded calls that {verb}: {_as_many_as_fit(names)}"
            elif title == _WRITES:
                yield f"{title}: {_as_many_as_fit([quoted(item.change.tool) for item in items])}"
            elif title == _ABILITIES:
                paths: dict[str, dict[str, None]] = defaultdict(dict)
                for change in (c for c in self._for_reviewer if c.gain == "ability"):
                    paths[change.tool][format_path(change.path) or "read-only"] = None
                ranked = dict.fromkeys(tool for item in items for tool in item.tools)
                in_use = self.calls.checked if self.calls else ()  # These come first.
                first = sorted(ranked, key=lambda tool: tool not in in_use)
                fields = {tool: first_few(list(paths[tool]), _MAX_FIELDS_NAMED) for tool in first}
                names = [f"{quoted(tool)} ({code(text)})" for tool, text in fields.items()]
                yield f"{title}: {_as_many_as_fit(names)}"
            else:
                yield f"{title}: {_by_rule(items)}"


def calls_summary(counts: CallCounts) -> str:
    passed_over = [
        counted(count, noun) + words
        for count, noun, words in [
            (counts.to_other_tools, "call", " to other tools"),
            (counts.never_valid, "call", " that the old package refuses too"),
            (counts.other_lines, "line", " with no call"),
        ]
        if count
    ]
    return (
        f"Recorded calls: {counts.checked.total():,} checked, {counts.failing.total():,} failing, "
        f"{counts.changed.total():,} with another request."
    ) + (f" Passed over: {', '.join(passed_over)}." if passed_over else "")


def _sharing_key(change: Change) -> Hashable:
    """Return a key that is equal for the same edit, though tools reach it by different paths."""
    if change.gain == "write" or change.rule.startswith("recorded-call-"):
        return change  # Each of these needs its own look.
    # "X is gone" is the same edit only for the same field. A quoted value is evidence enough.
    by_value = change.values and change.rule != "reply-changed"
    name = "" if by_value else _field_name(change.path)
    return change.rule, change.template, change.values, change.gain, change.text, name


def _field_name(path: ValuePath) -> str:
    """Return the end of a path: `count` for `lines[].count`, or `tags.*` for `issue.tags.*`."""
    unnamed = (ANY_KEY, EACH_ITEM, MAP_KEYS)
    names = [i for i, step in enumerate(path) if isinstance(step, str) and step not in unnamed]
    return format_path(path[max(names, default=0) :])


def _item(group: list[Change]) -> Item:
    """Return the one item that stands for a group of equal changes."""
    paths = {change.path for change in group}
    names = set(map(format_path if len(paths) == 1 else _field_name, paths))
    subject = first_few(sorted(names), _MAX_FIELDS_NAMED)
    tools: dict[str, list[str]] = defaultdict(list)
    for change in group:
        tools[change.tool].append(format_path(change.path))
    tools = {tool: [] if own == [subject] else own for tool, own in tools.items()}
    texts = dict.fromkeys(line for change in group for line in _new_text(change))
    return Item(group[0], subject, tools, list(texts))


def _new_text(change: Change) -> Iterator[str]:
    if change.text:
        yield f"The model reads {code(change.text)}"
    for steps, text in change.inner_texts:
        path = code(format_path(change.path + steps))
        yield f"Of {path}, it reads {code(text)}" if text else f"It has the field {path}"


def _importance(item: Item, deletes: set[str]) -> tuple[int, ...]:
    change, section = item.change, _SECTIONS.index(item.section)
    if change.gain == "write":  # Existing tools that became writes lead, and then deletions.
        return section, LEVELS.index(change.level), change.tool not in deletes
    if change.gain:  # A tool that now passes approval leads, and then whole arguments.
        return (
            section,
            len(change.path),
            change.rule not in ("argument-added", "required-argument-added"),
        )
    # A change to many tools comes first. Descriptions take the most room, so they come last.
    is_description, rule = change.rule == "description-changed", list(LEVEL_OF).index(change.rule)
    return section, len(item.tools) < _MANY_TOOLS, is_description, rule, -len(item.tools)


def _as_many_as_fit(names: list[str]) -> str:
    count = 1
    while count < len(names) and len(", ".join(names[: count + 1])) <= _OVERVIEW_LENGTH:
        count += 1
    return first_few(names, count)


def _by_rule(items: Iterable[Item]) -> str:
    """Count the changes of each rule, as in "tool removed (54), enum narrowed (2)"."""
    counts: Counter[str] = Counter()
    for item in items:
        counts[item.change.rule] += sum(len(paths) or 1 for paths in item.tools.values())
    return ", ".join(f"{rule.replace('-', ' ')} ({n:,})" for rule, n in counts.most_common())


def as_json(reports: list[PackageReport]) -> str:
    rows = [
        {
            "tool": change.tool,
            "level": change.level,
            "rule": change.rule,
            "path": format_path(change.path),
            "message": " ".join(
                [change.message(whole_texts=True), *(f"{line}." for line in _new_text(change))]
            ),
        }
        for report in reports
        for change in report.rows
    ]
    return json.dumps({"changes": rows}, indent=2)


def as_text(reports: list[PackageReport]) -> str:
    return "\n\n".join("\n".join(_text_lines(report)) for report in reports)


def _text_lines(report: PackageReport) -> Iterator[str]:
    yield f"{click.style(printable(report.package), bold=True)}: {report.summary}"
    for warning in report.warnings:
        yield f"  {click.style('warning:', fg='yellow', bold=True)} {warning}"
    if report.calls:
        yield f"  {calls_summary(report.calls)}"
    if report.is_long:
        yield from ("", *(f"  {line}" for line in report.overview(printable)))
    # The most important items come first, and so do their tools. A tool's other changes follow it
    # only in a short report, where they cannot push another tool's off the screen.
    by_heading: dict[tuple[str, str], list[Item]] = defaultdict(list)
    for title, items in report.sections.items():
        for item in items:
            leads = report.is_long and title in (_RECORDED, _WRITES, _ABILITIES)
            by_heading[title if leads else "", _text_tools(item)].append(item)
    for (_, names), items in by_heading.items():
        count = len(items[0].tools)
        are_below = count > _MAX_TOOLS_NAMED  # They would push the changes off the screen.
        heading = names if count == 1 else f"{count:,} tools" + f": {names}" * (not are_below)
        yield f"\n  {click.style(heading, bold=True)}"
        for item in items:
            change = item.change
            level = click.style(f"{change.level:<10}", fg=_COLORS[change.level])
            mark = (
                click.style(f"NEW {change.gain.upper()}: ", fg="red", bold=True)
                if change.gain
                else ""
            )
            yield f"    {level}  {mark}{item.message} {click.style(f'[{change.rule}]', dim=True)}"
            yield from (f"{'':16}{line}" for line in item.texts)
        if are_below:
            yield f"    In {names}"


def _text_tools(item: Item) -> str:
    names = [
        f"{printable(tool)} ({code(', '.join(paths))})" if paths else printable(tool)
        for tool, paths in item.tools.items()
    ]
    return ", ".join(names)


def as_markdown(reports: list[PackageReport]) -> str:
    """Fit the reports in one comment. If need be, leave out the least important, and say which."""
    sections = [[_Section(*pair) for pair in report.sections.items()] for report in reports]
    ranked = sorted((s for own in sections for s in own), key=lambda s: _SECTIONS.index(s.title))

    def whole() -> str:
        parts = zip(map(_markdown_heading, reports), sections, strict=True)
        return "\n\n".join("\n\n".join([top, *(s.text() for s in own)]) for top, own in parts)

    room = MAX_COMMENT - len(whole()) - _SECTION_OVERHEAD * len(ranked)
    # Each section first gets a share, so that many new writes cannot hide a breaking change.
    share = room // (4 * len(ranked) or 1)
    room -= sum(section.add_items(share) for section in ranked)
    room -= sum(section.add_texts(share) for section in ranked)
    for add in (_Section.add_items, _Section.add_texts):
        for section in ranked:
            room -= add(section, room)
    if len(text := whole()) < MAX_COMMENT:
        return text
    # Only with very many toolsets are the headings alone too long.
    note = "\n\nThe rest is left out to fit a comment. The text and JSON formats list it."
    return text[: MAX_COMMENT - len(note)].rpartition("\n")[0] + note


@dataclass
class _Section:
    """A section of a Markdown report, which holds as much as there is room for."""

    title: str
    items: list[Item]
    lines: dict[int, str] = field(default_factory=dict)  # Of the items that fit, by position.
    with_text: set[int] = field(default_factory=set)  # Those whose new text fits too.

    def add_items(self, room: int) -> int:
        """Add the items that fit in `room` characters, and return how many characters they take."""
        used = 0
        for position, item in enumerate(self.items):
            if position not in self.lines and used + len(line := _markdown_line(item)) < room:
                self.lines[position] = line
                used += len(line) + 1
        return used

    def add_texts(self, room: int) -> int:
        """The same, for the new text of the items that are there."""
        used = 0
        for position in sorted(self.lines.keys() - self.with_text):
            text = "".join(f"\n  - {line}" for line in self.items[position].texts)
            if not text or used + len(text) < room:
                self.lines[position] += text
                self.with_text.add(position)
                used += len(text)
        return used

    def text(self) -> str:
        lines = [line for _, line in sorted(self.lines.items())]
        if len(lines) > _LONG:
            more = f"\n<details><summary>{len(lines) - _BEFORE_FOLD:,} more</summary>\n"
            lines = [*lines[:_BEFORE_FOLD], more, *lines[_BEFORE_FOLD:], "\n</details>"]
        left_out = []
        if rest := [item for position, item in enumerate(self.items) if position not in self.lines]:
            left_out.append(f"{_by_rule(rest)}, in {_markdown_tools(rest, most=5)}")
        if without_text := len(self.lines) - len(self.with_text):
            left_out.append(f"what the model reads of {counted(without_text, 'change')}")
        if left_out:
            what = "; ".join(left_out)
            lines.append(
                f"\nLeft out to fit a comment: {what}. The text and JSON formats list them."
            )
        return "\n".join([f"**{self.title}**\n", *lines])


def _markdown_heading(report: PackageReport) -> str:
    parts = [f"### Tool changes in {code(report.package)}"]
    parts += [f"> **Warning:** {warning}" for warning in report.warnings]
    parts.append(report.summary)
    if report.calls:
        parts.append(calls_summary(report.calls))
    if report.is_long:
        parts.append("\n".join(f"- {line}" for line in report.overview(code)))
    return "\n\n".join(parts)


def _markdown_line(item: Item) -> str:
    change, tools = item.change, _markdown_tools([item])
    rule = (
        change.rule
        if item.section == change.level.capitalize()
        else f"{change.rule}, {change.level}"
    )
    if len(item.tools) == 1:
        return f"- {tools}: {item.message} ({rule})"
    return f"- **{len(item.tools):,} tools**: {item.message} ({rule})\n  - In {tools}"


def _markdown_tools(items: Iterable[Item], most: int = _MAX_TOOLS_NAMED) -> str:
    tools = {tool: paths for item in items for tool, paths in item.tools.items()}
    names = [
        f"{code(tool)} at {code(', '.join(paths))}" if paths else code(tool)
        for tool, paths in tools.items()
    ]
    return first_few(names, most)
