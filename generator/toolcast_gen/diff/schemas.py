"""Compares two versions of an argument's schema: its types, fields, text and constraints."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

from toolcast.dialects.descriptions import enum_names_note, variant_labels
from toolcast.jsontext import dump
from toolcast.package.model import Requirement
from toolcast.prose import join_sentences
from toolcast.schema.paths import ANY_KEY, EACH_ITEM, ValuePath
from toolcast.schema.view import (
    TAG,
    TITLE,
    NamedSchemas,
    Schema,
    SchemaView,
    is_forbidden,
    reachable,
)
from toolcast_gen.diff.changes import Change, Gain, changed, listed, reworded
from toolcast_gen.diff.unions import Branch, Union, counterparts, union_text
from toolcast_gen.schemas.flat import other_values, refused_tags

WithText = Callable[[Change, Schema], Change]
"""Adds what the model reads of a new schema to the change that reports it."""

MAP_KEYS = "<key>"  # The last step of a path to the keys of a map.
_ANY_TEXT: Schema = {"type": "string"}
_LOWER, _UPPER = 1, -1  # Multiplied by its sign, a tighter bound is always the greater number.
_BOUNDS = {"minimum": ("exclusiveMinimum", _LOWER), "maximum": ("exclusiveMaximum", _UPPER)}
_COUNTS = {
    **dict.fromkeys(["minLength", "minItems", "minProperties"], (0, _LOWER)),
    **dict.fromkeys(["maxLength", "maxItems", "maxProperties"], (math.inf, _UPPER)),
}


def compare_presence(
    old: Requirement | None, new: Requirement | None, path: ValuePath
) -> Iterator[Change]:
    """Report an addition, a removal or a changed requirement. None means absent."""
    if old == new:
        return
    if new is None:
        yield Change("argument-removed", path, "{path} is gone.")
    elif old is None:
        rule = "argument-added" if new is Requirement.OPTIONAL else "required-argument-added"
        yield Change(rule, path, f"{{path}} is new, and {new}.", gain="ability")
    else:
        rule = "argument-now-required" if new > old else "argument-now-optional"
        yield Change(rule, path, f"{{path}} is now {new}.")


def fields_of(schema: Schema) -> dict[str, Schema]:
    """Return the fields that an object allows, by name. `ANY_KEY` stands for undeclared ones."""
    found = {
        n: field for n, field in schema.get("properties", {}).items() if not is_forbidden(field)
    }
    others = other_values(schema)
    return found if others is None else found | {ANY_KEY: others}


def item_pairs(old: Schema, new: Schema) -> Iterator[tuple[Schema, Schema, str | int]]:
    """Yield the old and the new schema of each kind of item in an array, with its step."""
    positions = old.get("prefixItems", []), new.get("prefixItems", [])
    rest = old.get("items", {}), new.get("items", {})
    for index in range(max(map(len, positions))):
        was, now = (positions[i][index] if positions[i][index:] else rest[i] for i in (0, 1))
        yield was, now, index
    yield *rest, EACH_ITEM


class SchemaDiff:
    """Walks two schemas breadth first, so each object or array is reported by its shortest path.

    Every change that lets the model say more is marked as an ability. `tools.py` keeps that mark
    for the tools that write.
    """

    def __init__(
        self, old: SchemaView, new: SchemaView, with_text: WithText = lambda change, _: change
    ) -> None:
        self._old, self._new = old, new
        self._with_text = with_text
        self._pending: deque[tuple[Schema, Schema, ValuePath]] = deque()
        self._entered: set[tuple[int, int]] = set()

    def compare(self, old: Schema, new: Schema, path: ValuePath) -> Iterator[Change]:
        self._pending.append((old, new, path))
        while self._pending:
            yield from self._value(*self._pending.popleft())

    def constraints(self, old: Schema, new: Schema, path: ValuePath) -> Iterator[Change]:
        """Compare the constraints and conditions on a value, but not its fields or items."""
        yield from _enum(old.get("enum"), new.get("enum"), path)
        if "enum" not in new:  # An enum lists every valid value, so other constraints add nothing.
            yield from _keywords(old, new, path)
        was = _conditions(old, self._old.named_schemas)
        now = _conditions(new, self._new.named_schemas)
        if was != now:
            rule = "constraint-widened" if now < was else "constraint-narrowed"
            before, after = (listed(schema.get("allOf", ())) or None for schema in (old, new))
            if before == after:  # The change is in a schema that they refer to.
                yield Change(rule, path, "The conditions on {path} changed.")
            else:
                yield changed(rule, path, "The conditions on {path}", before, after)

    def _value(self, old: Schema, new: Schema, path: ValuePath) -> Iterator[Change]:
        was, now = Union.of(old, self._old), Union.of(new, self._new)
        pairs = counterparts(was, now)
        for before, after in _annotation_pairs(was, now, pairs):
            yield from _annotations(before, after, path)
        if was.choice.free != now.choice.free:
            gain: Gain | None = "ability" if now.choice.free else None
            change = _retyped(was, now, path, narrowed=was.choice.free, gain=gain)
            yield self._with_text(change, {"anyOf": now.choice.schemas})
            return
        yield from self._types(was, now, pairs, path)
        yield from self._discriminators(pairs, path)
        yield from self._labels(was, now, pairs, path)
        for old_branch, new_branch in pairs.items():
            yield from self._branch(old_branch.schema, new_branch.schema, path)

    def _types(
        self, old: Union, new: Union, pairs: dict[Branch, Branch], path: ValuePath
    ) -> Iterator[Change]:
        """Report the types and the branches that a value gained or lost."""
        added = [branch for branch in new.branches if branch not in pairs.values()]
        lost = [branch.label for branch in old.branches if branch not in pairs]
        gained = [branch.label for branch in added]
        if old.choice.nullable != new.choice.nullable:
            (lost if old.choice.nullable else gained).append("null")
        gain: Gain | None = "ability" if gained else None
        added_schema = {"anyOf": [branch.schema | branch.annotations for branch in added]}
        if not pairs or any(was.kind != now.kind for was, now in pairs.items()):
            if pairs or lost or gained:
                change = _retyped(old, new, path, narrowed=bool(lost), gain=gain)
                yield self._with_text(change, added_schema)
            return
        if lost:
            yield Change("type-changed", path, "{path} no longer takes {}.", (union_text(lost),))
        if gained:
            values = (union_text(gained),)
            change = Change("type-widened", path, "{path} now also takes {}.", values, gain)
            yield self._with_text(change, added_schema)

    def _discriminators(self, pairs: dict[Branch, Branch], path: ValuePath) -> Iterator[Change]:
        """Report the values that a branch starts or stops refusing because they select another."""
        narrowed = _newly_refused(pairs.items(), self._old, self._new)
        widened = _newly_refused([(now, was) for was, now in pairs.items()], self._new, self._old)
        for name, value in sorted(narrowed | widened):
            if (name, value) in narrowed:
                rule, result = (
                    "constraint-narrowed",
                    "can no longer fit a branch that it could before",
                )
            else:
                rule, result = "constraint-widened", "may fit further branches"
            yield Change(rule, path, f"{{path}} with {{}} {result}.", (f"{name}: {value}",))

    def _labels(
        self, old: Union, new: Union, pairs: dict[Branch, Branch], path: ValuePath
    ) -> Iterator[Change]:
        """Report a new title of a union's branch, if the model reads it as the branch's label."""
        for before, after in pairs.items():
            if before.annotations.get(TITLE) == after.annotations.get(TITLE) or new.choice.free:
                continue
            was = variant_labels(old.choice.alternatives, self._old.named_schemas)[before.position]
            now = variant_labels(new.choice.alternatives, self._new.named_schemas)[after.position]
            if now and now != was and len(old.branches) > 1:
                yield reworded("description-changed", path, "A label in {path}", was, now)

    def _branch(self, old: Schema, new: Schema, path: ValuePath) -> Iterator[Change]:
        kind = old.get("type")
        if kind in ("array", "object"):
            if (id(old), id(new)) in self._entered:
                return
            self._entered.add((id(old), id(new)))
        yield from self.constraints(old, new, path)
        if kind == "array":
            self._pending += ((was, now, (*path, step)) for was, now, step in item_pairs(old, new))
        elif kind == "object":
            yield from self._fields(old, new, path)

    def _fields(self, old: Schema, new: Schema, path: ValuePath) -> Iterator[Change]:
        before, after = fields_of(old), fields_of(new)
        for name in before | after:
            was = _requirement(old, name) if name in before else None
            now = _requirement(new, name) if name in after else None
            for change in compare_presence(was, now, (*path, name)):
                yield change if was else self._with_text(change, after[name])
            if was and now:
                self._pending.append((before[name], after[name], (*path, name)))
        if "propertyNames" in old or "propertyNames" in new:
            keys = old.get("propertyNames", _ANY_TEXT), new.get("propertyNames", _ANY_TEXT)
            self._pending.append((*keys, (*path, MAP_KEYS)))


def _requirement(holder: Schema, name: str) -> Requirement:
    return Requirement.REQUIRED if name in holder.get("required", ()) else Requirement.OPTIONAL


def _retyped(
    old: Union, new: Union, path: ValuePath, *, narrowed: bool, gain: Gain | None
) -> Change:
    was, now = (
        union_text((branch.label for branch in union.branches), nullable=union.choice.nullable)
        for union in (old, new)
    )
    rule = "type-changed" if narrowed else "type-widened"
    return replace(changed(rule, path, "The type of {path}", was, now), gain=gain)


def _newly_refused(
    pairs: Iterable[tuple[Branch, Branch]], view_before: SchemaView, view_after: SchemaView
) -> set[tuple[str, str]]:
    """Return each discriminator and value that a branch refuses and did not before.

    The values of an added branch or enum member are left out, since other rules report them.
    """
    refused, selecting = set(), set()
    for before, after in pairs:
        name, *values = after.annotations.get(TAG, [""])
        selecting |= {(name, dump(value)) for value in values}
        already = refused_tags(before.annotations, view_before.named_schemas)
        for name, value in refused_tags(after.annotations, view_after.named_schemas) - already:
            declared = before.schema.get("properties", {}).get(name, {})
            enum = (view_before.choice(declared).only or {}).get("enum")
            if enum is None or value in map(dump, enum):
                refused.add((name, value))
    return refused & selecting


def _annotation_pairs(
    old: Union, new: Union, pairs: dict[Branch, Branch]
) -> list[tuple[Schema, Schema]]:
    """Return the old and new annotations to compare: the value's, and those of each branch."""
    whole = old.choice.annotations, new.choice.annotations
    if not pairs or (len(old.branches) > 1 and len(new.branches) > 1):
        return [whole, *((was.annotations, now.annotations) for was, now in pairs.items())]
    # When a single type joins a union, its annotations move from the value to its branch.
    return [(was.annotations | whole[0], now.annotations | whole[1]) for was, now in pairs.items()]


