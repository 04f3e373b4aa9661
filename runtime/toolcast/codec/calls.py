"""Converts between a tool's plain arguments and a call, which it validates and completes.

A call to an HTTP tool looks like `{"path": {"id": 7}, "body": {"title": "Hi"}}`, and a call to a
function like `{"order": "A-1"}`. A key such as `path`, which holds several arguments, is a part.

Plain arguments are already in the source's terms. Decoding them only does what validation cannot:
it refuses a key that the schema does not declare, so that a misspelled field is never sent.
"""

import copy
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import Any

from toolcast import jsontext
from toolcast.caching import cached_property
from toolcast.codec.explain import explain
from toolcast.codec.supplying import CONFLICT, CallCompleter, hidden_value
from toolcast.dialects.plain import arguments_schema, plain_names
from toolcast.dialects.plan import Position
from toolcast.errors import ArgumentError, SetupError, mismatch, mismatches
from toolcast.package.model import (
    ArgumentSpec,
    BodyField,
    HttpToolSpec,
    OtherBodyFields,
    RequestParameter,
    ToolSpec,
)
from toolcast.prose import excerpt
from toolcast.results.masking import unmarked
from toolcast.schema.paths import ValuePath, format_path
from toolcast.schema.sketch import sketch
from toolcast.schema.view import (
    NULL_IS_DEFAULT,
    Schema,
    SchemaView,
    child_schema,
    child_schemas,
    declares,
    is_forbidden,
)

_MAX_ARGUMENT_CHARACTERS = 10_000_000

_STARTS_LIKE_JSON = re.compile(r'\s*[{\["]')
# Text that starts with a bracket and is still plainly text: "[WIP] Fix it" or "{name} is here".
_STARTS_WITH_A_LABEL = re.compile(r"\s*(?:\[[^\W\d][\w .-]*\]\s*[^\s,\]]|\{+ ?[\w.]+ ?\})")

# The parser would stop at the number, which it refuses, before it sees that this is not JSON.
_WORDS_AFTER_A_NUMBER = re.compile(r"\s*(?:NaN|-?Infinity|-?[0-9.]+[eE][0-9]++)\s*\S")


def parse(text: str, path: ValuePath = ()) -> Any:
    """Parse JSON text, or raise ArgumentError for the value at `path`."""
    try:
        return _parse(text, path)
    except json.JSONDecodeError as error:
        raise mismatch(path, f"is not valid JSON: {error}. Write the JSON again.") from None


def parse_arguments(text: str) -> Any:
    """Parse a call's arguments. They may be empty or encoded twice: each has only one meaning."""
    value = parse(text) if text.strip() else {}
    return parse(value) if isinstance(value, str) and value.lstrip().startswith("{") else value


