"""Compares two packages tool by tool, and argument by argument."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

from toolcast.manifest import Argument, Entry
from toolcast.schemas import Schema, reachable
from toolcast_gen.diff.changes import LEVELS, Change, code, from_to
from toolcast_gen.diff.schemas import Finding, SchemaDiff, membership
from toolcast_gen.diff.snapshot import Snapshot

T = TypeVar("T")

_ROUTE_WORDS = {
    "source": "route or function",
    "server": "server",
    "variables": "server variables",
    "accept": "Accept header",
    "media_type": "body's media type",
}


def compare(old: Snapshot, new: Snapshot) -> list[Change]:
    changes = []
    for before, after in _paired(
        old.entries, new.entries, lambda e: e["source"], lambda e: e["name"]
    ):
        if before and after:
            found = dict.fromkeys(_tool(before, after, old, new))
            changes += [Change(after["name"], *finding) for finding in found]
        elif before:
            changes.append(
                Change(before["name"], "tool-removed", "", f"{code(before['source'])} is gone.")
            )
        elif after:
            changes.append(
                Change(after["name"], "tool-added", "", f"{code(after['source'])} is new.")
            )
    return sorted(changes, key=lambda change: (LEVELS.index(change.level), change.tool))


def _paired(
    old: Sequence[T], new: Sequence[T], *keys: Callable[[T], Hashable]
) -> Iterator[tuple[T | None, T | None]]:
    """Pair by the first key, and what is left by the next."""
    for key in keys:
        waiting, unpaired = {key(item): item for item in new}, []
        for item in old:
            if key(item) in waiting:
                yield item, waiting.pop(key(item))
            else:
                unpaired.append(item)
        old, new = unpaired, list(waiting.values())
    yield from ((item, None) for item in old)
    yield from ((None, item) for item in new)


def _tool(before: Entry, after: Entry, old: Snapshot, new: Snapshot) -> Iterator[Finding]:
    findings = list(_outside(before, after, old, new))
    if before != after or reachable(before["schema"], old.definitions) != reachable(
        after["schema"], new.definitions
    ):
        findings += _arguments(before, after, old, new)
    yield from findings
    # As text, since the order of the properties is the order in which a model writes them.
    if not findings and str(old.tools[before["name"]]) != str(new.tools[after["name"]]):
        yield "definition-changed", "", "The model sees a different definition of the same calls."


def _outside(before: Entry, after: Entry, old: Snapshot, new: Snapshot) -> Iterator[Finding]:
    if before["name"] != after["name"]:
        yield "tool-renamed", "", f"The tool was named {code(before['name'])}."
    if before["description"] != after["description"]:
        texts = from_to(before["description"], after["description"])
        yield "description-changed", "", f"The description changed {texts}."
    if before["read_only"] != after["read_only"]:
        yield (
            "read-only-changed",
            "",
            f"It is {'now' if after['read_only'] else 'no longer'} read-only.",
        )
    routes = _route(before), _route(after)
    for key, words in _ROUTE_WORDS.items():
        if (was := routes[0].get(key)) != (now := routes[1].get(key)):
            # A body that comes or goes is told by its arguments.
            if key != "media_type" or (was and now):
                yield "route-changed", "", f"The {words} changed {from_to(was, now)}."
    if (was := _authentication(before, old)) != (now := _authentication(after, new)):
        yield "authentication-changed", "", f"Authentication changed {from_to(was, now)}."


def _route(entry: Entry) -> dict[str, Any]:
    route: dict[str, Any] = {"source": entry["source"], **entry.get("route", {})}
    return route | {"media_type": route.get("body", {}).get("media_type")}


def _authentication(entry: Entry, package: Snapshot) -> str | None:
    def spelled(name: str) -> str:
        scheme = package.schemes[name]
        return (
            f"{name} ({scheme['location']} {scheme['name']} {scheme.get('prefix', '')}".rstrip()
            + ")"
        )

    alternatives = _route(entry).get("security", [])
    return " or ".join(" and ".join(map(spelled, sorted(names))) for names in alternatives) or None


def _arguments(before: Entry, after: Entry, old: Snapshot, new: Snapshot) -> Iterator[Finding]:
    def place(argument: Argument) -> Hashable:
        return tuple(argument["at"]) or argument["name"], "spread" in argument

    for was, now in _paired(before["arguments"], after["arguments"], place, lambda a: a["name"]):
        hidden = [a["context"] if a and "context" in a else None for a in (was, now)]
        name = (now or was or {"name": ""})["name"]
        if hidden[0] != hidden[1]:
            change = (
                f"now supplies {code(hidden[1])}"
                if hidden[1]
                else f"no longer supplies {code(hidden[0])}"
            )
            yield "context-changed", name, f"The context {change}."
        was, now = (
            None if key else argument for argument, key in zip((was, now), hidden, strict=True)
        )
        yield from membership(name, was and _need(before, was), now and _need(after, now))
        if was and now:
            if was["name"] != name:
                yield "argument-renamed", name, f"{code(name)} was named {code(was['name'])}."
            if (ways := (_way(before, was), _way(after, now)))[0] != ways[1]:
                yield "route-changed", name, f"How {code(name)} is sent changed {from_to(*ways)}."
            schemas = SchemaDiff(old.definitions, new.definitions)
            yield from schemas.compare(_schema(before, was), _schema(after, now), name)
    for part in {a["at"][0] for a in before["arguments"] if a["at"][1:]} & {
        a["at"][0] for a in after["arguments"] if a["at"][1:]
    }:
        holders = (entry["schema"]["properties"][part] for entry in (before, after))
        yield from SchemaDiff(old.definitions, new.definitions).constraints(*holders, path=part)


def _way(entry: Entry, argument: Argument) -> dict[str, Any]:
    route = _route(entry)
    if "path" not in route:
        return {}
    location, name = argument["at"][0], argument["at"][-1]
    styles = route.get("styles", {}) | {"body": route.get("body", {}).get("fields", {})}
    return {"in": location, **styles.get(location, {}).get(name, {})}


def _schema(entry: Entry, argument: Argument) -> Schema:
    schema: Schema = entry["schema"]
    for key in argument["at"]:
        schema = schema["properties"][key]
    return schema["additionalProperties"] if "spread" in argument else schema


def _need(entry: Entry, argument: Argument) -> str:
    holder, required = entry["schema"], []
    for key in argument["at"]:
        required.append(key in holder.get("required", ()) and "spread" not in argument)
        holder = holder["properties"][key]
    return "required" if all(required) else "required with a body" if required[-1] else "optional"
