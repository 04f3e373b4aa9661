"""Compares where a call goes, in what form, and with which credentials."""

from collections.abc import Iterator, Mapping
from typing import Any

from toolcast.json.jsontext import dump
from toolcast.package.manifest import Argument, Entry, Scheme
from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.quoting import changed
from toolcast_gen.diff.snapshot import ToolVersion

_PARTS = {"server": "server", "variables": "server variables", "accept": "Accept header"}


def compare_routes(old: ToolVersion, new: ToolVersion) -> Iterator[Finding]:
    before, after = _route(old.entry), _route(new.entry)
    compared = {words: (before.get(key), after.get(key)) for key, words in _PARTS.items()}
    compared["route" if after else "function"] = old.entry["source"], new.entry["source"]
    if "body" in before and "body" in after:  # An added or removed body shows in the arguments.
        compared["body's media type"] = before["body"]["media_type"], after["body"]["media_type"]
    for words, (was, now) in compared.items():
        if was != now:
            yield Finding("route-changed", "", changed(f"The {words}", was or None, now or None))
    old_auth, new_auth = _authentication(old), _authentication(new)
    if old_auth != new_auth:
        message = changed("Authentication", old_auth, new_auth)
        yield Finding("authentication-changed", "", message)


def way_sent(entry: Entry, argument: Argument) -> str | None:
    """Return an argument's location in a request, with any style that is not the default."""
    route = _route(entry)
    if not route:
        return None
    location, name = argument["at"][0], argument["at"][-1]
    styles = route.get("styles", {}) | {"body": route.get("body", {}).get("fields", {})}
    style = styles.get(location, {}).get(name)
    return f"{location} {dump(style)}" if style else location


def _route(entry: Entry) -> Mapping[str, Any]:
    return entry.get("route", {})


def _authentication(tool: ToolVersion) -> str | None:
    alternatives = [
        " and ".join(_scheme(name, tool.package.schemes[name]) for name in sorted(names))
        for names in _route(tool.entry).get("security", ())
    ]
    return " or ".join(alternatives) or None


def _scheme(name: str, scheme: Scheme) -> str:
    words = f"{scheme['location']} {scheme['name']} {scheme.get('prefix', '')}"
    return f"{name} ({words.strip()})"
