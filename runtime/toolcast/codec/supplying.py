"""Adds pinned values, and values that are hidden inside arguments, to a call."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

import jsonschema_rs

from toolcast import jsontext
from toolcast.codec.explain import explain
from toolcast.codec.hidden import hidden_value
from toolcast.errors import Path, SetupError
from toolcast.package.model import ToolSpec
from toolcast.results.masking import unmarked
from toolcast.schema.paths import objects_in, schemas_at
from toolcast.schema.view import (
    Schema,
    compile_with,
    declares,
    is_forbidden,
    resolve,
    undeclared_values,
)

CONFLICT = "does not fit the values that the application adds to this call."


@dataclass(frozen=True)
class _Addition:
    keys: tuple[str, ...]  # The rest of its path.
    value: Any
    is_pinned: bool  # A pin replaces a value that is already there. A hidden value does not.


class Supplier:
    """Completes the calls of one tool, guided by its source's schema."""

    def __init__(self, spec: ToolSpec) -> None:
        self._spec = spec
        self._named_schemas = spec.named_schemas
        self.has_values = any(one.is_supplied for one in spec.withheld)
        self._validators: dict[int, jsonschema_rs.Draft202012Validator] = {}

    def complete(self, call: dict[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """Return a call with the values in it. The given one is not changed."""
        additions = []
        for one in self._spec.withheld:
            if one.pin is not None:
                additions.append(_Addition(one.keys, jsontext.parse(one.pin), is_pinned=True))
            elif one.context_key is not None:
                value = hidden_value(self._spec, one.context_key, context)
                if value is not None:
                    self._check_hidden(one.context_key, value, one.keys)
                    additions.append(_Addition(one.keys, value, is_pinned=False))
        completed: dict[str, Any] = self._add(call, self._spec.source_schema, additions)
        return completed

    def problems(self, call: dict[str, Any]) -> Iterator[tuple[Path, str]]:
        """Say why a completed call breaks the source's schema, without quoting a supplied value."""
        schema = self._spec.source_schema
        if self._is_valid(call, schema):
            return
        for path, problem in explain(call, schema, self._named_schemas):
            is_near = any(one.is_supplied and one.is_near(path) for one in self._spec.withheld)
            yield path, CONFLICT if is_near else problem

    def _is_valid(self, value: Any, schema: Schema) -> bool:
        """Say whether a value is valid against a schema.

        `schema` must be a part of the tool's spec, since its validator is cached by `id()`.
        """
        if id(schema) not in self._validators:
            self._validators[id(schema)] = compile_with(schema, self._named_schemas)
        try:
            return self._validators[id(schema)].is_valid(unmarked(value))
        except ValueError:  # An application may give a stub values that are not JSON.
            return False

    def _check_hidden(self, key: str, value: Any, keys: tuple[str, ...]) -> None:
        """Raise SetupError if a value from the context does not fit the field at `keys`."""
        schemas = schemas_at([self._spec.source_schema], keys, self._named_schemas)
        if not any(self._is_valid(value, schema) for schema in schemas):
            _, problem = next(explain(unmarked(value), schemas[0], self._named_schemas))
            raise SetupError(f"context[{key!r}] {problem}")

    def _add(self, value: Any, schema: Schema, additions: list[_Addition]) -> Any:
        """Return a copy of a value, with the additions made wherever their paths lead."""
        if not additions:
            return value
        schema = resolve(schema, self._named_schemas)
        if "anyOf" in schema:
            return self._add_in_union(value, schema["anyOf"], additions)
        if schema.get("type") == "array" and isinstance(value, list | tuple):
            schemas = chain(schema.get("prefixItems", ()), repeat(schema.get("items", {})))
            return [self._add(*pair, additions) for pair in zip(value, schemas, strict=False)]
        if schema.get("type") == "object" and isinstance(value, Mapping):
            return self._add_in_object(dict(value), schema, additions)
        return value

    def _add_in_object(
        self, value: dict[str, Any], schema: Schema, additions: list[_Addition]
    ) -> Any:
        passing = [one for one in additions if not declares(schema, one.keys[0])]
        for values in undeclared_values(schema):
            for key in [key for key in value if not declares(schema, key)]:
                value[key] = self._add(value[key], values, passing)
        for key in dict.fromkeys(one.keys[0] for one in additions if one not in passing):
            field = schema["properties"][key]
            if is_forbidden(field):  # It is read-only in this branch of a union.
                continue
            here = [replace(one, keys=one.keys[1:]) for one in additions if one.keys[0] == key]
            for one in here:
                if not one.keys and (one.is_pinned or key not in value):
                    value[key] = copy.deepcopy(one.value)
            deeper = [one for one in here if one.keys]
            if key in value:
                value[key] = self._add(value[key], field, deeper)
            elif (created := self._add({}, field, deeper)) and self._is_valid(created, field):
                value[key] = created  # Leaving an object out must not be a way around a pin in it.
        return value

    def _add_in_union(self, value: Any, branches: list[Schema], additions: list[_Addition]) -> Any:
        """Make the additions in the branch of a union that the value was written for.

        If several fit, one that takes an addition is preferred.
        """

        def rank(attempt: tuple[Any, Schema]) -> tuple[bool, bool, bool]:
            result, branch = attempt
            given = value if isinstance(value, Mapping) else ()
            objects = objects_in([branch], self._named_schemas)
            declares_all = any(all(declares(one, key) for key in given) for one in objects)
            return self._is_valid(result, branch), declares_all, result != value

        attempts = [(self._add(value, branch, additions), branch) for branch in branches]
        return max(attempts, key=rank)[0]