def _annotations(old: Schema, new: Schema, path: ValuePath) -> Iterator[Change]:
    texts = [_description(old), _description(new)]
    if texts[0] != texts[1]:
        yield reworded("description-changed", path, "The description of {path}", *texts)
    if old.get("deprecated") != new.get("deprecated"):
        state = "now" if new.get("deprecated") else "no longer"
        yield Change("description-changed", path, f"{{path}} is {state} deprecated.")
    was, now = (dump(side["default"]) if "default" in side else None for side in (old, new))
    if was != now:
        yield changed("default-changed", path, "The default of {path}", was, now)


def _description(annotations: Schema) -> str:
    text = annotations.get("description", "")
    return join_sentences(text, enum_names_note(annotations, text))


def _conditions(schema: Schema, named_schemas: NamedSchemas) -> set[str]:
    """Return each condition, with what it refers to, as text."""
    return {dump([rule, reachable(rule, named_schemas)]) for rule in schema.get("allOf", ())}


def _enum(old: list[Any] | None, new: list[Any] | None, path: ValuePath) -> Iterator[Change]:
    if old is not None and new is not None:
        if lost := listed(value for value in old if value not in new):
            yield Change("enum-narrowed", path, "{path} no longer takes {}.", (lost,))
        if gained := listed(value for value in new if value not in old):
            yield Change("enum-widened", path, "{path} now also takes {}.", (gained,), "ability")
    elif new is not None:
        yield Change("enum-narrowed", path, "{path} now takes only {}.", (listed(new),))
    elif old is not None:
        template = "{path} is no longer limited to listed values."
        yield Change("enum-widened", path, template, gain="ability")


