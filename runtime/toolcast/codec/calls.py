"""Converts between a tool's flat arguments and a call, and validates the call."""

import copy
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import jsonschema_rs

from toolcast import jsontext
from toolcast.caching import cached_property
from toolcast.codec.explain import explain
from toolcast.codec.hidden import hidden_value
from toolcast.codec.parsing import parse
from toolcast.codec.supplying import Supplier
from toolcast.codec.withheld import remove_supplied, withheld_in
from toolcast.errors import ArgumentError, Path, SetupError, mismatch, mismatches
from toolcast.package.model import (
    ArgumentSpec,
    BodyField,
    HttpToolSpec,
    InjectedParameter,
    OtherBodyFields,
    RequestParameter,
    ToolSpec,
)
from toolcast.results.masking import unmarked
from toolcast.schema.view import Schema, compile_with

if TYPE_CHECKING:
    from toolcast.codec import plain

    CallCodec = plain.PlainCodec

_ABSENT: Any = object()
_INSIDE_A_PART = (RequestParameter, BodyField, OtherBodyFields)


class CallBuilder:
    """Converts between values by argument name and a call. Each dialect has a subclass."""

    def __init__(self, spec: ToolSpec) -> None:
        self._spec = spec
        self.supplier = Supplier(spec)
        self._arguments = [a for a in spec.arguments if not isinstance(a.place, InjectedParameter)]
        whole = {
            a.place.keys[0] for a in self._arguments if not isinstance(a.place, _INSIDE_A_PART)
        }
        # A part, such as `query`, is a key of the call that holds several arguments.
        self._parts: dict[str, Schema] = {
            name: schema
            for name, schema in spec.schema.get("properties", {}).items()
            if name not in whole and schema is not False
        }

    def call_from(self, values: dict[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """Return the valid call for a model's decoded values, which are keyed by argument name."""
        self._refuse_withheld(values)
        call: dict[str, Any] = {}
        for argument in self._arguments:
            if argument.context_key is not None:
                value = self._from_context(argument.context_key, context)
            else:
                value = values.get(argument.name, _ABSENT)
            self._put(call, argument, value)
        self._validate(call)
        if self.supplier.has_values:
            call = self.supplier.complete(call, context)
            whole = unmarked(self._with_required_parts(call, self._spec.source_schema))
            for path, problem in self.supplier.problems(whole):
                raise mismatch(self._as_shown(path), problem)
        return call

    def keywords(self, call: Mapping[str, Any]) -> dict[str, Any]:
        """Return a call's values by stub parameter, as copies that a handler may change."""
        rest = copy.deepcopy(dict(call))
        taken = ((a.parameter, self._take(rest, a)) for a in self._arguments)
        return {parameter: value for parameter, value in taken if value is not _ABSENT}

    def values_in(self, call: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """Validate a call, and return the values that a model sets in it, by argument name."""
        try:
            rest = parse(jsontext.dump(dict(call)))
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"The call is not JSON: {error}") from None
        for supplied, value in remove_supplied(rest, self._spec):
            if supplied.pin is not None and value != parse(supplied.pin):
                raise mismatch((supplied.path,), "is pinned to another value.")
        whole = copy.deepcopy(rest)
        values: dict[str, Any] = {}
        for argument in self._arguments:
            value = self._take(rest, argument)
            if argument.context_key is None:
                values |= {} if value is _ABSENT else {argument.name: value}
            elif value is _ABSENT:
                self._put(whole, argument, self._from_context(argument.context_key, context))
        self._validate(whole)
        for name, left in rest.items():
            if left != {} or (name not in self._parts and not isinstance(self._spec, HttpToolSpec)):
                place = (name, *list(left)[:1]) if isinstance(left, dict) else (name,)
                raise mismatch(place, "is not declared, so the tool cannot say it.")
        return values

    def changed(self, call: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        """Return a copy of a call, with new values for the arguments that `changes` names."""
        call = copy.deepcopy(call)
        for argument in self._arguments:
            if argument.name in changes:
                self._put(call, argument, copy.deepcopy(changes[argument.name]))
        return call

    def without_supplied(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return some arguments' values without the pins and hidden fields inside them."""
        if not self.supplier.has_values:
            return values
        call = self.changed({}, values)
        remove_supplied(call, self._spec)
        return {a.name: self._take(call, a) for a in self._arguments if a.name in values}

    def _from_context(self, key: str, context: Mapping[str, Any]) -> Any:
        value = hidden_value(self._spec, key, context)
        return _ABSENT if value is None else value

    def _refuse_withheld(self, values: dict[str, Any]) -> None:
        """Raise ArgumentError if the model has set a dropped, hidden or pinned value."""
        call: dict[str, Any] = {}
        for argument in self._arguments:
            self._put(call, argument, values.get(argument.name, _ABSENT))
        for path in withheld_in(call, self._spec):
            raise mismatch(self._as_shown(path), "is not allowed. Leave it out.")

    def _put(self, call: dict[str, Any], argument: ArgumentSpec, value: Any) -> None:
        """Put an argument's value, if it has one, in its place in a call."""
        if value is _ABSENT:
            return
        *parts, key = argument.place.keys
        if not isinstance(argument.place, OtherBodyFields):
            (call.setdefault(parts[0], {}) if parts else call)[key] = value
            return
        if not isinstance(value, dict):
            raise mismatch((argument.name,), "must hold a JSON object.")
        for name, item in value.items():
            if name in self._parts[key].get("properties", {}):
                raise mismatch((argument.name,), f"cannot hold the declared field `{name}`.")
            call.setdefault(key, {})[name] = item

    def _take(self, call: dict[str, Any], argument: ArgumentSpec) -> Any:
        """Remove an argument's value from a call, and return it.

        `OtherBodyFields` gets whatever is left of the body, so it must be taken last.
        """
        *parts, key = argument.place.keys
        holder = call.get(parts[0]) if parts else call
        value = holder.pop(key, _ABSENT) if isinstance(holder, dict) else _ABSENT
        if isinstance(argument.place, OtherBodyFields) and isinstance(value, dict):
            declared = self._parts[key].get("properties", {})  # Such as a field that is pinned.
            return {name: item for name, item in value.items() if name not in declared} or _ABSENT
        return value

    def _with_required_parts(self, call: dict[str, Any], schema: Schema) -> dict[str, Any]:
        """Return a call in which a part is empty only if the schema requires that part."""
        required = schema.get("required", ())
        given = {name: part for name, part in call.items() if part != {} or name not in self._parts}
        return {name: {} for name in required if name in self._parts} | given

    def _validate(self, call: dict[str, Any]) -> None:
        whole = unmarked(self._with_required_parts(call, self._spec.schema))
        if self._validator.is_valid(whole):
            return
        raise mismatches(self._problems(whole))

    def _problems(self, call: dict[str, Any]) -> Iterator[tuple[Path, str]]:
        """Yield each fault in a call. A faulty hidden value raises SetupError."""
        for path, problem in explain(call, self._spec.schema, self._spec.named_schemas):
            argument = self._argument_at(path)
            if argument and argument.context_key is not None:
                raise SetupError(f"context[{argument.context_key!r}] {problem}")
            yield self._as_shown(path), problem

    def _as_shown(self, path: Path) -> Path:
        """Return a path of the call as the model knows it, from the name of an argument."""
        argument = self._argument_at(path)
        return (argument.name, *path[len(argument.place.keys) :]) if argument else path

    def _argument_at(self, path: Path) -> ArgumentSpec | None:
        """Return the argument that holds a path of the call, if one does."""
        for argument in self._arguments:
            keys = argument.place.keys
            # The other body fields hold keys of the body, and not the body itself.
            is_whole_body = isinstance(argument.place, OtherBodyFields) and path == keys
            if path[: len(keys)] == keys and not is_whole_body:
                return argument
        return None

    @cached_property
    def _validator(self) -> jsonschema_rs.Draft202012Validator:
        return compile_with(self._spec.schema, self._spec.named_schemas)


def __getattr__(name: str) -> Any:
    """Give `dispatch/tool.py` the strict codec under its former name."""
    if name != "CallCodec":
        raise AttributeError(name)
    from toolcast.codec.strict import StrictCodec

    return StrictCodec
