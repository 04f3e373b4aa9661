"""Lowers a tool: rewrites its flattened schemas as a strict definition and a plan.

`fit.py` is the entry point, and makes one or more attempts. In each, `values.py` builds a graph of
shapes, `unions.py` makes their branches distinguishable, and `shapes.py` writes them as a schema.
"""
