"""Finds the places where a tool definition breaks the rules of a strict dialect."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

from toolcast.dialects.strict import OPENAI, StrictDialect, enum_characters
from toolcast.jsontext import pointer
from toolcast.schema.view import TYPES, has_type, types_of

_STRUCTURE = {"array": ("items",), "object": ("properties", "required", "additionalProperties")}
_ANYWHERE = {"description", "title", "default", "discriminator", "type", "anyOf", "enum", "const"}
_NOT_AT_ROOT = {"anyOf", "oneOf", "allOf", "not", "enum", "$ref"}
_VALUE_TYPES = {
    **dict.fromkeys(OPENAI.constraints["number"], (int, float, Decimal)),
    **dict.fromkeys(["minLength", "maxLength", "minItems", "maxItems"], (int,)),
    **dict.fromkeys(["description", "title"], (str,)),
}

REMEDIES = {
    "strict-tool": 'Write {"type": "function", ...} with a name, parameters and "strict": true.',
    "strict-name": (
        f"Use 1 to {OPENAI.max_name_length} letters, digits, _ or -, "
        "and give each name to one tool."
    ),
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
    """One broken rule."""

    rule: str  # A key of REMEDIES.
    place: str  # A key of the definition, or a JSON pointer into its parameters.
    message: str


def violations(definition: dict[str, Any], dialect: StrictDialect = OPENAI) -> list[Violation]:
    """Return every rule that a definition breaks. It may be in the format of either API."""
    function = dialect.function_of(definition)
    found = []
    name = function.get("name")
    if not isinstance(name, str) or not dialect.is_legal_name(name):
        found.append(Violation("strict-name", "name", f"{name!r} is not a legal tool name"))
    if definition.get("type") != "function":
        found.append(Violation("strict-tool", "type", 'the type is not "function"'))
    if function.get("strict") is not True:
        found.append(Violation("strict-tool", "strict", "strict is not true"))
    return found + Inspection(function.get("parameters"), dialect).violations


class Inspection:
    """Checks a tool's `parameters` in one pass, and counts what the size limits apply to."""

    def __init__(self, parameters: Any, dialect: StrictDialect = OPENAI) -> None:
        self._dialect = dialect
        self.violations: list[Violation] = []
        self.doubts: list[Violation] = []  # Accepted by the host, but probably a mistake.
        self.totals: Counter[str] = Counter()
        if not isinstance(parameters, dict):
            self._report("strict-root", "#", "the parameters are missing or not an object")
            return
        root = dict(parameters)
        if root.get("type") != "object" or root.keys() & _NOT_AT_ROOT:
            self._report("strict-root", "#", "the parameters are not a plain object")
        root.pop("$schema", None)
        top_level = {"#": root}
        for keyword in ("$defs", "definitions"):
            if isinstance(root.get(keyword), dict):
                for name, named_schema in root.pop(keyword).items():
                    top_level[pointer("#", keyword, name)] = named_schema
                    self.totals["characters"] += len(name)
        self._targets = top_level.keys()
        for place, schema in top_level.items():
            self._schema(schema, place, 0)
        for what, most in dialect.max_totals.items():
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
        # oneOf and allOf are refused, but we check their branches too, to report every fault.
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
        self._by_type(schema, types or _implied_types(schema), place, level)

    def _keywords(self, schema: dict[str, Any], types: list[str], place: str) -> None:
        allowed = _allowed_keywords(self._dialect, *types)
        for keyword, value in schema.items():
            if keyword not in allowed:
                self._report("strict-keyword", place, f"{keyword} is not permitted here")
            elif keyword in _VALUE_TYPES and type(value) not in _VALUE_TYPES[keyword]:
                self._report("strict-keyword", place, f"{keyword} cannot be {value!r}")

    def _by_type(self, schema: dict[str, Any], types: list[str], place: str, level: int) -> None:
        if types and ("enum" in schema or "const" in schema):
            for message in self._enum_faults(schema, types, place):
                self._report("strict-enum", place, message)
        if "string" in types:
            if "format" in schema and str(schema["format"]) not in self._dialect.formats:
                self._report("strict-format", place, f"{schema['format']!r} is not a strict format")
            if "pattern" in schema and (fault := self._dialect.pattern_fault(schema["pattern"])):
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
        if level == self._dialect.max_depth + 1:
            self._report("strict-limit", place, f"objects nest more than {level - 1} levels deep")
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
        self.totals["characters"] += enum_characters(values)
        if self._dialect.is_enum_too_long(values):
            count, characters = self._dialect.long_enum_values, self._dialect.long_enum_characters
            yield f"over {count} values with over {characters:,} characters"
        if "null" in types and None not in values:
            message = "the type allows null and the enum does not"
            self.doubts.append(Violation("strict-enum", place, message))
        pattern = schema.get("pattern")
        has_pattern = pattern is not None and not self._dialect.pattern_fault(pattern)
        for value in values:
            if not has_type(value, types):
                yield f"{value!r} is not of the schema's type"
            elif isinstance(value, str) and ('"' in value or "\n" in value):
                yield f"{value!r} holds a quote or a newline"
            elif isinstance(value, str) and has_pattern and not re.search(str(pattern), value):
                yield f"{value!r} does not match the pattern beside it"


@cache
def _allowed_keywords(dialect: StrictDialect, *types: str) -> set[str]:
    by_type = (dialect.constraints[kind] + _STRUCTURE.get(kind, ()) for kind in types or TYPES)
    return _ANYWHERE.union(*by_type)


def _implied_types(schema: dict[str, Any]) -> list[str]:
    """Guess a missing type, so that the faults inside the schema are reported too."""
    return ["object"] if "properties" in schema else ["array"] if "items" in schema else []
