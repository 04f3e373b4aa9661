"""The shapes of a package's replies: the fields that a tool's result has, and their types.

Signatures and `diff` read them. A reply is never validated against one. They are in a file of their
own, which is read on first use, so an application that only dispatches calls never opens it.

A shape is a flattened schema with only `$ref`, `anyOf`, `type`, `enum`, `format`, `items`,
`prefixItems`, `properties`, `required`, `additionalProperties` and a branch's `TAG`. Every object
that declares fields is a named schema. Compare shapes by structure, since most names are hashes.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypedDict

from toolcast.caching import cached_property
from toolcast.errors import SetupError
from toolcast.schema.view import NamedSchemas, Schema

REPLIES_FILE = "reply_shapes.json"
CUT = "x-cut"
"""Marks a schema that a limit made incomplete. What it does not list may still be in the reply."""


class StoredReplies(TypedDict):
    """The content of the file. A package in which no tool declares a reply has no such file."""

    tools: dict[str, Schema]
    definitions: dict[str, Schema]  # Objects beyond the limits are referred to, but left out.


class Replies:
    """The reply shapes of one package. `read` returns the file's bytes, or None if it is absent."""

    def __init__(self, read: Callable[[], bytes | None] = lambda: None) -> None:
        self._read = read

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        path = folder.absolute() / REPLIES_FILE
        return cls(lambda: path.read_bytes() if path.exists() else None)

    def of(self, tool: str) -> Schema | None:
        """Return the shape of a tool's reply, after `--fields`, or None if it is unknown."""
        return self._stored["tools"].get(tool)

    @property
    def named_schemas(self) -> NamedSchemas:
        """The targets of the shapes' references. They are separate from those of arguments."""
        return self._stored["definitions"]

    @cached_property
    def _stored(self) -> StoredReplies:
        try:
            if (data := self._read()) is None:
                return {"tools": {}, "definitions": {}}
            stored = json.loads(data)
            return {"tools": dict(stored["tools"]), "definitions": _OrCut(stored["definitions"])}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SetupError(
                f"Cannot read {REPLIES_FILE}: {error}. Run `toolcast generate`."
            ) from error


class _OrCut(dict[str, Schema]):
    """Named schemas in which one that was left out is an object of unknown fields."""

    def __missing__(self, name: str) -> Schema:
        return _CUT_OBJECT


_CUT_OBJECT: Schema = {"type": "object", CUT: True}
