"""Walks over the parts that apply to one value."""

from collections.abc import Iterable

from toolcast_gen.schemas.parts import Part

Union = tuple[Part, ...]


def closure(parts: Iterable[Part], *, references: bool = True) -> list[Part]:
    """Return the parts and all that they include, each once, with parents before children."""
    seen: set[Part] = set()
    found: list[Part] = []

    def visit(part: Part) -> None:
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


def declared(parts: Iterable[Part]) -> dict[str, list[Part]]:
    """Return each property's parts, in source order."""
    properties: dict[str, list[Part]] = {}
    for part in parts:
        for name, child in part.children.get("properties", {}).items():
            properties.setdefault(name, []).append(child)
    return properties


def is_read_only(parts: Iterable[Part]) -> bool:
    """The mark counts also in a union with null, which is how 3.1 makes a reference nullable."""
    included = closure(parts)
    for union in [union for part in included for union in part.unions]:
        others = [branch for branch in union if branch.constraints.get("type") != ["null"]]
        included += closure(others) if len(others) == 1 else []
    return any(part.read_only for part in included)


def loops(start: Part) -> bool:
    """Say whether a part includes itself without passing through a property or an item."""
    seen: set[Part] = set()
    pending = [start]
    while pending:
        part = pending.pop()
        for included in (part.target, *part.all_of, *(b for union in part.unions for b in union)):
            if included and included not in seen:
                seen.add(included)
                pending.append(included)
    return start in seen
