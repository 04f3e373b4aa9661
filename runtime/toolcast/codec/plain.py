"""Converts between a tool's plain arguments and a call.

Plain arguments are already in the source's terms. Decoding them only does what validation cannot:
it refuses a key that the schema does not declare, so that a misspelled field is never sent.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import Any

from toolcast import jsontext
from toolcast.caching import cached_property
from toolcast.codec.calls import CallBuilder
from toolcast.codec.parsing import as_integer, as_text, parse_arguments, parse_container
from toolcast.dialects.plain import arguments_schema, plain_names
from toolcast.dialects.plan import Position
from toolcast.errors import ArgumentError, Path, mismatch, mismatches
from toolcast.package.model import ArgumentSpec, HttpToolSpec, RequestParameter, ToolSpec
from toolcast.prose import excerpt
from toolcast.schema.paths import format_path
from toolcast.schema.sketch import sketch
from toolcast.schema.view import (
    NULL_IS_DEFAULT,
    Schema,
    SchemaView,
    child_schema,
    child_schemas,
    is_forbidden,
)

MAX_QUOTED = 80  # Characters of a model's own text that an error repeats.
_SKETCH_LENGTH = 1_200
_MAX_SKETCH_LENGTH = 3_000
_MAX_SKETCHES = 2


class PlainCodec(CallBuilder):
    """The codec of one tool in the plain dialect.

    `strict` is the tool's strict schema. It is read only to learn what a budget has folded.
    """

    def __init__(self, spec: ToolSpec, strict: Schema) -> None:
        super().__init__(spec)
        self._root = Position(strict, spec.plan)

    def decode(
        self, arguments: str | Mapping[str, Any], context: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Return the valid call that a model's arguments mean, or raise ArgumentError."""
        written = parse_arguments(as_text(arguments))
        if not isinstance(written, dict):
            raise mismatch((), f"must be an object, not {jsontext.dump(written)[:MAX_QUOTED]}.")
        values = {}
        for key, value in written.items():
            if (name := self._own_names.get(key)) is None:
                raise unknown_field((key,), self._own_names)
            choice = self._schemas.choice(self._schema["properties"][name])
            # Some models and hosts encode each object or list a second time.
            takes_text = choice.free or "string" in choice.types
            values[name] = value if takes_text else parse_container(value)
        with self._explaining():
            return self.call_from(self._normalized(values), context)

    def encode(self, call: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments that decode to a call, or raise ArgumentError."""
        with self._explaining():
            values = self._normalized(self.values_in(call, context))
        return {self._names[name]: value for name, value in values.items()}

    def encode_changes(self, changes: dict[str, Any], last: dict[str, Any]) -> dict[str, Any]:
        """Return what a model must merge into its arguments for the call `last`, to change it.

        `changes` has the new values by argument name. Raises ArgumentError if the tool refuses one.
        """
        schemas = self._schema["properties"]
        values = {n: value for n, value in self.without_supplied(changes).items() if n in schemas}
        with self._explaining():
            for name, value in self._normalized(values).items():
                if not self._schemas.is_valid(value, schemas[name]):
                    raise mismatch((name,), "cannot have this value.")
        return {self._names[name]: value for name, value in values.items()}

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

    def _as_written(self, path: Path) -> Path:
        return (self._names.get(str(path[0]), path[0]), *path[1:]) if path else path

    def _shape_around(self, path: Path) -> str:
        """Return a sentence that sketches the nearest object around a folded path."""
        shape = self._sketch(path)
        while "{" not in shape and self._root.is_folded(path[:-1]):  # A lone type says too little.
            path = path[:-1]
            shape = self._sketch(path)
        return shape and f"The shape of `{format_path(self._as_written(path))}` is {shape}."

    def _sketch(self, path: Path) -> str:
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
        self._tried: dict[tuple[int, Path], Any] = {}

    def value(self, value: Any, schema: Schema, path: Path) -> Any:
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

    def in_branch(self, value: Any, branch: Schema, path: Path) -> Any:
        if jsontext.kind_of(value) != branch["type"]:
            return value
        if isinstance(value, list):
            items = ((item, child_schema(branch, i) or {}, i) for i, item in enumerate(value))
            return [self.value(item, schema, (*path, i)) for item, schema, i in items]
        normalized, declared = {}, branch.get("properties", {})
        for key, item in value.items():
            schema, inside = child_schema(branch, key), (*path, key)
            if schema is None or is_forbidden(schema):
                raise unknown_field(inside, [k for k in declared if not is_forbidden(declared[k])])
            is_optional = key in declared and key not in branch.get("required", ())
            if not (item is None and is_optional and self._null_is_absent(schema, inside)):
                normalized[key] = self.value(item, schema, inside)
        return normalized

    def _in_union(self, value: Any, schema: Schema, path: Path) -> Any:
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

    def _null_is_absent(self, schema: Schema, path: Path) -> bool:
        means_absent = schema.get(NULL_IS_DEFAULT) or path[0] in self._without_null
        return bool(means_absent) and self._schemas.choice(schema).nullable


def unknown_field(path: Path, known: Iterable[str]) -> ArgumentError:
    """Return the error for a key that an object does not have. `known` are those that it has."""
    shown = (*path[:-1], str(path[-1])[:MAX_QUOTED])
    return mismatch(shown, f"is not a known field. The fields are: {', '.join(known) or 'none'}.")


def _carries_null(spec: ToolSpec, argument: ArgumentSpec) -> bool:
    """Say whether an argument is sent as JSON. A query or a form has no way to write null."""
    if not isinstance(spec, HttpToolSpec):
        return True
    if isinstance(place := argument.place, RequestParameter):
        return spec.route.style_of(place.location, place.name).media_type is not None
    return not spec.route.body or spec.route.body.encoding in ("json", "json_or_text", "lines")
