"""Corrects descriptions that say "pass null to remove", since in strict mode null means absent."""

import re

from toolcast.dialects import notes

_NULL = r"""[`'"]?(?:null|(?-i:None))\b[`'"]?"""
_ASKS_FOR_NULL = re.compile(
    r"\b(?:pass|set|send|use|using|specify|provide|providing|supply|give|giving|enter|assign)\w*"
    rf"(?: [^\s.]+){{0,5}}? {_NULL}"
    rf"|(?<!\w){_NULL}(?: value)? "
    r"(?:to|will|removes|clears|resets|unsets|deletes|disables|means)\b",
    re.IGNORECASE,
)


def mentions_null(description: str) -> bool:
    is_possible = "null" in description.lower() or "None" in description  # Quicker than a search.
    return is_possible and bool(re.search(r"\b(?:(?i:null)|(?<!^)(?<!\. )None)\b", description))


def asks_for_null(description: str) -> bool:
    """Say whether a description tells its reader to send null."""
    return mentions_null(description) and bool(_ASKS_FOR_NULL.search(description))


def set_null_note(key: str) -> str:
    return notes.USE_SET_NULL.replace("set_null", key)
