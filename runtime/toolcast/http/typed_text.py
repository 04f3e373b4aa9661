"""Gives text from a URL or a reply the JSON types that a parameter's schema asks for."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from toolcast import jsontext
from toolcast.schema.view import Schema, resolve, types_of

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,14}")


@dataclass(frozen=True)
class TextReader:
    """Reads text as values of one flattened schema. It does not validate them."""

    schema: Any
    named_schemas: Mapping[str, Schema]

    def field(self, name: str) -> Self:
        """Return the reader for a field of this object."""
        declared = (branch.get("properties", {}) for branch in self._branches(self.schema))
        return replace(self, schema=next((one[name] for one in declared if name in one), {}))

    @property
    def shape(self) -> Any:
        """`list`, `str`, or the keys of an object, as `styles.read_query` takes them."""
        if "object" in self._types:
            return [key for one in self._branches(self.schema) for key in one.get("properties", {})]
        return list if "array" in self._types else str

    def read(self, texts: Any) -> Any:
        """Convert text, or a list or an object of it. Text that is no such value stays text."""
        if isinstance(texts, dict):
            return {key: self.field(key).read(text) for key, text in texts.items()}
        if isinstance(texts, list):
            items = (one["items"] for one in self._branches(self.schema) if "items" in one)
            return list(map(replace(self, schema=next(items, {})).read, texts))
        types = self._types - {"null"}
        if types == {"boolean"}:
            return _BOOLEANS.get(texts.lower(), texts)
        if types and "string" not in types:
            with suppress(ValueError):
                return jsontext.parse(texts)
        is_number = types & {"integer", "number"} and _PLAIN_INTEGER.fullmatch(texts)
        return int(texts) if is_number else texts

    @property
    def _types(self) -> set[str]:
        return {kind for branch in self._branches(self.schema) for kind in types_of(branch)}

    def _branches(self, schema: Any) -> Iterator[Schema]:
        if isinstance(schema, dict):
            yield (resolved := resolve(schema, self.named_schemas))
            for branch in resolved.get("anyOf", ()):
                yield from self._branches(branch)
