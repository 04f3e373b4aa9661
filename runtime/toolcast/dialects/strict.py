"""OpenAI's strict mode as a dialect: its limits, its keywords and the shape of a definition.

Lowering, naming, `lint` and the scripted model all ask a `StrictDialect`, and hold no limit of
their own. `violations` checks a definition against one.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from typing import Any

from toolcast.jsontext import pointer
from toolcast.schema.view import NUMERIC, TYPES, Schema, compiles_in_python, has_type, types_of


@dataclass(frozen=True, eq=False)
class StrictDialect:
    """The rules of a host that takes only closed objects in which every property is required."""

    host: str  # As messages name it.
    max_name_length: int
    max_description_length: int  # Of a tool's own description.
    max_depth: int  # Levels of nested objects. Each entry of `$defs` starts again at 1.
    max_totals: Mapping[str, int]  # In one tool. "characters" counts names and enum values.
    max_chat_tools: int  # In one Chat Completions request.
    long_enum_values: int  # An enum with more values than this...
    long_enum_characters: int  # ...may not have more characters than this.
    constraints: Mapping[str, tuple[str, ...]]  # The keywords that the host enforces, by type.
    formats: frozenset[str]
    unsafe_characters: re.Pattern[str]  # Refused, or possibly refused, in enum values and keys.
    needs_distinct_first_keys: bool  # Whether the objects of one union must start differently.

    def definition(self, name: str, description: str, parameters: Schema) -> dict[str, Any]:
        """Return a tool's definition in the format of the Responses API."""
        return {
            "type": "function",
            "name": name,
            "description": description,
            "parameters": parameters,
            "strict": True,
        }

    def chat_definition(self, definition: Mapping[str, Any]) -> dict[str, Any]:
        """Convert a definition from the Responses format to the Chat Completions format."""
        function = {key: value for key, value in definition.items() if key != "type"}
        return {"type": "function", "function": function}

    def function_of(self, definition: dict[str, Any]) -> dict[str, Any]:
        """Return the part of a definition that has its name and parameters, in either format."""
        nested = definition.get("function")
        return nested if isinstance(nested, dict) else definition

    def is_legal_name(self, name: str) -> bool:
        return bool(re.fullmatch(rf"[A-Za-z0-9_-]{{1,{self.max_name_length}}}", name))

    def is_enum_too_long(self, values: list[Any]) -> bool:
        """Say whether an enum breaks the limit that applies to each enum alone."""
        is_long = len(values) > self.long_enum_values
        return is_long and enum_characters(values) > self.long_enum_characters

    def pattern_fault(self, pattern: Any) -> str | None:
        """Return the reason why the host refuses a pattern, or None if it accepts it."""
        if not compiles_in_python(pattern):
            return "Python's re cannot compile the pattern"
        unescaped = re.sub(r"\\.", "x", pattern)
        return "the pattern has lookaround" if re.search(r"\(\?<?[=!]", unescaped) else None


def enum_characters(values: list[Any]) -> int:
    """Count an enum's characters as the limits do: only strings count."""
    return sum(len(value) for value in values if isinstance(value, str))


OPENAI = StrictDialect(
    host="OpenAI",
    max_name_length=64,
    max_description_length=1_024,
    max_depth=10,
    max_totals={"properties": 5_000, "enum values": 1_000, "characters": 120_000},
    max_chat_tools=128,
    long_enum_values=250,
    long_enum_characters=15_000,
    constraints={
        "string": ("format", "pattern", "minLength", "maxLength"),
        "integer": NUMERIC,
        "number": NUMERIC,
        "array": ("minItems", "maxItems"),
        "object": (),
        "boolean": (),
        "null": (),
    },
    formats=frozenset(
        {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
    ),
    unsafe_characters=re.compile(r'["\\\x00-\x1f\x7f]'),
    needs_distinct_first_keys=True,
)

# Fine-tuned models and some compatible servers refuse every bound, pattern and format.
PORTABLE = replace(OPENAI, constraints=dict.fromkeys(OPENAI.constraints, ()))

PROFILES = {"openai": OPENAI, "portable": PORTABLE}
"""The dialect for each value of `--profile`."""


_STRUCTURE = {"array": ("items",), "object": ("properties", "required", "additionalProperties")}
_ANYWHERE = {"description", "title", "default", "discriminator", "type", "anyOf", "enum", "const"}
_NOT_AT_ROOT = {"anyOf", "oneOf", "allOf", "not", "enum", "$ref"}
_VALUE_TYPES = {
    **dict.fromkeys(NUMERIC, (int, float, Decimal)),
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
    # The host reads `format` only on a string, and ignores one such as "int64" on a number.
    ignored = () if {"integer", "number"}.isdisjoint(types) else ("format",)
    return _ANYWHERE.union(*by_type, ignored)


def _implied_types(schema: dict[str, Any]) -> list[str]:
    """Guess a missing type, so that the faults inside the schema are reported too."""
    return ["object"] if "properties" in schema else ["array"] if "items" in schema else []
