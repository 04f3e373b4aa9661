"""Reports the fields that `--budget` moved into JSON strings, or out of them."""

from collections.abc import Iterator

from toolcast.dialects.plan import Position
from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.quoting import code
from toolcast_gen.diff.snapshot import ToolVersion
from toolcast_gen.lowering.folding import folded_paths, real_paths

_MAX_NAMED = 8


def compare_folding(old: ToolVersion, new: ToolVersion) -> Iterator[Finding]:
    """Report the fields that were folded or unfolded.

    The same calls stay valid, but a model must write them differently.
    """
    if old.definition == new.definition:
        return
    was, now = (Position(tool.definition["parameters"], tool.spec.plan) for tool in (old, new))
    for folded, real, change in ((now, was, "Folded into"), (was, now, "Unfolded from")):
        if paths := folded_paths(folded):
            moved = list(filter(real_paths(real).__contains__, paths))
            named = ", ".join(map(code, moved[:_MAX_NAMED]))
            more = f" and {len(moved) - _MAX_NAMED:,} more" if moved[_MAX_NAMED:] else ""
            if moved:
                yield Finding("folding-changed", "", f"{change} JSON strings: {named}{more}.")
