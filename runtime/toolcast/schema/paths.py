"""Follows a path of keys through a flattened schema.

A path names only declared fields. It passes through references, unions and lists, and through the
values of a map: `lines.sku` is the `sku` of every line, whether `lines` is a list or a map.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

from toolcast.schema.view import Schema, branches_of, declares, item_schemas, undeclared_values


def objects_in(
    schemas: Iterable[Schema],
    named_schemas: Mapping[str, Schema],
    enter_map: Callable[[Schema], bool] = lambda _: False,
) -> list[Schema]:
    """Return the object schemas among `values_in`."""
    found = values_in(schemas, named_schemas, enter_map)
    return [schema for schema in found if schema.get("type") == "object"]


def values_in(
    schemas: Iterable[Schema],
    named_schemas: Mapping[str, Schema],
    enter_map: Callable[[Schema], bool] = lambda _: False,
) -> list[Schema]:
    """Return the schemas that a value, or an item of it, may match.

    References and unions are resolved. The search goes on into the undeclared values of each object
    for which `enter_map` is true.
    """
    found: dict[int, Schema] = {}
    pending = branches_of(schemas, named_schemas)
    for branch in pending:  # The list grows as the search goes deeper.
        if id(branch) not in found:
            found[id(branch)] = branch
            is_entered = branch.get("type") == "object" and enter_map(branch)
            inner = undeclared_values(branch) if is_entered else item_schemas(branch)
            pending += branches_of(inner, named_schemas)
    return list(found.values())


def argument_schema(call_schema: Schema, keys: Sequence[str]) -> Schema:
    """Return the schema at an argument's place in a call, which plain objects lead to."""
    schema = call_schema
    for key in keys:
        schema = schema["properties"][key]
    return schema


def schemas_at(
    schemas: Iterable[Schema], keys: Sequence[str], named_schemas: Mapping[str, Schema]
) -> list[Schema]:
    """Return the schema of every field that a path leads to. A union may give several."""
    if not keys:
        return list(schemas)
    key = keys[0]
    holders = objects_in(schemas, named_schemas, lambda holder: not declares(holder, key))
    fields = [holder["properties"][key] for holder in holders if declares(holder, key)]
    return schemas_at(fields, keys[1:], named_schemas)
