"""Says where a value breaks its source's schema, in sentences that tell a model what to change."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from jsonschema_rs import Draft202012Validator, ValidationError

from toolcast import jsontext
from toolcast.prose import excerpt
from toolcast.schema.paths import ValuePath
from toolcast.schema.view import (
    NamedSchemas,
    Schema,
    SchemaView,
    child_schema,
    choice_of,
    compile_with,
    referred_name,
)

MAX_PROBLEMS = 8
_MAX_COUNTED = 100  # Faults in one option of a condition, enough to rank it.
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
    "oneOf": "must meet exactly one of its alternative conditions.",
}


class _Fault(NamedTuple):
    """One way in which a value breaks its schema."""

    path: ValuePath
    keyword: str
    details: dict[str, Any]  # The validator's, such as the `limit` of a `minimum`.
    message: str = ""  # The validator's own, which quotes the value.


def explain(
    value: Any, schema: Schema, named_schemas: NamedSchemas
) -> Iterator[tuple[ValuePath, str]]:
    """Yield the path and the remedy for each of the first few faults in a value."""
    faults = _FaultFinder(named_schemas).faults(value, schema, ())
    for place, keyword, details, message in islice(faults, MAX_PROBLEMS):
        path = (*place, str(details["property"])) if keyword == "required" else place
        if keyword == "pattern" and "pattern" not in details:  # The regex engine gave up.
            yield path, "could not be checked against its pattern. Write a simpler value."
        elif remedy := _REMEDIES.get("falseSchema" if details.get("schema") == {} else keyword):
            used = {name: detail for name, detail in details.items() if f"{{{name}}}" in remedy}
            quoted = {k: excerpt(jsontext.dump(v), _MAX_QUOTED) for k, v in used.items()}
            yield path, remedy.format_map(quoted)
        else:
            yield path, f"is invalid: {excerpt(message, _MAX_QUOTED)}."


class _FaultFinder:
    """Validates a value against a flattened schema, one level at a time.

    Given a whole value, the validator reports on every route through a recursive union, and their
    number is exponential. Here only the branch that was meant is entered.
    """

    def __init__(self, named_schemas: NamedSchemas) -> None:
        self._named_schemas = named_schemas
        self._view = SchemaView(named_schemas)
        self._validators: dict[tuple[int, bool], Draft202012Validator] = {}
        self._found: dict[tuple[str, ValuePath], list[_Fault]] = {}

    def faults(
        self, value: Any, schema: Schema, path: ValuePath, is_flat: bool = True
    ) -> Iterator[_Fault]:
        """Yield a value's faults. A condition in `allOf` is the source's own, and so not flat."""
        is_valid = True
        for fault in self._faults_by_level(value, schema, path, is_flat):
            is_valid = False
            yield fault
        if is_valid and not schema.keys().isdisjoint(_NEED_THE_WHOLE_SCHEMA):
            yield from _faults(self._validator(schema, whole=True).iter_errors(value), path)

    def _faults_by_level(
        self, value: Any, schema: Schema, path: ValuePath, is_flat: bool
    ) -> Iterator[_Fault]:
        yield from _faults(self._validator(schema, whole=False).iter_errors(value), path)
        for condition in schema.get("allOf", ()):
            yield from self.faults(value, condition, path, is_flat=False)
        if name := referred_name(schema):
            if (name, path) not in self._found:
                self._found[name, path] = []  # A condition may refer to itself.
                target = self._named_schemas[name]
                self._found[name, path] = _first(self.faults(value, target, path, is_flat))
            yield from self._found[name, path]
        if "anyOf" in schema and is_flat:
            found = _first(self._in_union(value, schema, path))
            yield from found if found and not self._view.is_valid(value, schema) else ()
        elif "anyOf" in schema:
            options = (self.faults(value, option, path, is_flat) for option in schema["anyOf"])
            yield from min(map(_first, options), key=len)
        keys: Iterable[Any] = range(len(value)) if isinstance(value, list) else ()
        for key in value if isinstance(value, dict) else keys:
            if child := child_schema(schema, key):
                yield from self.faults(value[key], child, (*path, key), is_flat)

    def _in_union(self, value: Any, union: Schema, path: ValuePath) -> Iterator[_Fault]:
        """Yield the faults of the branch that was meant. A wrong tag gets every branch's values."""
        choice, finder = self._view.choice(union), self._view.finder(union)
        if (index := finder.meant(value)) is None:
            if value is not None or not choice.nullable:
                yield _Fault(path, "type", {"types": sorted(choice.types)})
            return
        options = {(*path, name): known for name, known in finder.unknown_tags(value).items()}
        enums = (finder.branches[i].get("enum", ()) for i in finder.candidates(value))
        options[path] = [option for enum in enums for option in enum]
        meant = finder.branches[index]
        branch = next(
            branch
            for branch in union["anyOf"]
            if any(inner is meant for inner in choice_of(branch, self._named_schemas).schemas)
        )
        for fault in self.faults(value, branch, path):
            known = options.get(fault.path) if fault.keyword == "enum" else None
            yield fault._replace(details={"options": known}) if known else fault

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
    is_descended = isinstance(schema.get("additionalProperties"), dict)
    return level | {"additionalProperties": True} if is_descended else level


def _first(faults: Iterable[_Fault]) -> list[_Fault]:
    return list(islice(faults, _MAX_COUNTED))


def _faults(errors: Iterable[ValidationError], base: ValuePath) -> Iterator[_Fault]:
    """Convert the validator's errors. Of a condition's options, take the one with the fewest."""
    for error in errors:
        if error.kind.name == "anyOf" and (options := getattr(error.kind, "context", ())):
            yield from min((_first(_faults(option, base)) for option in options), key=len)
        else:
            path = (*base, *error.instance_path)
            yield _Fault(path, error.kind.name, error.kind.as_dict(), error.message)
