"""Finds everything in a call that a server could read as the value at one path.

A schema forbids a supplied value where it is declared, but there are other ways to write it:

- under its own name, in a free-form object, a map or another branch of a union;
- in another spelling, since servers ignore case and separators and read `a[b]` as inside `a`;
- as text, since in a query or a form an object and a string that holds one are the same bytes;
- in another parameter, since the keys of every exploded object become names of one query.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote_plus

from toolcast import jsontext
from toolcast.caching import cached_property
from toolcast.package.model import HttpRoute, HttpToolSpec, ToolSpec, WireStyle
from toolcast.schema.paths import (
    ANY_KEY,
    Keys,
    ValuePath,
    keys_in_other_values,
    objects_in,
    schemas_at,
)
from toolcast.schema.view import NamedSchemas, Schema, declares, undeclared_values

_HOLDS_JSON_OBJECT = re.compile(r"[\s\ufeff]*(\{|\[.*\{)", re.DOTALL)
_BETWEEN_PAIRS = re.compile(r"[,=&;|\t]")
_MAX_SEGMENTS = 32  # Of one name, such as `a[b][c]`.


class _Match(NamedTuple):
    """A place in a call that may set the value."""

    path: ValuePath
    holder: Any = None  # The object around it, if it has the value's own name.


class _WireName(NamedTuple):
    """A name in a query, a form or the cookies, or a key at the top of a JSON body."""

    location: str
    name: str
    path: ValuePath  # Where it comes from in the call.
    is_in_text: bool = False  # Whether it is one of several pairs in the text at that path.


class AliasFinder:
    """Searches the calls of one tool."""

    def __init__(self, spec: ToolSpec) -> None:
        self._spec = spec
        self._route = spec.route if isinstance(spec, HttpToolSpec) else None
        self._searches: dict[Keys, _PathSearch] = {}

    def holders_of(self, keys: Keys, call: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Return the objects of a call that have the last key of a path, under its own name."""
        return [match.holder for match in self._search(keys).matches(call, ()) if match.holder]

    def readable_as(self, keys: Keys, call: Mapping[str, Any]) -> Iterator[ValuePath]:
        """Yield each place in a call that could set the value at `keys`, its own included."""
        yield from (match.path for match in self._search(keys).matches(call, ()))
        if self._route and keys[1:]:
            yield from self._in_other_parameters(self._route, keys, call)

    def commas_beside(self, keys: Keys, call: Mapping[str, Any]) -> Iterator[ValuePath]:
        """Yield the fields that have a comma, in an object that is sent as `key,value,key,value`.

        Most servers unescape such a parameter before they split it, so a comma starts a new key.
        """
        if not self._route or len(keys) < 3 or not is_sent_as_text(self._route, keys):
            return
        location, name = keys[:2]
        style, part = _style_of(self._route, location, name), call.get(location)
        value = part.get(name) if isinstance(part, Mapping) else None
        is_json = style.media_type or (location == "body" and not style.style)
        is_joined = location in ("path", "header") or not style.explodes
        if is_joined and not is_json and style.style != "deepObject" and isinstance(value, Mapping):
            yield from ((location, name, key) for key in value if "," in f"{key}{value[key]}")

    def hidden_texts(self, call: Mapping[str, Any]) -> Iterator[str]:
        """Return each string and number in the hidden fields of a finished call, as text."""
        hidden = [
            holder[value.keys[-1]]
            for value in self._spec.supplied
            if value.kind == "hidden" and not value.argument
            for holder in self.holders_of(value.keys, call)
        ]
        return (str(found) for found in jsontext.scalars_in(hidden) if found != "")

    def _search(self, keys: Keys) -> "_PathSearch":
        if keys not in self._searches:
            schemas, named_schemas = [self._spec.source_schema], self._spec.named_schemas
            self._searches[keys] = _PathSearch(keys, schemas, named_schemas, self._route)
        return self._searches[keys]

    def _in_other_parameters(
        self, route: HttpRoute, keys: Keys, call: Mapping[str, Any]
    ) -> Iterator[ValuePath]:
        location, parameter, *inside = keys
        is_spread = bool(inside) and _spreads(route, location, parameter)
        own_path = keys[: 3 if is_spread else 2]
        sent_as = keys[len(own_path) - 1 :]
        for found in _wire_names(route, call):
            if found.path == own_path:
                continue
            if found.location == location:
                if not is_sent_as_text(route, keys):  # The search of a JSON body has found it.
                    continue
                # The search has already judged the keys beside the value's own.
                is_beside = found.path[:-1] == own_path[:-1]
                is_alias = not is_beside and may_mean(found.name, sent_as[0])
                if is_alias or (sent_as[1:] and segments_of(found.name) == list(sent_as)):
                    yield found.path
            elif (
                _are_merged(route, location, found.location)
                and may_mean(found.name, sent_as[0])
                and (found.is_in_text or not self._is_declared(found.path))
            ):
                yield found.path
        # A parameter that is named `filter[tenant]` is also the key `tenant` of `filter`.
        first, *rest = segments_of(parameter) or [parameter]
        if rest and is_sent_as_text(route, keys) and self._is_declared((location, first)):
            nested = self._search((location, first, *rest, *inside)).matches(call, ())
            yield from (match.path for match in nested if match.path[1:2] == (first,))

    def _is_declared(self, path: ValuePath) -> bool:
        keys = [str(key) for key in path]
        return bool(schemas_at([self._spec.source_schema], keys, self._spec.named_schemas))


