"""Matches the paths of the settings against a tool: its arguments, or for `--fields` its reply."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from toolcast.names import nearest
from toolcast.package.model import OtherBodyFields, RequestParameter, WholeBody
from toolcast.schema.paths import (
    ANY_KEY,
    Keys,
    fields_in,
    format_path,
    name_matches,
    parse_path,
    split_path,
    values_in,
    without_root_list,
)
from toolcast.schema.view import NEVER, NamedSchemas, Schema, undeclared_values
from toolcast_gen.config.settings import Settings
from toolcast_gen.diagnostics import Fatal
from toolcast_gen.model import Argument
from toolcast_gen.selection.choosing import Chosen
from toolcast_gen.text.reporting import first_few

_MAX_LISTED = 12


@dataclass(frozen=True)
class PathMatch:
    """An argument, or a field inside one, that a pattern names."""

    pattern: str
    argument: Argument
    fields: Keys  # The path inside the argument. Empty for the argument itself.
    path: str  # In its shortest spelling, such as `lines.sku`.

    @property
    def keys(self) -> Keys:
        """The path from the top of a call."""
        return (*self.argument.place.keys, *self.fields)

    @property
    def target(self) -> Keys:
        """What is matched, whichever of an argument's names the pattern used."""
        return (self.argument.name, *self.fields)

    @property
    def is_other_body_fields(self) -> bool:
        """Whether this is the one argument that has no key of its own in a call."""
        return isinstance(self.argument.place, OtherBodyFields) and not self.fields


