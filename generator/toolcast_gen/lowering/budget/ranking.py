"""Orders a tool's fields from the most useful to the least, by signals that any API gives.

Each field has a cost: see `signals.py`. A path costs the sum of its fields, so a deep field ranks
low, and a parent always comes before its children.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count
from typing import Any

from toolcast.http.cursors import is_position
from toolcast.jsontext import dump
from toolcast.schema.view import Schema
from toolcast_gen.lowering.budget import signals
from toolcast_gen.lowering.budget.facts import ROOT, ObjectId, SchemaFacts
from toolcast_gen.lowering.enums import EnumValues
from toolcast_gen.model.tools import Argument, Tool

_LARGE_ENUM = 400  # Characters. A larger enum is ranked apart from its field.
_LARGE_OBJECT = 20  # Fields, at any depth.
_RARELY_SET_COST = 6
_PAGING_COST = 0.1  # Below any filter's: a model needs the argument for every page but the first.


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
class _RankedDetail:
    tier: Tier
    cost: float
    number: int  # Ties go to the source's order.
    detail: Detail = field(compare=False)
    schema: Schema = field(compare=False, default_factory=dict)
    examples: Sequence[Any] = field(compare=False, default=())


def ranked_details(tool: Tool, facts: SchemaFacts, most: int) -> list[Detail]:
    """Return the best things that a definition could spell out, in order, up to `most` of them.

    The large enums of those fields follow, whatever their own rank.
    """
    visible = [argument for argument in tool.arguments if argument.context_key is None]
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
    start = _RankedDetail(Tier.REQUIRED, 0, next(numbers), Detail(), examples=examples)
    queue = sorted(_fields(start, {ROOT: arguments}, facts, numbers))
    found: list[Detail] = []
    seen: set[object] = set()
    while queue and len(found) < most:
        best = heapq.heappop(queue)
        found.append(best.detail)
        objects = facts.objects_in(best.schema)
        inside = [*_large_enums(best, facts, numbers)]
        if objects and tuple(objects) not in seen:
            seen.add(tuple(objects))
            inside += _fields(best, objects, facts, numbers)
        for one in inside:
            heapq.heappush(queue, one)
    found += [one.detail for one in sorted(queue) if one.detail.enum]
    return list(dict.fromkeys(found))


def _as_arguments(call: dict[str, Any], arguments: list[Argument]) -> dict[str, Any]:
    """Return an example call's values by argument name."""
    found = {}
    for argument in arguments:
        holder = call.get(argument.part) if argument.part else call
        if isinstance(holder, dict) and argument.place.keys[-1] in holder:
            found[argument.name] = holder[argument.place.keys[-1]]
    return found


def _fields(
    parent: _RankedDetail,
    objects: dict[ObjectId, Schema],
    facts: SchemaFacts,
    numbers: Iterator[int],
) -> Iterator[_RankedDetail]:
    """Rank the fields of the objects that `parent` may hold."""
    examples = list(_example_objects(parent.examples))
    opens = tuple(objects)
    base_cost = parent.cost + math.log2(len(objects)) / 2
    for owner, schema in objects.items():
        required = schema.get("required", ())
        fields = {n: s for n, s in schema["properties"].items() if facts.allows_a_value(s)}
        optional_count = len(fields.keys() - required)
        for name, child in fields.items():
            choice = facts.choice(child)
            shown = [example[name] for example in examples if name in example]
            inner = facts.objects_in(child).values()
            # A constant tells the branches of a union apart, so it counts as required.
            is_tag = len(objects) > 1 and len((choice.only or {}).get("enum", ())) == 1
            if name in required or is_tag:
                tier, cost = Tier.REQUIRED, 0.1
            elif owner == ROOT and not inner and is_position(name):
                tier, cost = Tier.BESIDE_REQUIRED, _PAGING_COST
            else:
                tier = Tier.OTHER if inner else Tier.BESIDE_REQUIRED
                cost = signals.optional_cost(name, choice, optional_count) + 0.4 * bool(inner)
                if any(o.get("required") for o in inner) and facts.weight(child) >= _LARGE_OBJECT:
                    # The more of its parent such an object is, the likelier it is the payload.
                    cost *= 1.05 - facts.weight(child) / sum(map(facts.weight, fields.values()))
                if shown:
                    cost /= 3
                elif signals.is_rarely_set(choice):
                    tier, cost = Tier.OTHER, cost + _RARELY_SET_COST
            tier = tier if parent.tier == Tier.REQUIRED else Tier.OTHER
            detail = Detail(owner, name, opens, tier=tier)
            yield _RankedDetail(tier, base_cost + cost, next(numbers), detail, child, shown)


def _large_enums(
    ranked: _RankedDetail, facts: SchemaFacts, numbers: Iterator[int]
) -> Iterator[_RankedDetail]:
    """Rank the large enums of a field, or of its items."""
    values = facts.choice(ranked.schema).alternatives
    for one in list(values):
        if "items" in one.schema:
            values = [*values, *facts.choice(one.schema["items"]).alternatives]
    for one in values:
        enum = one.schema.get("enum", ())
        if one.schema.get("type") not in ("object", "array") and len(dump(enum)) > _LARGE_ENUM:
            cost = ranked.cost + 1 + math.log2(len(dump(enum)) / _LARGE_ENUM)
            yield _RankedDetail(Tier.OTHER, cost, next(numbers), Detail(enum=tuple(enum)))


def _example_objects(values: Sequence[Any]) -> Iterator[dict[str, Any]]:
    for value in values:
        if isinstance(value, dict):
            yield value
        elif isinstance(value, list):
            yield from _example_objects(value)
