"""Orders a tool's fields from the first that a budget spells out to the last. It knows no API.

Fields are ordered by their `_Rank`, and then as in the source. The fields inside an object join
the queue once that object has been taken.
"""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

from toolcast import names
from toolcast.jsontext import dump
from toolcast.names import is_position
from toolcast.schema.view import Schema, is_constant, item_schemas
from toolcast_gen.lowering.constraints import EnumValues
from toolcast_gen.lowering.folding import ROOT, FoldingView, ObjectId
from toolcast_gen.model import Argument, Tool

_LARGE_ENUM = 400  # Characters. A larger enum is ranked apart from its field.
_FEW_FIELDS = 3
_LARGE_OBJECT = 20  # Fields, at any depth.
_SOMETIMES_REQUIRED = re.compile(
    r"(?<!not )\b[Rr]equired (?:if|when|unless|for|in)\b"
    r"|\b(?:[Ii]t|[Tt]his(?: field| parameter| property)?) is required\b"
)
_RARELY_SET = re.compile(
    r"\bread[- ]?only\.|\boutput only\b"
    r"|\b(?:populated|set|generated|assigned) by the (?:system|server)"
    r"|\bobserved\b|(?:^|[.(] ?|\bis )deprecated\b|\binternal use\b|\bexperimental\b"
    r"|\b(?:alpha|beta)(?:-level)? (?:field|feature)|\bfeature (?:gate|flag)\b",
    re.IGNORECASE,
)


class Tier(IntEnum):
    REQUIRED = 0  # The whole path is required.
    CURSOR = 1  # An argument that says where a page starts.
    IN_USE = 2  # An example has it, or its description says that it may be required.
    BESIDE_REQUIRED = 3  # A plain value in an object whose path is required.
    PAYLOAD = 4  # A large object that has required fields and is most of its parent, as `spec` is.
    OTHER = 5
    RARELY_SET = 6  # It is deprecated, experimental or set by the server.


class _Rank(NamedTuple):
    tier: Tier
    is_minor: bool = False  # Among many fields, a boolean or a name like `imagePullPolicy`.
    is_deep_object: bool = False  # An object inside an optional one.
    depth: int = 0  # The optional fields on its path.
    is_single: bool = False  # A list of objects is usually content, and one object settings.


@dataclass(frozen=True)
class Detail:
    """One thing that a definition can spell out: a field, or a large enum."""

    owner: ObjectId = ROOT
    name: str | None = None
    opens: tuple[ObjectId, ...] = ()  # The objects that must be open for it: all of one union.
    enum: EnumValues = ()
    tier: Tier = Tier.OTHER


@dataclass(order=True)
class _Queued:
    rank: _Rank
    number: int  # Ties go to the source's order.
    detail: Detail = field(compare=False)
    schema: Schema = field(compare=False, default_factory=dict)
    examples: Sequence[Any] = field(compare=False, default=())


def ranked_details(tool: Tool, view: FoldingView, most: int) -> list[Detail]:
    """Return the best things that a definition could spell out, in order, up to `most` of them.

    The large enums of those fields follow, whatever their own rank.
    """
    visible = tool.model_arguments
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
    start = _Queued(_Rank(Tier.REQUIRED), next(numbers), Detail(), examples=examples)
    queue = sorted(_fields(start, {ROOT: arguments}, view, numbers))
    found: list[Detail] = []
    seen: set[object] = set()
    while queue and len(found) < most:
        best = heapq.heappop(queue)
        found.append(best.detail)
        objects = view.outermost_objects(best.schema)
        inside = [*_large_enums(best, view, numbers)]
        if objects and tuple(objects) not in seen:
            seen.add(tuple(objects))
            inside += _fields(best, objects, view, numbers)
        for candidate in inside:
            heapq.heappush(queue, candidate)
    found += [left.detail for left in sorted(queue) if left.detail.enum]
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
    parent: _Queued, objects: dict[ObjectId, Schema], view: FoldingView, numbers: Iterator[int]
) -> Iterator[_Queued]:
    """Rank the fields of the objects that `parent` may hold."""
    examples = list(_example_objects(parent.examples))
    for owner, holder in objects.items():
        for name, schema in holder["properties"].items():
            choice = view.choice(schema)
            if not choice.allows_a_value:
                continue
            shown = [example[name] for example in examples if name in example]
            # A constant tells the branches of a union apart, so it counts as required.
            is_tag = len(objects) > 1 and is_constant(choice.only or {})
            if name in holder.get("required", ()) or is_tag:
                rank = parent.rank
            else:
                is_object = bool(view.outermost_objects(schema))
                is_cursor = owner == ROOT and not is_object and is_position(name)
                tier = Tier.IN_USE if shown else _tier(schema, holder, parent, view)
                is_setting = len(names.words(name)) > 1 or choice.types == {"boolean"}
                is_minor = is_setting and len(holder["properties"]) > _FEW_FIELDS
                tier, depth = Tier.CURSOR if is_cursor else tier, parent.rank.depth + 1
                is_single = is_object and "array" not in choice.types
                rank = _Rank(tier, is_minor, is_object and depth > 1, depth, is_single)
            detail = Detail(owner, name, tuple(objects), tier=rank.tier)
            yield _Queued(rank, next(numbers), detail, schema, shown)


def _tier(schema: Schema, holder: Schema, parent: _Queued, view: FoldingView) -> Tier:
    """Return the tier of an optional field that no example uses."""
    annotations = view.choice(schema).annotations
    described = _described_tier(annotations.get("description", ""))
    if "deprecated" in annotations or Tier.RARELY_SET in (described, parent.rank.tier):
        return Tier.RARELY_SET
    is_on_required_path = parent.rank.tier == Tier.REQUIRED
    if described == Tier.IN_USE and is_on_required_path:
        return Tier.IN_USE
    if not (inner := view.outermost_objects(schema).values()):
        return Tier.BESIDE_REQUIRED if is_on_required_path else Tier.OTHER
    if parent.rank.tier <= Tier.PAYLOAD and any(found.get("required") for found in inner):
        size, siblings = view.field_count(schema), holder["properties"].values()
        if size >= _LARGE_OBJECT and 2 * size > sum(map(view.field_count, siblings)):
            return Tier.PAYLOAD
    return Tier.OTHER


@lru_cache(maxsize=8192)
def _described_tier(description: str) -> Tier:
    """Many documents say only in words that a field is read-only, or when it is required."""
    if _RARELY_SET.search(description):
        return Tier.RARELY_SET
    return Tier.IN_USE if _SOMETIMES_REQUIRED.search(description) else Tier.OTHER


def _large_enums(parent: _Queued, view: FoldingView, numbers: Iterator[int]) -> Iterator[_Queued]:
    """Rank the large enums of a field, or of its items."""
    branches = view.choice(parent.schema).schemas
    items = [item for branch in branches for item in item_schemas(branch)]
    rank = _Rank(max(parent.rank.tier, Tier.OTHER), is_minor=True, depth=parent.rank.depth)
    for branch in branches + [branch for item in items for branch in view.choice(item).schemas]:
        enum = branch.get("enum", ())
        if branch.get("type") not in ("object", "array") and len(dump(enum)) > _LARGE_ENUM:
            yield _Queued(rank, next(numbers), Detail(enum=tuple(enum)))


def _example_objects(values: Sequence[Any]) -> Iterator[dict[str, Any]]:
    for value in values:
        if isinstance(value, dict):
            yield value
        elif isinstance(value, list):
            yield from _example_objects(value)
