"""Makes the lowered branches of a union distinguishable, so that a value decodes in one way.

In `string | free-form object`, lowering makes the object a string that holds JSON, and `"{}"` could
then be either. So the object's branch is wrapped in a tag: `"{}"` or `{"as_object": "{}"}`.
"""

from collections import ChainMap, defaultdict
from collections.abc import MutableMapping
from itertools import combinations, product

from toolcast.dialects.strict import StrictDialect
from toolcast.names import unused
from toolcast.schema.view import is_constant
from toolcast_gen.lowering.shapes import Shape, Slot
from toolcast_gen.schemas.flat import SchemaName
from toolcast_gen.text import naming

_Pairs = MutableMapping[tuple[Shape, Shape], None]  # A set of pairs that ChainMap can layer.

_PER_KEY_STEPS = ("optional", "null_is_absent")


def separate_all(unions: list[Shape], dialect: StrictDialect) -> None:
    """Change each union in place, so that no value of it could decode in two ways."""
    distinct: _Pairs = {}  # Shared, so nested unions are compared only once.
    for union in unions:
        _separate(union, dialect, distinct)


def _separate(union: Shape, dialect: StrictDialect, distinct: _Pairs) -> None:
    """Wrap a branch in a tag if it could match another's value and decode it differently."""
    unwrapped: list[Shape] = []
    groups = _groups([branch.shape for branch in union.branches])
    rivals: dict[object, list[Shape]] = defaultdict(list)
    keys = {key for branch in union.branches for key in branch.shape.properties}
    # Branches without a step come first, so the tags go to branches that are rewritten anyway.
    ordered = sorted(enumerate(union.branches), key=lambda entry: bool(entry[1].shape.step))
    for index, branch in ordered:
        similar = rivals[groups[branch.shape]]
        if all(_are_distinct(branch.shape, other, distinct) for other in similar):
            similar.append(branch.shape)
            unwrapped.append(branch.shape)
            continue
        tag = unused(f"as_{_tag_name(branch.shape)}", keys)
        keys.add(tag)
        wrapper = Shape(tag, {"type": "object"}, {"tag": tag}, {tag: branch})
        union.branches[index] = Slot(wrapper)
    if dialect.needs_distinct_first_keys:
        _vary_first_keys([shape for shape in unwrapped if shape.properties])


def _groups(shapes: list[Shape]) -> dict[Shape, object]:
    """Label branches so that those with different labels are disjoint, and need no comparing."""
    constants = {shape: _constants(shape) for shape in shapes}
    common: dict[frozenset[str], set[str]] = {}  # The keys that are constant wherever they occur.
    for shape, own in constants.items():
        common.setdefault(frozenset(shape.properties), set(own)).intersection_update(own)
    groups: dict[Shape, object] = {}
    for shape, own in constants.items():
        keys = frozenset(shape.properties)
        groups[shape] = _kind(shape), keys, frozenset((key, own[key]) for key in common[keys])
    return groups


def _constants(shape: Shape) -> dict[str, object]:
    return {
        key: slot.shape.keywords["enum"][0]
        for key, slot in shape.properties.items()
        if is_constant(slot.shape.keywords) and not slot.nullable
    }


def _tag_name(shape: Shape) -> str:
    if "json" in shape.step or "map" in shape.step:
        return "object"
    if shape.kind == "array":
        return "list"
    return naming.ascii_snake(SchemaName.parse(shape.name).title) or "value"


def _vary_first_keys(objects: list[Shape]) -> None:
    """Reorder properties so that each object starts with its own key or its own constant."""

    def first(shape: Shape) -> str:
        return next(iter(shape.properties))

    def start_alike(left: Shape, right: Shape) -> bool:
        key = first(left)
        if key != first(right):
            return False
        return not _have_disjoint_enums(left.properties[key], right.properties[key])

    if not any(start_alike(left, right) for left, right in combinations(objects, 2)):
        return
    placed: list[Shape] = []
    for shape in sorted(objects, key=lambda shape: len(shape.properties)):
        written = shape.properties
        constants = [key for key, slot in written.items() if is_constant(slot.shape.keywords)]
        for key in [*constants, *written, first(shape)]:
            shape.properties = {key: written[key], **written}
            if not any(start_alike(shape, other) for other in placed):
                break
        placed.append(shape)


def _have_disjoint_enums(left: Slot, right: Slot) -> bool:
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
    return other_keys or _have_disjoint_enums(left, right)


def _rewrites(shape: Shape) -> dict[str, object]:
    """Return the parts of a shape's step that apply to the whole value, not to one key."""
    return {name: how for name, how in shape.step.items() if name not in _PER_KEY_STEPS}


def _are_distinct(left: Shape, right: Shape, distinct: _Pairs) -> bool:
    """Compare two shapes. If they are distinct, so is every pair that was assumed to be."""
    assumed: _Pairs = {}
    if _confusable(left, right, ChainMap(assumed, distinct)):
        return False
    distinct.update(assumed)
    return True


def _confusable(left: Shape, right: Shape, assumed: _Pairs) -> bool:
    """Say whether one strict value might fit both shapes and decode to two different values."""
    if left is right or (left, right) in assumed:
        return False
    assumed[left, right] = None
    if left.branches or right.branches:
        lefts, rights = ([slot.shape for slot in s.branches] or [s] for s in (left, right))
        return any(_confusable(*pair, assumed) for pair in product(lefts, rights))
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
    return any(_confusable(ours.shape, theirs.shape, assumed) for ours, theirs in children)
