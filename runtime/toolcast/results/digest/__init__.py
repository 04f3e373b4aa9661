"""Shortens a result to a size while keeping every item of its lists.

`columns` views a JSON value as a table, `roles` and `ranking` say which columns matter most,
`essentials` which of them no item should lack, `selection` takes as many as fit, `note` describes
the rest, and `report` writes the output.
"""