def _keywords(old: Schema, new: Schema, path: ValuePath) -> Iterator[Change]:
    if (was := old.get("format")) != (now := new.get("format")):
        yield changed("format-changed", path, "The format of {path}", was, now)
    for compare in (_bounds, _counts, _multiple_of, _unordered, _key_patterns):
        for keyword, was, now, narrowed in compare(old, new):
            rule = "constraint-narrowed" if narrowed else "constraint-widened"
            yield changed(rule, path, f"The {keyword} of {{path}}", was, now)


class _Difference(NamedTuple):
    keyword: str
    old: Any
    new: Any
    narrowed: bool


class _Bound(NamedTuple):
    tightness: tuple[float, bool]
    text: str | None


def _bounds(old: Schema, new: Schema) -> Iterator[_Difference]:
    whole = old.get("type") == new.get("type") == "integer"
    for keyword in _BOUNDS:
        was, now = _bound(old, keyword, whole=whole), _bound(new, keyword, whole=whole)
        if was.tightness != now.tightness:
            yield _Difference(keyword, was.text, now.text, now.tightness > was.tightness)


def _bound(schema: Schema, keyword: str, *, whole: bool) -> _Bound:
    """Return the tighter of a bound and its exclusive form. For whole numbers, > 0 is >= 1."""
    exclusive, sign = _BOUNDS[keyword]
    found = [_Bound((-math.inf, False), None)]
    if keyword in schema:
        limit = schema[keyword] * sign
        found.append(_Bound((math.ceil(limit) if whole else limit, False), str(schema[keyword])))
    if exclusive in schema:
        limit = schema[exclusive] * sign
        tightness = (math.floor(limit) + 1, False) if whole else (limit, True)
        found.append(_Bound(tightness, f"{schema[exclusive]} (exclusive)"))
    return max(found, key=lambda bound: bound.tightness)


