"""Lowers a tool: turns its flattened schemas into a strict definition and a plan.

`fit.py` is the entry point, and makes one or more attempts (`attempt.py`). In each, `lower.py` and
`members.py` build a graph of shapes (`shapes.py`), and `layout.py` writes it as JSON Schema.
"""
