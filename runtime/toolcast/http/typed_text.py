"""Gives text from a URL or a reply the JSON types that a parameter's schema asks for."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from toolcast import jsontext
from toolcast.schema.view import Schema, SchemaChoice, child_schemas, choice_of

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,14}")


@dataclass(frozen=True)
class TextReader:
    """Reads text as values of one flattened schema. It does not validate them."""

    schema: Any
    named_schemas: Mapping[str, Schema]

    def field(self, key: str | int) -> Self:
        """Return the reader for a field of this object, or for an item of this list."""
        children = child_schemas(self._choice.schemas, key, self.named_schemas)
        return replace(self, schema=next(filter(None, children), {}))

    @property
    def shape(self) -> Any:
        """`list`, `str`, or the keys of an object, as `styles.read_query` takes them."""
        choice = self._choice
        if "object" in choice.types:
            return [key for branch in choice.schemas for key in branch.get("properties", {})]
        return list if "array" in choice.types else str

    def read(self, texts: Any) -> Any:
        """Convert text, or a list or an object of it. Text that is no such value stays text."""
        if isinstance(texts, dict):
            return {key: self.field(key).read(text) for key, text in texts.items()}
        if isinstance(texts, list):
            return [self.field(index).read(text) for index, text in enumerate(texts)]
        types = self._choice.types
        if types == {"boolean"}:
            return _BOOLEANS.get(texts.lower(), texts)
        if types and "string" not in types:
            with suppress(ValueError):
                return jsontext.parse(texts)
        is_number = types & {"integer", "number"} and _PLAIN_INTEGER.fullmatch(texts)
        return int(texts) if is_number else texts

    @property
    def _choice(self) -> SchemaChoice:
        return choice_of(self.schema if isinstance(self.schema, dict) else {}, self.named_schemas)
