"""Splits a schema's constraints into those that the host enforces and those to describe."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from toolcast.dialects.strict import StrictDialect
from toolcast.jsontext import dump
from toolcast.results.shorten import excerpt
from toolcast.schema.view import Schema, compile_schema

_SENTENCES = {
    "minimum": "At least {}.",
    "maximum": "At most {}.",
    "exclusiveMinimum": "Greater than {}.",
    "exclusiveMaximum": "Less than {}.",
    "multipleOf": "A multiple of {}.",
    "minLength": "At least {} characters.",
    "maxLength": "At most {} characters.",
    "minItems": "At least {} items.",
    "maxItems": "At most {} items.",
    "minProperties": "At least {} fields.",
    "maxProperties": "At most {} fields.",
    "uniqueItems": "No repeated items.",
    "pattern": "Must match {}",
    "format": "Format: {}.",
}
# Formats that tell a model nothing beyond the type.
_SILENT_FORMATS = {"int32", "int64", "float", "double", "binary", "string", "password", ""}
# A typical value of each format. If a pattern or a length rules it out, we leave the format out,
# because a constrained decoder that enforces both could never finish the string.
_FORMAT_SAMPLES = {
    "date-time": "2020-01-02T03:04:05Z",
    "time": "03:04:05Z",
    "date": "2020-01-02",
    "duration": "P1D",
    "email": "ada@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
}
_MAX_QUOTED = 300
_MAX_LISTED_VALUES = 20
# The regular expression syntax that all common engines read the same way.
_PLAIN_TOKEN = re.compile(
    r"\\[dDwWsSnrt]|\\[^\w\s]|\[\^?(?:\\[dwsnrt]|\\[^\w\s]|[^\\\[\]])+\]|\(\?:|\((?!\?)"
    r"|(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})(?![+?])|[^\\\[\]{}(*+?^$]"
)


@dataclass
class SplitConstraints:
    kept: Schema = field(default_factory=dict)  # Keywords for the strict schema.
    notes: dict[str, str] = field(default_factory=dict)  # A sentence for each other keyword.


def split(schema: Schema, dialect: StrictDialect | None = None) -> SplitConstraints:
    """Keep the constraints that `dialect` enforces, and describe the rest. None describes all."""
    result = SplitConstraints()
    for keyword, value in schema.items():
        if keyword in _SENTENCES:
            silent = _is_uninformative(keyword, value)
            if dialect and not silent and _is_accepted(keyword, schema, dialect):
                result.kept[keyword] = value
            elif not silent or keyword != "format":
                result.notes[keyword] = "" if silent else _SENTENCES[keyword].format(value)
    if needs := schema.get("dependentRequired"):
        rules = (f"{name} needs {', '.join(others)}." for name, others in needs.items() if others)
        result.notes["dependentRequired"] = " ".join(rules)
    if patterns := schema.get("patternProperties"):
        result.notes["patternProperties"] = f"Keys match {' or '.join(patterns)}"
    if conditions := schema.get("allOf"):
        result.notes["allOf"] = " ".join(
            dict.fromkeys(s for c in conditions for s in _condition(c))
        )
    return result


def enum_note(values: list[Any]) -> str:
    """Describe an enum that the strict schema does not hold."""
    if len(values) <= _MAX_LISTED_VALUES:
        return f"One of {_quoted(values)}."
    return f"One of {len(values):,} fixed values, such as {_quoted(values[:_MAX_LISTED_VALUES])}."


def default_note(value: Any, description: str) -> str:
    """Return a sentence that gives a default, or "" if the description already gives it."""
    quoted = _quoted([value])
    stated = re.search(
        r"(?i)default(?: value)?(?: is|s to|:) [`'\"]?(.*?)[`'\"]?(?:\.?\s|\.?$)", description
    )
    return "" if stated and stated[1] == quoted else f"Default: {quoted}."


def _quoted(values: list[Any]) -> str:
    plain = [
        v if isinstance(v, str) and re.fullmatch(r"[A-Za-z][\w-]*", v) else dump(v) for v in values
    ]
    return excerpt(", ".join(plain), _MAX_QUOTED)


def _is_uninformative(keyword: str, value: Any) -> bool:
    if keyword == "format":
        return value in _SILENT_FORMATS
    return not isinstance(value, str) and _is_machine_limit(value)


def _is_machine_limit(bound: float) -> bool:
    """Say whether a bound is only an integer type's range, which some decoders fail on."""
    return abs(bound) >= 2**53 - 1 or abs(bound) in (2**31 - 1, 2**31, 2**32 - 1)


def _is_accepted(keyword: str, schema: Schema, dialect: StrictDialect) -> bool:
    if keyword not in dialect.constraints[schema["type"]]:
        return False
    if keyword == "format":
        return schema["format"] in dialect.formats and _allows_typical_value(schema)
    return keyword != "pattern" or _is_portable_pattern(schema["pattern"], dialect)


def _allows_typical_value(schema: Schema) -> bool:
    beside = {k: v for k, v in schema.items() if k in ("pattern", "minLength", "maxLength")}
    return not beside or compile_schema(beside).is_valid(_FORMAT_SAMPLES[schema["format"]])


@cache
def _is_portable_pattern(pattern: str, dialect: StrictDialect) -> bool:
    """Say whether a pattern is anchored and uses only syntax that every engine shares."""
    body = pattern[1:-1]
    if (
        pattern[:1] + pattern[-1:] != "^$"
        or not pattern.isascii()
        or dialect.pattern_fault(pattern)
    ):
        return False
    tokens = _PLAIN_TOKEN.findall(body)
    depth = 0
    for token in tokens:
        depth += token.startswith("(") - (token == ")")
        if token == "|" and not depth:
            return False
    return "".join(tokens) == body


def _condition(condition: Schema) -> Iterator[str]:
    """Describe one member of an `allOf` that flattening could not merge."""
    options = condition.get("anyOf", [])
    if options and all(option.keys() - {"type"} == {"required"} for option in options):
        yield f"Give {' or '.join(' and '.join(option['required']) for option in options)}."
    elif condition.keys() <= _SENTENCES.keys():
        yield from (_SENTENCES[keyword].format(value) for keyword, value in condition.items())
    elif len(text := dump(condition)) <= _MAX_QUOTED and "$ref" not in text:
        yield f"Must also fit the schema {text}."
    else:
        yield "Further conditions apply."
