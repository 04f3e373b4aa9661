"""The lines of `list` that say what the budget did to a tool, and where its size comes from."""

from collections.abc import Iterator

from toolcast.dialects.plan import Position
from toolcast.package.model import PlanStep
from toolcast_gen.lowering.fit import Lowered
from toolcast_gen.lowering.folding import costliest_paths, folded_paths
from toolcast_gen.text.reporting import tokens

_LARGE_TOKENS = 1_000
_MAX_COSTLIEST = 5
_MAX_FOLDED = 12


def size_notes(lowered: Lowered, size: int, *, verbose: bool) -> Iterator[str]:
    """Yield the notes on a definition of `size` bytes. `verbose` lists every folded path."""
    plan = {pointer: PlanStep(**step) for pointer, step in lowered.plan.items()}
    root = Position(lowered.definition["parameters"], plan)
    if lowered.size_before_budget is not None:
        yield f"budget: shortened from about {tokens(lowered.size_before_budget):,} tokens"
        if folded := folded_paths(root):
            shown = folded if verbose else folded[:_MAX_FOLDED]
            more = len(folded) - len(shown)
            yield f"folded: {', '.join(shown)}" + (f" and {more:,} more (-v)" if more else "")
    if tokens(size) >= _LARGE_TOKENS and (paths := costliest_paths(root, _MAX_COSTLIEST)):
        yield f"largest: {', '.join(f'{path} ~{tokens(cost):,}' for path, cost in paths)}"
