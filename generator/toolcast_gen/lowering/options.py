"""The options of lowering: the user's settings, and what one attempt to fit a tool gives up."""

from collections.abc import Collection
from dataclasses import dataclass

from toolcast import prose
from toolcast.dialects.strict import OPENAI, StrictDialect
from toolcast_gen.lowering.budget.facts import ObjectId
from toolcast_gen.lowering.budget.folding import Folding
from toolcast_gen.lowering.enums import EnumValues


@dataclass(frozen=True)
class LoweringOptions:
    dialect: StrictDialect = OPENAI
    compact: bool = False  # Reduce every description to its summary.
    budget: int | None = None  # Tokens for each definition.

    # `fit.py` sets these to meet the dialect's limits.
    share_enums: bool = False  # Move every repeated enum to `$defs`.
    described_enums: Collection[EnumValues] = ()  # These are left to the description.
    string_objects: Collection[ObjectId] = ()  # These become strings that hold JSON.

    # `budget/search.py` sets these, and `described_enums`, to meet the budget.
    description_length: int | None = None
    folding: Folding | None = None

    def shortened(self, description: str) -> str:
        """Return as much of a description from the source as these options keep."""
        text = prose.summary(description) if self.compact else description
        length = self.description_length
        return text if length is None else prose.shortened(text, length)
