"""Compares two packages: matches their tools, and runs every check on each pair."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

from toolcast.dialects.plain import arguments_schema
from toolcast.jsontext import dump
from toolcast.schema.paths import format_path
from toolcast_gen.diff.arguments import CallDiff, paired
from toolcast_gen.diff.changes import LEVELS, Change, changed, reworded, setting_changed
from toolcast_gen.diff.definitions import NewText, compare_folding, other_definition_changes
from toolcast_gen.diff.packages import PackageVersion, ToolVersion
from toolcast_gen.diff.replies import ReplyDiff

_ROUTE_PARTS = {
    "server": "server",
    "server_variables": "server variables",
    "accept": "Accept header",
}


@dataclass(frozen=True)
class Comparison:
    """The changes between two packages, with the worst level first."""

    rows: list[Change]  # For JSON and exit codes. A moved tool is removed and added.
    for_reviewer: list[Change]  # A moved tool is one change, followed by its others.


def compare(old: PackageVersion, new: PackageVersion, others: Sequence[Change] = ()) -> Comparison:
    """Compare two packages. `others` are changes that were found elsewhere, to sort in."""
    replies = old.replies and new.replies and ReplyDiff(old.replies, new.replies)
    new_text = NewText()

    def changes_in(was: ToolVersion, now: ToolVersion) -> list[Change]:
        found = [*_checks(was, now, new_text), *(replies.compare(was, now) if replies else ())]
        return [replace(change, tool=now.spec.name) for change in dict.fromkeys(found)]

    pairs = list(paired(old.tools, new.tools, attrgetter("spec.origin"), attrgetter("spec.name")))
    removed = [was for was, now in pairs if was and not now]
    added = [now for was, now in pairs if now and not was]
    moves = _moves(removed, added)
    shared = [*others, *(c for was, now in pairs if was and now for c in changes_in(was, now))]
    shared += [_removed(was) for was in removed if was not in moves]
    shared += [_added(now, new_text) for now in added if now not in moves.values()]
    rows, for_reviewer = list(shared), list(shared)
    for was, now in moves.items():
        rows += [_removed(was), _added(now, NewText())]
        for_reviewer += [_moved(was, now), *(replace(c, gain=None) for c in changes_in(was, now))]
    return Comparison(_in_order(rows), _in_order(for_reviewer))


def _in_order(changes: list[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: (LEVELS.index(change.level), change.tool))


def _name_and_origin(old: ToolVersion, new: ToolVersion) -> Iterator[Change]:
    was, now = old.spec, new.spec
    if was.name != now.name and was.origin != now.origin:
        return  # That is a move, which is reported as one change.
    if was.name != now.name:
        yield Change("tool-renamed", (), "The tool was named {}.", (was.name,))
    if was.origin != now.origin:
        what = "The route" if new.route else "The function"
        change = changed("route-changed", (), what, was.origin, now.origin)
        # A write that was a PATCH and is now a DELETE does something that it could not before.
        has_new_method = old.route and new.route and old.route.method != new.route.method
        is_ability = has_new_method and not (was.read_only or now.read_only)
        yield replace(change, gain="ability") if is_ability else change


def _removed(tool: ToolVersion) -> Change:
    spec = tool.spec
    return Change("tool-removed", (), "The tool for {} is gone.", (spec.origin,), tool=spec.name)


def _added(tool: ToolVersion, new_text: NewText) -> Change:
    spec = tool.spec
    change = Change("tool-added", (), "The tool for {} is new.", (spec.origin,), tool=spec.name)
    return replace(
        new_text.add_to(spec, change, arguments_schema(spec)),
        gain=None if spec.read_only else "write",
        text="" if spec.description == spec.origin else spec.description,
    )


def _moved(old: ToolVersion, new: ToolVersion) -> Change:
    template = "The tool moved from {} to {}, and was named {}."
    values = (old.spec.origin, new.spec.origin, old.spec.name)
    change = Change("tool-removed", (), template, values, tool=new.spec.name)
    # A move is a guess, so it must not let a write through unmarked.
    return change if new.spec.read_only else replace(change, gain="write")


def _moves(removed: list[ToolVersion], added: list[ToolVersion]) -> dict[ToolVersion, ToolVersion]:
    """Map each removed tool to the added one that it became, where only one fits.

    An operation with no id is named after its route, so neither its name nor its origin survives a
    move. Its description and its arguments usually do.
    """
    moves: dict[ToolVersion, ToolVersion] = {}
    for evidence in _EVIDENCE_OF_A_MOVE:
        old = _unique_by(evidence, (tool for tool in removed if tool not in moves))
        new = _unique_by(evidence, set(added) - set(moves.values()))
        moves |= {tool: new[key] for key, tool in old.items() if key in new}
    return moves


def _unique_by(
    key: Callable[[ToolVersion], Hashable], tools: Iterable[ToolVersion]
) -> dict[Hashable, ToolVersion]:
    """Index the tools by method and key, leaving out those that share both or have no key."""
    groups = defaultdict(list)
    for tool in tools:
        if value := key(tool):
            groups[tool.route and tool.route.method, value].append(tool)
    return {value: group[0] for value, group in groups.items() if len(group) == 1}


def _resource(tool: ToolVersion) -> Hashable:
    """Return the last fixed segment of the path, and how many variable ones follow it."""
    segments = tool.route.path.strip("/").split("/")[::-1] if tool.route else []
    return next(((text, after) for after, text in enumerate(segments) if "{" not in text), None)


def _argument_names(tool: ToolVersion) -> Hashable:
    return frozenset(argument.name for argument in tool.spec.parameters)


_EVIDENCE_OF_A_MOVE: list[Callable[[ToolVersion], Hashable]] = [  # The strongest comes first.
    lambda tool: tool.spec.description and (tool.spec.description, _resource(tool)),
    lambda tool: tool.spec.description and (tool.spec.description, _argument_names(tool)),
    lambda tool: tool.spec.description,
    lambda tool: _resource(tool) and (_resource(tool), _argument_names(tool)),
]


def _checks(old: ToolVersion, new: ToolVersion, new_text: NewText) -> Iterator[Change]:
    """Compare everything about two versions of a tool but the shape of its reply."""
    yield from _name_and_origin(old, new)
    seen = list(_description(old, new))  # The changes that show in the definition.
    yield from seen
    yield from _settings(old, new)
    yield from _route(old, new)
    if not old.has_same_calls(new):  # Most tools are unchanged, and walking their schemas is slow.
        call_diff = CallDiff(old, new, partial(new_text.add_to, new.spec))
        for change in (*compare_folding(old, new), *call_diff.argument_changes()):
            seen.append(change)
            is_write = not (old.spec.read_only or new.spec.read_only)
            yield change if is_write else replace(change, gain=None)
        yield from call_diff.supplied_and_wire_changes()
    yield from other_definition_changes(old, new, seen)


def _description(old: ToolVersion, new: ToolVersion) -> Iterator[Change]:
    was, now = old.spec.description, new.spec.description
    if was != now:
        yield reworded("description-changed", (), "The description", was, now)
    elif min(old.format, new.format) >= 3 and old.spec.deprecated != new.spec.deprecated:
        state = "now" if new.spec.deprecated else "no longer"
        yield Change("description-changed", (), f"The tool is {state} deprecated.")


def _settings(old_tool: ToolVersion, new_tool: ToolVersion) -> Iterator[Change]:
    """Compare what approval, search and results read from a tool."""
    old, new = old_tool.spec, new_tool.spec
    if old.read_only != new.read_only:
        state = "now" if new.read_only else "no longer"
        change = Change("read-only-changed", (), f"The tool is {state} read-only.")
        # A write that counts as read-only passes an approval hook.
        yield replace(change, gain="ability" if new.read_only else "write")
    for key in old.metadata | new.metadata:
        before, after = (dump(s.metadata[key]) if key in s.metadata else None for s in (old, new))
        if before != after:
            yield setting_changed("metadata-changed", (), "The metadata {}", before, after, key)
    if min(old_tool.format, new_tool.format) >= 2 and list(old.tags) != list(new.tags):
        tags = (", ".join(spec.tags) or None for spec in (old, new))
        yield changed("definition-changed", (), "The tags that search shows", *tags)
    was, now = (tuple(sorted(map(format_path, spec.fields))) for spec in (old, new))
    if was != now:
        saw, sees = ("{}" if paths else "every field" for paths in (was, now))
        template = f"Of the result, the model saw {saw} and now sees {sees}."
        yield Change("fields-changed", (), template, tuple(filter(None, (was, now))))
    if old.result_type != new.result_type:
        types = old.result_type, new.result_type
        yield changed("result-type-changed", (), "The result's type", *types)


def _route(old: ToolVersion, new: ToolVersion) -> Iterator[Change]:
    for key, words in _ROUTE_PARTS.items():
        was, now = (getattr(tool.route, key, None) or None for tool in (old, new))
        if was != now:
            yield changed("route-changed", (), f"The {words}", was, now)
    if (was := _authentication(old)) != (now := _authentication(new)):
        yield changed("authentication-changed", (), "Authentication", was, now)
    if old.route and new.route and new.format >= 3:  # Results show the declared headers.
        for name in old.route.reply_headers:
            if name not in new.route.reply_headers:
                yield Change("reply-changed", (), "The reply no longer has the header {}.", (name,))


def _authentication(tool: ToolVersion) -> str | None:
    def described(name: str) -> str:
        scheme = tool.schemes[name]
        return f"{name} ({f'{scheme.location} {scheme.name} {scheme.prefix}'.strip()})"

    alternatives = tool.route.security if tool.route else ()
    return (
        " or ".join(" and ".join(map(described, sorted(names))) for names in alternatives) or None
    )
