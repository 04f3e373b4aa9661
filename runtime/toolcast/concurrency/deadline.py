"""One deadline for everything that a call does, in any thread or task that works for it."""

import math
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Self, TypeVar

T = TypeVar("T")


class Deadline:
    """The moment after which nobody waits for a piece of work, so it must send no more requests.

    `seconds` counts from now, and None sets no limit. A deadline that is made inside another
    ends no later than that one. Entering it makes it current for this thread or task, and for
    those started from there. It expires at once if the block is cancelled or interrupted.
    """

    def __init__(self, seconds: float | None = None) -> None:
        self._seconds = seconds
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self._outer = _current.get()

    def remaining(self) -> float:
        """Return the seconds that are left: 0 once it has passed, infinity without a limit."""
        own = max(0.0, self._end - time.monotonic())
        return min(own, self._outer.remaining()) if self._outer else own

    @property
    def is_limited(self) -> bool:
        return self.remaining() != math.inf

    def expire(self) -> None:
        """End the time now, because the caller has stopped waiting."""
        self._end = -math.inf

    def explain(self) -> str:
        """Return a sentence for the model that says why the time is up."""
        if self._outer and not self._outer.remaining():
            return self._outer.explain()
        if self._seconds is None:
            return "The call was interrupted."
        return f"The call timed out after {self._seconds:g} seconds."

    def run(self, work: Callable[[], T]) -> T:
        """Call `work` with this deadline as the current one."""
        with self:
            return work()

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        _current.reset(self._token)
        if kind and not issubclass(kind, Exception):
            self.expire()
        elif self.remaining():
            # The work ended in time. A background task that it started has no limit.
            self._end = math.inf


_current: ContextVar[Deadline | None] = ContextVar("toolcast_deadline", default=None)


def current_deadline() -> Deadline:
    """Return the deadline of the running call, or one without a limit."""
    return _current.get() or Deadline()
