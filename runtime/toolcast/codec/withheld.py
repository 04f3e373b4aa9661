"""Finds withheld values in a call.

A tool's schema forbids them where they are declared. A free-form object, a map, or another branch
of a union could still carry one, so the call itself is searched too.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from toolcast.errors import Path
from toolcast.package.model import BodyField, ToolSpec, WithheldValue
from toolcast.schema.paths import objects_in, schemas_at
from toolcast.schema.view import Schema, declares, is_forbidden, undeclared_values


class _Occurrence(NamedTuple):
    """A key of a call that would set a withheld value."""

    holder: dict[str, Any]
    key: str
    path: Path


def withheld_in(call: dict[str, Any], spec: ToolSpec) -> Iterator[Path]:
    """Yield each place where a model's call would set a value that is not the model's."""
    hidden = [one.place for one in spec.arguments if one.context_key is not None]
    paths = [one.keys for one in spec.withheld]
    paths += [place.keys for place in hidden if isinstance(place, BodyField)]
    for keys in paths:
        yield from (one.path for one in _occurrences(call, keys, [spec.schema], spec.named_schemas))


def remove_supplied(call: dict[str, Any], spec: ToolSpec) -> list[tuple[WithheldValue, Any]]:
    """Remove pins and hidden fields from a call, and return each with the value that it had."""
    removed = [
        (supplied, one.holder.pop(one.key))
        for supplied in spec.withheld
        for one in _occurrences(call, supplied.keys, [spec.schema], spec.named_schemas)
        if supplied.is_supplied and one.key == supplied.keys[-1]
    ]
    for supplied in spec.withheld:
        # An object that the model cannot see may have been there only to hold such a value.
        for length in range(len(supplied.keys) - 1, 0, -1):
            keys = supplied.keys[:length]
            if all(map(is_forbidden, schemas_at([spec.schema], keys, spec.named_schemas))):
                for one in _occurrences(call, keys, [spec.schema], spec.named_schemas):
                    if one.holder[one.key] == {}:
                        del one.holder[one.key]
    return removed


def hidden_texts(call: Mapping[str, Any], spec: ToolSpec) -> Iterator[str]:
    """Yield each string and number in the hidden fields of a completed call, as text."""
    for hidden in [one for one in spec.withheld if one.context_key is not None]:
        found = _occurrences(call, hidden.keys, [spec.source_schema], spec.named_schemas)
        pending = [one.holder[one.key] for one in found]
        for value in pending:
            if isinstance(value, dict | list):
                pending += value.values() if isinstance(value, dict) else value
            elif value != "":
                yield str(value)


def _occurrences(
    value: Any,
    keys: Sequence[str],
    schemas: list[Schema],
    named_schemas: Mapping[str, Schema],
    path: Path = (),
) -> Iterator[_Occurrence]:
    """Yield each place in `value` that `keys` lead to. The caller may remove it as it comes."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _occurrences(item, keys, schemas, named_schemas, (*path, index))
    if not isinstance(value, dict):
        return
    key, *rest = keys
    objects = objects_in(schemas, named_schemas)
    maps = [one for one in objects if not declares(one, key)]
    map_values = [values for one in maps for values in undeclared_values(one)]
    leads_into_map = bool(schemas_at(map_values, [key], named_schemas))
    is_map_only = leads_into_map and len(maps) == len(objects)  # Then any key is only a label.
    for name in list(value):
        here = (*path, name)
        if name == key and not is_map_only:
            if rest:
                fields = [one["properties"][key] for one in objects if declares(one, key)]
                yield from _occurrences(value[name], rest, fields, named_schemas, here)
            else:
                yield _Occurrence(value, name, here)
        elif any(declares(one, name) for one in objects):
            continue
        elif not is_map_only and _may_mean(name, key):
            yield _Occurrence(value, name, here)
        elif leads_into_map:
            yield from _occurrences(value[name], keys, map_values, named_schemas, here)


def _may_mean(name: str, key: str) -> bool:
    """Say whether a server might read an undeclared key as `key`, or as a part of it.

    Some servers ignore case and separators, and form parsers read `a[b]` and `a.b` as inside `a`.
    """
    head = re.split(r"[\[.]", name, maxsplit=1)[0]
    return _normalized(key) in (_normalized(name), _normalized(head))


def _normalized(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()
