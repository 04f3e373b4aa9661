"""The one path syntax, for every setting, report and error.

A path is field names joined by dots: `lines.sku`. It passes through unions, lists and the values
of maps, so it is the `sku` of every line whether `lines` is a list or a map. Reports and errors
spell those steps out, as in `lines[].sku`, `lines[0].sku` and `by.*.sku`, and each of these
spellings is accepted wherever a path is.

A name may hold dots or brackets of its own, so a path is parsed against a schema: `split_path`
offers each way to take a name off the text, and the schema decides.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from toolcast.schema.view import (
    NamedSchemas,
    Schema,
    branches_of,
    declares,
    is_forbidden,
    item_schemas,
    undeclared_values,
)

Keys = tuple[str, ...]
"""A parsed path: the names of fields, and `ANY_KEY` where it must say that it enters a map."""

ValuePath = tuple[str | int, ...]
"""The keys and indexes that lead from the top of a tool's arguments to one value."""

ANY_KEY = "*"
EACH_ITEM = "[]"
_LAST_INDEX = re.compile(r"\[\d*\]$")
_FIRST_INDEXES = re.compile(r"^(\[\d*\])+\.(?=.)")


def format_path(steps: Iterable[str | int]) -> str:
    """Write a path. A step is a name, an index, `EACH_ITEM` or `ANY_KEY`."""
    text = "".join(
        f"[{step}]" if isinstance(step, int) else step if step == EACH_ITEM else f".{step}"
        for step in steps
    )
    return text.removeprefix(".")


def split_path(text: str) -> Iterator[tuple[str, str | None]]:
    """Yield each first name that a path may have, longest first, with the rest or None.

    `a[].b` gives (`a[].b`, None), (`a[]`, `b`) and (`a`, `b`).
    """
    ends = [len(text), *reversed([dot.start() for dot in re.finditer(r"\.", text)])]
    for end in ends:
        name, rest = text[:end], text[end + 1 :] if end < len(text) else None
        yield name, rest
        while index := _LAST_INDEX.search(name):
            name = name[: index.start()]
            yield name, rest


def without_root_list(text: str) -> str:
    """Turn `[].id` into `id`, for a path that starts at a list."""
    return _FIRST_INDEXES.sub("", text)


def name_matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)  # A name may hold brackets.


def parse_path(text: str, schemas: Sequence[Schema], named_schemas: NamedSchemas) -> list[Keys]:
    """Return the keys of every declared field that a path names. Each name may be a pattern.

    Every spelling of one field gives the same keys. They hold `ANY_KEY` only where an object has
    the next name both as a field of its own and in its other values.
    """

    def inside(inner: Sequence[Schema], rest: str | None) -> list[Keys]:
        return [()] if rest is None else parse_path(rest, inner, named_schemas)

    fields = fields_in(schemas, named_schemas)
    for head, rest in split_path(text):
        found: list[Keys] = []
        if head == ANY_KEY and rest is not None:
            objects = objects_in(schemas, named_schemas)
            own = {name for holder in objects for name in holder.get("properties", ())}
            values = [inner for holder in objects for inner in undeclared_values(holder)]
            found = [(ANY_KEY, *keys) if keys[0] in own else keys for keys in inside(values, rest)]
            if found:  # The star stood for the keys of a map, so it has not entered their values.
                fields = {name: fields[name] for name in fields if name in own}
        found += [
            (name, *deeper)
            for name, inner in fields.items()
            if name_matches(name, head)
            for deeper in inside(inner, rest)
        ]
        if found:
            return found
    return [()] if text == ANY_KEY and _is_map(schemas, named_schemas) else []


def _is_map(schemas: Sequence[Schema], named_schemas: NamedSchemas) -> bool:
    objects = objects_in(schemas, named_schemas)
    return bool(objects) and not any(holder.get("properties") for holder in objects)


def fields_in(schemas: Sequence[Schema], named_schemas: NamedSchemas) -> dict[str, list[Schema]]:
    """Return the schemas of each field that one more name can reach, except forbidden ones."""
    holders = objects_in(schemas, named_schemas, enter_map=lambda _: True)
    found: dict[str, list[Schema]] = {}
    for holder in holders:
        for name, field in holder.get("properties", {}).items():
            found.setdefault(name, []).append(field)
    if any(map(undeclared_values, holders)):  # An object's own field hides those of its values.
        found = {name: schemas_at(schemas, [name], named_schemas) for name in found}
    return {name: inner for name, inner in found.items() if not all(map(is_forbidden, inner))}


def schemas_at(
    schemas: Iterable[Schema], keys: Sequence[str], named_schemas: NamedSchemas
) -> list[Schema]:
    """Return the schema of every field that a path leads to. A union may give several."""
    if not keys:
        return list(schemas)
    key = keys[0]
    holders = objects_in(schemas, named_schemas, lambda h: key != ANY_KEY and not declares(h, key))
    inner = [holder["properties"][key] for holder in holders if declares(holder, key)]
    if key == ANY_KEY and not inner:
        inner = [values for holder in holders for values in undeclared_values(holder)]
    return schemas_at(inner, keys[1:], named_schemas)


def keys_in_other_values(holder: Schema, keys: Keys) -> Keys | None:
    """Return what is left of a path in an object's undeclared values, or None if it stays out."""
    if declares(holder, keys[0]):
        return None
    return keys[1:] if keys[0] == ANY_KEY and keys[1:] else keys


def argument_schema(call_schema: Schema, keys: Sequence[str]) -> Schema:
    """Return the schema at an argument's place in a call, which plain objects lead to."""
    schema = call_schema
    for key in keys:
        schema = schema["properties"][key]
    return schema


def objects_in(
    schemas: Iterable[Schema],
    named_schemas: NamedSchemas,
    enter_map: Callable[[Schema], bool] = lambda _: False,
) -> list[Schema]:
    """Return the object schemas among `values_in`."""
    found = values_in(schemas, named_schemas, enter_map)
    return [schema for schema in found if schema.get("type") == "object"]


def values_in(
    schemas: Iterable[Schema],
    named_schemas: NamedSchemas,
    enter_map: Callable[[Schema], bool] = lambda _: False,
) -> list[Schema]:
    """Return the branches that a value, or an item of it at any depth, may match.

    The search goes on into the undeclared values of each object for which `enter_map` is true.
    """
    found: dict[int, Schema] = {}
    pending = branches_of(schemas, named_schemas)
    for branch in pending:  # The list grows as the search goes deeper.
        if id(branch) not in found:
            found[id(branch)] = branch
            is_entered = branch.get("type") == "object" and enter_map(branch)
            if inner := undeclared_values(branch) if is_entered else item_schemas(branch):
                pending += branches_of(inner, named_schemas)
    return list(found.values())
