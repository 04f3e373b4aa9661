"""Describes, pins, hides, drops and keeps the paths of one tool."""

from collections.abc import Callable, MutableMapping
from functools import partial
from itertools import count
from typing import Any

from toolcast.codec.explain import explain
from toolcast.jsontext import dotted, dump
from toolcast.package.model import OtherBodyFields, WithheldValue
from toolcast.schema.paths import argument_schema, schemas_at
from toolcast.schema.view import NEVER, Schema, compile_with
from toolcast_gen.config.settings import DOTTED_KEY_HINT
from toolcast_gen.model.diagnostics import Fatal
from toolcast_gen.model.tools import Argument, PythonTool, Tool
from toolcast_gen.selection.field_edits import (
    FieldChange,
    FieldEdit,
    NoValueLeft,
    PinnedFieldEdit,
    SuppliedFieldEdit,
    closed,
)
from toolcast_gen.selection.keeping import Pruner, with_requirements, without_other_values
from toolcast_gen.selection.patterns import PathMatch
from toolcast_gen.selection.rewriting import Keys, never_sent, with_property, without_property

_EditFactory = Callable[[MutableMapping[str, Schema], str, FieldChange], FieldEdit]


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

        withheld = WithheldValue(match.path, match.keys, pin=dump(value))
        try:
            self._withhold(match, withheld, pinned, partial(PinnedFieldEdit, value=value))
        except NoValueLeft:
            fields = schemas_at([self._source_schema], match.keys, self._named_schemas)
            wrong = next((f for f in fields if f != NEVER and not self._is_valid(value, f)), NEVER)
            inside, problem = next(explain(value, wrong, self._named_schemas))
            hint = DOTTED_KEY_HINT if isinstance(value, dict) and len(value) == 1 else ""
            raise Fatal(
                f"pin: {dump(value)[:80]} does not fit {self._tool.name}. "
                f"`{dotted([match.path, *inside])}` {problem}{hint}"
            ) from None

    def hide_field(self, match: PathMatch) -> None:
        hidden = WithheldValue(match.path, match.keys, context_key=match.path)
        self._withhold(match, hidden, without_property, SuppliedFieldEdit)

    def drop(self, match: PathMatch) -> None:
        if match.is_other_body_fields:
            self._tool.arguments.remove(match.argument)
            return
        try:
            self._withhold(match, WithheldValue(match.path, match.keys), never_sent, FieldEdit)
        except NoValueLeft:
            raise Fatal(
                f"drop: {match.pattern!r} matches `{match.path}`, which {self._tool.name} "
                "requires. Hide it, pin it, or name the tools, as in TOOL:PATH."
            ) from None

    def keep(self, matches: list[PathMatch]) -> None:
        """Remove all but these paths, what the application sets, and what is then required."""
        pruner = Pruner(self._named_schemas, self._tool.name)
        visible = [one for one in self._tool.arguments if one.context_key is None]
        wanted = [match.argument for match in matches]
        if isinstance(self._tool, PythonTool):  # A stub passes on only the parameters that it has.
            holders = {value.keys[0] for value in self._tool.withheld if value.is_supplied}
            wanted += [one for one in visible if one.name in holders]
        wanted += [one for one in self._tool.arguments if one.context_key and one.place.keys]
        needed = [one for one in visible if one in wanted or self._is_required(one, wanted)]
        for argument in visible:
            paths = tuple(match.fields for match in matches if match.argument is argument)
            kept = pruner.rewrite(argument.schema, paths) if argument in needed else NEVER
            self._replace(argument, kept)

    def _is_required(self, argument: Argument, wanted: list[Argument]) -> bool:
        """Say whether a call that has the wanted arguments must also have this one."""
        if argument.required or not argument.part:
            return argument.required
        part = argument.part
        beside = {one.place.keys[-1] for one in wanted if one.place.keys[0] == part}
        supplied = [one.keys for one in self._tool.withheld if one.is_supplied]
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

    def _withhold(
        self, match: PathMatch, value: WithheldValue, change: FieldChange, kind: _EditFactory
    ) -> None:
        """Remove a path from the tool's schema with `change`, and record it as withheld."""

        def removed(holder: Schema, key: str) -> Schema:
            return closed(change(holder, key)) if match.fields else change(holder, key)

        self._edit(match.keys, removed, kind)
        self._tool.withheld.append(value)
        if value.is_supplied:
            self._tool.source_schema = self._source_schema

    def _edit(self, keys: Keys, change: FieldChange, kind: _EditFactory = FieldEdit) -> None:
        """Change the field at `keys` in the call's schema, and update the arguments to match."""
        tool = self._tool
        edit = kind(self._named_schemas, f"{tool.name} {next(self._edit_numbers)}", change)
        tool.schema = edit.apply(tool.schema, keys)
        for argument in tool.arguments:
            argument.schema = _schema_of(argument, tool.schema)
            if argument.context_key and argument.schema == NEVER:  # It needs what was dropped.
                raise NoValueLeft
        tool.arguments = [argument for argument in tool.arguments if argument.schema != NEVER]

    def _is_valid(self, value: Any, schema: Schema) -> bool:
        return compile_with(schema, self._named_schemas).is_valid(value)


def _schema_of(argument: Argument, call: Schema) -> Schema:
    """Read an argument's schema from the schema of the whole call."""
    if not argument.place.keys:
        return argument.schema
    schema = argument_schema(call, argument.place.keys)
    if not isinstance(argument.place, OtherBodyFields):
        return schema
    values = schema["additionalProperties"]
    return NEVER if values is False else argument.schema | {"additionalProperties": values}
