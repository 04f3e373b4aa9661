"""Which of a schema's constraints strict mode enforces, and a few words for each of the others."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from toolcast.dialects import strict
from toolcast.json.jsontext import dump
from toolcast.json.schemas import Schema, compile_schema
from toolcast.results.shorten import excerpt

_WORDS = {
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
_SILENT_FORMATS = {"int32", "int64", "float", "double", "binary", "string", "password", ""}
# Decoders enforce a format, so one beside a pattern or a length that rules it out never ends.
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
_PLAIN_TOKEN = re.compile(
    r"\\[dDwWsSnrt]|\\[^\w\s]|\[\^?(?:\\[dwsnrt]|\\[^\w\s]|[^\\\[\]])+\]|\(\?:|\((?!\?)"
    r"|(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})(?![+?])|[^\\\[\]{}(*+?^$]"
)


@dataclass
class Split:
    kept: Schema = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)  # By the keyword that each stands for.


def split(schema: Schema, *, enforced: bool) -> Split:
    """Divide a schema's constraints. Unless `enforced`, all of them become words."""
    result = Split()
    allowed = strict.CONSTRAINTS[schema["type"]] if enforced else ()
    for keyword, value in schema.items():
        if keyword in _WORDS:
            silent = _goes_without_saying(keyword, value)
            if keyword in allowed and not silent and _is_accepted(keyword, schema):
                result.kept[keyword] = value
            elif not silent or keyword != "format":
                result.notes[keyword] = "" if silent else _WORDS[keyword].format(value)
    if needs := schema.get("dependentRequired"):
        rules = (f"{name} needs {', '.join(others)}." for name, others in needs.items() if others)
        result.notes["dependentRequired"] = " ".join(rules)
    if patterns := schema.get("patternProperties"):
        result.notes["patternProperties"] = f"Keys match {' or '.join(patterns)}"
    if conditions := schema.get("allOf"):
        result.notes["allOf"] = " ".join(word for c in conditions for word in _condition(c))
    return result


def listing(values: list[Any]) -> str:
    """Describe an enum that the strict schema does not hold."""
    if len(values) <= _MAX_LISTED_VALUES:
        return f"One of {_quoted(values)}."
    return f"One of {len(values):,} fixed values, such as {_quoted(values[:_MAX_LISTED_VALUES])}."


def default_note(value: Any, description: str) -> str:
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


def _goes_without_saying(keyword: str, value: Any) -> bool:
    if keyword == "format":
        return value in _SILENT_FORMATS
    return not isinstance(value, str) and _is_machine_limit(value)


def _is_machine_limit(bound: float) -> bool:
    """Such a bound tells a model nothing, and constrained decoders choke on some."""
    return abs(bound) >= 2**53 - 1 or abs(bound) in (2**31 - 1, 2**31, 2**32 - 1)


def _is_accepted(keyword: str, schema: Schema) -> bool:
    if keyword == "format":
        return schema["format"] in strict.FORMATS and _admits_its_format(schema)
    return keyword != "pattern" or _is_plain(schema["pattern"])


def _admits_its_format(schema: Schema) -> bool:
    beside = {k: v for k, v in schema.items() if k in ("pattern", "minLength", "maxLength")}
    return not beside or compile_schema(beside).is_valid(_FORMAT_SAMPLES[schema["format"]])


@cache
def _is_plain(pattern: str) -> bool:
    """Only an anchored pattern of common syntax is sure to mean the same to every engine."""
    body = pattern[1:-1]
    if pattern[:1] + pattern[-1:] != "^$" or not pattern.isascii() or strict.pattern_fault(pattern):
        return False
    tokens = _PLAIN_TOKEN.findall(body)
    depth = 0
    for token in tokens:
        depth += token.startswith("(") - (token == ")")
        if token == "|" and not depth:
            return False
    return "".join(tokens) == body


def _condition(condition: Schema) -> Iterator[str]:
    options = condition.get("anyOf", [])
    if options and all(option.keys() - {"type"} == {"required"} for option in options):
        yield f"Give {' or '.join(' and '.join(option['required']) for option in options)}."
    elif condition.keys() <= _WORDS.keys():
        yield from (_WORDS[keyword].format(value) for keyword, value in condition.items())
    elif len(text := dump(condition)) <= _MAX_QUOTED and "$ref" not in text:
        yield f"Must also fit the schema {text}."
    else:
        yield "Further conditions apply."
