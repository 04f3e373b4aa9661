"""Finds what a reply no longer has: a field that is gone, or a value of another type.

Whatever could read the old reply can read one with more fields or fewer types, so those are not
reported. Nor is anything about a shape that a limit has cut, since it may still have every field.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from toolcast.package.model import INCOMPLETE, Replies
from toolcast.schema.paths import ANY_KEY, EACH_ITEM, ValuePath
from toolcast.schema.view import Schema, SchemaChoice, SchemaView, declares
from toolcast_gen.diff.changes import Change, changed
from toolcast_gen.diff.packages import ToolVersion
from toolcast_gen.diff.schemas import item_pairs
from toolcast_gen.diff.unions import Union, counterparts, union_text
from toolcast_gen.schemas.flat import includes

_RULE = "reply-changed"


@dataclass(eq=False)
class _Level:
    """One level of an old and a new array or object. Its paths are one step long."""

    changes: list[Change] = field(default_factory=list)
    inside: list[tuple[ValuePath, "_Level"]] = field(default_factory=list)
    unread: tuple[Schema, list[Schema]] | None = None  # The old shape, and what it may have become.
    is_same: bool = False  # Nothing has changed in it, at any depth.


class ReplyDiff:
    """Compares the replies of two packages.

    Many tools share a shape, and shapes refer to one another in cycles. So each pair of shapes is
    compared once, as a `_Level`, and a tool's changes are found by a walk over those.
    """

    def __init__(self, old: Replies, new: Replies) -> None:
        self._old, self._new = old, new
        self._old_view, self._new_view = (
            SchemaView(old.named_schemas),
            SchemaView(new.named_schemas),
        )
        self._levels: dict[tuple[int, ...], _Level] = {}

    def compare(self, old: ToolVersion, new: ToolVersion) -> Iterator[Change]:
        was, now = self._old.of(old.spec.name), self._new.of(new.spec.name)
        if was is None:
            return
        if now is None:
            yield Change(_RULE, (), "The source no longer describes the reply.")
            return
        top = _Level()
        self._add_value(top, (), was, now)
        for change in self._walk(top):
            if _is_kept(change.path, new.spec.fields):  # Else `fields-changed` reports it.
                yield change

    def _walk(self, top: _Level) -> list[Change]:
        """Collect the changes under a level, each by its shortest path."""
        found: list[Change] = []
        pending: deque[tuple[ValuePath, _Level]] = deque([((), top)])
        seen = {top}
        while pending:
            path, level = pending.popleft()
            self._read(level)
            found += (replace(change, path=path + change.path) for change in level.changes)
            for step, inner in level.inside:
                if inner not in seen and not inner.is_same:
                    seen.add(inner)
                    pending.append((path + step, inner))
        for level in () if found else seen:
            level.is_same = True
        return found

    def _read(self, level: _Level) -> None:
        if level.unread is None:
            return
        (old, candidates), level.unread = level.unread, None
        if old["type"] == "array":
            for was, now, step in item_pairs(old, candidates[0]):
                self._add_value(level, (step,), was, now)
            return
        for name, was in old.get("properties", {}).items():
            if holder := next((shape for shape in candidates if declares(shape, name)), None):
                self._add_value(level, (name,), was, holder["properties"][name])
            elif not any(INCOMPLETE in shape for shape in candidates):
                level.changes.append(Change(_RULE, (name,), "The reply no longer has {path}."))
        before, after = old.get("additionalProperties"), candidates[0].get("additionalProperties")
        if before and after:
            self._add_value(level, (ANY_KEY,), before, after)
        if before and "properties" not in old:  # A map's values may have become fields.
            for name, now in candidates[0].get("properties", {}).items():
                self._add_value(level, (name,), before, now)

    def _add_value(self, level: _Level, step: ValuePath, old: Schema, new: Schema) -> None:
        """Compare the types of one value, and link the level to the arrays and objects in it."""
        was, now = Union.of(old, self._old_view), Union.of(new, self._new_view)
        if was.choice.free or any(INCOMPLETE in b.schema and b.kind == "any" for b in now.branches):
            return
        if _has_another_type(was.choice, now.choice):
            what = "The type of the reply's {path}" if step else "The reply's type"
            level.changes.append(changed(_RULE, step, what, _types(was), _types(now)))
        pairs = counterparts(was, now)
        added = [branch for branch in now.branches if branch not in pairs.values()]
        for branch in (b for b in was.branches if b.kind in ("array", "object")):
            # A field that moved to a new branch is not lost. Nor is one of a removed branch, if
            # any other has it.
            successors = [pairs[branch], *added] if branch in pairs else now.branches
            if candidates := [other.schema for other in successors if other.kind == branch.kind]:
                key = (id(branch.schema), *map(id, candidates))
                inner = self._levels.setdefault(key, _Level(unread=(branch.schema, candidates)))
                level.inside.append((step, inner))


def _has_another_type(old: SchemaChoice, new: SchemaChoice) -> bool:
    """Say whether a value can have a type that it could not, or has stopped being there."""
    if new.free or (new.nullable and not old.nullable) or (old.types and not new.types):
        return True
    return not all(any(includes(was, now) for was in old.types) for now in new.types)


def _types(union: Union) -> str:
    kinds = dict.fromkeys(branch.kind for branch in union.branches)
    return union_text(kinds, nullable=union.choice.nullable)


def _is_kept(path: ValuePath, fields: Sequence[Sequence[str]]) -> bool:
    """Say whether `--fields` keeps a path of a reply, or something inside it."""
    names = [step for step in path if isinstance(step, str) and step != EACH_ITEM]
    return not fields or any(
        all(name == key or ANY_KEY in (name, key) for name, key in zip(names, kept, strict=False))
        for kept in fields
    )
