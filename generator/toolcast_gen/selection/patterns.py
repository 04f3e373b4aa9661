"""Matches a setting's `[TOOL:]PATH` against a tool's arguments and the fields inside them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from toolcast.package.model import OtherBodyFields, RequestParameter
from toolcast.schema.paths import objects_in, schemas_at
from toolcast.schema.view import NEVER, Schema
from toolcast_gen.config.settings import nearest
from toolcast_gen.model.tools import Argument
from toolcast_gen.selection.choosing import Chosen


@dataclass(frozen=True)
class PathMatch:
    """An argument, or a field inside one, that a pattern names."""

    pattern: str
    argument: Argument
    fields: tuple[str, ...]  # The path inside the argument. Empty for the argument itself.
    path: str  # The dotted path, with no wildcards.

    @property
    def keys(self) -> tuple[str, ...]:
        """The path from the top of a call."""
        return (*self.argument.place.keys, *self.fields)

    @property
    def target(self) -> tuple[str, ...]:
        """What is matched, whichever of an argument's names the pattern used."""
        return (self.argument.name, *self.fields)

    @property
    def is_other_body_fields(self) -> bool:
        """Whether this is the one argument that has no key of its own in a call."""
        return isinstance(self.argument.place, OtherBodyFields) and not self.fields


class PathFinder:
    """Matches patterns against one tool."""

    def __init__(
        self, chosen: Chosen, arguments: list[Argument], named_schemas: Mapping[str, Schema]
    ) -> None:
        self._chosen = chosen
        self._arguments = [argument for argument in arguments if argument.place.keys]
        # Shaping replaces an argument's schema, so the source's own is kept here.
        self._schemas = {argument.name: [argument.schema] for argument in self._arguments}
        self._named_schemas = named_schemas

    def among(self, arguments: Iterable[Argument]) -> "PathFinder":
        """Return a finder that sees only some of the tool's arguments."""
        return PathFinder(self._chosen, list(arguments), self._named_schemas)

    def names_tool(self, pattern: str) -> bool:
        """Say whether a pattern has a `TOOL:` that matches this tool."""
        tool, colon, _ = pattern.partition(":")
        return bool(colon) and self._chosen.is_called(tool or "*")

    def find(self, pattern: str) -> list[PathMatch]:
        """Return what a pattern names. Where a name has a dot in it, the longest name wins."""
        for path, is_literal in self._readings(pattern):
            for head, rest in _splits(path):
                found = [
                    PathMatch(pattern, argument, fields, ".".join([name, *fields]))
                    for argument in self._arguments
                    if (name := _matching_name(argument, head, is_literal)) is not None
                    for fields in self._fields(self._schemas[argument.name], rest)
                ]
                if found:
                    return found
        return []

    def nearby_paths(self, pattern: str) -> set[str]:
        """Return the paths that a pattern with a mistake in it may have meant."""
        if ":" in pattern and not self.names_tool(pattern):
            return set()
        head, *rest = pattern.split(":", 1)[-1].split(".")
        level = self._schemas
        prefix, found = "", set(level)
        found |= {f"{name}.{head}" for name in level if head in self._children(level[name])}
        for step in rest:
            if head not in level:
                break
            prefix += f"{head}."
            level, head = self._children(level[head]), step
            found = {prefix + name for name in level} or found
        return found

    def _readings(self, pattern: str) -> Iterator[tuple[str, bool]]:
        """Yield the paths that a pattern may mean, and whether each must match literally."""
        if self.names_tool(pattern):
            yield pattern.partition(":")[2], False
        yield pattern, ":" in pattern  # A colon may be part of an argument's name.

    def _fields(self, schemas: list[Schema], path: str | None) -> list[tuple[str, ...]]:
        if path is None:
            return [()]
        children = self._children(schemas)
        for head, rest in _splits(path):
            found = [
                (name, *deeper)
                for name, inside in children.items()
                if _fits(name, head)
                for deeper in self._fields(inside, rest)
            ]
            if found:
                return found
        return []

    def _children(self, schemas: list[Schema]) -> dict[str, list[Schema]]:
        holders = objects_in(schemas, self._named_schemas, enter_map=lambda _: True)
        names = dict.fromkeys(name for one in holders for name in one.get("properties", ()))
        found = {name: schemas_at(schemas, [name], self._named_schemas) for name in names}
        return {name: inside for name, inside in found.items() if any(s != NEVER for s in inside)}


def _fits(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)  # A name may hold brackets.


def suggestion(pattern: str, finders: Mapping[str, PathFinder]) -> str:
    """Return a sentence that suggests the tool or the path that a pattern may have meant."""
    pattern = re.sub(r"\[\d*\](?=\.)", "", pattern)  # `diff` and errors write `lines[].sku`.
    tool, colon, path = pattern.partition(":")
    if colon and not any(finder.names_tool(pattern) for finder in finders.values()):
        return f" No chosen tool is named {tool!r}.{nearest(tool, finders)}"
    known = {path for finder in finders.values() for path in finder.nearby_paths(pattern)}
    return nearest(path if colon else pattern, sorted(known))


def _splits(path: str) -> Iterator[tuple[str, str | None]]:
    """Yield each way to take a first name off a path, starting with the longest name."""
    yield path, None
    for dot in reversed([found.start() for found in re.finditer(r"\.", path)]):
        yield path[:dot], path[dot + 1 :]


def _matching_name(argument: Argument, pattern: str, is_literal: bool) -> str | None:
    """Return the name by which a pattern matches an argument: the model's, or the source's."""
    names = [argument.name]
    if not isinstance(argument.place, OtherBodyFields):
        names.append(argument.place.keys[-1])
    if is_header(argument) and names[-1].lower() == pattern.lower():
        return pattern  # Operations may spell one header in several cases.
    return next((n for n in names if n == pattern or (not is_literal and _fits(n, pattern))), None)


def is_header(argument: Argument) -> bool:
    return isinstance(argument.place, RequestParameter) and argument.place.location == "header"
