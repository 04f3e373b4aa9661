"""Applies the settings that change a tool: its description, and which arguments a model sees."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from toolcast.json.schemas import Schema
from toolcast.package.places import (
    FunctionParameter,
    OtherBodyFields,
    WholeBody,
)
from toolcast_gen.config.settings import Settings, nearest
from toolcast_gen.model.diagnostics import Diagnostics, Fatal
from toolcast_gen.model.tools import Argument, OperationTool, PythonTool, Tool
from toolcast_gen.schemas.flat import NEVER, choice_of
from toolcast_gen.selection.choosing import Chosen


class Shaper:
    """An argument pattern is `ARGUMENT` for every tool, or `TOOL:ARGUMENT`."""

    def __init__(
        self, settings: Settings, named_schemas: Mapping[str, Schema], diagnostics: Diagnostics
    ) -> None:
        self._settings = settings
        self._named_schemas = named_schemas
        self._diagnostics = diagnostics
        self._patterns = {
            "hide": settings.hide,
            "drop": settings.drop,
            "multi-segment": settings.multi_segment,
        }
        self._unused = {
            (key, p): None for key, patterns in self._patterns.items() for p in patterns
        }
        self._seen: set[str] = set()

    def read(self, chosen: Chosen) -> Tool:
        tool = chosen.candidate.read(_for_tool(self._settings.media_type, chosen))
        tool.name, tool.read_only = chosen.name, chosen.read_only
        tool.description = _for_tool(self._settings.describe, chosen) or tool.description
        for argument in [argument for argument in tool.arguments if argument.place.keys]:
            self._seen.add(argument.name)
            if (
                isinstance(tool, OperationTool)
                and argument.part == "path"
                and self._match("multi-segment", chosen, argument)
            ):
                styles = tool.route.setdefault("styles", {}).setdefault("path", {})
                styles.setdefault(argument.place.keys[1], {})["multi_segment"] = True
            if self._match("hide", chosen, argument):
                argument.context = self._source_name("hide", argument)
            elif pattern := self._match("drop", chosen, argument):
                _drop(tool, argument, pattern)
            elif isinstance(argument.place, WholeBody | OtherBodyFields):
                self._warn_of_visible_fields(chosen, argument)
        if isinstance(tool, PythonTool):
            self._shape_supplied_parameters(tool, chosen)
        return tool

    def _shape_supplied_parameters(self, tool: PythonTool, chosen: Chosen) -> None:
        """The model never sees a bound or injected parameter, but a setting may still name one."""
        injected = [argument.name for argument in tool.arguments if not argument.place.keys]
        for name in [*injected, *tool.bound]:
            argument = Argument(name, FunctionParameter(name), {}, required=False)
            if self._match("hide", chosen, argument) and name in tool.bound:
                tool.take_from_context(name)
            self._match("drop", chosen, argument)

    def check_every_pattern_matched(self) -> None:
        for key, pattern in self._unused:
            hint = nearest(pattern.rpartition(":")[2], sorted(self._seen))
            raise Fatal(f"{key}: {pattern!r} matches no argument of the chosen tools.{hint}")

    def _source_name(self, key: str, argument: Argument) -> str:
        """Operations may spell one header in several cases. The settings' spelling wins."""
        name = argument.place.keys[-1]
        written = [pattern.rpartition(":")[2] for pattern in self._patterns[key]]
        same = [spelling for spelling in written if spelling.lower() == name.lower()]
        return same[0] if same and argument.place.keys == ("header", name) else name

    def _match(self, key: str, chosen: Chosen, argument: Argument) -> str | None:
        names = [
            argument.name,
            *(
                []
                if isinstance(argument.place, OtherBodyFields)
                else [self._source_name(key, argument)]
            ),
        ]
        matches = [p for p in self._patterns[key] if any(_names(p, chosen, name) for name in names)]
        for pattern in matches:
            self._unused.pop((key, pattern), None)
        return matches[0] if matches else None

    def _warn_of_visible_fields(self, chosen: Chosen, body: Argument) -> None:
        patterns = [*self._settings.hide, *self._settings.drop]
        for one in choice_of(body.schema, self._named_schemas).alternatives:
            for name, schema in one.schema.get("properties", {}).items():
                if schema != NEVER and any(_names(pattern, chosen, name) for pattern in patterns):
                    message = f"{chosen.name} takes its body whole, so the model can set `{name}`."
                    self._diagnostics.warn(
                        "visible-hidden-argument", chosen.candidate.place, message
                    )


def _for_tool(by_name: dict[str, str], chosen: Chosen) -> str | None:
    return by_name.get(chosen.name, by_name.get(chosen.base_name))


def _names(pattern: str, chosen: Chosen, argument: str) -> bool:
    tool, _, name = pattern.rpartition(":")
    fits = argument == name or fnmatchcase(argument, name)  # A name may hold brackets.
    return argument == pattern or (fits and chosen.is_called(tool or "*"))


def _drop(tool: Tool, argument: Argument, pattern: str) -> None:
    *parts, key = argument.place.keys
    holder = tool.schema["properties"][parts[0]] if parts else tool.schema
    if key in holder.get("required", ()) and not isinstance(argument.place, OtherBodyFields):
        raise Fatal(
            f"drop: {pattern!r} matches `{argument.name}`, which {tool.name} requires. "
            "Hide it, or name the tools, as in TOOL:ARGUMENT."
        )
    tool.arguments.remove(argument)
    if not isinstance(argument.place, OtherBodyFields):
        # The name stays declared, so that a model cannot bring it back as a key of a map.
        # The holder is copied, since it may be a definition that other tools use.
        narrowed = holder | {"properties": holder["properties"] | {key: NEVER}}
        outer = tool.schema["properties"] | dict.fromkeys(parts, narrowed)
        tool.schema = tool.schema | {"properties": outer} if parts else narrowed
