"""What a comparison finds: the rules, a change as data, and the sentence that is printed for it.

To add a rule, put its id in `RULES` and yield a `Change` for it from a check in `tools.py`. The
tests then ask for a case in tests/pipeline/test_diff_rules.py and a row in docs/ci.md.
"""

import operator
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import count, takewhile
from typing import Any, Literal, NamedTuple

from toolcast.jsontext import dump
from toolcast.schema.paths import ValuePath, format_path
from toolcast_gen.text.reporting import printable

# Users match on these ids and levels, so a released one never changes. The worst level is first.
RULES = {
    "breaking": (
        "recorded-call-fails",
        "tool-removed",
        "tool-renamed",
        "argument-removed",
        "argument-renamed",
        "required-argument-added",
        "argument-now-required",
        "type-changed",
        "enum-narrowed",
        "constraint-narrowed",
    ),
    "risky": (
        "recorded-call-changed",
        "description-changed",
        "default-changed",
        "format-changed",
        "route-changed",
        "authentication-changed",
        "reply-changed",
        "fields-changed",
        "read-only-changed",
        "context-changed",
        "pin-changed",
        "metadata-changed",
        "folding-changed",
        "definition-changed",
    ),
    "compatible": (
        "result-type-changed",
        "tool-added",
        "argument-added",
        "argument-now-optional",
        "type-widened",
        "enum-widened",
        "constraint-widened",
    ),
}
LEVELS = tuple(RULES)
LEVEL_OF = {rule: level for level, rules in RULES.items() for rule in rules}

Gain = Literal["write", "ability"]
"""What the model gains: a tool that writes, or something more that it can do with such a tool."""

_WORD = re.compile(r"\s*\S+|\s+")  # With the space before it, so that the words add up to the text.
_CONTEXT_WORDS = 3  # Shown before an edit. Edits that are closer than this are shown as one.
_MAX_WORD_PAIRS = 4_000_000  # Matching takes quadratic time, so longer changes are one edit.
_SHORT_TEXT = 160  # JSON rows quote both versions of a text that is no longer than this.


class Edit(NamedTuple):
    """One run of words that was added, removed or replaced."""

    removed: str
    added: str
    where: Literal["", "at the start", "at the end", "after"]
    after: str = ""  # The words before it.

    def __str__(self) -> str:
        if self.removed and self.added:
            action = f"replaced {code(self.removed)} with {code(self.added)}"
        else:
            action = f"{'added' if self.added else 'removed'} {code(self.added or self.removed)}"
        return " ".join(filter(None, [action, self.where, self.after and code(self.after)]))


@dataclass(frozen=True)
class Rewording:
    """Two versions of a text. Rewordings with the same edits are equal, and so are shown once."""

    edits: tuple[Edit, ...]
    old: str = field(compare=False)
    new: str = field(compare=False)


Value = str | tuple[str, ...] | Rewording | None


@dataclass(frozen=True)
class Change:
    """One difference in one tool: a row of the JSON report.

    Our words and the source's stay apart until they are printed, when the source's are quoted. So
    the template "{path} no longer takes {}." with the path `("state",)` and the value `"open"`
    gives "`state` no longer takes `"open"`.", and no text of a source is ever read as markup.
    """

    rule: str
    path: ValuePath  # From an argument, or from the top of the reply. Empty for the tool itself.
    template: str
    values: tuple[Value, ...] = ()
    gain: Gain | None = None
    tool: str = ""
    # What the model reads of something new: its own text, and that of each path inside it.
    text: str = ""
    inner_texts: tuple[tuple[ValuePath, str], ...] = field(default=(), compare=False)

    @property
    def level(self) -> str:
        return LEVEL_OF[self.rule]

    def message(self, subject: str | None = None, *, whole_texts: bool = False) -> str:
        """Return the sentence as Markdown. `subject` takes the place of the path."""
        values = (_printed(value, whole_texts=whole_texts) for value in self.values)
        return self.template.format(*values, path=code(subject or format_path(self.path)))


def changed(rule: str, path: ValuePath, what: str, old: Any, new: Any) -> Change:
    """Return a change from one JSON value to another. None stands for no value."""
    values = (v if v is None or isinstance(v, str) else dump(v) for v in (old, new))
    return Change(rule, path, f"{what} changed from {{}} to {{}}.", tuple(values))


def setting_changed(
    rule: str, path: ValuePath, what: str, old: str | None, new: str | None, *names: str
) -> Change:
    """Return a change of a value that the user sets, given as JSON text. `names` fill `what`."""
    was, now = ("not set" if text is None else "{}" for text in (old, new))
    return Change(
        rule, path, f"{what} was {was} and is {now}.", (*names, *filter(None, (old, new)))
    )


def reworded(rule: str, path: ValuePath, what: str, old: str | None, new: str | None) -> Change:
    """Return a change of a text, which shows every edit, and shows it whole."""
    if not (old and new):
        return changed(rule, path, what, old or None, new or None)
    rewording = Rewording(tuple(edits_between(old, new)), old, new)
    return Change(rule, path, f"{what} changed{{}}.", (rewording,))


def listed(values: Iterable[Any]) -> str:
    return ", ".join(map(dump, values))


def code(text: str) -> str:
    """Return a text as a Markdown code span on one line, which its content cannot close."""
    text = printable(text if text.strip() else dump(text))
    runs = {len(run) for run in re.findall("`+", text)}
    fence = "`" * next(length for length in count(1) if length not in runs)
    return f"{fence} {text} {fence}" if runs else f"{fence}{text}{fence}"


def _printed(value: Value, *, whole_texts: bool) -> str:
    if isinstance(value, Rewording):
        if whole_texts and max(len(value.old), len(value.new)) <= _SHORT_TEXT:
            return f" from {code(value.old)} to {code(value.new)}"
        return f": {'; '.join(map(str, value.edits))}"
    if isinstance(value, tuple):
        return ", ".join(map(code, value))
    return "none" if value is None else code(value)


def edits_between(old: str, new: str) -> Iterator[Edit]:
    before, after = _WORD.findall(f" {old}"), _WORD.findall(f" {new}")
    for start, end, new_start, new_end in _edited_spans(before, after):
        words = _joined(before[start:end]), _joined(after[new_start:new_end])
        if end == len(before):
            yield Edit(*words, "at the end" if start else "")
        elif start:
            yield Edit(*words, "after", _joined(before[max(start - _CONTEXT_WORDS, 0) : start]))
        else:
            yield Edit(*words, "at the start")


def _edited_spans(old: list[str], new: list[str]) -> list[list[int]]:
    """Return the start and the end of each edit among the old words, and among the new ones."""
    head = _matching_start(old, new)
    tail = _matching_start(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) * len(new) > _MAX_WORD_PAIRS:
        return [[head, head + len(old), head, head + len(new)]]
    spans: list[list[int]] = []
    for kind, *positions in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            continue
        start, end, new_start, new_end = (head + position for position in positions)
        if spans and start - spans[-1][1] < _CONTEXT_WORDS:
            start, _, new_start, _ = spans.pop()
        spans.append([start, end, new_start, new_end])
    return spans


def _matching_start(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, old, new)))


def _joined(words: list[str]) -> str:
    text = "".join(words)
    return text.removeprefix(" ") or text
