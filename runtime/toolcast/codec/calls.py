"""Between a tool's flat list of arguments and a call, validated against the source."""

import copy
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import jsonschema_rs

from toolcast.codec.decode import decode, parse
from toolcast.codec.encode import Encoder
from toolcast.codec.explain import explain
from toolcast.codec.position import Path, Position, mismatch
from toolcast.errors import ArgumentError, SetupError, missing_from_context
from toolcast.json import jsontext
from toolcast.json.schemas import Schema, compile_schema, reachable
from toolcast.package.manifest import Argument, Entry

_ABSENT: Any = object()


class CallCodec:
    def __init__(self, entry: Entry, parameters: Schema, definitions: dict[str, Schema]) -> None:
        self._entry = entry
        self._root = Position(parameters, entry["plan"])
        self._definitions = definitions
        self._arguments = [argument for argument in entry["arguments"] if argument["at"]]
        whole = {a["at"][0] for a in self._arguments if len(a["at"]) == 1 and "spread" not in a}
        # The parts of a call, such as `query`, that hold arguments and are not one themselves.
        self._parts: dict[str, Schema] = {
            name: schema
            for name, schema in entry["schema"].get("properties", {}).items()
            if name not in whole and schema is not False
        }

    def decode(self, arguments: str, context: Mapping[str, Any]) -> dict[str, Any]:
        """Return the valid call that a model's JSON means, or raise ArgumentError."""
        call: dict[str, Any] = {}
        values = decode(parse(arguments) if arguments.strip() else {}, self._root)
        for argument in self._arguments:
            if "context" in argument:
                value = self._supplied(argument, context)
            else:
                value = values.get(argument["name"], _ABSENT)
            if value is not _ABSENT:
                self._put(call, argument, value)
        self._validate(call)
        return call

    def encode(self, call: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """Return the strict arguments for a call, or raise ArgumentError."""
        try:
            rest = parse(jsontext.dump(dict(call)))
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"The call is not JSON: {error}") from None
        whole = copy.deepcopy(rest)
        values: dict[str, Any] = {}
        for argument in self._arguments:
            value = self._take(rest, argument)
            if "context" not in argument:
                values |= {} if value is _ABSENT else {argument["name"]: value}
            elif value is _ABSENT and (value := self._supplied(argument, context)) is not _ABSENT:
                self._put(whole, argument, value)
        self._validate(whole)
        for name, left in rest.items():
            if left != {} or (name not in self._parts and "route" not in self._entry):
                place = (name, *list(left)[:1]) if isinstance(left, dict) else (name,)
                raise mismatch(place, "is not declared, so the tool cannot say it.")
        encoded: dict[str, Any] = Encoder().encode(values, self._root)
        return encoded

    def keywords(self, call: Mapping[str, Any]) -> dict[str, Any]:
        """Return a call's values by stub parameter, as copies that a handler may change."""
        rest = copy.deepcopy(dict(call))
        taken = ((a["parameter"], self._take(rest, a)) for a in self._arguments)
        return {parameter: value for parameter, value in taken if value is not _ABSENT}

    def _supplied(self, argument: Argument, context: Mapping[str, Any]) -> Any:
        """A missing key is an error even for an optional argument: it may be a tenant filter."""
        key = argument["context"]
        if key not in context:
            raise missing_from_context(self._entry["name"], key)
        value = context[key]
        if isinstance(value, str | int):
            return value
        from pydantic_core import to_jsonable_python  # For a UUID, a date or a model.

        return _ABSENT if value is None else to_jsonable_python(value)

    def _put(self, call: dict[str, Any], argument: Argument, value: Any) -> None:
        *parts, key = argument["at"]
        if "spread" not in argument:
            (call.setdefault(parts[0], {}) if parts else call)[key] = value
            return
        if not isinstance(value, dict):
            raise mismatch((argument["name"],), "must hold a JSON object.")
        for name, item in value.items():
            if name in self._parts[key].get("properties", {}):
                raise mismatch((argument["name"],), f"cannot hold the declared field `{name}`.")
            call.setdefault(key, {})[name] = item

    def _take(self, call: dict[str, Any], argument: Argument) -> Any:
        """Remove an argument's value from a call. A spread one comes last and takes the rest."""
        *parts, key = argument["at"]
        holder = call.get(parts[0]) if parts else call
        value = holder.pop(key, _ABSENT) if isinstance(holder, dict) else _ABSENT
        return _ABSENT if "spread" in argument and value == {} else value

    def _validate(self, call: dict[str, Any]) -> None:
        required = self._entry["schema"].get("required", ())
        given = {name: part for name, part in call.items() if part != {} or name not in self._parts}
        whole: dict[str, Any] = {name: {} for name in required if name in self._parts} | given
        if self._validator.is_valid(whole):
            return
        problems = list(dict.fromkeys(self._problems(whole)))
        raise ArgumentError(" ".join(problems))

    def _problems(self, call: dict[str, Any]) -> Iterator[str]:
        for path, problem in explain(call, self._entry["schema"], self._definitions):
            argument = self._argument_at(path)
            if argument and "context" in argument:
                raise SetupError(f"context[{argument['context']!r}] {problem}")
            shown = (argument["name"], *path[len(argument["at"]) :]) if argument else path
            yield str(mismatch(shown, problem))

    def _argument_at(self, path: Path) -> Argument | None:
        """A spread argument answers for keys of its part, and not for the part as a whole."""
        for argument in self._arguments:
            at = tuple(argument["at"])
            if path[: len(at)] == at and not ("spread" in argument and path == at):
                return argument
        return None

    @cached_property
    def _validator(self) -> jsonschema_rs.Draft202012Validator:
        schema = self._entry["schema"]
        return compile_schema({**schema, "$defs": reachable(schema, self._definitions)})
