"""What a comparison finds."""

from dataclasses import dataclass

LEVELS = ("breaking", "risky", "compatible")  # The worst comes first.


@dataclass(frozen=True)
class Finding:
    """One difference between two versions of a tool."""

    rule: str  # An id from `rules.RULES`.
    path: str  # The argument or field that changed. Empty for the tool itself.
    message: str  # Markdown, in which all text from the source is in code spans.
    for_reviewer: str = ""  # If set, the text and Markdown reports show this as the message.
    is_new_write: bool = False  # The model gains a tool that is not read-only.


@dataclass(frozen=True)
class ToolChange:
    """A finding with its tool and its level: one row of the JSON report."""

    tool: str
    level: str
    finding: Finding
