"""Lowers a tool, giving up as little as possible to meet the dialect's limits and the budget."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from toolcast import prose
from toolcast.dialects.descriptions import Describer, patch_note, required_in_part_note
from toolcast.dialects.strict import StrictDialect, Violation, violations
from toolcast.package.model import Abridgement, PlanStep
from toolcast.schema.view import Schema
from toolcast_gen.diagnostics import Unusable
from toolcast_gen.lowering import constraints, unions
from toolcast_gen.lowering.folding import ROOT, Folding, FoldingView, ObjectId
from toolcast_gen.lowering.ranking import Detail, Tier, ranked_details
from toolcast_gen.lowering.shapes import Layout, has_finite_value, walk
from toolcast_gen.lowering.values import (
    Lowering,
    LoweringOptions,
    ObjectField,
    asks_for_null,
    set_null_note,
)
from toolcast_gen.model import Argument, OperationTool, Tool
from toolcast_gen.text.reporting import bytes_within, minified_size, tokens_in_bytes

_TOOL_TO_FIELD_LENGTH = 4  # A tool's description may be this many times as long as a field's.
# What each kind of patch does to a list, by media type. No document says it, and a wrong guess
# deletes data.

# The lengths that a field's description may be cut to, from the mildest cut to the hardest.
_LENGTHS = (2000, 1400, 1000, 800, 650, 520, 420, 340, 280, 230, 190, 160, 135, 115, 100, 90, 80)
_SHORTEST = _LENGTHS[-1]  # Fields are folded before descriptions get shorter than this.
_SMALLEST_FIELD = 25  # Bytes. It bounds how many fields could fit, and so how many are ranked.
_MAX_SKIPPED = 4  # Details that are too large for the room left, before the search gives up.
_FULL_ENOUGH = 0.95  # With this share of the budget used, it looks for no smaller detail.


@dataclass(frozen=True)
class Lowered:
    """A lowered tool: what the model sees, and how to decode what it writes."""

    definition: Schema  # In the Responses format.
    plan: dict[str, PlanStep]
    description: str  # In the plain dialect.
    abridged: Abridgement
    warnings: dict[str, str]  # Messages by rule id.
    size_before_budget: int | None  # In bytes. None if the budget changed nothing.


def lower(
    tool: Tool,
    named_schemas: Mapping[str, Schema],
    dialect: StrictDialect,
    *,
    compact: bool,
    budget: int | None,
) -> Lowered:
    """Lower one tool to at most `budget` tokens. Raises Unusable if it cannot be made strict.

    If the whole tool breaks a limit of the dialect, repeated enums are shared. If it still does,
    enums and objects become described strings. A budget then shortens descriptions and folds.
    """
    options = LoweringOptions(dialect, Describer(compact))
    attempt = partial(Attempt, tool, named_schemas)
    warnings = {}
    result = attempt(options)
    if result.violations:
        options = replace(options, share_enums=True)
        result = attempt(options)
    uncut = options
    if result.violations:
        options = _within_limits(result.lowering, lambda options: not attempt(options).violations)
        result = attempt(options)
        warnings["size-limit"] = (
            f"To fit {options.dialect.host}'s limits, {len(options.described_enums)} enums and "
            f"{len(options.string_objects)} objects of {tool.name} became described strings."
        )
    size_before = None
    abridged = Abridgement(compact)
    if budget is not None:
        search = _BudgetSearch(tool, named_schemas, uncut, budget)
        if warnings and attempt(uncut).size > bytes_within(budget):
            # The plain dialect needs these cuts for the budget.
            abridged = Abridgement(compact, _LENGTHS[0])
        if not search.fits(result):
            whole, result, warnings = result, search.best(), {}
            size_before = None if result.definition == whole.definition else whole.size
            if not search.fits(result):
                warnings["over-budget"] = (
                    f"{tool.name} takes about {tokens_in_bytes(result.size):,} tokens at its "
                    f"smallest, and the budget is {budget:,}."
                )
    if result.violations:
        first = result.violations[0]
        raise Unusable(f"It cannot be made strict: {first.message} at {first.place}.")
    may_recur = "$defs" in result.definition["parameters"]
    if may_recur and not has_finite_value(result.root):
        warnings["endless-recursion"] = f"{tool.name} requires a value that contains itself."
    if (length := result.lowering.options.describer.length) is not None:
        abridged = Abridgement(compact, length)
    return Lowered(
        result.definition, result.plan, result.plain_description, abridged, warnings, size_before
    )


class Attempt:
    """The definition and the plan that one choice of options gives."""

    def __init__(
        self, tool: Tool, named_schemas: Mapping[str, Schema], options: LoweringOptions
    ) -> None:
        self.lowering = Lowering(named_schemas, options)
        fields = [_field(tool, argument) for argument in tool.model_arguments]
        self.root = self.lowering.root(fields)
        unions.separate_all([shape for shape in walk(self.root) if shape.branches], options.dialect)
        layout = Layout(self.root, options.dialect, share_enums=options.share_enums)
        self.plan = layout.plan
        text, notes = _shortened_description(tool, options.describer), _notes_on_body(tool)
        self.plain_description = prose.join_sentences(text, *notes)
        if (set_null := self.root.step.get("set_null")) and asks_for_null(text):
            notes.append(set_null_note(set_null))
        description = _joined_within(options.dialect.max_description_length, text, notes)
        self.definition = options.dialect.definition(tool.name, description, layout.schema)

    @cached_property
    def violations(self) -> list[Violation]:
        return violations(self.definition, self.lowering.options.dialect)

    @cached_property
    def size(self) -> int:
        return minified_size([self.definition])


def _field(tool: Tool, argument: Argument) -> ObjectField:
    is_conditional = not argument.required and tool.is_required_in_part(argument)
    note = required_in_part_note(str(argument.part)) if is_conditional else ""
    return ObjectField(
        argument.name, argument.schema, argument.required, argument.carries_null, note
    )


def _shortened_description(tool: Tool, describer: Describer) -> str:
    if describer.length is not None:
        describer = replace(
            describer, length=max(describer.length * _TOOL_TO_FIELD_LENGTH, _SHORTEST)
        )
    return describer.shortened(tool.description or tool.origin)


def _notes_on_body(tool: Tool) -> list[str]:
    """Return sentences on the body as a whole: its kind of patch, and its constraints.

    The body's fields are separate arguments, so no schema is left to carry these.
    """
    parts = {argument.part for argument in tool.arguments}
    notes = [
        note
        for name, schema in tool.schema["properties"].items()
        if name in parts
        for note in constraints.split(schema).notes.values()
    ]
    if isinstance(tool, OperationTool):
        notes.insert(0, patch_note(tool.route))
    return notes


def _joined_within(limit: int, text: str, notes: list[str]) -> str:
    """Join a tool's description and its notes in at most `limit` characters."""
    ending = prose.cut_at_sentence(prose.join_sentences(*notes), limit // 2)
    room = limit - (len(ending) + 2 if ending else 0)
    return prose.join_sentences(prose.cut_keeping_warnings(text, room), ending)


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


class _BudgetSearch:
    """Finds the most detailed definition of one tool that fits a budget, in tokens."""

    def __init__(
        self, tool: Tool, named_schemas: Mapping[str, Schema], options: LoweringOptions, budget: int
    ) -> None:
        self._tool = tool
        self._view = FoldingView(named_schemas)
        self._options = options
        self._room = bytes_within(budget)

    def fits(self, attempt: Attempt) -> bool:
        return attempt.size <= self._room and not attempt.violations

    def best(self) -> Attempt:
        """Return the best attempt that fits, or else the smallest."""
        if self.fits(unfolded := self._attempt(None, _SHORTEST)):
            return self._longest_descriptions(None, unfolded)
        required = sum(detail.tier == Tier.REQUIRED for detail in self._details)
        # Descriptions are removed entirely before any required path is folded.
        for least, length in ((required, _SHORTEST), (0, 0)):
            if found := self._most_details(least, length):
                kept, best = found
                return best if self._is_full(best) else self._longest_descriptions(kept, best)
        smallest = [self._attempt([], 0), self._attempt(None, 0)]
        return min(smallest, key=lambda attempt: (bool(attempt.violations), attempt.size))

    @cached_property
    def _details(self) -> list[Detail]:
        return ranked_details(self._tool, self._view, self._room // _SMALLEST_FIELD)

    def _is_full(self, attempt: Attempt) -> bool:
        return attempt.size > _FULL_ENOUGH * self._room

    def _longest_descriptions(self, kept: list[Detail] | None, fitting: Attempt) -> Attempt:
        """Spend the room that is left on descriptions. Return `fitting` if there is none."""
        attempt = cache(partial(self._attempt, kept))
        index = bisect_left(_LENGTHS, True, key=lambda length: self.fits(attempt(length)))
        return attempt(_LENGTHS[index]) if index < len(_LENGTHS) else fitting

    def _most_details(self, least: int, length: int) -> tuple[list[Detail], Attempt] | None:
        """Keep as many details as fit, in order. Return None if not even the first `least` do."""
        details, count = self._details, least
        best = self._attempt(details[:count], length)
        if not self.fits(best):
            return None
        for _ in range(_MAX_SKIPPED):
            # The step doubles while attempts fit and then halves, so no attempt is much too large.
            step, is_growing = 16, True
            while step and count < len(details):
                attempt = self._attempt(details[: count + step], length)
                if self.fits(attempt):
                    best, count = attempt, count + step
                else:
                    is_growing = False
                step = step * 2 if is_growing else step // 2
            if count >= len(details) or self._is_full(best):
                break
            details = _without_next(details, count)
        return details[:count], best

    def _attempt(self, kept: list[Detail] | None, length: int) -> Attempt:
        """Lower the tool with only these details, or with all, and descriptions of this length."""
        options = replace(self._options, describer=replace(self._options.describer, length=length))
        if kept is not None:
            real: dict[ObjectId, set[str]] = {ROOT: set()}
            for detail in kept:
                for opened in detail.opens:
                    real.setdefault(opened, set())
                if detail.name is not None:
                    real[detail.owner].add(detail.name)
            folding = Folding(self._view, real)
            enums = {detail.enum for detail in self._details} - {detail.enum for detail in kept}
            options = replace(options, folding=folding, described_enums=enums)
        return Attempt(self._tool, self._view.named_schemas, options)


def _without_next(details: list[Detail], kept: int) -> list[Detail]:
    """Remove the first detail that did not fit, so that smaller ones of its tier can be tried."""
    unfit = details[kept]
    rest = [detail for detail in details[kept + 1 :] if detail.tier == unfit.tier]
    is_open = unfit.opens in ((), (ROOT,)) or any(d.opens == unfit.opens for d in details[:kept])
    return details[:kept] + [detail for detail in rest if is_open or detail.opens != unfit.opens]
