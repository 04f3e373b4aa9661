"""Questions about the schemas that apply to one value through `allOf` and `$ref`."""

from collections.abc import Iterable
from typing import Literal

from toolcast_gen.schemas.parts import SchemaPart

Branches = tuple[SchemaPart, ...]
"""The branches of one `oneOf` or `anyOf`."""

Direction = Literal["request", "reply"]


def included_parts(parts: Iterable[SchemaPart], *, references: bool = True) -> list[SchemaPart]:
    """Return the parts and those that their `$ref` and `allOf` include, base schemas first."""
    seen: set[SchemaPart] = set()
    found: list[SchemaPart] = []

    def visit(part: SchemaPart) -> None:
        if part not in seen:
            seen.add(part)
            if references and part.target:
                visit(part.target)
            for member in part.all_of:
                visit(member)
            found.append(part)

    for part in parts:
        visit(part)
    return found


def declared_properties(parts: Iterable[SchemaPart]) -> dict[str, list[SchemaPart]]:
    """Return each property's parts, in source order."""
    properties: dict[str, list[SchemaPart]] = {}
    for part in parts:
        for name, child in part.children.get("properties", {}).items():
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


def includes_itself(start: SchemaPart) -> bool:
    """Say whether a part includes itself without passing through a property or an item."""
    seen: set[SchemaPart] = set()
    pending = [start]
    while pending:
        part = pending.pop()
        for included in (part.target, *part.all_of, *(b for union in part.unions for b in union)):
            if included and included not in seen:
                seen.add(included)
                pending.append(included)
    return start in seen
