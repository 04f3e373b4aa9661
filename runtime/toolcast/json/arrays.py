"""Turns numpy's arrays and scalars into values that can be written as JSON."""

import sys
from typing import Any


def from_numpy(value: Any) -> Any:
    """Return a numpy value as Python lists and scalars. Raise ValueError for anything else.

    This is a `fallback` for pydantic's `to_json`.
    """
    numpy = sys.modules.get("numpy")  # If it is not loaded, no value can be one of its types.
    if numpy is None or not isinstance(value, numpy.ndarray | numpy.generic):
        raise ValueError(f"A {type(value).__name__} cannot be written as JSON.")
    dtype = value.dtype
    if dtype.names:  # A record, or an array of records.
        return list(value) if value.ndim else {name: value[name] for name in dtype.names}
    if dtype.kind in "mM":  # `tolist` would turn nanosecond times into bare integers.
        value = value.astype(str)
    elif dtype.kind == "f" and dtype.itemsize != 8:  # So that float32's 0.1 is not 0.10000000149.
        value = value.astype(str).astype(float)
    return value.tolist()
