"""Recognizes a tool whose route moved, when the move also changed its name.

An operation with no id is named after its route, so neither its name nor its origin survives a
move. Its description and its arguments usually do.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from toolcast_gen.diff.routes import route_of
from toolcast_gen.diff.snapshot import ToolVersion

_Key = Callable[[ToolVersion], Hashable]


def moves(
    removed: list[ToolVersion], added: list[ToolVersion]
) -> list[tuple[ToolVersion, ToolVersion]]:
    """Pair each removed tool with the added one that it became, where only one fits."""
    pairs: list[tuple[ToolVersion, ToolVersion]] = []
    for key in _KEYS:
        old = _by_key(set(removed) - {was for was, _ in pairs}, key)
        new = _by_key(set(added) - {now for _, now in pairs}, key)
        pairs += [(old[shared], new[shared]) for shared in old.keys() & new.keys()]
    return pairs


def _by_key(tools: Iterable[ToolVersion], key: _Key) -> dict[Hashable, ToolVersion]:
    """Index the tools by method and key, leaving out those that share both or have no key."""
    groups = defaultdict(list)
    for tool in tools:
        if value := key(tool):
            route = route_of(tool.spec)
            groups[route and route.method, value].append(tool)
    return {value: group[0] for value, group in groups.items() if len(group) == 1}


def _resource(tool: ToolVersion) -> Hashable:
    """Return the last fixed segment of the path, and how many variable ones follow it."""
    route = route_of(tool.spec)
    segments = route.path.strip("/").split("/")[::-1] if route else []
    return next(((one, after) for after, one in enumerate(segments) if "{" not in one), None)


def _argument_names(tool: ToolVersion) -> Hashable:
    return frozenset(argument.name for argument in tool.spec.parameters)


# From the strongest evidence to the weakest.
_KEYS: list[_Key] = [
    lambda tool: tool.spec.description and (tool.spec.description, _resource(tool)),
    lambda tool: tool.spec.description and (tool.spec.description, _argument_names(tool)),
    lambda tool: tool.spec.description,
    lambda tool: _resource(tool) and (_resource(tool), _argument_names(tool)),
]
