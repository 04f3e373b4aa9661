"""Compares where a call goes, in what form, and with which credentials."""

from collections.abc import Iterator
from dataclasses import asdict

from toolcast.jsontext import dump
from toolcast.package.model import ArgumentSpec, BodyField, HttpToolSpec, RequestParameter, ToolSpec
from toolcast.package.routes import HttpRoute, SecurityScheme, WireStyle
from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.quoting import changed
from toolcast_gen.diff.snapshot import ToolVersion

_PARTS = {"server": "server", "server_variables": "server variables", "accept": "Accept header"}


def compare_routes(old: ToolVersion, new: ToolVersion) -> Iterator[Finding]:
    before, after = route_of(old.spec), route_of(new.spec)
    compared = {
        words: (getattr(before, key, None) or None, getattr(after, key, None) or None)
        for key, words in _PARTS.items()
    }
    compared["route" if after else "function"] = old.spec.origin, new.spec.origin
    # An added or removed body shows in the arguments.
    if before and after and before.body and after.body:
        compared["body's media type"] = before.body.media_type, after.body.media_type
    for words, (was, now) in compared.items():
        if was != now:
            yield Finding("route-changed", "", changed(f"The {words}", was, now))
    old_auth, new_auth = _authentication(old), _authentication(new)
    if old_auth != new_auth:
        message = changed("Authentication", old_auth, new_auth)
        yield Finding("authentication-changed", "", message)


def way_sent(tool: ToolSpec, argument: ArgumentSpec) -> str | None:
    """Return an argument's location in a request, with any style that is not the default."""
    route, place = route_of(tool), argument.place
    if not route:
        return None
    location, style = "body", WireStyle()
    if isinstance(place, RequestParameter):
        location, style = place.location, route.style_of(place.location, place.name)
    elif isinstance(place, BodyField) and route.body:
        style = route.body.style_of(place.name)
    defaults = asdict(WireStyle())
    stated = {key: value for key, value in asdict(style).items() if value != defaults[key]}
    return f"{location} {dump(stated)}" if stated else location


def route_of(tool: ToolSpec) -> HttpRoute | None:
    return tool.route if isinstance(tool, HttpToolSpec) else None


def _authentication(tool: ToolVersion) -> str | None:
    route = route_of(tool.spec)
    alternatives = [
        " and ".join(_scheme(name, tool.schemes[name]) for name in sorted(names))
        for names in (route.security if route else ())
    ]
    return " or ".join(alternatives) or None


def _scheme(name: str, scheme: SecurityScheme) -> str:
    words = f"{scheme.location} {scheme.name} {scheme.prefix}"
    return f"{name} ({words.strip()})"
