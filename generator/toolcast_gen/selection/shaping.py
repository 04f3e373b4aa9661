"""Applies the settings that change a tool: its descriptions, and which values a model sees."""

from collections.abc import Collection, Iterable, MutableMapping

from toolcast.package.model import BodyField, FunctionParameter, WholeBody
from toolcast.schema.view import NEVER, Schema, choice_of
from toolcast_gen.config.settings import Settings
from toolcast_gen.model.diagnostics import Diagnostics, Fatal
from toolcast_gen.model.tools import Argument, OperationTool, PythonTool, Tool
from toolcast_gen.selection.choosing import Chosen
from toolcast_gen.selection.patterns import PathFinder, PathMatch, is_header, suggestion
from toolcast_gen.selection.tool_editor import ToolEditor


class Shaper:
    """Reads each chosen tool and shapes it. A pattern is `PATH` for every tool, or `TOOL:PATH`."""

    def __init__(
        self,
        settings: Settings,
        named_schemas: MutableMapping[str, Schema],
        diagnostics: Diagnostics,
    ) -> None:
        self._settings = settings
        self._named_schemas = named_schemas
        self._diagnostics = diagnostics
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
        tool = chosen.candidate.read(_for_tool(self._settings.media_type, chosen))
        tool.name, tool.read_only, tool.metadata = chosen.name, chosen.read_only, chosen.metadata
        tool.description = _for_tool(self._settings.describe, chosen) or tool.description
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
                match.argument.context_key = self._context_key(match.argument)
        for match in sorted(dropped, key=lambda match: len(match.keys)):
            editor.drop(match)
        if kept or any(map(finder.names_tool, self._settings.keep)):
            editor.keep(kept)
        tool.kept, tool.described = ([match.path for match in one] for one in (kept, described))
        if isinstance(tool, PythonTool):
            self._shape_unseen_parameters(tool, chosen)
            _check_supplied_fields_arrive(tool)
        self._warn_of_visible_fields(tool, chosen)

    def _find(self, key: str, finder: PathFinder) -> list[PathMatch]:
        """Return one match for each path. A pattern that names the tool wins, then a later one."""
        found = {}
        for pattern in sorted(self._patterns[key], key=finder.names_tool):
            for match in finder.find(pattern):
                found[match.target] = match
                self._unused.pop((key, pattern), None)
        return list(found.values())

    def _allow_slashes(self, tool: OperationTool, finder: PathFinder) -> None:
        in_path = finder.among(one for one in tool.arguments if one.part == "path")
        for match in self._find("multi-segment", in_path):
            styles = tool.route.setdefault("styles", {}).setdefault("path", {})
            styles.setdefault(match.keys[1], {})["multi_segment"] = True

    def _context_key(self, argument: Argument) -> str:
        """Return the source's name for an argument, or the settings' spelling of a header."""
        name = argument.place.keys[-1]
        spellings = (pattern.rpartition(":")[2] for pattern in self._settings.hide)
        same = (spelling for spelling in spellings if spelling.lower() == name.lower())
        return next(same, name) if is_header(argument) else name

    def _shape_unseen_parameters(self, tool: PythonTool, chosen: Chosen) -> None:
        """Apply `--hide` and `--drop` to bound and injected parameters, which no model sees."""
        names = [*(one.name for one in tool.arguments if not one.place.keys), *tool.bound]
        unseen = [Argument(name, FunctionParameter(name), {}, required=False) for name in names]
        finder = PathFinder(chosen, unseen, self._named_schemas)
        for match in self._find("hide", finder):
            if match.argument.name in tool.bound:
                tool.take_from_context(match.argument.name)
        self._find("drop", finder)

    def _warn_of_visible_fields(self, tool: Tool, chosen: Chosen) -> None:
        """Warn if a pattern has the name of a body field, where the whole body is one argument."""
        fields = [
            Argument(name, BodyField(name), {}, required=False)
            for body in tool.arguments
            if isinstance(body.place, WholeBody) and body.context_key is None
            for one in choice_of(body.schema, self._named_schemas).alternatives
            for name, schema in one.schema.get("properties", {}).items()
            if schema != NEVER
        ]
        finder = PathFinder(chosen, fields, self._named_schemas)
        for pattern in (*self._settings.hide, *self._settings.drop, *self._settings.pin):
            for match in finder.find(pattern):
                message = f"{tool.name} takes its body whole, so the model can set `{match.path}`."
                self._diagnostics.warn("visible-hidden-argument", chosen.candidate.place, message)


def _for_tool(by_name: dict[str, str], chosen: Chosen) -> str | None:
    return by_name.get(chosen.name, by_name.get(chosen.base_name))


def _without(matches: list[PathMatch], others: Iterable[PathMatch]) -> list[PathMatch]:
    taken = {match.target for match in others}
    return [match for match in matches if match.target not in taken]


def _check_supplied_fields_arrive(tool: PythonTool) -> None:
    """Raise `Fatal` if a pinned or hidden field is in a parameter that the model cannot give.

    Such a field would never reach the function.
    """
    visible = {argument.name for argument in tool.arguments if argument.context_key is None}
    for value in tool.withheld:
        if value.is_supplied and value.keys[1:] and value.keys[0] not in visible:
            raise Fatal(
                f"`{value.path}` of {tool.name} is pinned or hidden, so `{value.keys[0]}` cannot "
                "be dropped, pinned or hidden too. Put the field in that value."
            )
