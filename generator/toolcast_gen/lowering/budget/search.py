"""Fits a definition to a token budget: first by shortening descriptions, and then by folding."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property, partial

from toolcast.schema.view import Schema
from toolcast_gen.lowering.attempt import Attempt
from toolcast_gen.lowering.budget.facts import ROOT, ObjectId, SchemaFacts
from toolcast_gen.lowering.budget.folding import Folding
from toolcast_gen.lowering.budget.ranking import Detail, Tier, ranked_details
from toolcast_gen.lowering.options import LoweringOptions
from toolcast_gen.model.tools import Tool
from toolcast_gen.text.reporting import bytes_within

# The lengths that a field's description may be cut to, from the mildest cut to the hardest.
_LENGTHS = (2000, 1400, 1000, 800, 650, 520, 420, 340, 280, 230, 190, 160, 135, 115, 100, 90, 80)
_SHORT = _LENGTHS[-1]  # Fields are folded before descriptions get shorter than this.
_SKETCH_TO_DESCRIPTION_LENGTH = 2.5
_SMALLEST_FIELD = 25  # Bytes. It bounds how many fields could fit, and so how many are ranked.
_MAX_SKIPPED = 4  # Details that are too large for the room left, before the search gives up.
_FULL_ENOUGH = 0.95  # With this share of the budget used, it looks for no smaller detail.


class BudgetSearch:
    """Finds the most detailed definition of one tool that fits a budget, in tokens."""

    def __init__(
        self, tool: Tool, named_schemas: Mapping[str, Schema], options: LoweringOptions, budget: int
    ) -> None:
        self._tool = tool
        self._facts = SchemaFacts(named_schemas)
        self._options = options
        self._room = bytes_within(budget)

    def fits(self, attempt: Attempt) -> bool:
        return attempt.size <= self._room and not attempt.violations

    def best(self) -> Attempt:
        """Return the best attempt that fits, or else the smallest."""
        if self.fits(unfolded := self._attempt(None, _SHORT)):
            return self._longest_descriptions(None, unfolded)
        required = sum(detail.tier == Tier.REQUIRED for detail in self._details)
        # Descriptions are removed entirely before any required path is folded.
        for least, length in ((required, _SHORT), (0, 0)):
            if found := self._most_details(least, length):
                kept, best = found
                return best if self._is_full(best) else self._longest_descriptions(kept, best)
        smallest = [self._attempt([], 0), self._attempt(None, 0)]
        return min(smallest, key=lambda attempt: (bool(attempt.violations), attempt.size))

    @cached_property
    def _details(self) -> list[Detail]:
        return ranked_details(self._tool, self._facts, self._room // _SMALLEST_FIELD)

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
        options = replace(self._options, description_length=length)
        if kept is not None:
            real: dict[ObjectId, set[str]] = {ROOT: set()}
            for detail in kept:
                for opened in detail.opens:
                    real.setdefault(opened, set())
                if detail.name is not None:
                    real[detail.owner].add(detail.name)
            folding = Folding(self._facts, real, int(length * _SKETCH_TO_DESCRIPTION_LENGTH))
            enums = {one.enum for one in self._details} - {one.enum for one in kept}
            options = replace(options, folding=folding, described_enums=enums)
        return Attempt(self._tool, self._facts.named_schemas, options)


def _without_next(details: list[Detail], kept: int) -> list[Detail]:
    """Remove the first detail that did not fit, so that smaller ones of its tier can be tried."""
    unfit = details[kept]
    rest = [one for one in details[kept + 1 :] if one.tier == unfit.tier]
    is_open = unfit.opens in ((), (ROOT,)) or any(d.opens == unfit.opens for d in details[:kept])
    return details[:kept] + [one for one in rest if is_open or one.opens != unfit.opens]
