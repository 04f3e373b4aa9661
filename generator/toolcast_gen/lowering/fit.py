"""Lowers a tool, and gives up as little structure as it must to stay within OpenAI's limits."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from toolcast.dialects import strict
from toolcast.json.schemas import Schema
from toolcast.package.manifest import Plan
from toolcast_gen.lowering import constraints, unions
from toolcast_gen.lowering.layout import Layout
from toolcast_gen.lowering.lower import Lowering, Policy
from toolcast_gen.lowering.members import Field
from toolcast_gen.lowering.shapes import has_finite_value, walk
from toolcast_gen.model.diagnostics import Unusable
from toolcast_gen.model.tools import Argument, Tool
from toolcast_gen.text import prose


@dataclass(frozen=True)
class Lowered:
    definition: Schema  # In the Responses format.
    plan: Plan
    warnings: dict[str, str]  # By rule.


def lower(tool: Tool, definitions: Mapping[str, Schema], policy: Policy) -> Lowered:
    fields = [_field(tool, argument) for argument in tool.arguments if argument.context is None]
    description = _description(tool, policy)

    def attempt(policy: Policy, *, share_enums: bool = True) -> _Attempt:
        return _Attempt(tool.name, description, fields, Lowering(definitions, policy), share_enums)

    warnings = {}
    result = attempt(policy, share_enums=False)
    if result.violations:
        result = attempt(policy)
    if result.violations:
        policy = _loosened(result.lowering, lambda policy: not attempt(policy).violations)
        result = attempt(policy)
        warnings["size-limit"] = (
            f"To fit OpenAI's limits, {len(policy.loose_enums)} enums and "
            f"{len(policy.opaque_objects)} objects of {tool.name} became described strings."
        )
    if result.violations:
        first = result.violations[0]
        raise Unusable(f"It cannot be made strict: {first.message} at {first.place}.")
    if not has_finite_value(result.root):
        warnings["endless-recursion"] = f"{tool.name} requires a value that contains itself."
    return Lowered(result.definition, result.plan, warnings)


class _Attempt:
    def __init__(
        self,
        name: str,
        description: str,
        fields: list[Field],
        lowering: Lowering,
        share_enums: bool,
    ) -> None:
        self.lowering = lowering
        self.root = lowering.root(fields)
        for shape in [shape for shape in walk(self.root) if shape.branches]:
            unions.separate(shape)
        layout = Layout(self.root, share_enums=share_enums)
        self.plan = layout.plan
        self.definition = {
            "type": "function",
            "name": name,
            "description": description,
            "parameters": layout.schema,
            "strict": True,
        }

    @cached_property
    def violations(self) -> list[strict.Violation]:
        return strict.violations(self.definition)


def _loosened(whole: Lowering, fits: Callable[[Policy], bool]) -> Policy:
    """Keep as many objects as can fit without enums, and then as many enums as still fit."""
    enums = sorted(whole.enums.kept, key=lambda values: (-len(values), -len(str(values))))
    objects = sorted(whole.object_levels, key=whole.object_levels.__getitem__)[::-1]

    def without(enum_count: int, object_count: int) -> Policy:
        loose, opaque = set(enums[:enum_count]), set(objects[:object_count])
        return replace(whole.policy, loose_enums=loose, opaque_objects=opaque)

    def fewest(most: int, enough: Callable[[int], bool]) -> int:
        return 0 if enough(0) else bisect_left(range(most), True, lo=1, key=enough)

    object_count = fewest(len(objects), lambda count: fits(without(len(enums), count)))
    enum_count = fewest(len(enums), lambda count: fits(without(count, object_count)))
    return without(enum_count, object_count)


def _field(tool: Tool, argument: Argument) -> Field:
    holder = tool.schema["properties"][argument.at[0]] if len(argument.at) > 1 else {}
    needed_with_others = not argument.required and argument.at[-1] in holder.get("required", ())
    note = f"Required if any {argument.at[0]} field is given." if needed_with_others else ""
    return Field(argument.name, argument.schema, argument.required, argument.carries_null, note)


def _description(tool: Tool, policy: Policy) -> str:
    """Conditions on a flattened body have no schema of their own to stand in."""
    parts = {argument.at[0] for argument in tool.arguments if len(argument.at) > 1}
    notes = [
        note
        for name, schema in tool.schema["properties"].items()
        if name in parts
        for note in constraints.split(schema, enforced=False).notes.values()
    ]
    conditions = prose.within(prose.sentences(*notes), strict.MAX_DESCRIPTION // 2)
    text = tool.description or tool.origin
    text = prose.first_sentence(text) if policy.compact else text
    room = strict.MAX_DESCRIPTION - (len(conditions) + 2 if conditions else 0)
    return prose.sentences(prose.within(text, room), conditions)
