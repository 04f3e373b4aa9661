"""OpenAI's strict mode as a dialect: its limits, its keywords and the shape of a definition.

Lowering, naming, `lint` and the scripted model all ask a `StrictDialect`, and hold no limit of
their own. `strict_check.py` checks a definition against one.
"""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from toolcast.schema.view import Schema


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
        try:
            with warnings.catch_warnings(action="ignore"):
                re.compile(pattern)
        except (re.error, TypeError, OverflowError):
            return "Python's re cannot compile the pattern"
        unescaped = re.sub(r"\\.", "x", pattern)
        return "the pattern has lookaround" if re.search(r"\(\?<?[=!]", unescaped) else None


def enum_characters(values: list[Any]) -> int:
    """Count an enum's characters as the limits do: only strings count."""
    return sum(len(value) for value in values if isinstance(value, str))


_NUMERIC = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")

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
        "integer": _NUMERIC,
        "number": _NUMERIC,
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
