"""Sorts constraints and enums into those that the host enforces and those to describe."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from toolcast.dialects.descriptions import MAX_QUOTED, is_uninformative
from toolcast.dialects.strict import StrictDialect
from toolcast.jsontext import dump
from toolcast.names import unused
from toolcast.schema.view import Schema, compile_schema, has_further_items
from toolcast_gen.lowering.shapes import Shape

EnumValues = tuple[Any, ...]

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
# The regular expression syntax that all common engines read the same way.
_PORTABLE_TOKEN = re.compile(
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
            silent = is_uninformative(keyword, value)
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
        sentences = (text for condition in conditions for text in _condition(condition))
        result.notes["allOf"] = " ".join(dict.fromkeys(sentences))
    return result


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
    is_anchored = pattern.startswith("^") and pattern.endswith("$")
    if not is_anchored or not pattern.isascii() or dialect.pattern_fault(pattern):
        return False
    tokens = _PORTABLE_TOKEN.findall(body)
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
    elif len(text := dump(condition)) <= MAX_QUOTED and "$ref" not in text:
        yield f"Must also fit the schema {text}."
    else:
        yield "Further conditions apply."


class Enums:
    """The enums of one tool. Those in `described` are left to the description."""

    def __init__(self, dialect: StrictDialect, described: Collection[EnumValues]) -> None:
        self.kept: dict[EnumValues, None] = {}  # The enums written so far, as an ordered set.
        self._dialect = dialect
        self._described = described

    def fill(self, shape: Shape, values: list[Any]) -> bool:
        """Give a shape its enum. Return False if the description must list the values instead."""
        if shape.kind in ("object", "array") or tuple(values) in self._described:
            return False
        spellings = safe_spellings(values, self._dialect) if shape.kind == "string" else {}
        spelled = [spellings.get(value, value) for value in values]
        if self._dialect.is_enum_too_long([*spelled, None]):  # An optional value adds null.
            return False
        self.kept[tuple(values)] = None
        shape.keywords["enum"] = spelled
        if spellings:
            shape.step["aliases"] = {alias: value for value, alias in spellings.items()}
        return True


def safe_spellings(texts: list[str], dialect: StrictDialect) -> dict[str, str]:
    """Return another spelling for each key or enum value that has an unsafe character."""
    unsafe = dialect.unsafe_characters
    taken = set(texts)
    spellings = {}
    for text in filter(unsafe.search, texts):
        plain = unsafe.sub(" ", text.replace('"', "'").replace("\\", "/"))
        spellings[text] = unused(plain, taken)
        taken.add(spellings[text])
    return spellings


def needs_positions(schema: Schema) -> bool:
    """Say whether a schema is a tuple of different types, which a strict array cannot express."""
    if "prefixItems" not in schema:
        return False
    first, *rest = schema["prefixItems"]
    rest += [schema.get("items", {})] if has_further_items(schema) else []
    return any(position != first for position in rest)


def bounded(schema: Schema) -> Schema:
    """Adjust a fixed tuple's length bounds: an array needs `maxItems`, and an object needs none."""
    if "prefixItems" not in schema or has_further_items(schema):
        return schema
    if not needs_positions(schema):
        count = len(schema["prefixItems"])
        return schema | {"maxItems": min(count, schema.get("maxItems", count))}
    return {key: value for key, value in schema.items() if key not in ("minItems", "maxItems")}
