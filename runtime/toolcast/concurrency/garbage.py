"""Pauses Python's garbage collector, which all threads share."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collection_paused() -> Iterator[None]:
    """Turn garbage collection off for a short block that makes many objects and little garbage.

    Each collection would walk those objects and find nothing to free.
    """
    if not gc.isenabled():  # Another thread's block may end at any moment, and enable it again.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
