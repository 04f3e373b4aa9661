"""Says where a value breaks its source's schema, in sentences that tell a model what to change."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from jsonschema_rs import Draft202012Validator, ValidationError

from toolcast.codec.position import Path
from toolcast.json import jsontext
from toolcast.json.schemas import Schema, compile_schema, reachable, resolve
from toolcast.results.shorten import excerpt

MAX_PROBLEMS = 8
_MAX_COUNTED = 100  # Causes in one branch of a union, enough to rank it.
_MAX_QUOTED = 400
_REMEDIES = {
    "required": "is required. Give it a value.",
    "enum": "must be one of {options}.",
    "const": "must be {expected_value}.",
    "type": "must have one of the types {types}.",
    "minimum": "must be at least {limit}.",
    "maximum": "must be at most {limit}.",
    "exclusiveMinimum": "must be greater than {limit}.",
    "exclusiveMaximum": "must be less than {limit}.",
    "multipleOf": "must be a multiple of {multiple_of}.",
    "minLength": "must have at least {limit} characters.",
    "maxLength": "must have at most {limit} characters.",
    "minItems": "must have at least {limit} items.",
    "maxItems": "must have at most {limit} items.",
    "minProperties": "must have at least {limit} fields with a value.",
    "maxProperties": "must have at most {limit} fields with a value.",
    "pattern": "must match the pattern {pattern}.",
    "uniqueItems": "must not repeat an item.",
    "falseSchema": "is not allowed. Leave it out.",
    "not": "must not match {schema}.",
}


class _Cause(NamedTuple):
    path: Path
    error: ValidationError


def explain(
    value: Any, schema: Schema, definitions: Mapping[str, Schema]
) -> Iterator[tuple[Path, str]]:
    """Yield the place and the remedy for the first few faults."""
    for path, error in islice(_Search(definitions).causes(value, schema, ()), MAX_PROBLEMS):
        details = error.kind.as_dict()
        if error.kind.name == "required":
            path = (*path, str(details["property"]))
        name = "falseSchema" if details.get("schema") == {} else error.kind.name
        if remedy := _REMEDIES.get(name):
            quoted = {k: excerpt(jsontext.dump(v), _MAX_QUOTED) for k, v in details.items()}
            yield path, remedy.format_map(quoted)
        else:
            yield path, f"is invalid: {excerpt(error.message, _MAX_QUOTED)}."


class _Search:
    """Validates one level at a time.

    Given a whole value, the validator reports on every way through a recursive union, and those
    are exponential in number.
    """

    def __init__(self, definitions: Mapping[str, Schema]) -> None:
        self._definitions = definitions
        self._validators: dict[int, Draft202012Validator] = {}
        self._unions: dict[tuple[int, Path], list[_Cause]] = {}

    def causes(self, value: Any, schema: Schema, path: Path) -> Iterator[_Cause]:
        schema = resolve(schema, self._definitions)
        if "anyOf" in schema:
            if (id(schema), path) not in self._unions:
                likeliest = sorted(schema["anyOf"], key=lambda one: -self._known_keys(value, one))
                branches = (self.causes(value, branch, path) for branch in likeliest)
                self._unions[id(schema), path] = _nearest(branches, path)
            yield from self._unions[id(schema), path]
            return
        yield from _opened(self._validator(schema).iter_errors(value), path)
        for key, inner in _members(value, schema):
            yield from self.causes(value[key], inner, (*path, key))

    def _known_keys(self, value: Any, branch: Schema) -> int:
        """Of branches that come equally near, the one that declares the given keys was meant."""
        declared = resolve(branch, self._definitions).get("properties", {})
        return len(value.keys() & declared) if isinstance(value, dict) else 0

    def _validator(self, schema: Schema) -> Draft202012Validator:
        if id(schema) not in self._validators:
            level = _without_members(schema)
            level["$defs"] = reachable(level, self._definitions)
            self._validators[id(schema)] = compile_schema(level)
        return self._validators[id(schema)]


def _members(value: Any, schema: Schema) -> Iterator[tuple[str | int, Schema]]:
    """Yield the keys or indexes of a value that have a schema of their own."""
    if isinstance(value, dict):
        declared, others = schema.get("properties", {}), _other_values(schema)
        yield from ((key, inner) for key in value if (inner := declared.get(key, others)))
    elif isinstance(value, list):
        positions = schema.get("prefixItems", [])
        for index in range(len(value)):
            if inner := positions[index] if index < len(positions) else schema.get("items"):
                yield index, inner


def _without_members(schema: Schema) -> Schema:
    level = {key: rule for key, rule in schema.items() if key not in ("items", "prefixItems")}
    level["properties"] = {key: {} for key in schema.get("properties", ())}
    return level | {"additionalProperties": True} if _other_values(schema) else level


def _other_values(schema: Schema) -> Schema | None:
    """Beside patterns, it is left to the validator to say which keys are the others."""
    others = schema.get("additionalProperties")
    return others if isinstance(others, dict) and "patternProperties" not in schema else None


def _opened(errors: Iterable[ValidationError], base: Path) -> Iterator[_Cause]:
    """A condition may hold a union too."""
    for error in errors:
        path = (*base, *error.instance_path)
        if error.kind.name == "anyOf" and (branches := getattr(error.kind, "context", ())):
            yield from _nearest((_opened(branch, base) for branch in branches), path)
        else:
            yield _Cause(path, error)


def _nearest(branches: Iterable[Iterator[_Cause]], path: Path) -> list[_Cause]:
    """A failed union says little, so report the branch that came nearest."""

    def distance(causes: list[_Cause]) -> tuple[int, int, int]:
        wrong_type = sum(c.error.kind.name == "type" and c.path == path for c in causes)
        wrong_tag = sum(c.error.kind.name in ("enum", "const") for c in causes)
        return wrong_type, wrong_tag, len(causes)

    return min((list(islice(causes, _MAX_COUNTED)) for causes in branches), key=distance)
