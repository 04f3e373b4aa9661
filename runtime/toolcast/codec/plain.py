"""Converts between a tool's plain arguments and a call.

Plain arguments are rewritten as strict ones and decoded as usual. So both dialects accept exactly
the same calls, and plain arguments cannot set anything that the strict ones cannot.
"""

from collections.abc import Mapping
from typing import Any

from toolcast import jsontext
from toolcast.codec.calls import CallCodec
from toolcast.codec.decode import decode
from toolcast.codec.encode import Encoder
from toolcast.codec.parsing import parse_arguments, parse_container
from toolcast.codec.position import mismatch
from toolcast.dialects.plain import plain_names
from toolcast.errors import ArgumentError
from toolcast.package.model import ArgumentSpec, ToolSpec
from toolcast.schema.paths import argument_schema
from toolcast.schema.view import Schema, branches_of, types_of

_MAX_QUOTED = 80


class PlainCodec(CallCodec):
    """The codec of one tool in the plain dialect. `parameters` is the tool's strict schema."""

    def __init__(self, spec: ToolSpec, parameters: Schema) -> None:
        super().__init__(spec, parameters)
        self._plain_names = plain_names(spec)
        self._own_names = {plain: own for own, plain in self._plain_names.items()}

    def decode(self, arguments: str, context: Mapping[str, Any]) -> dict[str, Any]:
        values = self._by_own_name(parse_arguments(arguments))
        for argument in self._arguments:  # Some hosts encode each object or list a second time.
            if isinstance(values.get(argument.name), str) and not self._takes_text(argument):
                values[argument.name] = parse_container(values[argument.name])
        try:
            return super().decode(self._as_strict(values, context), context)
        except ArgumentError as error:
            raise ArgumentError(self._with_plain_names(str(error))) from None

    def encode(self, call: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        values = decode(super().encode(call, context), self._root)
        return {self._plain_names[name]: value for name, value in values.items()}

    def encode_changes(self, changes: dict[str, Any], last: dict[str, Any]) -> dict[str, Any]:
        super().encode_changes(changes, last)  # It raises for a value that the tool would refuse.
        values = self._without_supplied(changes)
        return {self._plain_names[name]: value for name, value in values.items()}

    def _by_own_name(self, arguments: Any) -> dict[str, Any]:
        if not isinstance(arguments, dict):
            raise mismatch((), f"must be an object, not {jsontext.dump(arguments)[:_MAX_QUOTED]}.")
        for key in arguments:
            if key not in self._own_names:
                known = ", ".join(self._own_names) or "none"
                problem = f"is not a known field. The fields are: {known}."
                raise mismatch((key[:_MAX_QUOTED],), problem)
        return {self._own_names[key]: value for key, value in arguments.items()}

    def _takes_text(self, argument: ArgumentSpec) -> bool:
        schema = argument_schema(self._spec.schema, argument.place.keys)
        options = branches_of([schema], self._spec.named_schemas)
        return any("type" not in one or "string" in types_of(one) for one in options)

    def _as_strict(self, values: dict[str, Any], context: Mapping[str, Any]) -> str:
        try:
            return jsontext.dump(Encoder().encode(values, self._root))
        except ArgumentError:
            # Validation gives better advice. If it finds nothing, a key is not declared.
            self.call_from(values, context)
            raise

    def _with_plain_names(self, message: str) -> str:
        """Rename the arguments in an error, where each starts a path in backticks."""
        for own, plain in self._plain_names.items():
            for following in "`.[":
                message = message.replace(f"`{own}{following}", f"`{plain}{following}")
        return message