def parse_container(value: Any) -> Any:
    """Return the object or the list that a string holds as JSON, or else the value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ArgumentError):
            return parse(value)
    return value


def parse_untyped(text: str, path: ValuePath) -> Any:
    """Parse a value that may be of any type. Text that is not an attempt at JSON is a string."""
    if _WORDS_AFTER_A_NUMBER.match(text):
        return text
    try:
        return _parse(text, path)
    except json.JSONDecodeError as error:
        if not _STARTS_LIKE_JSON.match(text) or _STARTS_WITH_A_LABEL.match(text):
            return text
        advice = "Write the JSON again. If you mean text, write it as a JSON string, in quotes."
        raise mismatch(path, f"is not valid JSON: {error}. {advice}") from None


def as_integer(number: float | Decimal) -> Any:
    """Return 80 for 80.0, and a number with a fraction as it is."""
    # Through text, since the float 1e25 is not 10**25.
    return int(Decimal(str(number))) if number == int(number) else number


def as_text(arguments: str | Mapping[str, Any]) -> str:
    """Return arguments as JSON text. Raises ArgumentError if a mapping holds more than JSON."""
    if isinstance(arguments, str):
        return arguments
    try:
        return jsontext.dump(_with_dicts(arguments))
    except (TypeError, ValueError, RecursionError) as error:
        raise mismatch((), f"is not JSON: {error}.") from None


def _with_dicts(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_dicts(item) for key, item in value.items()}
    return [_with_dicts(item) for item in value] if isinstance(value, list | tuple) else value


def _parse(text: str, path: ValuePath) -> Any:
    """Raise JSONDecodeError for bad syntax, and ArgumentError for JSON that we do not take."""
    if len(text) > _MAX_ARGUMENT_CHARACTERS:
        raise mismatch(path, f"is over {_MAX_ARGUMENT_CHARACTERS:,} characters long. Send less.")
    try:
        value = jsontext.parse(text, as_arguments=True)
        jsontext.dump(value).encode()
    except json.JSONDecodeError:
        raise
    except UnicodeEncodeError:
        raise mismatch(path, "holds half of a surrogate pair. Write whole characters.") from None
    except ValueError as error:
        raise mismatch(path, f"is not valid JSON: {error}. Write the JSON again.") from None
    return value


_SKETCH_LENGTH = 1_200
_MAX_SKETCH_LENGTH = 3_000
_MAX_SKETCHES = 2
_ABSENT: Any = object()
_INSIDE_A_PART = (RequestParameter, BodyField, OtherBodyFields)


class PlainCodec:
    """The codec of one tool in the plain dialect.

    `strict` is the tool's strict schema. It is read only to learn what a budget has folded.
    """

    def __init__(self, spec: ToolSpec, strict: Schema) -> None:
        self._root = Position(strict, spec.plan)
        self._spec = spec
        self._schemas = SchemaView(spec.named_schemas)
        self.completer = CallCompleter(spec, self._schemas)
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

    def decode(
        self, arguments: str | Mapping[str, Any], context: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Return the valid call that a model's arguments mean, or raise ArgumentError."""
        values = self._values_written(parse_arguments(as_text(arguments)))
        with self._explaining():
            return self._call_from(self._normalized(values), context)

    def encode(self, call: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments that decode to a call, or raise ArgumentError."""
        with self._explaining():
            values = self._normalized(self._values_in(call, context))
        return {self._names[name]: value for name, value in values.items()}

    def encode_changes(self, changes: dict[str, Any], last: dict[str, Any]) -> dict[str, Any]:
        """Return what a model must merge into its arguments for the call `last`, to change it.

        `changes` has the new values by argument name. Raises ArgumentError if the tool refuses one.
        """
        schemas = self._schema["properties"]
        values = {n: value for n, value in self._without_supplied(changes).items() if n in schemas}
        with self._explaining():
            for name, value in self._normalized(values).items():
                if not self._schemas.is_valid(value, schemas[name]):
                    raise mismatch((name,), "cannot have this value.")
        return {self._names[name]: value for name, value in values.items()}

    def _call_from(self, values: dict[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """Return the valid, finished call for a model's values, or raise ArgumentError."""
        call = self._call_with(values | self._from_context(self._hidden, context))
        self._validate(call)
        if not self._spec.supplied:
            return call
        try:
            call = self.completer.complete(call, context, from_model=True)
        except ArgumentError as error:
            raise mismatches((self._as_shown(at), text) for at, text in error.problems) from None
        for path, problem in self._problems(call, self._spec.source_schema):
            is_near = any(value.is_sent and value.is_near(path) for value in self._spec.supplied)
            raise mismatch(self._as_shown(path), CONFLICT if is_near else problem)
        return call

    def keywords(self, call: Mapping[str, Any]) -> dict[str, Any]:
        """Return a call's values by stub parameter, as copies that a handler may change."""
        values = self._values_of(call)
        given = (argument for argument in self._placed if argument.name in values)
        return {argument.parameter: copy.deepcopy(values[argument.name]) for argument in given}

    def _values_in(self, call: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """Validate a call, and return the values that a model sets in it, by argument name."""
        try:
            given = parse(jsontext.dump(dict(call)))
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"The call is not JSON: {error}") from None
        for supplied, value in self.completer.remove_fields(given):
            if supplied.pin is not None and value != parse(supplied.pin):
                raise mismatch((supplied.path,), "is pinned to another value.")
        values = self._values_of(given)
        missing = [name for name in self._hidden if name not in values]
        self._validate(self._call_with(self._from_context(missing, context), given))
        for path in self._left_out(given, self._call_with(values)):
            raise mismatch(path, "is not declared, so the tool cannot say it.")
        return {name: value for name, value in values.items() if name not in self._hidden}

    def _changed(self, call: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        """Return a copy of a call, with new values for the arguments that `changes` names."""
        return copy.deepcopy(self._call_with(changes, call))

    def _without_supplied(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return some arguments' values without the pins and hidden fields inside them."""
        if not self._spec.supplied:
            return values
        call = self._changed({}, values)
        self.completer.remove_fields(call)
        return self._values_of(call)

    def model_part(self, call: dict[str, Any]) -> dict[str, Any]:
        """Return a finished call without any value that the application supplied."""
        if not self._spec.supplied:
            return call
        values = self._without_supplied(self._values_of(call))
        return self._call_with({name: values[name] for name in values if name not in self._hidden})

    def _values_written(self, written: Any) -> dict[str, Any]:
        """Return the values in a model's parsed arguments, by the name of each argument."""
        if not isinstance(written, dict):
            raise mismatch((), f"must be an object, not {excerpt(jsontext.dump(written))}.")
        values = {}
        for key, value in written.items():
            if (name := self._own_names.get(key)) is None:
                raise unknown_field((key,), self._own_names)
            choice = self._schemas.choice(self._schema["properties"][name])
            # Some models and hosts encode each object or list a second time.
            takes_text = choice.free or "string" in choice.types
            values[name] = value if takes_text else parse_container(value)
        return values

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

    def _left_out(self, call: dict[str, Any], rebuilt: dict[str, Any]) -> Iterator[ValuePath]:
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

    def _problems(self, call: dict[str, Any], schema: Schema) -> list[tuple[ValuePath, str]]:
        # A part is there, though empty, only if the schema requires it.
        required: dict[str, Any] = {n: {} for n in schema.get("required", ()) if n in self._parts}
        given = {name: part for name, part in call.items() if part != {} or name not in self._parts}
        whole = unmarked(required | given) if self._spec.supplied else required | given
        if self._schemas.is_valid(whole, schema):
            return []
        found = explain(whole, schema, self._spec.named_schemas)
        return list(found) or [((), "do not fit the tool.")]

    def _as_shown(self, path: ValuePath) -> ValuePath:
        """Return a path of the call as the model knows it, from the name of an argument."""
        argument = self._argument_at(path)
        return (argument.name, *path[len(argument.place.keys) :]) if argument else path

    def _argument_at(self, path: ValuePath) -> ArgumentSpec | None:
        """Return the argument that holds a path of the call, if one does."""
        for argument in self._placed:
            keys = argument.place.keys
            # The other body fields hold keys of the body, and not the body itself.
            is_whole_body = isinstance(argument.place, OtherBodyFields) and path == keys
            if path[: len(keys)] == keys and not is_whole_body:
                return argument
        return None

    @cached_property
    def _schema(self) -> Schema:
        return arguments_schema(self._spec)

    @cached_property
    def _names(self) -> dict[str, str]:
        """What this dialect calls each argument, by the argument's own name."""
        return plain_names(self._spec)

    @cached_property
    def _own_names(self) -> dict[str, str]:
        return {written: own for own, written in self._names.items()}

    @cached_property
    def _without_null(self) -> set[str]:
        """The arguments whose wire format has no null."""
        return {a.name for a in self._spec.arguments if not _carries_null(self._spec, a)}

    def _normalized(self, values: dict[str, Any]) -> dict[str, Any]:
        normalizer = _Normalizer(self._schemas, self._without_null)
        normalized: dict[str, Any] = normalizer.in_branch(values, self._schema, ())
        return normalized

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Give an error this dialect's names, and the shape of each folded value that it is in."""
        try:
            yield
        except ArgumentError as error:
            if not error.problems:
                raise
            folded = (path for path, _ in error.problems if self._root.is_folded(path))
            shapes = [shape for shape in dict.fromkeys(map(self._shape_around, folded)) if shape]
            problems = [(self._as_written(path), problem) for path, problem in error.problems]
            raise mismatches(problems, shapes[:_MAX_SKETCHES]) from None

    def _as_written(self, path: ValuePath) -> ValuePath:
        return (self._names.get(str(path[0]), path[0]), *path[1:]) if path else path

    def _shape_around(self, path: ValuePath) -> str:
        """Return a sentence that sketches the nearest object around a folded path."""
        shape = self._sketch(path)
        while "{" not in shape and self._root.is_folded(path[:-1]):  # A lone type says too little.
            path = path[:-1]
            shape = self._sketch(path)
        return shape and f"The shape of `{format_path(self._as_written(path))}` is {shape}."

    def _sketch(self, path: ValuePath) -> str:
        schemas = [self._schema]
        for key in path:
            schemas = child_schemas(schemas, key, self._spec.named_schemas)
        shape = sketch({"anyOf": schemas}, self._spec.named_schemas, _SKETCH_LENGTH)
        return excerpt(shape, _MAX_SKETCH_LENGTH)


class _Normalizer:
    """Walks one call's values along their schema, and returns them as the call holds them.

    It refuses an undeclared key, writes 80 for 80.0 in an integer, and leaves out a null that means
    the same as no value. Every other fault is left for validation, which explains it better.
    """

    def __init__(self, schemas: SchemaView, without_null: set[str]) -> None:
        self._schemas = schemas
        self._without_null = without_null
        # Outcomes are cached, or a recursive union would take exponential time.
        self._tried: dict[tuple[int, ValuePath], Any] = {}

    def value(self, value: Any, schema: Schema, path: ValuePath) -> Any:
        if not isinstance(value, dict | list | float | Decimal):
            return value
        choice = self._schemas.choice(schema)
        if choice.free or not choice.alternatives:
            return value
        if isinstance(value, float | Decimal):
            return as_integer(value) if "integer" in choice.types else value
        if choice.only:
            return self.in_branch(value, choice.only, path)
        if (id(schema), path) not in self._tried:
            try:
                self._tried[id(schema), path] = self._in_union(value, schema, path)
            except ArgumentError as error:
                self._tried[id(schema), path] = error
        if isinstance(outcome := self._tried[id(schema), path], ArgumentError):
            raise outcome
        return outcome

    def in_branch(self, value: Any, branch: Schema, path: ValuePath) -> Any:
        if jsontext.kind_of(value) != branch["type"]:
            return value
        if isinstance(value, list):
            items = ((item, child_schema(branch, i) or {}, i) for i, item in enumerate(value))
            return [self.value(item, schema, (*path, i)) for item, schema, i in items]
        normalized, declared = {}, branch.get("properties", {})
        for key, item in value.items():
            schema, inside = child_schema(branch, key), (*path, key)
            if schema is None or is_forbidden(schema):
                known = [name for name in declared if not is_forbidden(declared[name])]
                known += (f"any that matches {p}" for p in branch.get("patternProperties", ()))
                raise unknown_field(inside, known)
            is_optional = key in declared and key not in branch.get("required", ())
            if not (item is None and is_optional and self._null_is_absent(schema, inside)):
                normalized[key] = self.value(item, schema, inside)
        return normalized

    def _in_union(self, value: Any, schema: Schema, path: ValuePath) -> Any:
        finder = self._schemas.finder(schema)
        if (meant := finder.meant(value)) is None:
            return value
        try:
            return self.in_branch(value, finder.branches[meant], path)
        except ArgumentError:
            # Branches may differ only further inside, or a document's mapping may be wrong.
            for branch in finder.branches:
                with suppress(ArgumentError):
                    normalized = self.in_branch(value, branch, path)
                    if self._schemas.is_valid(value, branch):
                        return normalized
            raise

    def _null_is_absent(self, schema: Schema, path: ValuePath) -> bool:
        means_absent = schema.get(NULL_IS_DEFAULT) or path[0] in self._without_null
        return bool(means_absent) and self._schemas.choice(schema).nullable


def unknown_field(path: ValuePath, known: Iterable[str]) -> ArgumentError:
    """Return the error for a key that an object does not have. `known` are those that it has."""
    shown = (*path[:-1], excerpt(str(path[-1])))
    return mismatch(shown, f"is not a known field. The fields are: {', '.join(known) or 'none'}.")


def _carries_null(spec: ToolSpec, argument: ArgumentSpec) -> bool:
    """Say whether an argument is sent as JSON. A query or a form has no way to write null."""
    if not isinstance(spec, HttpToolSpec):
        return True
    if isinstance(place := argument.place, RequestParameter):
        return spec.route.style_of(place.location, place.name).is_json
    return not spec.route.body or spec.route.body.is_json
