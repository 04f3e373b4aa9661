"""Questions about the schemas that apply to one value through `allOf` and `$ref`."""

from collections.abc import Container, Iterable
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from toolcast_gen.schemas.parts import SchemaPart

Branches = tuple[SchemaPart, ...]
"""The branches of one `oneOf` or `anyOf`."""

Direction = Literal["request", "reply"]


def included_parts(parts: Iterable[SchemaPart], *, references: bool = True) -> list[SchemaPart]:
    """Return the parts and those that their `$ref` and `allOf` include, base schemas first."""
    seen: set[SchemaPart] = set()
    found: list[SchemaPart] = []
    for part in parts:
        _include(part, references, seen, found)
    return found


def _include(
    part: SchemaPart, references: bool, seen: set[SchemaPart], found: list[SchemaPart]
) -> None:
    if part not in seen:
        seen.add(part)
        if references and part.target:
            _include(part.target, references, seen, found)
        for member in part.all_of:
            _include(member, references, seen, found)
        found.append(part)


def applied_parts(start: SchemaPart, chosen: Container[SchemaPart]) -> list[SchemaPart]:
    """Return a part and those that it includes, also through the `chosen` branches of unions."""
    found = dict.fromkeys(included_parts([start]))
    pending = list(found)
    while pending:
        branches = [
            branch for union in pending.pop().unions for branch in union if branch in chosen
        ]
        added = [part for part in included_parts(branches) if part not in found]
        found |= dict.fromkeys(added)
        pending += added
    return list(found)


def declared_properties(
    parts: Iterable[SchemaPart], keyword: str = "properties"
) -> dict[str, list[SchemaPart]]:
    """Return each property's parts, in source order."""
    properties: dict[str, list[SchemaPart]] = {}
    for part in parts:
        for name, child in part.children.get(keyword, {}).items():
            properties.setdefault(name, []).append(child)
    return properties


def is_omitted(parts: Iterable[SchemaPart], direction: Direction) -> bool:
    """Say whether a property is `readOnly` in a request, or `writeOnly` in a reply.

    The keyword also counts inside a union with null, which is how 3.1 makes a `$ref` nullable.
    """
    included = included_parts(parts)
    for union in [union for part in included for union in part.unions]:
        others = [branch for branch in union if branch.constraints.get("type") != ["null"]]
        included += included_parts(others) if len(others) == 1 else []
    return any(part.read_only if direction == "request" else part.write_only for part in included)


class CycleFinder:
    """Finds the parts that include themselves without passing through a property or an item."""

    def __init__(self) -> None:
        self._known: dict[SchemaPart, bool] = {}
        self._reach_no_cycle: set[SchemaPart] = set()  # Each is walked once, however often used.

    def includes_itself(self, start: SchemaPart) -> bool:
        if start not in self._known:
            graph: dict[SchemaPart, list[SchemaPart]] = {}
            pending = [start]
            while pending:
                part = pending.pop()
                if part not in graph and part not in self._reach_no_cycle:
                    branches = (branch for union in part.unions for branch in union)
                    graph[part] = [one for one in (part.target, *part.all_of, *branches) if one]
                    pending += graph[part]
            self._known[start] = any(start in included for included in graph.values())
            with suppress(CycleError):
                self._reach_no_cycle.update(TopologicalSorter(graph).static_order())
        return self._known[start]
