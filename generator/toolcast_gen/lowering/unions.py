"""Makes the lowered branches of a union distinguishable, so that a value decodes in one way."""

from itertools import combinations

from toolcast.dialects.strict import StrictDialect
from toolcast_gen.lowering.shapes import Shape, Slot
from toolcast_gen.schemas.names import SchemaName
from toolcast_gen.text import naming

_PER_KEY_STEPS = ("optional", "null_is_absent")


def separate(union: Shape, dialect: StrictDialect) -> None:
    """Wrap a branch in a tag if it could match another's value and decode it differently."""
    plain: list[Shape] = []
    keys = {key for branch in union.branches for key in branch.shape.properties}
    # Branches without a step come first, so the tags go to branches that are rewritten anyway.
    ordered = sorted(enumerate(union.branches), key=lambda entry: bool(entry[1].shape.step))
    for index, branch in ordered:
        if not any(_confusable(branch.shape, other, set()) for other in plain):
            plain.append(branch.shape)
            continue
        tag = naming.unused(f"as_{_tag_name(branch.shape)}", keys)
        keys.add(tag)
        wrapper = Shape(tag, {"type": "object"}, {"tag": tag}, {tag: branch})
        union.branches[index] = Slot(wrapper)
    if dialect.needs_distinct_first_keys:
        _vary_first_keys([shape for shape in plain if shape.properties])


def _tag_name(shape: Shape) -> str:
    if "json" in shape.step or "map" in shape.step:
        return "object"
    if shape.kind == "array":
        return "list"
    return naming.snake(SchemaName.parse(shape.name).title) or "value"


def _vary_first_keys(objects: list[Shape]) -> None:
    """Reorder properties so that each object starts with its own key or its own constant."""

    def first(shape: Shape) -> str:
        return next(iter(shape.properties))

    def start_alike(left: Shape, right: Shape) -> bool:
        key = first(left)
        return key == first(right) and not _distinct_constants(
            left.properties[key], right.properties[key]
        )

    if not any(start_alike(left, right) for left, right in combinations(objects, 2)):
        return
    placed: list[Shape] = []
    for shape in sorted(objects, key=lambda shape: len(shape.properties)):
        written = shape.properties
        constants = [
            key for key, slot in written.items() if len(slot.shape.keywords.get("enum", ())) == 1
        ]
        for key in [*constants, *written, first(shape)]:
            shape.properties = {key: written[key], **written}
            if not any(start_alike(shape, other) for other in placed):
                break
        placed.append(shape)


def _distinct_constants(left: Slot, right: Slot) -> bool:
    lefts, rights = (slot.shape.keywords.get("enum", ()) for slot in (left, right))
    return bool(lefts and rights) and set(lefts).isdisjoint(rights)


def _kind(shape: Shape) -> str:
    return "number" if shape.kind == "integer" else shape.kind


def _disjoint(left: Slot, right: Slot) -> bool:
    """Say whether no value can match both slots, judging only by types, keys and enums."""
    if (left.nullable and right.nullable) or left.shape.branches or right.shape.branches:
        return False
    if _kind(left.shape) != _kind(right.shape):
        return True
    other_keys = left.shape.properties.keys() != right.shape.properties.keys()
    return other_keys or _distinct_constants(left, right)


def _rewrites(shape: Shape) -> dict[str, object]:
    return {name: how for name, how in shape.step.items() if name not in _PER_KEY_STEPS}


def _confusable(left: Shape, right: Shape, assumed: set[tuple[Shape, Shape]]) -> bool:
    """Say whether one strict value might fit both shapes and decode to two different values."""
    if left is right or (left, right) in assumed:
        return False
    assumed.add((left, right))
    if left.branches or right.branches:
        lefts, rights = ([slot.shape for slot in s.branches] or [s] for s in (left, right))
        return any(_confusable(one, other, assumed) for one in lefts for other in rights)
    if _disjoint(Slot(left), Slot(right)):
        return False
    pairs = {key: (slot, right.properties[key]) for key, slot in left.properties.items()}
    if any(_disjoint(*pair) for pair in pairs.values()):
        return False
    optional_in_one = set(left.step.get("optional", ())) ^ set(right.step.get("optional", ()))
    null_means_two_things = any(all(s.nullable for s in pairs[key]) for key in optional_in_one)
    if null_means_two_things or _rewrites(left) != _rewrites(right):
        return True
    children = [(left.items, right.items)] if left.items and right.items else pairs.values()
    return any(_confusable(one.shape, other.shape, assumed) for one, other in children)
