"""Reads a finished definition for `list` and `diff`: what is folded, and what takes the room."""

from collections import Counter
from collections.abc import Iterator

from toolcast.dialects.plan import Position
from toolcast.jsontext import dump

FieldPath = tuple[str, ...]
"""Lists and unions add nothing to a path, as in `--drop` and `--keep`."""

_HOLD_SCHEMAS = ("properties", "items", "anyOf", "$defs")
_DOMINANT_SHARE = 0.5  # A path with more of the tool than this is reported as its parts.


def folded_paths(root: Position) -> list[str]:
    """Return the folded fields, outermost first. One in a shared schema is given once."""
    paths = []
    for path, position in _walk(root):
        paths += [(*path, name) for name in position.step.grouped]
        for key, name in position.fields.items():
            paths += [(*path, name)] if position.properties[key].step.folded else []
    return [".".join(path) for path in sorted(dict.fromkeys(paths), key=len)]


def real_paths(root: Position) -> set[str]:
    """Return the fields that the definition spells out. One in a shared schema is given once."""
    return {
        ".".join((*path, name))
        for path, position in _walk(root)
        for key, name in position.fields.items()
        if not position.properties[key].step.folded
    }


def costliest_paths(root: Position, count: int) -> list[tuple[str, int]]:
    """Return paths that do not overlap, each with its size in bytes, the largest first.

    A shared schema counts toward the nearest path that uses it.
    """
    sizes: Counter[FieldPath] = Counter()
    for path, position in _walk(root):
        own = {key: value for key, value in position.schema.items() if key not in _HOLD_SCHEMAS}
        size = len(dump(own)) + len(dump(list(position.properties)))
        for length in range(len(path) + 1):
            sizes[path[:length]] += size
    parents = {path[:-1] for path in sizes if path}
    divided = {path for path in parents if sizes[path] > _DOMINANT_SHARE * sizes[()]}
    parts = [path for path, _ in sizes.most_common() if path and path[:-1] in divided]
    return [(".".join(path), sizes[path]) for path in parts if path not in divided][:count]


def _walk(root: Position) -> Iterator[tuple[FieldPath, Position]]:
    """Yield each position once, breadth first, with the path of the field that it belongs to."""
    found: list[tuple[FieldPath, Position]] = [((), root)]
    seen = {root}
    for path, position in found:
        yield path, position
        for key, child in _children(position):
            if child not in seen:
                seen.add(child)
                found.append(((*path, *key), child))


def _children(position: Position) -> Iterator[tuple[FieldPath, Position]]:
    if "anyOf" in position.schema:
        yield from (((), branch) for branch in position.branches)
    elif position.step.map:
        yield from (((), child) for child in position.items.properties.values())
    elif "items" in position.schema:
        yield (), position.items
    for key, child in position.properties.items():
        is_field = key in position.fields and position.step.tag is None
        yield ((position.fields[key],) if is_field else ()), child
