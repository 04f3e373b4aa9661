"""Reduces the schemas of replies to the shapes that a package stores.

Each object that declares fields is stored once, under the name that the source gives it or else
under a hash of its content. So `list_pets`, which returns pets with an unnamed `owner`, gives:

    tools        list_pets         [Pet]
    definitions  Pet               {id: integer, owner: Owner@1a2b3c4d5e}
                 Owner@1a2b3c4d5e  {login: string}

A stored shape is the same whichever tools use it. The limits only decide which objects are stored
at all: those nearest to the top of some tool's reply. So a new tool only ever adds lines.
"""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from toolcast import prose
from toolcast.package.model import INCOMPLETE, StoredReplies
from toolcast.schema.paths import ANY_KEY
from toolcast.schema.view import (
    DEFS_PREFIX,
    ENUM_NAMES,
    NEVER,
    NULL,
    TAG,
    Schema,
    child_schema,
    is_forbidden,
    reachable,
    referred_name,
    subschemas,
)
from toolcast_gen.model import ReplySchema, Tool
from toolcast_gen.schemas.flat import any_of, other_values
from toolcast_gen.text import naming

MAX_DEPTH = 8  # Levels of objects in one reply.
MAX_FIELDS = 1_000  # In one reply, over all its objects.
MAX_BRANCHES = 100  # In one union.
_MAX_ENUM_VALUES, _MAX_ENUM_LENGTH = 12, 240  # A longer enum is stored as its type.
# These formats change nothing in how a program reads the value.
_OBVIOUS_FORMATS = {"int32", "float", "double", "uri", "url", "uri-reference", "email", "password"}

_Paths = frozenset[tuple[str, ...]]
"""What `--fields` keeps of a value. The empty path stands for all of it."""
_WHOLE: _Paths = frozenset([()])


def reply_shapes(tools: Iterable[Tool]) -> StoredReplies | None:
    """Return the content of the package's file of shapes, or None if no tool declares a reply."""
    shapes = _Shapes()
    by_tool = {tool.name: shapes.add(tool.reply, tool.fields) for tool in tools if tool.reply}
    if not (by_tool := {name: shape for name, shape in by_tool.items() if shape}):
        return None
    return {"tools": by_tool, "definitions": dict(sorted(shapes.stored.items()))}


