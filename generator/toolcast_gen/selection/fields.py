"""Checks the paths of `--fields` against the schema of a tool's reply."""

from collections.abc import Mapping

from toolcast.schema.paths import values_in
from toolcast.schema.view import NEVER, Schema, undeclared_values
from toolcast_gen.config.settings import Settings, nearest
from toolcast_gen.model.diagnostics import Fatal
from toolcast_gen.selection.choosing import Chosen

_MAX_LISTED = 12


def chosen_fields(chosen: Chosen, settings: Settings) -> list[list[str]]:
    """Return the paths of a tool's reply that the model may see, as sorted lists of keys.

    Raises `Fatal` for a name that the reply's schema lacks. Where the schema does not say which
    fields there are, any name is accepted.
    """
    paths = settings.fields.get(chosen.name, settings.fields.get(chosen.base_name))
    if paths is None:
        return []
    if not paths or not all(all(path.split(".")) for path in paths):
        raise Fatal(f"fields: {chosen.name} needs names or paths, such as id,user.login.")
    reply = chosen.candidate.reply
    schema, named_schemas = (reply.schema, reply.named_schemas) if reply else ({}, {})
    resolved = {tuple(_keys(path, schema, named_schemas, chosen.name)) for path in paths}
    return [list(keys) for keys in sorted(resolved)]


def _keys(path: str, schema: Schema, named_schemas: Mapping[str, Schema], tool: str) -> list[str]:
    """Split a dotted path into the keys of a reply's schema, or raise `Fatal`."""
    keys: list[str] = []
    rest, schemas = path, [schema]
    while rest:
        # A value with no type may be an object too.
        values = [one for one in values_in(schemas, named_schemas) if one != NEVER]
        objects = [one for one in values if one.get("type", "object") == "object"]
        declared = [
            (name, inner)
            for one in objects
            for name, inner in one.get("properties", {}).items()
            if inner != NEVER
        ]
        names = dict.fromkeys(name for name, _ in declared)
        # A field whose own name has a dot wins.
        matching = [name for name in names if rest == name or rest.startswith(f"{name}.")]
        key = max(matching, key=len, default=rest.partition(".")[0])
        schemas = [inner for name, inner in declared if key in (name, "*")]
        schemas += [inner for one in objects for inner in _other_values(one)]
        if not schemas:
            raise Fatal(f"fields: {_not_found(key, keys, list(names), tool)}")
        keys.append(key)
        rest = rest[len(key) + 1 :]
    return keys


def _other_values(schema: Schema) -> list[Schema]:
    """Return the schemas of an object's undeclared fields, if it is meant to have any."""
    typed = [values for values in undeclared_values(schema) if values not in ({}, NEVER)]
    return typed or ([] if schema.get("properties") else [{}])


def _not_found(key: str, before: list[str], names: list[str], tool: str) -> str:
    where = f"`{'.'.join(before)}` in the reply" if before else "the reply"
    more = ", …" if names[_MAX_LISTED:] else ""
    listed = f" It has {', '.join(names[:_MAX_LISTED])}{more}." if names else ""
    return f"{where} of {tool} has no field `{key}`.{nearest(key, names, most=1) or listed}"
