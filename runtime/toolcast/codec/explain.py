"""Says where a value breaks its source's schema, in sentences that tell a model what to change."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from jsonschema_rs import Draft202012Validator, ValidationError

from toolcast import jsontext
from toolcast.codec.faults import Fault, nearest
from toolcast.errors import Path
from toolcast.prose import excerpt
from toolcast.schema.view import TAG, Schema, compile_with, referred_name, resolve

MAX_PROBLEMS = 8
_MAX_COUNTED = 100  # Faults in one branch of a union, enough to rank it.
_MAX_QUOTED = 400
_DESCENDED = ("$ref", "anyOf", "allOf", "items", "prefixItems")
_NEED_THE_WHOLE_SCHEMA = ("unevaluatedProperties", "unevaluatedItems")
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


def explain(
    value: Any, schema: Schema, named_schemas: Mapping[str, Schema]
) -> Iterator[tuple[Path, str]]:
    """Yield the path and the remedy for each of the first few faults in a value."""
    faults = _FaultFinder(named_schemas).faults(value, schema, ())
    for place, keyword, details, message in islice(faults, MAX_PROBLEMS):
        path = (*place, str(details["property"])) if keyword == "required" else place
        if keyword == "pattern" and "pattern" not in details:  # The regex engine gave up.
            yield path, "could not be checked against its pattern. Write a simpler value."
        elif remedy := _REMEDIES.get("falseSchema" if details.get("schema") == {} else keyword):
            quoted = {k: excerpt(jsontext.dump(v), _MAX_QUOTED) for k, v in details.items()}
            yield path, remedy.format_map(quoted)
        else:
            yield path, f"is invalid: {excerpt(message, _MAX_QUOTED)}."


class _FaultFinder:
    """Validates a value against a flattened schema, one level at a time.

    Given a whole value, the validator reports on every route through a recursive union, and their
    number is exponential.
    """

    def __init__(self, named_schemas: Mapping[str, Schema]) -> None:
        self._named_schemas = named_schemas
        self._validators: dict[tuple[int, bool], Draft202012Validator] = {}
        self._found: dict[tuple[str, Path], list[Fault]] = {}

    def faults(self, value: Any, schema: Schema, path: Path) -> Iterator[Fault]:
        is_valid = True
        for fault in self._faults_by_level(value, schema, path):
            is_valid = False
            yield fault
        if is_valid and not schema.keys().isdisjoint(_NEED_THE_WHOLE_SCHEMA):
            yield from _faults(self._validator(schema, whole=True).iter_errors(value), path)

    def _faults_by_level(self, value: Any, schema: Schema, path: Path) -> Iterator[Fault]:
        yield from _faults(self._validator(schema, whole=False).iter_errors(value), path)
        for condition in schema.get("allOf", ()):
            yield from self.faults(value, condition, path)
        if name := referred_name(schema):
            if (name, path) not in self._found:
                self._found[name, path] = []  # A condition may refer to itself.
                self._found[name, path] = self._first(value, self._named_schemas[name], path)
            yield from self._found[name, path]
        if "anyOf" in schema:
            branches = sorted(schema["anyOf"], key=lambda one: -self._known_keys(value, one))
            found = [self._first(value, branch, path) for branch in branches]
            named = [f for b, f in zip(branches, found, strict=True) if _is_selected(b, value)]
            yield from nearest(named or found, path) if all(found) else ()
        for key, inner in _members(value, schema):
            yield from self.faults(value[key], inner, (*path, key))

    def _first(self, value: Any, schema: Schema, path: Path) -> list[Fault]:
        """Return a value's faults, up to the number that it takes to rank a branch."""
        return list(islice(self.faults(value, schema, path), _MAX_COUNTED))

    def _known_keys(self, value: Any, branch: Schema) -> int:
        """Count the value's keys that a branch declares, to break a tie between branches."""
        declared = resolve(branch, self._named_schemas).get("properties", {})
        return len(value.keys() & declared) if isinstance(value, dict) else 0

    def _validator(self, schema: Schema, *, whole: bool) -> Draft202012Validator:
        if (id(schema), whole) not in self._validators:
            checked = schema if whole else _one_level(schema)
            self._validators[id(schema), whole] = compile_with(checked, self._named_schemas)
        return self._validators[id(schema), whole]


def _one_level(schema: Schema) -> Schema:
    """Return a schema without the keywords that are checked by descending into them."""
    level = {
        key: rule for key, rule in schema.items() if key not in _DESCENDED + _NEED_THE_WHOLE_SCHEMA
    }
    level["properties"] = {key: {} for key in schema.get("properties", ())}
    return level | {"additionalProperties": True} if _other_values(schema) else level


def _is_selected(branch: Schema, value: Any) -> bool:
    """Say whether the value's discriminator selects this branch of a union."""
    name, *selecting = branch.get(TAG, [None])
    return isinstance(value, dict) and name in value and value[name] in selecting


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


def _other_values(schema: Schema) -> Schema | None:
    """Return the schema of undeclared keys. With patterns, the validator has to sort those out."""
    others = schema.get("additionalProperties")
    return others if isinstance(others, dict) and "patternProperties" not in schema else None


def _faults(errors: Iterable[ValidationError], base: Path) -> Iterator[Fault]:
    """Convert the validator's errors. For a union in a condition, take its nearest branch."""
    for error in errors:
        path = (*base, *error.instance_path)
        if error.kind.name == "anyOf" and (branches := getattr(error.kind, "context", ())):
            found = [list(islice(_faults(branch, base), _MAX_COUNTED)) for branch in branches]
            yield from nearest(found, path)
        else:
            yield Fault(path, error.kind.name, error.kind.as_dict(), error.message)
