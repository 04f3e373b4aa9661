"""Applies the settings that change a tool: its descriptions, and which values a model sees."""

from collections.abc import Callable, Collection, Iterable, MutableMapping
from dataclasses import replace
from datetime import datetime, time
from functools import partial
from itertools import count
from typing import Any

from jsonschema_rs import Draft202012Validator

from toolcast.codec.explain import explain
from toolcast.jsontext import dump
from toolcast.package.model import FunctionParameter, OtherBodyFields, SuppliedValue, WholeBody
from toolcast.schema.paths import Keys, argument_schema, format_path, schemas_at
from toolcast.schema.view import NEVER, Schema, branches_of, reachable
from toolcast_gen.config.settings import DOTTED_KEY_HINT, Settings
from toolcast_gen.diagnostics import Fatal
from toolcast_gen.model import Argument, OperationTool, PythonTool, Tool
from toolcast_gen.selection.choosing import Chosen
from toolcast_gen.selection.edits import (
    FieldChange,
    FieldEdit,
    NoValueLeft,
    Pruner,
    SuppliedFieldEdit,
    closed,
    never_sent,
    with_property,
    with_requirements,
    without_other_values,
    without_property,
)
from toolcast_gen.selection.patterns import PathFinder, PathMatch, is_header, suggestion


