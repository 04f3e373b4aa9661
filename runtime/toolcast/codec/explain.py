"""Turns a validator's errors into sentences that tell a model what to change."""

from collections.abc import Iterable, Iterator
from itertools import islice

from jsonschema_rs import ValidationError

from toolcast import jsontext
from toolcast.codec.position import Path

MAX_PROBLEMS = 8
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


def explain(errors: Iterable[ValidationError]) -> Iterator[tuple[Path, str]]:
    """Yield the place and the remedy for the first few errors."""
    causes = (cause for error in errors for cause in _causes(error))
    for error in islice(causes, MAX_PROBLEMS):
        path: Path = tuple(error.instance_path)
        details = error.kind.as_dict()
        if error.kind.name == "required":
            path = (*path, str(details["property"]))
        name = "falseSchema" if details.get("schema") == {} else error.kind.name
        if remedy := _REMEDIES.get(name):
            yield path, remedy.format_map({k: _cut(jsontext.dump(v)) for k, v in details.items()})
        else:
            yield path, f"is invalid: {_cut(error.message)}."


def _causes(error: ValidationError) -> list[ValidationError]:
    """A failed union says little, so report the branch that came nearest."""
    if error.kind.name != "anyOf":
        return [error]
    branches = [
        [cause for inner in branch for cause in _causes(inner)]
        for branch in getattr(error.kind, "context", ())
    ]

    def distance(causes: list[ValidationError]) -> tuple[int, int, int]:
        depth = len(error.instance_path)
        wrong_type = sum(c.kind.name == "type" and len(c.instance_path) == depth for c in causes)
        wrong_tag = sum(c.kind.name in ("enum", "const") for c in causes)
        return wrong_type, wrong_tag, len(causes)

    return min(branches, key=distance, default=[error])


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + "…"
