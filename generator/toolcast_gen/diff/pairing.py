"""Matches old tools or arguments with new ones."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def paired(
    old: Sequence[T], new: Sequence[T], *keys: Callable[[T], Hashable]
) -> Iterator[tuple[T | None, T | None]]:
    """Pair by the first key, and what is left by the next. The rest are paired with None."""
    for key in keys:
        waiting = {key(item): item for item in new}
        unpaired = []
        for item in old:
            if key(item) in waiting:
                yield item, waiting.pop(key(item))
            else:
                unpaired.append(item)
        old, new = unpaired, list(waiting.values())
    yield from ((item, None) for item in old)
    yield from ((None, item) for item in new)