def _parses(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


_PYTHON_FORMATS: dict[str, Callable[[str], bool]] = {
    "date-time": partial(_parses, datetime.fromisoformat),
    "time": partial(_parses, time.fromisoformat),
}


class Shaper:
    """Reads each chosen tool and shapes it. A pattern is `PATH` for every tool, or `TOOL:PATH`."""

    def __init__(self, settings: Settings, named_schemas: MutableMapping[str, Schema]) -> None:
        self._settings = settings
        self._named_schemas = named_schemas
        self._patterns: dict[str, Collection[str]] = {
            "describe": [name for name in settings.describe if ":" in name],
            "pin": settings.pin,
            "hide": settings.hide,
            "drop": settings.drop,
            "keep": settings.keep,
            "multi-segment": settings.multi_segment,
        }
        self._unused = {(key, p): None for key, listed in self._patterns.items() for p in listed}
        self._finders: dict[str, PathFinder] = {}  # By tool, for suggestions.

    def read(self, chosen: Chosen) -> Tool:
        """Read a chosen tool from its source, and apply the settings to it."""
        tool = chosen.candidate.read(chosen.entry_in(self._settings.media_type))
        tool.name, tool.read_only, tool.metadata = chosen.name, chosen.read_only, chosen.metadata
        tool.deprecated = chosen.candidate.deprecated
        tool.description = chosen.entry_in(self._settings.describe) or tool.description
        if any(self._patterns.values()):
            self._shape(tool, chosen)
        return tool

    def check_every_pattern_matched(self) -> None:
        """Raise `Fatal` for the first pattern that matched nothing in any tool that was read."""
        for key, pattern in self._unused:
            hint = suggestion(pattern, self._finders)
            raise Fatal(f"{key}: {pattern!r} matches no argument of the chosen tools.{hint}")

    def _shape(self, tool: Tool, chosen: Chosen) -> None:
        finder = self._finders[tool.name] = PathFinder(chosen, tool.arguments, self._named_schemas)
        if isinstance(tool, OperationTool):
            self._allow_slashes(tool, finder)
        # Every path is found before any is removed, so the order of the settings does not matter.
        described, pinned, hidden, dropped, kept = (
            self._find(key, finder) for key in ("describe", "pin", "hide", "drop", "keep")
        )
        # A name must not miss a field only because this tool takes its body as one argument.
        named = pinned + hidden + dropped
        if not any(isinstance(m.argument.place, WholeBody) and not m.fields for m in named):
            for key, found in {"pin": pinned, "hide": hidden, "drop": dropped}.items():
                found += _without(self._find(key, finder, inside_body=True), named)
        hidden = _without(hidden, pinned)
        dropped = _without(dropped, pinned + hidden)
        editor = ToolEditor(tool, self._named_schemas)
        for match in described:
            editor.describe(match, self._settings.describe[match.pattern])
        # Inner fields go first, while the way to them is still there.
        for match in sorted(pinned + hidden, key=lambda match: -len(match.keys)):
            if match in pinned:
                editor.pin(match, self._settings.pin[match.pattern])
            elif match.fields:
                editor.hide_field(match)
            else:
                tool.supply(match.argument, self._context_key(match.argument))
        for match in sorted(dropped, key=lambda match: len(match.keys)):
            editor.drop(match)
        if kept or any(map(finder.names_tool, self._settings.keep)):
            editor.keep(kept)
        tool.supplied.sort(key=lambda value: value.argument is None)
        tool.kept, tool.described = ([match.path for match in found] for found in (kept, described))
        if isinstance(tool, OperationTool):
            editor.require_what_pins_need()
        if isinstance(tool, PythonTool):
            self._shape_unseen_parameters(tool, chosen)
            _check_supplied_fields_arrive(tool)

    def _find(self, key: str, finder: PathFinder, *, inside_body: bool = False) -> list[PathMatch]:
        """Return one match for each path. A pattern that names the tool wins, then a later one."""
        found = {}
        for pattern in sorted(self._patterns[key], key=finder.names_tool):
            for match in (finder.find_inside_body if inside_body else finder.find)(pattern):
                found[match.target] = match
                self._unused.pop((key, pattern), None)
        return list(found.values())

    def _allow_slashes(self, tool: OperationTool, finder: PathFinder) -> None:
        in_path = finder.among(a for a in tool.arguments if a.part == "path")
        for match in self._find("multi-segment", in_path):
            name, styles = match.keys[1], tool.route.styles
            style = replace(tool.route.style_of("path", name), multi_segment=True)
            in_path_styles = {**styles.get("path", {}), name: style}
            tool.route = replace(tool.route, styles={**styles, "path": in_path_styles})

    def _context_key(self, argument: Argument) -> str:
        """Return the source's name for an argument, or the settings' spelling of a header."""
        name = argument.place.keys[-1]
        spellings = (pattern.rpartition(":")[2] for pattern in self._settings.hide)
        same = (spelling for spelling in spellings if spelling.lower() == name.lower())
        return next(same, name) if is_header(argument) else name

    def _shape_unseen_parameters(self, tool: PythonTool, chosen: Chosen) -> None:
        """Apply `--hide` and `--drop` to bound and injected parameters, which no model sees."""
        names = [*(a.name for a in tool.arguments if not a.place.keys), *tool.bound]
        unseen = [Argument(name, FunctionParameter(name), {}, required=False) for name in names]
        finder = PathFinder(chosen, unseen, self._named_schemas)
        for match in self._find("hide", finder):
            if match.argument.name in tool.bound:
                tool.take_from_context(match.argument.name)
        self._find("drop", finder)


def _without(matches: list[PathMatch], others: Iterable[PathMatch]) -> list[PathMatch]:
    taken = {match.target for match in others}
    return [match for match in matches if match.target not in taken]


def _check_supplied_fields_arrive(tool: PythonTool) -> None:
    """Raise `Fatal` if a pinned or hidden field is in a parameter that the model cannot give.

    Such a field would never reach the function.
    """
    visible = {argument.name for argument in tool.model_arguments}
    for value in tool.supplied:
        if value.is_sent and value.keys[1:] and value.keys[0] not in visible:
            raise Fatal(
                f"`{value.path}` of {tool.name} is pinned or hidden, so `{value.keys[0]}` cannot "
                "be dropped, pinned or hidden too. Put the field in that value."
            )


class ToolEditor:
    """Edits a tool's schema, and keeps its arguments in step with it."""

    def __init__(self, tool: Tool, named_schemas: MutableMapping[str, Schema]) -> None:
        self._tool = tool
        self._named_schemas = named_schemas
        self._source_schema = tool.schema
        self._edit_numbers = count()

    def describe(self, match: PathMatch, text: str) -> None:
        def described(holder: Schema, key: str) -> Schema:
            return with_property(holder, key, holder["properties"][key] | {"description": text})

        if match.is_other_body_fields:
            match.argument.schema = match.argument.schema | {"description": text}
        else:
            self._edit(match.keys, described)

    def pin(self, match: PathMatch, value: Any) -> None:
        """Pin a value. A branch of a union in which it is invalid is removed."""
        if match.is_other_body_fields:
            raise Fatal(f"pin: {match.pattern!r} matches `{match.path}`, which is not one field.")

        def pinned(holder: Schema, key: str) -> Schema:
            is_valid = self._is_valid(value, holder["properties"][key])
            return without_property(holder, key) if is_valid else NEVER

        pin = SuppliedValue("pinned", match.path, match.keys, pin=dump(value))
        try:
            self._take_from_model(match, pin, pinned)
        except NoValueLeft:
            fields = schemas_at([self._source_schema], match.keys, self._named_schemas)
            wrong = next((f for f in fields if f != NEVER and not self._is_valid(value, f)), NEVER)
            inside, problem = next(explain(value, wrong, self._named_schemas), ((), ""))
            if not problem:
                formats = {b.get("format") for b in branches_of([wrong], self._named_schemas)}
                named = " or ".join(sorted(filter(None, formats))) or "that its schema gives"
                problem = f"must have the format {named}."
            hint = DOTTED_KEY_HINT if isinstance(value, dict) and len(value) == 1 else ""
            raise Fatal(
                f"pin: {dump(value)[:80]} does not fit {self._tool.name}. "
                f"`{format_path([match.path, *inside])}` {problem}{hint}"
            ) from None

    def hide_field(self, match: PathMatch) -> None:
        hidden = SuppliedValue("hidden", match.path, match.keys, context_key=match.path)
        self._take_from_model(match, hidden, without_property)

    def drop(self, match: PathMatch) -> None:
        if match.is_other_body_fields:
            self._tool.arguments.remove(match.argument)
            return
        try:
            dropped = SuppliedValue("dropped", match.path, match.keys)
            self._take_from_model(match, dropped, never_sent)
        except NoValueLeft:
            raise Fatal(
                f"drop: {match.pattern!r} matches `{match.path}`, which {self._tool.name} "
                "requires. Hide it, pin it, or name the tools, as in TOOL:PATH."
            ) from None

    def keep(self, matches: list[PathMatch]) -> None:
        """Remove all but these paths, what the application sets, and what is then required."""
        pruner = Pruner(self._named_schemas, f"{self._tool.name} keep")
        visible = self._tool.model_arguments
        wanted = [match.argument for match in matches]
        if isinstance(self._tool, PythonTool):  # A stub passes on only the parameters that it has.
            holders = {value.keys[0] for value in self._tool.supplied if value.is_sent}
            wanted += [a for a in visible if a.name in holders]
        wanted += [a for a in self._tool.arguments if a not in visible and a.place.keys]
        needed = [a for a in visible if a in wanted or self._is_required(a, wanted)]
        for argument in visible:
            paths = tuple(match.fields for match in matches if match.argument is argument)
            kept = pruner.rewrite(argument.schema, paths) if argument in needed else NEVER
            self._replace(argument, kept)

    def require_what_pins_need(self) -> None:
        """A pin is always sent, and so is its body. Require what the body then needs."""
        pinned_parts = {value.keys[0] for value in self._tool.supplied if value.kind == "pinned"}
        for argument in self._tool.model_arguments:
            if argument.part in pinned_parts and self._tool.is_required_in_part(argument):
                argument.required = True
                required = self._tool.schema.get("required", [])
                if argument.part not in required:
                    self._tool.schema = self._tool.schema | {"required": [*required, argument.part]}

    def _is_required(self, argument: Argument, wanted: list[Argument]) -> bool:
        """Say whether a call that has the wanted arguments must also have this one."""
        if argument.required or not argument.part:
            return argument.required
        part = argument.part
        beside = {a.place.keys[-1] for a in wanted if a.place.keys[0] == part}
        supplied = [value.keys for value in self._tool.supplied if value.is_sent]
        beside |= {keys[1] for keys in supplied if keys[0] == part and len(keys) == 2}
        if not beside and part not in self._tool.schema.get("required", ()):
            return False  # An optional body that is left out requires nothing.
        # The shaped schema knows what was dropped, and the source's what supplied values need.
        for schema in (self._tool.schema, self._source_schema):
            beside = with_requirements(schema["properties"][part], beside)
        return argument.place.keys[-1] in beside

    def _replace(self, argument: Argument, schema: Schema) -> None:
        """Give an argument another schema. `NEVER` removes the argument."""

        def replaced(holder: Schema, key: str) -> Schema:
            if isinstance(argument.place, OtherBodyFields):
                body = without_other_values(holder["properties"][key])
                values = schema.get("additionalProperties", False)
                return with_property(holder, key, body | {"additionalProperties": values})
            if schema != NEVER:
                return with_property(holder, key, schema)
            rest = never_sent(holder, key)
            # An optional body of which nothing is kept loses even the fields that it needs.
            return without_property(holder, key) if rest == NEVER else rest

        self._edit(argument.place.keys, replaced)

    def _take_from_model(self, match: PathMatch, value: SuppliedValue, change: FieldChange) -> None:
        """Remove a path from the tool's schema with `change`, and record it as supplied."""

        def removed(holder: Schema, key: str) -> Schema:
            return closed(change(holder, key)) if match.fields else change(holder, key)

        self._edit(match.keys, removed, value)
        self._tool.supplied.append(value)
        if value.is_sent:
            self._tool.source_schema = self._source_schema

    def _edit(self, keys: Keys, change: FieldChange, supplied: SuppliedValue | None = None) -> None:
        """Change the field at `keys` in the call's schema, and update the arguments to match."""
        tool, purpose = self._tool, f"{self._tool.name} {next(self._edit_numbers)}"
        edit = FieldEdit(self._named_schemas, purpose, change)
        if supplied and supplied.is_sent:
            null_erases = isinstance(tool, OperationTool) and tool.route.null_erases
            edit = SuppliedFieldEdit(
                self._named_schemas, purpose, change, null_erases, supplied.pin
            )
        tool.schema = edit.apply(tool.schema, keys)
        visible = {argument.name for argument in tool.model_arguments}
        for argument in tool.arguments:
            argument.schema = _schema_of(argument, tool.schema)
            if argument.name not in visible and argument.schema == NEVER:
                raise NoValueLeft  # A hidden argument needs what was dropped.
        tool.arguments = [argument for argument in tool.arguments if argument.schema != NEVER]

    def _is_valid(self, value: Any, schema: Schema) -> bool:
        """Validate a pin. Nobody sees it after the build, so `format` is checked too."""
        whole = schema | {"$defs": reachable(schema, self._named_schemas)}
        # Python's own types take a time without a zone.
        formats = _PYTHON_FORMATS if isinstance(self._tool, PythonTool) else {}
        validator = Draft202012Validator(whole, formats, validate_formats=True, offline=True)
        return validator.is_valid(value)


def _schema_of(argument: Argument, call: Schema) -> Schema:
    """Read an argument's schema from the schema of the whole call."""
    if not argument.place.keys:
        return argument.schema
    schema = argument_schema(call, argument.place.keys)
    if not isinstance(argument.place, OtherBodyFields):
        return schema
    values = schema["additionalProperties"]
    return NEVER if values is False else argument.schema | {"additionalProperties": values}
