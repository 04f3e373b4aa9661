"""Keeps only the fields of a result that `--fields` chose."""

from collections.abc import Iterable, Sequence
from typing import Any

FieldTree = dict[str, "FieldTree"]
"""The chosen keys at each level. An empty tree keeps its whole value."""


def only_fields(value: Any, paths: Iterable[Sequence[str]]) -> Any:
    """Return a copy of a JSON value with only these paths. A path passes through lists."""
    tree: FieldTree = {}
    for path in sorted(paths, key=len, reverse=True):  # A whole object wins over a part of it.
        level = tree
        for key in path[:-1]:
            level = level.setdefault(key, {})
        level[path[-1]] = {}
    return _kept(value, tree)


def _kept(value: Any, tree: FieldTree) -> Any:
    if tree and isinstance(value, list):
        return [_kept(item, tree) for item in value]
    if tree and isinstance(value, dict):
        subtrees = ((key, tree.get(key, tree.get("*"))) for key in value)
        return {key: _kept(value[key], inner) for key, inner in subtrees if inner is not None}
    return value