def _counts(old: Schema, new: Schema) -> Iterator[_Difference]:
    for keyword, (unstated, sign) in _COUNTS.items():
        was, now = old.get(keyword, unstated) * sign, new.get(keyword, unstated) * sign
        if was != now:
            yield _Difference(keyword, old.get(keyword), new.get(keyword), now > was)


def _multiple_of(old: Schema, new: Schema) -> Iterator[_Difference]:
    was, now = old.get("multipleOf"), new.get("multipleOf")
    if was != now:
        widened = now is None or (was is not None and _divides(now, was))
        yield _Difference("multipleOf", was, now, not widened)


def _divides(divisor: float, number: float) -> bool:
    quotient = Decimal(str(number)) / Decimal(str(divisor))
    return quotient == quotient.to_integral_value()


def _unordered(old: Schema, new: Schema) -> Iterator[_Difference]:
    """Compare keywords that have no order, such as patterns. Any new value counts as narrower."""
    for keyword in ("pattern", "uniqueItems", "dependentRequired"):
        if old.get(keyword) != new.get(keyword):
            yield _Difference(keyword, old.get(keyword), new.get(keyword), keyword in new)


def _key_patterns(old: Schema, new: Schema) -> Iterator[_Difference]:
    was, now = sorted(old.get("patternProperties", ())), sorted(new.get("patternProperties", ()))
    if was != now:
        narrowed = not set(was) <= set(now) if was else True
        yield _Difference("patternProperties", was or None, now or None, narrowed)
