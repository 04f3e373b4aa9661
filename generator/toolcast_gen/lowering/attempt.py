"""Lowers a tool once, with one choice of options."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from toolcast import prose
from toolcast.dialects.strict import Violation, violations
from toolcast.schema.view import Schema
from toolcast_gen.lowering import constraints, nulls, unions
from toolcast_gen.lowering.layout import Layout
from toolcast_gen.lowering.lower import Lowering
from toolcast_gen.lowering.members import ObjectField
from toolcast_gen.lowering.options import LoweringOptions
from toolcast_gen.lowering.shapes import walk
from toolcast_gen.model.tools import Argument, OperationTool, Tool
from toolcast_gen.text.reporting import minified_size

_TOOL_TO_FIELD_LENGTH = 4  # A tool's description may be this many times as long as a field's.
# What each kind of patch does to a list, by media type. No document says it, and a wrong guess
# deletes data.
_PATCH_NOTES = {
    "application/merge-patch+json": (
        "Sends a JSON merge patch: a list is replaced whole, so include every item that must stay."
    ),
    "application/strategic-merge-patch+json": (
        "Sends a strategic merge patch: a list with a merge key is merged by that key, and any "
        "other list is replaced whole."
    ),
    "application/json-patch+json": (
        "Sends a JSON patch: a list of {op, path, value}. A list at a path is replaced whole, so "
        "address its items, as in /items/0, or /items/- to append."
    ),
    "application/apply-patch+yaml": (
        "Sends an apply patch: a field that you applied before and leave out is removed, and a "
        "list with no merge key is replaced whole."
    ),
}


class Attempt:
    """The definition and the plan that one choice of options gives."""

    def __init__(
        self, tool: Tool, named_schemas: Mapping[str, Schema], options: LoweringOptions
    ) -> None:
        self.lowering = Lowering(named_schemas, options)
        self.root = self.lowering.root(
            [_field(tool, one) for one in tool.arguments if one.context_key is None]
        )
        unions.separate_all([shape for shape in walk(self.root) if shape.branches], options.dialect)
        layout = Layout(self.root, options.dialect, share_enums=options.share_enums)
        self.plan = layout.plan
        description = _description(tool, options, self.root.step.get("set_null"))
        self.definition = options.dialect.definition(tool.name, description, layout.schema)

    @cached_property
    def violations(self) -> list[Violation]:
        return violations(self.definition, self.lowering.options.dialect)

    @cached_property
    def size(self) -> int:
        return minified_size([self.definition])


def _field(tool: Tool, argument: Argument) -> ObjectField:
    is_conditional = not argument.required and tool.is_required_in_part(argument)
    note = f"Required if any {argument.part} field is given." if is_conditional else ""
    return ObjectField(
        argument.name, argument.schema, argument.required, argument.carries_null, note
    )


def _description(tool: Tool, options: LoweringOptions, set_null: str | None) -> str:
    """Return the tool's description, with the constraints on its body as a whole.

    The body's fields are separate arguments, so no schema is left to carry those constraints.
    """
    parts = {argument.part for argument in tool.arguments}
    notes = [
        note
        for name, schema in tool.schema["properties"].items()
        if name in parts
        for note in constraints.split(schema).notes.values()
    ]
    if isinstance(tool, OperationTool) and "body" in tool.route:
        media_type = tool.route["body"]["media_type"].partition(";")[0].strip().lower()
        notes.insert(0, _PATCH_NOTES.get(media_type, ""))
    limit = options.dialect.max_description_length
    text = tool.description or tool.origin
    if options.description_length is not None:
        length = max(options.description_length * _TOOL_TO_FIELD_LENGTH, 80)
        options = replace(options, description_length=length)
    text = options.shortened(text)
    if set_null and nulls.asks_for_null(text):
        notes.append(nulls.set_null_note(set_null))
    conditions = prose.truncated(prose.join_sentences(*notes), limit // 2)
    room = limit - (len(conditions) + 2 if conditions else 0)
    return prose.join_sentences(prose.limited(text, room), conditions)