class PathFinder:
    """Matches `[TOOL:]PATH` patterns against the arguments of one tool."""

    def __init__(
        self, chosen: Chosen, arguments: list[Argument], named_schemas: NamedSchemas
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
        for path, is_literal in self._candidate_paths(pattern):
            for head, rest in split_path(path):
                found = [
                    PathMatch(pattern, argument, fields, format_path([name, *fields]))
                    for argument in self._arguments
                    if (name := _matching_name(argument, head, is_literal)) is not None
                    for fields in self._fields(argument, rest)
                ]
                if found:
                    return found
        return []

    def find_inside_body(self, pattern: str) -> list[PathMatch]:
        """Return what a pattern names in a body that is one argument, without `body.` before it."""
        path, _ = next(self._candidate_paths(pattern))
        return [
            PathMatch(pattern, argument, fields, format_path(fields))
            for argument in self._arguments
            if isinstance(argument.place, WholeBody)
            for fields in self._fields(argument, path)
            if fields
        ]

    def nearby_paths(self, pattern: str) -> set[str]:
        """Return the paths that a pattern with a mistake in it may have meant."""
        if ":" in pattern and not self.names_tool(pattern):
            return set()
        head, *rest = _names_in(pattern.split(":", 1)[-1])
        level, named_schemas = self._schemas, self._named_schemas
        prefix, found = "", set(level)
        found |= {
            f"{name}.{head}" for name in level if head in fields_in(level[name], named_schemas)
        }
        for step in rest:
            if head not in level:
                break
            prefix += f"{head}."
            level, head = fields_in(level[head], named_schemas), step
            found = {prefix + name for name in level} or found
        return found

    def _candidate_paths(self, pattern: str) -> Iterator[tuple[str, bool]]:
        """Yield the paths that a pattern may mean, and whether each must match literally."""
        if self.names_tool(pattern):
            yield pattern.partition(":")[2], False
        yield pattern, ":" in pattern  # A colon may be part of an argument's name.

    def _fields(self, argument: Argument, path: str | None) -> list[Keys]:
        if path is None:
            return [()]
        return parse_path(path, self._schemas[argument.name], self._named_schemas)


def suggestion(pattern: str, finders: Mapping[str, PathFinder]) -> str:
    """Return a sentence that suggests the tool or the path that a pattern may have meant."""
    tool, colon, path = pattern.partition(":")
    if colon and not any(finder.names_tool(pattern) for finder in finders.values()):
        return f" No chosen tool is named {tool!r}.{nearest(tool, finders)}"
    known = {path for finder in finders.values() for path in finder.nearby_paths(pattern)}
    return nearest(format_path(_names_in(path if colon else pattern)), sorted(known))


def _names_in(path: str) -> list[str]:
    """Split a path that matches nothing into its shortest names, without the keys of maps."""
    *_, (name, rest) = split_path(path)
    return [name] if rest is None else [name, *_names_in(rest.removeprefix(f"{ANY_KEY}."))]


def _matching_name(argument: Argument, pattern: str, is_literal: bool) -> str | None:
    """Return the name by which a pattern matches an argument: the model's, or the source's."""
    names = [argument.name]
    if not isinstance(argument.place, OtherBodyFields):
        names.append(argument.place.keys[-1])
    if is_header(argument) and names[-1].lower() == pattern.lower():
        return pattern  # Operations may spell one header in several cases.
    matching = (n for n in names if n == pattern or (not is_literal and name_matches(n, pattern)))
    return next(matching, None)


def is_header(argument: Argument) -> bool:
    return isinstance(argument.place, RequestParameter) and argument.place.location == "header"


def chosen_fields(chosen: Chosen, settings: Settings) -> list[list[str]]:
    """Return the paths of a tool's reply that the model may see, as sorted lists of keys.

    Raises `Fatal` for a name that the reply's schema lacks. Where the schema does not say which
    fields there are, any name is accepted.
    """
    paths = chosen.entry_in(settings.fields)
    if paths is None:
        return []
    if not paths or not all(all(path.split(".")) for path in paths):
        raise Fatal(f"fields: {chosen.name} needs names or paths, such as id,user.login.")
    reply = chosen.candidate.reply
    schema, named_schemas = (reply.schema, reply.named_schemas) if reply else ({}, {})
    found = {
        _reply_keys(path, schema, named_schemas, chosen.name)
        for pattern in paths
        for path in _paths_matching(without_root_list(pattern), schema, named_schemas)
    }
    return [list(keys) for keys in sorted(found)]


def _paths_matching(pattern: str, schema: Schema, named_schemas: NamedSchemas) -> list[str]:
    """Spell out names such as `*_id`. A lone `*` stays, since it also takes undeclared keys."""
    is_pattern = any(name != ANY_KEY and {"*", "?"} & set(name) for name in _names_in(pattern))
    found = parse_path(pattern, [schema], named_schemas) if is_pattern else []
    return [format_path(keys) for keys in found] or [pattern]


def _reply_keys(path: str, schema: Schema, named_schemas: NamedSchemas, tool: str) -> Keys:
    """Parse a path of a reply, or raise `Fatal`.

    A reply is cut without its schema, so the keys have `ANY_KEY` for every map that they enter.
    """
    keys: list[str] = []
    rest: str | None = path
    schemas = [schema]
    while rest is not None:
        values = values_in(schemas, named_schemas)
        objects = [value for value in values if value.get("type", "object") == "object"]
        declared = [
            (name, field)
            for holder in objects
            for name, field in holder.get("properties", {}).items()
            if field != NEVER
        ]
        others = [inner for holder in objects for inner in _other_values(holder)]
        names, names_in_maps = dict(declared), fields_in(others, named_schemas)
        splits = list(split_path(rest))
        if known := [split for split in splits if split[0] in names]:
            key, rest = known[0]
        elif not names and any(name in names_in_maps for name, _ in splits):
            key = ANY_KEY
        else:
            key, rest = splits[-1]
        schemas = [field for name, field in declared if key in (name, ANY_KEY)] + others
        if not schemas:
            raise Fatal(f"fields: {_not_found(key, keys, list(names), tool)}")
        keys.append(key)
    return tuple(keys)


def _other_values(holder: Schema) -> list[Schema]:
    """Return the schemas of a reply's undeclared fields, if it is meant to have any.

    Many documents leave every object open, and a misspelled name must still be reported there.
    """
    typed = [values for values in undeclared_values(holder) if values not in ({}, NEVER)]
    return typed or ([] if holder.get("properties") else [{}])


def _not_found(key: str, before: Sequence[str], names: list[str], tool: str) -> str:
    where = f"`{format_path(before)}` in the reply" if before else "the reply"
    listed = f" It has {first_few(names, _MAX_LISTED)}." if names else ""
    return f"{where} of {tool} has no field `{key}`.{nearest(key, names, most=1) or listed}"
