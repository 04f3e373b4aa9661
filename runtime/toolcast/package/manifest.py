"""Reads and writes `manifest.json`, which holds a `PackageSpec`.

The dataclasses in `model.py` are the only declaration of the format. A field is stored under its
own name unless `_STORED_AS` gives another, and is left out if it has its default. So a new key is
one new field with a default.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import cache, partial
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from toolcast.errors import SetupError
from toolcast.package.model import (
    ArgumentPlace,
    ArgumentSpec,
    BodyField,
    FunctionParameter,
    FunctionToolSpec,
    HttpToolSpec,
    InjectedParameter,
    OtherBodyFields,
    PackageSpec,
    Replies,
    RequestParameter,
    ToolSpec,
    WholeBody,
)
from toolcast.schema.view import NamedSchemas

FORMAT = 3

_STORED_AS = {
    "origin": "source",
    "keys": "at",
    "context_key": "context",
    "server_variables": "variables",
    "named_schemas": "definitions",
}

Stored = dict[str, Any]


def require_format(found: int) -> None:
    """Raise SetupError for a package whose format is newer than this toolcast can read."""
    if found > FORMAT:
        raise SetupError(
            f"This package was generated in format {found}, and the installed toolcast reads "
            f"formats up to {FORMAT}. Upgrade toolcast, or generate the package again."
        )


def write_manifest(package: PackageSpec) -> Stored:
    return {"format": FORMAT, **_written_fields(package, "replies")}


def _written(value: Any) -> Any:
    if isinstance(value, ToolSpec):
        is_same = value.source_schema is value.schema
        return _written_fields(value, "named_schemas", "source_schema" if is_same else "")
    if isinstance(value, ArgumentSpec):
        spread = {"spread": True} if isinstance(value.place, OtherBodyFields) else {}
        return _written_fields(value, "place") | {"at": list(value.place.keys), **spread}
    if is_dataclass(value):
        return _written_fields(value)
    if isinstance(value, Mapping):
        return {key: _written(item) for key, item in value.items()}
    return [_written(item) for item in value] if isinstance(value, list | tuple) else value


def _written_fields(record: Any, *left_out: str) -> Stored:
    stored, kind = {}, record.__class__
    for name, (key, field, hint) in _fields_of(kind).items():
        if name not in left_out and not _is_default(value := getattr(record, name), field):
            stored[key] = _written(value) if _needs_converting(hint) else value
    return stored


def _is_default(value: Any, field: Field[Any]) -> bool:
    default = _default(field)
    return default is not MISSING and bool(value == default or value in ([], ()))


def _default(field: Field[Any]) -> Any:
    return field.default if field.default_factory is MISSING else field.default_factory()


def read_manifest(stored: Stored, replies: Replies | None = None) -> PackageSpec:
    """Read a manifest of any format so far. Raises SetupError if its format is too new."""
    require_format(stored["format"])
    entries = stored["tools"] if stored["format"] >= 3 else map(_from_format_2, stored["tools"])
    package: PackageSpec = _read(PackageSpec, stored | {"tools": []})
    package.tools = [_read_tool(entry, package.named_schemas) for entry in entries]
    package.replies = replies or package.replies
    return package


def _from_format_2(entry: Stored) -> Stored:
    """Convert a tool of format 1 or 2, which kept supplied arguments apart from other values."""
    arguments, supplied = [], []
    for argument in entry["arguments"]:
        if "context" in argument:
            kind = "hidden" if argument["at"] else "injected"
            supplied.append(
                argument | {"kind": kind, "path": argument["name"], "argument": argument}
            )
        else:
            arguments.append(argument)
    for value in entry.get("withheld", ()):
        kind = "pinned" if "pin" in value else "hidden" if "context" in value else "dropped"
        supplied.append(value | {"kind": kind})
    return entry | {"arguments": arguments, "supplied": supplied, "abridged": None}


def _read_tool(entry: Stored, named_schemas: NamedSchemas) -> ToolSpec:
    """Read the plain fields of a tool, and leave the others until they are first used.

    An application with a thousand tools usually calls a few of them.
    """
    kind = HttpToolSpec if "route" in entry else FunctionToolSpec
    values = {"named_schemas": named_schemas, "source_schema": entry["schema"]}
    for name, key, is_required in _plain_fields(kind):
        if key in entry or (is_required and name not in values):
            values[name] = entry[key]
    return kind.with_deferred_fields(values, partial(_read_field, kind, entry))


@cache
def _plain_fields(kind: type) -> list[tuple[str, str, bool]]:
    """Return the name and key of each field that needs no converting, and if it is required."""
    return [
        (name, key, _default(field) is MISSING)
        for name, (key, field, hint) in _fields_of(kind).items()
        if not _needs_converting(hint)
    ]


def _read_field(kind: type, entry: Stored, name: str) -> Any:
    key, field, hint = _fields_of(kind)[name]
    place = _place_in_request if kind is HttpToolSpec else _place_in_function
    return _read(hint, entry[key], place) if key in entry else _default(field)


def _place_in_request(stored: Stored) -> ArgumentPlace:
    match stored["at"]:
        case ["body", name]:
            return BodyField(name)
        case [location, name]:
            return RequestParameter(location, name)
    return OtherBodyFields() if stored.get("spread") else WholeBody()


def _place_in_function(stored: Stored) -> ArgumentPlace:
    return FunctionParameter(stored["at"][0]) if stored["at"] else InjectedParameter()


def _read(
    hint: Any, stored: Any, place: Callable[[Stored], ArgumentPlace] = _place_in_function
) -> Any:
    """Convert a stored value to the type that `hint` names. `place` reads an argument's place."""
    if stored is None or not _needs_converting(hint):
        return stored
    if origin := get_origin(hint):
        inner = get_args(hint)
        if origin is UnionType:  # The other member is None.
            return _read(inner[0], stored, place)
        if origin in (dict, Mapping):
            return {key: _read(inner[1], item, place) for key, item in stored.items()}
        return (list if origin is Sequence else origin)(_read(inner[0], v, place) for v in stored)
    values = {
        name: _read(inside, stored[key], place)
        for name, (key, _, inside) in _fields_of(hint).items()
        if key in stored
    }
    return hint(**values, place=place(stored)) if hint is ArgumentSpec else hint(**values)


@cache
def _fields_of(kind: type) -> dict[str, tuple[str, Field[Any], Any]]:
    """Return the stored key, the declaration and the type of each field of a dataclass."""
    hints = get_type_hints(kind)
    return {f.name: (_STORED_AS.get(f.name, f.name), f, hints[f.name]) for f in fields(kind)}


@cache
def _needs_converting(hint: Any) -> bool:
    """Say whether a type differs from its JSON: whether it has a dataclass or a tuple in it."""
    is_special = is_dataclass(hint) or get_origin(hint) is tuple
    return is_special or any(map(_needs_converting, get_args(hint)))
