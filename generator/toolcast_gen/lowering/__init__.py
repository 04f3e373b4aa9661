"""Lowers a tool: turns its flattened schemas into a strict definition and a plan.

`fit.py` is the entry point. `lower.py` and `members.py` build a graph of shapes (`shapes.py`), and
`layout.py` writes that graph as JSON Schema.
"""