class _PathSearch:
    """Searches the values of some schemas for one path. What the schemas say is worked out once."""

    def __init__(
        self, keys: Keys, schemas: list[Schema], named: NamedSchemas, route: HttpRoute | None
    ) -> None:
        self._keys, self._named_schemas, self._route = keys, named, route
        self._objects = objects_in(schemas, named)
        self._declared = {name for holder in self._objects for name in holder.get("properties", ())}

    def matches(self, value: Any, path: ValuePath) -> Iterator[_Match]:
        if isinstance(value, list | tuple):
            for index, item in enumerate(value):
                yield from self.matches(item, (*path, index))
        elif isinstance(value, str):
            if self._reads_as_object(value, path):
                yield _Match(path)
        elif isinstance(value, Mapping):
            for name, item in value.items():
                yield from self._matches_at(value, name, item, (*path, name))

    def _matches_at(self, holder: Any, name: str, item: Any, path: ValuePath) -> Iterator[_Match]:
        key = self._keys[0]
        # In a map on the way to the value, any key is only a label.
        may_be_field = key in self._declared or self._in_map is None
        if name == key and may_be_field:
            if self._keys[1:]:
                yield from self._in_field.matches(item, path)
            else:
                yield _Match(path, holder)
        elif name in self._declared:
            return
        elif may_be_field and may_mean(str(name), key):
            yield _Match(path)
        elif self._in_map:
            yield from self._in_map.matches(item, path)

    def _reads_as_object(self, text: str, path: ValuePath) -> bool:
        """Say whether text in place of the object is sent as one: as JSON, or as pairs."""
        if not self._route or not is_sent_as_text(self._route, path):
            return False
        words = [unquote_plus(word) for word in _BETWEEN_PAIRS.split(text)]
        if path[1:] and _style_of(self._route, *map(str, path[:2])).style == "spaceDelimited":
            words += text.split(" ")
        if len(words) == 1 and not isinstance(path[-1], int):  # A list is sent with delimiters.
            words = []
        names_key = any(may_mean(word, self._keys[0]) for word in words)
        return names_key or bool(_HOLDS_JSON_OBJECT.match(text))

    @cached_property
    def _in_field(self) -> "_PathSearch":
        key = self._keys[0]
        fields = [holder["properties"][key] for holder in self._objects if declares(holder, key)]
        return _PathSearch(self._keys[1:], fields, self._named_schemas, self._route)

    @cached_property
    def _in_map(self) -> "_PathSearch | None":
        """The search of undeclared values, if the path goes on in them."""
        maps = [holder for holder in self._objects if keys_in_other_values(holder, self._keys)]
        values = [inner for holder in maps for inner in undeclared_values(holder)]
        keys = self._keys[1:] if self._keys[0] == ANY_KEY and self._keys[1:] else self._keys
        if not schemas_at(values, keys[:1], self._named_schemas):
            return None
        return _PathSearch(keys, values, self._named_schemas, self._route)


