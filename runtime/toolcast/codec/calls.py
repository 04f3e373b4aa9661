"""Converts between values by argument name and a call, which it validates and completes.

A call to an HTTP tool looks like `{"path": {"id": 7}, "body": {"title": "Hi"}}`, and a call to a
function like `{"order": "A-1"}`. A key such as `path`, which holds several arguments, is a part.
"""

import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from toolcast import jsontext
from toolcast.codec.context import hidden_value
from toolcast.codec.explain import explain
from toolcast.codec.parsing import parse
from toolcast.codec.supplying import CONFLICT, Supplier
from toolcast.errors import ArgumentError, Path, SetupError, mismatch, mismatches
from toolcast.package.model import (
    ArgumentSpec,
    BodyField,
    HttpToolSpec,
    OtherBodyFields,
    RequestParameter,
    ToolSpec,
)
from toolcast.results.masking import unmarked
from toolcast.schema.view import Schema, SchemaView, declares

_ABSENT: Any = object()
_INSIDE_A_PART = (RequestParameter, BodyField, OtherBodyFields)


class CallBuilder:
    """Builds the calls of one tool, and takes them apart. Each dialect has a subclass."""

    def __init__(self, spec: ToolSpec) -> None:
        self._spec = spec
        self._schemas = SchemaView(spec.named_schemas)
        self.supplier = Supplier(spec, self._schemas)
        # The stub's parameters that have a place in a call: the model's, and the hidden ones.
        self._placed = [argument for argument in spec.parameters if argument.place.keys]
        self._hidden = {
            value.argument.name: value.context_key
            for value in spec.supplied
            if value.argument and value.keys and value.context_key
        }
        whole = {a.place.keys[0] for a in self._placed if not isinstance(a.place, _INSIDE_A_PART)}
        self._parts: dict[str, Schema] = {
            name: schema
            for name, schema in spec.schema.get("properties", {}).items()
            if name not in whole and schema is not False
        }

    def call_from(self, values: dict[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """Return the valid, finished call for a model's values, or raise ArgumentError."""
        call = self._call_with(values | self._from_context(self._hidden, context))
        self._validate(call)
        if not self._spec.supplied:
            return call
        try:
            call = self.supplier.complete(call, context, from_model=True)
        except ArgumentError as error:
            raise mismatches((self._as_shown(at), text) for at, text in error.problems) from None
        for path, problem in self._problems(call, self._spec.source_schema):
            is_near = any(value.is_sent and value.is_near(path) for value in self._spec.supplied)
            raise mismatch(self._as_shown(path), CONFLICT if is_near else problem)
        return call

    def keywords(self, call: Mapping[str, Any]) -> dict[str, Any]:
        """Return a call's values by stub parameter, as copies that a handler may change."""
        values = self._values_of(call)
        return {
            a.parameter: copy.deepcopy(values[a.name]) for a in self._placed if a.name in values
        }

    def values_in(self, call: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """Validate a call, and return the values that a model sets in it, by argument name."""
        try:
            given = parse(jsontext.dump(dict(call)))
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"The call is not JSON: {error}") from None
        for supplied, value in self.supplier.remove_fields(given):
            if supplied.pin is not None and value != parse(supplied.pin):
                raise mismatch((supplied.path,), "is pinned to another value.")
        values = self._values_of(given)
        missing = [name for name in self._hidden if name not in values]
        self._validate(self._call_with(self._from_context(missing, context), given))
        for path in self._left_out(given, self._call_with(values)):
            raise mismatch(path, "is not declared, so the tool cannot say it.")
        return {name: value for name, value in values.items() if name not in self._hidden}

    def changed(self, call: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        """Return a copy of a call, with new values for the arguments that `changes` names."""
        return copy.deepcopy(self._call_with(changes, call))

    def without_supplied(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return some arguments' values without the pins and hidden fields inside them."""
        if not self._spec.supplied:
            return values
        call = self.changed({}, values)
        self.supplier.remove_fields(call)
        return self._values_of(call)

    def model_part(self, call: dict[str, Any]) -> dict[str, Any]:
        """Return a finished call without any value that the application supplied."""
        if not self._spec.supplied:
            return call
        values = self.without_supplied(self._values_of(call))
        return self._call_with({name: values[name] for name in values if name not in self._hidden})

    def _from_context(self, names: Iterable[str], context: Mapping[str, Any]) -> dict[str, Any]:
        found = {name: hidden_value(self._spec, self._hidden[name], context) for name in names}
        return {name: value for name, value in found.items() if value is not None}

    def _call_with(
        self, values: Mapping[str, Any], base: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Return a call that has each value in its place, on top of the call `base`."""
        call = {key: copy.copy(part) for key, part in (base or {}).items()}
        for argument in self._placed:
            if (value := values.get(argument.name, _ABSENT)) is _ABSENT:
                continue
            *part, key = argument.place.keys
            if not isinstance(argument.place, OtherBodyFields):
                (call.setdefault(part[0], {}) if part else call)[key] = value
                continue
            if not isinstance(value, dict):
                raise mismatch((argument.name,), "must hold a JSON object.")
            for name, item in value.items():
                if declares(self._parts[key], name):
                    raise mismatch((argument.name,), f"cannot hold the declared field `{name}`.")
                call.setdefault(key, {})[name] = item
        return call

    def _values_of(self, call: Mapping[str, Any]) -> dict[str, Any]:
        """Return the value of each argument that a call has, by name. Nothing is copied."""
        values = {}
        for argument in self._placed:
            *part, key = argument.place.keys
            holder = call.get(part[0]) if part else call
            value = holder.get(key, _ABSENT) if isinstance(holder, Mapping) else _ABSENT
            if isinstance(argument.place, OtherBodyFields) and isinstance(value, dict):
                body = self._parts[key]
                value = {name: value[name] for name in value if not declares(body, name)} or _ABSENT
            if value is not _ABSENT:
                values[argument.name] = value
        return values

    def _left_out(self, call: dict[str, Any], rebuilt: dict[str, Any]) -> Iterator[Path]:
        """Yield the places of a call that were lost in rebuilding it from its arguments."""
        for key, given in call.items():
            may_be_empty = key in self._parts or isinstance(self._spec, HttpToolSpec)
            if isinstance(given, dict) and (given or may_be_empty):
                yield from ((key, name) for name in given if name not in rebuilt.get(key, ()))
            elif key not in rebuilt:
                yield (key,)

    def _validate(self, call: dict[str, Any]) -> None:
        """Check the model's values and the hidden arguments. A wrong hidden one is a SetupError."""
        problems = []
        for path, problem in self._problems(call, self._spec.schema):
            argument = self._argument_at(path)
            if argument and argument.name in self._hidden:
                raise SetupError(f"context[{self._hidden[argument.name]!r}] {problem}")
            problems.append((self._as_shown(path), problem))
        if problems:
            raise mismatches(problems)

    def _problems(self, call: dict[str, Any], schema: Schema) -> list[tuple[Path, str]]:
        # A part is there, though empty, only if the schema requires it.
        required: dict[str, Any] = {n: {} for n in schema.get("required", ()) if n in self._parts}
        given = {name: part for name, part in call.items() if part != {} or name not in self._parts}
        whole = unmarked(required | given)
        if self._schemas.is_valid(whole, schema):
            return []
        found = explain(whole, schema, self._spec.named_schemas)
        return list(found) or [((), "do not fit the tool.")]

    def _as_shown(self, path: Path) -> Path:
        """Return a path of the call as the model knows it, from the name of an argument."""
        argument = self._argument_at(path)
        return (argument.name, *path[len(argument.place.keys) :]) if argument else path

    def _argument_at(self, path: Path) -> ArgumentSpec | None:
        """Return the argument that holds a path of the call, if one does."""
        for argument in self._placed:
            keys = argument.place.keys
            # The other body fields hold keys of the body, and not the body itself.
            is_whole_body = isinstance(argument.place, OtherBodyFields) and path == keys
            if path[: len(keys)] == keys and not is_whole_body:
                return argument
        return None
