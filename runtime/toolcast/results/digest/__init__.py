"""Shortens a result to a size while keeping every item of its lists.

`columns` views a JSON value as a table, `ranking` says which columns matter most, `selection` takes
as many as fit, and `output` writes them with a note on the rest.
"""

from toolcast.results.digest.output import digest

__all__ = ["digest"]