class _Shapes:
    """Converts replies, and collects in `stored` the named shapes that are within the limits."""

    def __init__(self) -> None:
        self.stored: dict[str, Schema] = {}
        self._shapes: dict[str, Schema] = {}  # Every named shape so far, stored or not.
        self._references: dict[str, list[str]] = {}  # The names in each of those.
        self._unconverted: dict[str, tuple[Schema, ReplySchema]] = {}
        self._narrowed: dict[tuple[str, _Paths], Schema] = {}

    def add(self, reply: ReplySchema, fields: list[list[str]]) -> Schema:
        """Return the shape of a reply, or {} if the source says nothing of it."""
        if is_forbidden(reply.schema):
            return {}
        self._narrowed.clear()
        shape = self._shape(reply.schema, reply, "reply", frozenset(map(tuple, fields)) or _WHOLE)
        self._store_nearest(shape)
        return any_of([shape, NULL]) if reply.may_be_empty else shape

    def _store_nearest(self, top: Schema) -> None:
        """Store the named shapes under `top`, level by level, until a limit is reached."""
        queue = deque((name, 1) for name in _names_in(top))
        seen, fields = set(), 0
        while queue:
            name, depth = queue.popleft()
            if name in seen:
                continue
            seen.add(name)
            shape = self._named(name)
            if "properties" in shape:  # Only objects are left out, which the runtime relies on.
                if depth > MAX_DEPTH or fields >= MAX_FIELDS:
                    continue
                depth, fields = depth + 1, fields + len(shape["properties"])
            self.stored[name] = shape
            queue.extend((inner, depth) for inner in self._references[name])

    def _named(self, name: str) -> Schema:
        """Return a named shape. A source's is converted here, as chains are too long to recurse."""
        if name not in self._shapes:
            schema, reply = self._unconverted[name]
            self._shapes[name] = self._inline(schema, reply, "item", _WHOLE) | _annotations(schema)
        if name not in self._references:
            self._references[name] = list(dict.fromkeys(_names_in(self._shapes[name])))
        return self._shapes[name]

    def _shape(self, schema: Schema, reply: ReplySchema, title: str, paths: _Paths) -> Schema:
        """Convert a schema. If it is an object without a name, its name starts with `title`."""
        shape = _with_unit(self._inline(schema, reply, title, paths), schema.get("description", ""))
        if "properties" in shape:
            name = f"{naming.pascal(title)[:40]}@{naming.short_hash(json.dumps(shape), 10)}"
            self._shapes[name] = shape
            shape = {"$ref": DEFS_PREFIX + name}
        return shape | _annotations(schema)

    def _inline(self, schema: Schema, reply: ReplySchema, title: str, paths: _Paths) -> Schema:
        if "$ref" in schema:
            return self._reference(referred_name(schema), reply, paths)
        if branches := schema.get("anyOf"):
            shapes = [self._shape(branch, reply, title, paths) for branch in branches]
            more = (
                [{INCOMPLETE: True}, shapes[-1]] if shapes[MAX_BRANCHES:] else []
            )  # Null comes last.
            return any_of([*shapes[:MAX_BRANCHES], *more])
        kind = schema.get("type")
        if kind == "object":
            return self._object(schema, reply, title, paths)
        if kind == "array":
            shape: Schema = {"type": kind}
            if positions := schema.get("prefixItems", [])[:MAX_BRANCHES]:
                shape["prefixItems"] = [self._shape(p, reply, title, paths) for p in positions]
            if "items" in schema:
                shape["items"] = self._shape(schema["items"], reply, title, paths)
            return shape
        return NEVER if is_forbidden(schema) else _scalar(schema)

    def _reference(self, source_name: str, reply: ReplySchema, paths: _Paths) -> Schema:
        target, name = reply.named_schemas[source_name], source_name
        if not reply.names_are_shared:  # Two functions may return different classes of one name.
            content = json.dumps([target, reachable(target, reply.named_schemas)])
            name = f"{source_name}@{naming.short_hash(content, 10)}"
        if () in paths:
            self._unconverted[name] = (target, reply)
            return {"$ref": DEFS_PREFIX + name}
        if (name, paths) not in self._narrowed:
            self._narrowed[name, paths] = {
                INCOMPLETE: True
            }  # For a list that holds lists like itself.
            self._narrowed[name, paths] = self._shape(target, reply, source_name, paths)
        return self._narrowed[name, paths]

    def _object(self, schema: Schema, reply: ReplySchema, title: str, paths: _Paths) -> Schema:
        declared = schema.get("properties", {})
        map_keys = sorted({path[0] for path in paths if path} - {ANY_KEY, *declared})
        fields = (
            (key, child, inner)
            for key in [*declared, *map_keys]
            if (inner := _paths_in(key, paths))
            and (child := child_schema(schema, key)) is not None
            and not is_forbidden(child)
        )
        properties = {
            key: self._shape(child, reply, key, inner)
            for key, child, inner in islice(fields, MAX_FIELDS)
        }
        shape: Schema = {"type": "object"}
        if properties or declared:
            shape["properties"] = properties
        if required := [key for key in schema.get("required", ()) if key in properties]:
            shape["required"] = required
        others = other_values(schema)
        if others and not is_forbidden(others) and (inner := _paths_in(ANY_KEY, paths)):
            shape["additionalProperties"] = self._shape(others, reply, title, inner)
        return shape | {INCOMPLETE: True} if next(fields, None) else shape


def _paths_in(key: str, paths: _Paths) -> _Paths:
    """Return what `paths` keep of one field of an object. They keep nothing if it is empty."""
    if () in paths:
        return _WHOLE
    return frozenset(path[1:] for path in paths if path[0] in (key, ANY_KEY))


def _annotations(schema: Schema) -> Schema:
    """Return the annotations that a program needs to read a value: a branch's tag, and names."""
    has_few_names = len(schema.get(ENUM_NAMES, ())) <= _MAX_ENUM_VALUES
    kept = (TAG, ENUM_NAMES) if has_few_names else (TAG,)
    return {key: schema[key] for key in kept if key in schema}


def _with_unit(shape: Schema, description: str) -> Schema:
    """Store the unit or the encoding that only a value's description gives, as its format."""
    if description and "anyOf" in shape:
        return shape | {"anyOf": [_with_unit(branch, description) for branch in shape["anyOf"]]}
    if shape.keys() != {"type"} or not (unit := prose.unit_in(description)):
        return shape
    if shape["type"] == "string" and "base64" in unit:
        return shape | {"format": "base64"}
    return shape | {"format": unit[:40]} if shape["type"] in ("integer", "number") else shape


def _scalar(schema: Schema) -> Schema:
    if (kind := schema.get("type")) is None:
        return {}
    values = schema.get("enum", ())
    if 0 < len(values) <= _MAX_ENUM_VALUES and len(json.dumps(values)) <= _MAX_ENUM_LENGTH:
        return {"type": kind, "enum": values}
    stated = schema.get("format", "")[:40]
    if not stated or stated in _OBVIOUS_FORMATS or (stated, kind) == ("int64", "integer"):
        return {"type": kind}
    return {"type": kind, "format": "base64" if stated == "byte" else stated}


def _names_in(shape: Schema) -> Iterator[str]:
    """Yield the names that a shape itself refers to, in the source's order."""
    if "$ref" in shape:
        yield referred_name(shape)
    for inner in subschemas(shape):
        yield from _names_in(inner)
