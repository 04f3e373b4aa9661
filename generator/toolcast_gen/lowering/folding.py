"""Says which parts of a tool are real fields, and which are folded into strings that hold JSON.

An object is *open* if the definition spells it out. Its required fields are then real, and so are
the optional ones that were chosen. Its other fields share one string. A value is folded whole
unless every object in it is open. A choice holds wherever a schema is used, so that a shared schema
is still written once. `list` and `diff` read the choices back from a finished definition.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from toolcast.dialects.descriptions import Describer
from toolcast.dialects.plan import Position
from toolcast.jsontext import dump
from toolcast.schema.paths import format_path
from toolcast.schema.view import Schema, SchemaView, item_schemas, undeclared_values

ObjectId = int
"""The `id()` of an object schema's `properties`, which copies of the schema share."""

FieldPath = tuple[str, ...]
"""Lists and unions add nothing to a path, as in `--drop` and `--keep`."""

ROOT: ObjectId = 0  # A tool's own list of arguments.

_MAX_COUNTED = 600  # Fields. In some APIs every object leads to every other.
_HOLD_SCHEMAS = ("properties", "items", "anyOf", "$defs")
_DOMINANT_SHARE = 0.5  # A path with more of the tool than this is reported as its parts.


class FoldingView(SchemaView):
    """Cached answers about one tool's schemas, which every attempt to fit a budget needs."""

    def __init__(self, named_schemas: Mapping[str, Schema]) -> None:
        super().__init__(named_schemas)
        # The keys are ids. The view's cache of choices keeps those schemas alive.
        self._objects: dict[int, dict[ObjectId, Schema]] = {}
        self._notes: dict[object, str] = {}

    def outermost_objects(self, schema: Schema) -> dict[ObjectId, Schema]:
        """Return the outermost objects with fields in a value, through lists, maps and unions."""
        if not schema:
            return {}
        if id(schema) not in self._objects:
            found = self._objects[id(schema)] = {}
            pending, seen = [schema], set()
            for choice in map(self.choice, pending):
                for branch in () if choice.free else choice.schemas:
                    if "properties" in branch:
                        found[id(branch["properties"])] = branch
                    elif id(branch) not in seen:
                        seen.add(id(branch))
                        pending += item_schemas(branch) + undeclared_values(branch)
        return self._objects[id(schema)]

    def field_count(self, schema: Schema) -> int:
        """Count a value and the fields at any depth inside it. A shared object counts once."""
        fields, seen = [schema], set()
        for field in fields:
            if len(fields) >= _MAX_COUNTED:
                return _MAX_COUNTED
            for key, inner in self.outermost_objects(field).items():
                if key not in seen:
                    seen.add(key)
                    fields += inner["properties"].values()
        return len(fields)

    def value_note(self, schema: Schema, describer: Describer) -> str:
        """Say what a folded value may hold."""
        key = (id(self.choice(schema)), describer)
        if key not in self._notes:
            self._notes[key] = describer.folded_note("Shape:", schema, self.named_schemas)
        return self._notes[key]

    def group_note(self, fields: dict[str, Schema], describer: Describer) -> str:
        """Say which fields share a string."""
        key = (*((name, id(self.choice(schema))) for name, schema in fields.items()), describer)
        if key not in self._notes:
            # Listing the fields as required saves a question mark for each.
            schema = {"type": "object", "properties": fields, "required": fields}
            self._notes[key] = describer.folded_note("Any of", schema, self.named_schemas)
        return self._notes[key]


@dataclass(frozen=True)
class Folding:
    """One choice of what to fold."""

    view: FoldingView
    real_fields: Mapping[ObjectId, Collection[str]]  # Has a key for each open object.

    def is_folded(self, schema: Schema) -> bool:
        return any(inner not in self.real_fields for inner in self.view.outermost_objects(schema))

    def grouped(self, owner: ObjectId, optional: Iterable[tuple[str, Schema]]) -> dict[str, Schema]:
        """Return the optional fields of an open object that share one string."""
        real = self.real_fields.get(owner, ())
        rest = {n: s for n, s in optional if n not in real and self.view.choice(s).allows_a_value}
        # One field, or two that are not both folded, are about as short by themselves.
        is_shorter = len(rest) > 2 or (len(rest) == 2 and all(map(self.is_folded, rest.values())))
        return rest if is_shorter else {}


def folded_paths(root: Position) -> list[str]:
    """Return the folded fields, outermost first. One in a shared schema is given once."""
    paths = []
    for path, position in _walk(root):
        paths += [(*path, name) for name in position.step.grouped]
        for key, name in position.fields.items():
            paths += [(*path, name)] if position.properties[key].step.folded else []
    return [format_path(path) for path in sorted(dict.fromkeys(paths), key=len)]


def real_paths(root: Position) -> set[str]:
    """Return the fields that the definition spells out. One in a shared schema is given once."""
    return {
        format_path((*path, name))
        for path, position in _walk(root)
        for key, name in position.fields.items()
        if not position.properties[key].step.folded
    }


def costliest_paths(root: Position, count: int) -> list[tuple[str, int]]:
    """Return paths that do not overlap, each with its size in bytes, the largest first.

    A shared schema counts toward the nearest path that uses it.
    """
    sizes: Counter[FieldPath] = Counter()
    for path, position in _walk(root):
        own = {key: value for key, value in position.schema.items() if key not in _HOLD_SCHEMAS}
        size = len(dump(own)) + len(dump(list(position.properties)))
        for length in range(len(path) + 1):
            sizes[path[:length]] += size
    parents = {path[:-1] for path in sizes if path}
    divided = {path for path in parents if sizes[path] > _DOMINANT_SHARE * sizes[()]}
    parts = [path for path, _ in sizes.most_common() if path and path[:-1] in divided]
    return [(format_path(path), sizes[path]) for path in parts if path not in divided][:count]


def _walk(root: Position) -> Iterator[tuple[FieldPath, Position]]:
    """Yield each position once, breadth first, with the path of the field that it belongs to."""
    found: list[tuple[FieldPath, Position]] = [((), root)]
    seen = {root}
    for path, position in found:
        yield path, position
        for key, child in _children(position):
            if child not in seen:
                seen.add(child)
                found.append(((*path, *key), child))


def _children(position: Position) -> Iterator[tuple[FieldPath, Position]]:
    if "anyOf" in position.schema:
        yield from (((), branch) for branch in position.branches)
    elif position.step.map:
        yield from (((), child) for child in position.items.properties.values())
    elif "items" in position.schema:
        yield (), position.items
    for key, child in position.properties.items():
        is_field = key in position.fields and position.step.tag is None
        yield ((position.fields[key],) if is_field else ()), child
