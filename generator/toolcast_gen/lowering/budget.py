"""Fits a definition to a token budget: first by shortening descriptions, and then by folding."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property

from toolcast.json.schemas import Schema
from toolcast_gen.lowering.attempt import Attempt
from toolcast_gen.lowering.facts import ROOT, ObjectId, SchemaFacts
from toolcast_gen.lowering.folding import Folding
from toolcast_gen.lowering.options import LoweringOptions
from toolcast_gen.lowering.ranking import Detail, Tier, ranked_details
from toolcast_gen.model.tools import Tool
from toolcast_gen.text.reporting import bytes_within

# The lengths that a field's description may be cut to, from the mildest cut to the hardest.
_LENGTHS = (2000, 1400, 1000, 800, 650, 520, 420, 340, 280, 230, 190, 160, 135, 115, 100, 90, 80)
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
        shortened = cache(self._shortened)
        if self.fits(shortened(_LENGTHS[-1])):
            mildest = bisect_left(_LENGTHS, True, key=lambda length: self.fits(shortened(length)))
            return shortened(_LENGTHS[mildest])
        required = sum(detail.tier == Tier.REQUIRED for detail in self._details)
        # Descriptions go altogether before any required path is folded.
        best = self._most_detail(required, is_terse=False) or self._most_detail(0, is_terse=True)
        return best or min(
            [self._folded([], is_terse=True), shortened(0)],
            key=lambda attempt: (bool(attempt.violations), attempt.size),
        )

    @cached_property
    def _details(self) -> list[Detail]:
        return ranked_details(self._tool, self._facts)

    def _most_detail(self, least: int, *, is_terse: bool) -> Attempt | None:
        """Keep as many details as fit, in order. Return None if not even the first `least` do."""
        details, kept = self._details, least
        best = self._folded(details[:kept], is_terse=is_terse)
        if not self.fits(best):
            return None
        for _ in range(_MAX_SKIPPED):
            # The step doubles while attempts fit and then halves, so no attempt is much too large.
            step, is_growing = 16, True
            while step and kept < len(details):
                attempt = self._folded(details[: kept + step], is_terse=is_terse)
                if self.fits(attempt):
                    best, kept = attempt, kept + step
                else:
                    is_growing = False
                step = step * 2 if is_growing else step // 2
            if kept >= len(details) or best.size > _FULL_ENOUGH * self._room:
                break
            details = _without_next(details, kept)
        return best

    def _shortened(self, length: int) -> Attempt:
        options = replace(self._options, description_length=length)
        return Attempt(self._tool, self._facts.named_schemas, options)

    def _folded(self, kept: list[Detail], *, is_terse: bool) -> Attempt:
        real: dict[ObjectId, set[str]] = {ROOT: set()}
        for detail in kept:
            for opened in detail.opens:
                real.setdefault(opened, set())
            if detail.name is not None:
                real[detail.owner].add(detail.name)
        options = replace(
            self._options,
            description_length=0 if is_terse else _LENGTHS[-1],
            described_enums={one.enum for one in self._details} - {one.enum for one in kept},
            folding=Folding(self._facts, real, is_terse),
        )
        return Attempt(self._tool, self._facts.named_schemas, options)


def _without_next(details: list[Detail], kept: int) -> list[Detail]:
    """Remove the first detail that did not fit, so that smaller ones of its tier can be tried."""
    unfit = details[kept]
    rest = [one for one in details[kept + 1 :] if one.tier == unfit.tier]
    is_open = unfit.opens in ((), (ROOT,)) or any(d.opens == unfit.opens for d in details[:kept])
    return details[:kept] + [one for one in rest if is_open or one.opens != unfit.opens]
