"""Keeps only the fields of a result that `--fields` chose."""

from collections.abc import Sequence
from typing import Any

from toolcast.schema.paths import ANY_KEY


def only_fields(value: Any, paths: Sequence[Sequence[str]]) -> Any:
    """Return a copy of a JSON value with only these paths. A path passes through lists."""
    if not isinstance(value, dict | list) or not paths or not all(paths):
        return value  # A whole object wins over a part of it.
    if isinstance(value, list):
        return [only_fields(item, paths) for item in value]
    inside: dict[str, list[Sequence[str]]] = {}
    for first, *rest in paths:
        inside.setdefault(first, []).append(rest)
    in_any = inside.pop(ANY_KEY, [])
    kept = (key for key in value if in_any or key in inside)
    return {key: only_fields(value[key], inside.get(key, []) + in_any) for key in kept}
