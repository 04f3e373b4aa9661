"""A value that the build took away from the model."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class WithheldValue:
    """A value that is pinned, dropped, or hidden inside an argument.

    A whole argument that is hidden is not one of these: it stays an argument, with a context key.
    """

    path: str  # As a user writes it, such as `lines.warehouse`.
    keys: tuple[str, ...]  # From the top of a call, as `toolcast.json.paths` follows them.
    pin: str | None = None  # The JSON text of a pinned value.
    context_key: str | None = None  # The key of the context that holds a hidden value.

    @property
    def is_supplied(self) -> bool:
        """Whether toolcast adds the value to each call. A dropped value is never sent."""
        return self.pin is not None or self.context_key is not None

    def is_at(self, path: Sequence[str | int]) -> bool:
        """Say whether a place in a call may be this value, or lie inside it."""
        steps = iter(path)
        return all(key in steps for key in self.keys)  # Indexes and map keys may come between.

    def is_near(self, path: Sequence[str | int]) -> bool:
        """Say whether a place in a call may overlap this value: hold it, be it, or lie inside."""
        names = [step for step in path if isinstance(step, str)]
        return self.is_at(path) or not names or names[-1] in self.keys
