"""OpenAI's rules for strict tools. The build, `lint` and the scripted model all check here."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

from toolcast.json.jsontext import pointer
from toolcast.json.schemas import has_type, types_of

MAX_NAME = 64
MAX_DESCRIPTION = 1_024
MAX_LEVELS = 10
MAX_CHAT_TOOLS = 128
MAX_TOTALS = {"properties": 5_000, "enum values": 1_000, "characters": 120_000}
LONG_ENUM_VALUES = 250
LONG_ENUM_CHARACTERS = 15_000

FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
_NUMERIC = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
CONSTRAINTS = {
    "string": ("format", "pattern", "minLength", "maxLength"),
    "integer": _NUMERIC,
    "number": _NUMERIC,
    "array": ("minItems", "maxItems"),
    "object": (),
    "boolean": (),
    "null": (),
}
_STRUCTURE = {"array": ("items",), "object": ("properties", "required", "additionalProperties")}
_ANYWHERE = {"description", "title", "default", "discriminator", "type", "anyOf", "enum", "const"}
_NOT_AT_ROOT = {"anyOf", "oneOf", "allOf", "not", "enum", "$ref"}
_VALUE_TYPES = {
    **dict.fromkeys(_NUMERIC, (int, float, Decimal)),
    **dict.fromkeys(["minLength", "maxLength", "minItems", "maxItems"], (int,)),
    **dict.fromkeys(["description", "title"], (str,)),
}

REMEDIES = {
    "strict-tool": 'Write {"type": "function", ...} with a name, parameters and "strict": true.',
    "strict-name": f"Use 1 to {MAX_NAME} letters, digits, _ or -, and give each name to one tool.",
    "strict-root": "Wrap the value in a property of a plain object.",
    "strict-type": "Give it a type. For any JSON, use a string that holds the JSON.",
    "strict-keyword": "Mend it, or move it to the description. For oneOf, use anyOf.",
    "strict-object": 'Give it "properties" and "additionalProperties": false. Make a map a list.',
    "strict-required": 'List exactly the properties in "required"; make optional ones nullable.',
    "strict-ref": "Point at # or at an entry of $defs, with no keyword beside $ref.",
    "strict-enum": "List values of the type, without quotes or newlines, and null if allowed.",
    "strict-format": "Move the format to the description.",
    "strict-pattern": "Use a pattern that Python's re compiles, without lookaround.",
    "strict-limit": "Move deep or repeated parts to $defs, or replace large parts with strings.",
}


@dataclass(frozen=True)
class Violation:
    rule: str
    place: str
    message: str


def function_of(tool: dict[str, Any]) -> dict[str, Any]:
    """Return the part with the name and the parameters, from a tool of either API."""
    nested = tool.get("function")
    return nested if isinstance(nested, dict) else tool


def violations(tool: dict[str, Any]) -> list[Violation]:
    """Return every strict rule that a function tool of either API breaks."""
    function = function_of(tool)
    found = []
    name = function.get("name")
    if not isinstance(name, str) or not is_legal_name(name):
        found.append(Violation("strict-name", "name", f"{name!r} is not a legal tool name"))
    if tool.get("type") != "function":
        found.append(Violation("strict-tool", "type", 'the type is not "function"'))
    if function.get("strict") is not True:
        found.append(Violation("strict-tool", "strict", "strict is not true"))
    return found + Inspection(function.get("parameters")).violations


def is_legal_name(name: str) -> bool:
    return bool(re.fullmatch(rf"[A-Za-z0-9_-]{{1,{MAX_NAME}}}", name))


def pattern_fault(pattern: Any) -> str | None:
    """Say why strict mode refuses a pattern, if it does."""
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, TypeError, OverflowError):
        return "Python's re cannot compile the pattern"
    unescaped = re.sub(r"\\.", "x", pattern)
    return "the pattern has lookaround" if re.search(r"\(\?<?[=!]", unescaped) else None


def too_long(values: list[Any]) -> bool:
    """Say whether one enum is past its own limit."""
    return len(values) > LONG_ENUM_VALUES and _characters(values) > LONG_ENUM_CHARACTERS


class Inspection:
    """One walk over a tool's parameters, which finds its violations and adds up its size."""

    def __init__(self, parameters: Any) -> None:
        self.violations: list[Violation] = []
        self.doubts: list[Violation] = []  # What OpenAI accepts, but the author hardly meant.
        self.totals: Counter[str] = Counter()
        if not isinstance(parameters, dict):
            self._report("strict-root", "#", "the parameters are missing or not an object")
            return
        root = dict(parameters)
        if root.get("type") != "object" or root.keys() & _NOT_AT_ROOT:
            self._report("strict-root", "#", "the parameters are not a plain object")
        root.pop("$schema", None)
        tops = {"#": root}
        for keyword in ("$defs", "definitions"):
            if isinstance(root.get(keyword), dict):
                for name, definition in root.pop(keyword).items():
                    tops[pointer("#", keyword, name)] = definition
                    self.totals["characters"] += len(name)
        self._targets = tops.keys()
        for place, schema in tops.items():
            self._schema(schema, place, 0)
        for what, most in MAX_TOTALS.items():
            if self.totals[what] > most:
                self._report("strict-limit", "#", f"{self.totals[what]:,} {what}, over {most:,}")

    def _report(self, rule: str, place: str, message: str) -> None:
        self.violations.append(Violation(rule, place, message))

    def _schema(self, schema: Any, place: str, level: int) -> None:
        if not isinstance(schema, dict):
            self._report("strict-type", place, "the schema is missing or has no type")
            return
        if "$ref" in schema:
            if len(schema) > 1:
                self._report("strict-ref", place, "$ref has keywords beside it")
            if str(schema["$ref"]) not in self._targets:
                self._report("strict-ref", place, f"{schema['$ref']} is not a top-level definition")
            return
        # Branches of the refused combinators are walked too, so that one run reports everything.
        combinators = [key for key in ("anyOf", "oneOf", "allOf") if key in schema]
        for keyword in combinators:
            if not isinstance(schema[keyword], list) or not schema[keyword]:
                self._report("strict-type", place, f"{keyword} has no branches")
                continue
            for index, branch in enumerate(schema[keyword]):
                self._schema(branch, pointer(place, keyword, index), level)
        types = types_of(schema)
        self._keywords(schema, types, place)
        if not types and not combinators:
            self._report("strict-type", place, "the schema has no valid type")
        self._typed(schema, types or _implied_types(schema), place, level)

    def _keywords(self, schema: dict[str, Any], types: list[str], place: str) -> None:
        allowed = _allowed_keywords(*types)
        for keyword, value in schema.items():
            if keyword not in allowed:
                self._report("strict-keyword", place, f"{keyword} is not permitted here")
            elif keyword in _VALUE_TYPES and type(value) not in _VALUE_TYPES[keyword]:
                self._report("strict-keyword", place, f"{keyword} cannot be {value!r}")

    def _typed(self, schema: dict[str, Any], types: list[str], place: str, level: int) -> None:
        if types and ("enum" in schema or "const" in schema):
            for message in self._enum_faults(schema, types, place):
                self._report("strict-enum", place, message)
        if "string" in types:
            if "format" in schema and str(schema["format"]) not in FORMATS:
                self._report("strict-format", place, f"{schema['format']!r} is not a strict format")
            if "pattern" in schema and (fault := pattern_fault(schema["pattern"])):
                self._report("strict-pattern", place, fault)
        if "array" in types:
            self._schema(schema.get("items"), pointer(place, "items"), level)
        if "object" in types:
            self._object(schema, place, level + 1)

    def _object(self, schema: dict[str, Any], place: str, level: int) -> None:
        if schema.get("additionalProperties") is not False:
            self._report("strict-object", place, "additionalProperties is not false")
        properties = schema.get("properties")
        if not isinstance(properties, dict):
            self._report("strict-object", place, "the object has no properties")
            return
        listed = schema.get("required")
        required = [str(name) for name in listed] if isinstance(listed, list) else []
        for name in sorted(properties.keys() ^ required):
            fault = "is not required" if name in properties else "is required but not declared"
            self._report("strict-required", place, f"{name!r} {fault}")
        if level == MAX_LEVELS + 1:
            self._report("strict-limit", place, f"objects nest more than {MAX_LEVELS} levels deep")
        self.totals["properties"] += len(properties)
        self.totals["characters"] += sum(map(len, properties))
        for name, child in properties.items():
            self._schema(child, pointer(place, "properties", name), level)

    def _enum_faults(self, schema: dict[str, Any], types: list[str], place: str) -> Iterator[str]:
        values = schema.get("enum", [schema.get("const")])
        if not isinstance(values, list) or not values:
            yield "the enum has no values"
            return
        self.totals["enum values"] += len(values) if "enum" in schema else 0
        self.totals["characters"] += _characters(values)
        if too_long(values):
            yield f"over {LONG_ENUM_VALUES} values with over {LONG_ENUM_CHARACTERS:,} characters"
        if "null" in types and None not in values:
            message = "the type allows null and the enum does not"
            self.doubts.append(Violation("strict-enum", place, message))
        pattern = schema.get("pattern")
        matches = None if pattern is None or pattern_fault(pattern) else re.compile(pattern).search
        for value in values:
            if not has_type(value, types):
                yield f"{value!r} is not of the schema's type"
            elif isinstance(value, str) and ('"' in value or "\n" in value):
                yield f"{value!r} holds a quote or a newline"
            elif isinstance(value, str) and matches and not matches(value):
                yield f"{value!r} does not match the pattern beside it"


@cache
def _allowed_keywords(*types: str) -> set[str]:
    kinds = types or CONSTRAINTS
    return _ANYWHERE.union(*(CONSTRAINTS[kind] + _STRUCTURE.get(kind, ()) for kind in kinds))


def _implied_types(schema: dict[str, Any]) -> list[str]:
    """So that a forgotten type does not hide the faults below it."""
    return ["object"] if "properties" in schema else ["array"] if "items" in schema else []


def _characters(values: list[Any]) -> int:
    return sum(len(value) for value in values if isinstance(value, str))
