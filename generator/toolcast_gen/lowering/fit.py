"""Lowers a tool, giving up as little structure as possible to meet the dialect's limits."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from toolcast.dialects.strict_check import Violation, violations
from toolcast.json.schemas import Schema
from toolcast.package.manifest import Plan
from toolcast_gen.lowering import constraints, unions
from toolcast_gen.lowering.layout import Layout
from toolcast_gen.lowering.lower import Lowering, LoweringOptions
from toolcast_gen.lowering.members import ObjectField
from toolcast_gen.lowering.shapes import has_finite_value, walk
from toolcast_gen.model.diagnostics import Unusable
from toolcast_gen.model.tools import Argument, Tool
from toolcast_gen.text import prose


@dataclass(frozen=True)
class Lowered:
    """A lowered tool: what the model sees, and how to decode what it writes."""

    definition: Schema  # In the Responses format.
    plan: Plan
    warnings: dict[str, str]  # Messages by rule id.


def lower(tool: Tool, named_schemas: Mapping[str, Schema], options: LoweringOptions) -> Lowered:
    """Lower one tool. Raises Unusable if it cannot meet the dialect's rules."""
    fields = [_field(tool, argument) for argument in tool.arguments if argument.context is None]
    description = _description(tool, options)

    def attempt(options: LoweringOptions, *, share_enums: bool = True) -> _Attempt:
        return _Attempt(
            tool.name, description, fields, Lowering(named_schemas, options), share_enums
        )

    warnings = {}
    result = attempt(options, share_enums=False)
    if result.violations:
        result = attempt(options)
    if result.violations:
        options = _within_limits(result.lowering, lambda options: not attempt(options).violations)
        result = attempt(options)
        warnings["size-limit"] = (
            f"To fit {options.dialect.host}'s limits, {len(options.described_enums)} enums and "
            f"{len(options.folded_objects)} objects of {tool.name} became described strings."
        )
    if result.violations:
        first = result.violations[0]
        raise Unusable(f"It cannot be made strict: {first.message} at {first.place}.")
    if not has_finite_value(result.root):
        warnings["endless-recursion"] = f"{tool.name} requires a value that contains itself."
    return Lowered(result.definition, result.plan, warnings)


class _Attempt:
    """The definition and the plan that one choice of options gives."""

    def __init__(
        self,
        name: str,
        description: str,
        fields: list[ObjectField],
        lowering: Lowering,
        share_enums: bool,
    ) -> None:
        self.lowering = lowering
        dialect = lowering.options.dialect
        self.root = lowering.root(fields)
        for shape in [shape for shape in walk(self.root) if shape.branches]:
            unions.separate(shape, dialect)
        layout = Layout(self.root, dialect, share_enums=share_enums)
        self.plan = layout.plan
        self.definition = dialect.definition(name, description, layout.schema)

    @cached_property
    def violations(self) -> list[Violation]:
        return violations(self.definition, self.lowering.options.dialect)


def _within_limits(whole: Lowering, fits: Callable[[LoweringOptions], bool]) -> LoweringOptions:
    """Choose the fewest objects, and then the fewest enums, to turn into described strings.

    Objects matter more to a model, so they are chosen as if every enum were already gone.
    """
    enums = sorted(whole.enums.kept, key=lambda values: (-len(values), -len(str(values))))
    objects = sorted(whole.object_levels, key=whole.object_levels.__getitem__)[::-1]

    def without(enum_count: int, object_count: int) -> LoweringOptions:
        described, folded = set(enums[:enum_count]), set(objects[:object_count])
        return replace(whole.options, described_enums=described, folded_objects=folded)

    def fewest(most: int, enough: Callable[[int], bool]) -> int:
        return 0 if enough(0) else bisect_left(range(most), True, lo=1, key=enough)

    object_count = fewest(len(objects), lambda count: fits(without(len(enums), count)))
    enum_count = fewest(len(enums), lambda count: fits(without(count, object_count)))
    return without(enum_count, object_count)


def _field(tool: Tool, argument: Argument) -> ObjectField:
    holder = tool.schema["properties"][argument.part] if argument.part else {}
    needed_with_others = not argument.required and argument.place.keys[-1] in holder.get(
        "required", ()
    )
    note = f"Required if any {argument.part} field is given." if needed_with_others else ""
    return ObjectField(
        argument.name, argument.schema, argument.required, argument.carries_null, note
    )


def _description(tool: Tool, options: LoweringOptions) -> str:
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
    limit = options.dialect.max_description_length
    conditions = prose.within(prose.sentences(*notes), limit // 2)
    text = tool.description or tool.origin
    text = prose.first_sentence(text) if options.compact else text
    room = limit - (len(conditions) + 2 if conditions else 0)
    return prose.sentences(prose.within(text, room), conditions)
