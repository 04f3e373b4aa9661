"""Lowers a tool, giving up as little as possible to meet the dialect's limits and the budget."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from toolcast.package.manifest import Plan
from toolcast.schema.view import Schema
from toolcast_gen.lowering.attempt import Attempt
from toolcast_gen.lowering.lower import Lowering
from toolcast_gen.lowering.options import LoweringOptions
from toolcast_gen.lowering.shapes import has_finite_value
from toolcast_gen.model.diagnostics import Unusable
from toolcast_gen.model.tools import Tool
from toolcast_gen.text.reporting import tokens


@dataclass(frozen=True)
class Lowered:
    """A lowered tool: what the model sees, and how to decode what it writes."""

    definition: Schema  # In the Responses format.
    plan: Plan
    warnings: dict[str, str]  # Messages by rule id.
    size_before_budget: int | None  # In bytes. None if the budget changed nothing.


def lower(tool: Tool, named_schemas: Mapping[str, Schema], options: LoweringOptions) -> Lowered:
    """Lower one tool. Raises Unusable if it cannot meet the dialect's rules."""
    attempt = partial(Attempt, tool, named_schemas)
    warnings = {}
    result = attempt(options)
    if result.violations:
        options = replace(options, share_enums=True)
        result = attempt(options)
    unlimited = options
    if result.violations:
        options = _within_limits(result.lowering, lambda options: not attempt(options).violations)
        result = attempt(options)
        warnings["size-limit"] = (
            f"To fit {options.dialect.host}'s limits, {len(options.described_enums)} enums and "
            f"{len(options.string_objects)} objects of {tool.name} became described strings."
        )
    size_before = None
    if options.budget is not None:
        from toolcast_gen.lowering.budget.search import BudgetSearch  # Few builds need it.

        search = BudgetSearch(tool, named_schemas, unlimited, options.budget)
        if not search.fits(result):
            whole, result, warnings = result, search.best(), {}
            size_before = None if result.definition == whole.definition else whole.size
            if not search.fits(result):
                warnings["over-budget"] = (
                    f"{tool.name} takes about {tokens(result.size):,} tokens at its smallest, "
                    f"and the budget is {options.budget:,}."
                )
    if result.violations:
        first = result.violations[0]
        raise Unusable(f"It cannot be made strict: {first.message} at {first.place}.")
    may_recur = "$defs" in result.definition["parameters"]
    if may_recur and not has_finite_value(result.root):
        warnings["endless-recursion"] = f"{tool.name} requires a value that contains itself."
    return Lowered(result.definition, result.plan, warnings, size_before)


def _within_limits(whole: Lowering, fits: Callable[[LoweringOptions], bool]) -> LoweringOptions:
    """Choose the fewest objects, and then the fewest enums, to turn into described strings.

    Objects matter more to a model, so they are chosen as if every enum were already gone.
    """
    enums = sorted(whole.enums.kept, key=lambda values: (-len(values), -len(str(values))))
    objects = sorted(whole.object_levels, key=whole.object_levels.__getitem__)[::-1]

    def without(enum_count: int, object_count: int) -> LoweringOptions:
        described, strings = set(enums[:enum_count]), set(objects[:object_count])
        return replace(whole.options, described_enums=described, string_objects=strings)

    def fewest(most: int, enough: Callable[[int], bool]) -> int:
        return 0 if enough(0) else bisect_left(range(most), True, lo=1, key=enough)

    object_count = fewest(len(objects), lambda count: fits(without(len(enums), count)))
    enum_count = fewest(len(enums), lambda count: fits(without(count, object_count)))
    return without(enum_count, object_count)
