"""Says which words of a description changed. Every edit is shown, and shown whole."""

import operator
import re
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.quoting import changed, code

_WORD = re.compile(r"\s*\S+|\s+")  # With the space before it, so that the words add up to the text.
_CONTEXT_WORDS = 3  # Shown before an edit. Edits that are closer than this are shown as one.
_MAX_WORD_PAIRS = 4_000_000  # Matching takes quadratic time, so longer changes are one edit.
_SHORT_TEXT = 160  # JSON rows quote both versions of a text that is no longer than this.


class _Edit(NamedTuple):
    """The old words `[start:end]` became the new words `[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


def description_changed(what: str, path: str, old: str | None, new: str | None) -> Finding:
    """Report a changed description. `what` is the subject of the sentence."""
    if not (old and new):
        return Finding("description-changed", path, changed(what, old, new))
    words = f"{what} changed: {edits_between(old, new)}."
    is_short = max(len(old), len(new)) <= _SHORT_TEXT
    message = changed(what, old, new) if is_short else words
    return Finding("description-changed", path, message, for_reviewer=words)


def edits_between(old: str, new: str) -> str:
    """Return a clause for each edit, such as "added `now` after `Close the ticket`"."""
    before, after = _WORD.findall(f" {old}"), _WORD.findall(f" {new}")
    clauses = []
    for edit in _edits(before, after):
        removed, added = before[edit.start : edit.end], after[edit.new_start : edit.new_end]
        if removed and added:
            action = f"replaced {_quoted(removed)} with {_quoted(added)}"
        else:
            action = f"{'added' if added else 'removed'} {_quoted(added or removed)}"
        context = before[max(edit.start - _CONTEXT_WORDS, 0) : edit.start]
        if context:
            action += " at the end" if edit.end == len(before) else f" after {_quoted(context)}"
        elif edit.end < len(before):
            action += " at the start"
        clauses.append(action)
    return "; ".join(clauses)


def _edits(old: list[str], new: list[str]) -> list[_Edit]:
    head = _matching_start(old, new)
    tail = _matching_start(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) * len(new) > _MAX_WORD_PAIRS:
        return [_Edit(head, head + len(old), head, head + len(new))]
    edits: list[_Edit] = []
    for kind, *positions in SequenceMatcher(None, old, new).get_opcodes():
        edit = _Edit(*(head + position for position in positions))
        if kind == "equal":
            continue
        if edits and edit.start - edits[-1].end < _CONTEXT_WORDS:
            edits[-1] = edits[-1]._replace(end=edit.end, new_end=edit.new_end)
        else:
            edits.append(edit)
    return edits


def _matching_start(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, old, new)))


def _quoted(words: list[str]) -> str:
    text = "".join(words)
    return code(text.removeprefix(" ") or text)