def is_sent_as_text(route: HttpRoute, path: Sequence[str | int]) -> bool:
    """Say whether a place in a call is outside a JSON body, so that values there have no type."""
    # Unlike `BodyFormat.is_json`, this counts `json_or_text` as text, since it sends a string bare.
    return path[0] != "body" or not route.body or route.body.encoding not in ("json", "lines")


def _wire_names(route: HttpRoute, call: Mapping[str, Any]) -> Iterator[_WireName]:
    for location in ("query", "cookie", "body"):
        part = call.get(location)
        is_text = is_sent_as_text(route, (location,))
        if isinstance(part, str) and route.body and route.body.media_type.endswith("urlencoded"):
            pairs = parse_qsl(part, keep_blank_values=True)
            yield from (_WireName(location, name, (location,), True) for name, _ in pairs)
        elif isinstance(part, Mapping):
            for name, value in part.items():
                if (
                    is_text
                    and isinstance(value, Mapping)
                    and _spreads(route, location, name, value)
                ):
                    yield from (_WireName(location, key, (location, name, key)) for key in value)
                else:
                    yield _WireName(location, name, (location, name))
    for name, value in call.get("header", {}).items():
        for cookie in str(value).split(";") if name.lower() == "cookie" else ():
            yield _WireName("cookie", cookie.partition("=")[0], ("header", name))


def _are_merged(route: HttpRoute, own: str, other: str) -> bool:
    """Say whether a name in another part of a request could stand for one in a value's own part.

    Many frameworks put the query and the body in one map of parameters. Some look for a path's
    parameter in the query and the form too.
    """
    if own == "path":
        return other != "cookie" and is_sent_as_text(route, (other,))
    return {own, other} == {"query", "body"}


def _spreads(route: HttpRoute, location: str, name: str, value: Any = None) -> bool:
    """Say whether an object's keys are sent as names of their own, without the object's name."""
    style = _style_of(route, location, name)
    if location != "body":
        is_whole_query = style.style == "querystring" and not style.media_type
        return location in ("query", "cookie") and (is_whole_query or style.sends_keys_as_names)
    has_files = bool(value and route.body and route.body.files)
    if has_files and all(isinstance(item, dict) for item in value.values()):
        return True  # A map of files has a part for each, named by its key.
    # An object in a form is JSON, unless the document gives it a style.
    return bool(style.style) and style.sends_keys_as_names


def _style_of(route: HttpRoute, location: str, name: str) -> WireStyle:
    if location == "body" and route.body:
        return route.body.style_of(name)
    return route.style_of(location, name)


def may_mean(name: str, key: str) -> bool:
    """Say whether a server might read a name as `key`, or as something inside it."""
    return _normalized(key) in accumulate(map(_normalized, segments_of(name)[:_MAX_SEGMENTS]))


def segments_of(name: str) -> list[str]:
    """Split a name such as `filter[tenant]` or `filter.tenant` into its keys."""
    return re.findall(r"[^\[\].\x00]+", name)


def _normalized(name: str) -> str:
    """Drop what some server ignores in a name. OData reads `filter` as `$filter`."""
    return re.sub(r"[\s_.$\[\]-]", "", unicodedata.normalize("NFKC", name)).upper().casefold()
