"""Orders a tool's fields from the most useful to the least, by signals that any API gives.

Each field has a cost, which estimates in bits how unlikely a caller is to use it once its object is
used. A path costs the sum of its fields, so a parent always comes before its children.
"""

import heapq
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from itertools import count
from typing import Any

from toolcast.json.jsontext import dump
from toolcast.json.schemas import Schema
from toolcast_gen.lowering.enums import EnumValues
from toolcast_gen.lowering.folding import ROOT, ObjectId, SchemaFacts
from toolcast_gen.model.tools import Argument, Tool
from toolcast_gen.schemas.flat import SchemaChoice, choice_of
from toolcast_gen.text import naming

_LARGE_ENUM = 400  # Characters. A larger enum is ranked apart from its field.
# Words that end the names of the fields that say what a thing is.
_CORE_WORDS = {"id", "key", "name", "title", "summary", "description", "type", "value", "amount"}
_CORE_WORDS |= {"email", "url", "text", "body", "labels", "tags", "data", "items", "quantity"}
_RARELY_SET = re.compile(
    r"\bread[- ]?only\.|\boutput only\b"
    r"|\b(?:populated|set|generated|assigned) by the (?:system|server)"
    r"|\bobserved\b|(?:^|[.(] ?|\bis )deprecated\b|\binternal use\b|\bexperimental\b"
    r"|\b(?:alpha|beta)(?:-level)? (?:field|feature)|\bfeature (?:gate|flag)\b",
    re.IGNORECASE,
)


class Tier(IntEnum):
    """Every field of one tier is ranked before any of the next."""

    REQUIRED = 0  # The whole path is required.
    BESIDE_REQUIRED = 1  # A plain value in an object whose path is required.
    OTHER = 2


@dataclass(frozen=True)
class Detail:
    """One thing that a definition can spell out: a field, or a large enum."""

    owner: ObjectId = ROOT
    name: str | None = None
    opens: tuple[ObjectId, ...] = ()  # The objects that must be open for it: all of one union.
    enum: EnumValues = ()
    tier: Tier = Tier.OTHER


@dataclass(order=True)
class _Ranked:
    tier: Tier
    cost: float
    number: int  # Ties go to the source's order.
    detail: Detail = field(compare=False)
    schema: Schema = field(compare=False, default_factory=dict)
    examples: Sequence[Any] = field(compare=False, default=())


def ranked_details(tool: Tool, facts: SchemaFacts) -> list[Detail]:
    """Return everything that a tool's definition could spell out, the most useful first."""
    visible = [argument for argument in tool.arguments if argument.context is None]
    arguments = {
        "properties": {argument.name: argument.schema for argument in visible},
        "required": [
            argument.name
            for argument in visible
            if argument.required or tool.is_required_in_part(argument)
        ],
    }
    examples = [_as_arguments(call, visible) for call in tool.read_examples()]
    numbers = count()
    start = _Ranked(Tier.REQUIRED, 0, next(numbers), Detail(), examples=examples)
    queue = sorted(_fields(start, {ROOT: arguments}, facts, numbers))
    found: list[Detail] = []
    seen: set[object] = set()
    while queue:
        best = heapq.heappop(queue)
        found.append(best.detail)
        objects = facts.objects_in(best.schema)
        inside = [*_large_enums(best, facts, numbers)]
        if objects and tuple(objects) not in seen:
            seen.add(tuple(objects))
            inside += _fields(best, objects, facts, numbers)
        for one in inside:
            heapq.heappush(queue, one)
    return list(dict.fromkeys(found))


def _as_arguments(call: dict[str, Any], arguments: list[Argument]) -> dict[str, Any]:
    found = {}
    for argument in arguments:
        holder = call.get(argument.part) if argument.part else call
        if isinstance(holder, dict) and argument.place.keys[-1] in holder:
            found[argument.name] = holder[argument.place.keys[-1]]
    return found


def _fields(
    parent: _Ranked, objects: dict[ObjectId, Schema], facts: SchemaFacts, numbers: Iterator[int]
) -> Iterator[_Ranked]:
    examples = list(_example_objects(parent.examples))
    opens = tuple(objects)
    branch_cost = math.log2(len(objects)) / 2
    for owner, schema in objects.items():
        required = schema.get("required", ())
        fields = {n: s for n, s in schema["properties"].items() if facts.allows_a_value(s)}
        sibling_cost = math.log2(max(len(fields.keys() - required), 1)) / 3
        for name, child in fields.items():
            choice = choice_of(child, facts.named_schemas)
            shown = [example[name] for example in examples if name in example]
            inner = facts.objects_in(child)
            # A constant tells the branches of a union apart, so it counts as required.
            is_tag = len(objects) > 1 and len((choice.only or {}).get("enum", ())) == 1
            if name in required or is_tag:
                tier = Tier.OTHER if parent.tier else Tier.REQUIRED
                cost = 0.1
            else:
                is_plain = not inner and not _is_rarely_set(choice)
                tier = Tier.BESIDE_REQUIRED if is_plain and not parent.tier else Tier.OTHER
                cost = _optional_cost(name, choice, inner, sibling_cost, is_in_example=bool(shown))
            detail = Detail(owner, name, opens, tier=tier)
            cost += parent.cost + branch_cost
            yield _Ranked(tier, cost, next(numbers), detail, child, shown)


def _optional_cost(
    name: str,
    choice: SchemaChoice,
    objects: dict[ObjectId, Schema],
    sibling_cost: float,
    *,
    is_in_example: bool,
) -> float:
    words = [word.lower() for word in naming.words(name)] or [""]
    cost = 1 + sibling_cost
    cost += 0.8 * min(
        len(words) - 1, 3
    )  # Common things get short names: `image`, `imagePullPolicy`.
    cost -= 0.6 * (words[-1] in _CORE_WORDS)
    cost += 0.4 * ("default" in choice.annotations)
    cost += 0.6 * ((choice.only or {}).get("type") == "boolean")
    if objects:
        # An object with required fields is a thing in itself, and one without is a set of options.
        cost += -0.3 if any(one.get("required") for one in objects.values()) else 0.3
    if is_in_example:
        cost /= 3
    return cost + 6 * _is_rarely_set(choice)


def _is_rarely_set(choice: SchemaChoice) -> bool:
    """A `readOnly` field is never offered, but many documents say so only in words."""
    annotations = choice.annotations
    return "deprecated" in annotations or _says_rarely_set(annotations.get("description", ""))


@lru_cache(maxsize=8192)
def _says_rarely_set(description: str) -> bool:
    return bool(_RARELY_SET.search(description))


def _large_enums(ranked: _Ranked, facts: SchemaFacts, numbers: Iterator[int]) -> Iterator[_Ranked]:
    values = choice_of(ranked.schema, facts.named_schemas).alternatives
    for one in list(values):
        if "items" in one.schema:
            values = [*values, *choice_of(one.schema["items"], facts.named_schemas).alternatives]
    for one in values:
        enum = one.schema.get("enum", ())
        if one.schema.get("type") not in ("object", "array") and len(dump(enum)) > _LARGE_ENUM:
            cost = ranked.cost + 1 + math.log2(len(dump(enum)) / _LARGE_ENUM)
            yield _Ranked(Tier.OTHER, cost, next(numbers), Detail(enum=tuple(enum)))


def _example_objects(values: Sequence[Any]) -> Iterator[dict[str, Any]]:
    for value in values:
        if isinstance(value, dict):
            yield value
        elif isinstance(value, list):
            yield from _example_objects(value)
