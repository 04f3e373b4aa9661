"""Reads and calls Python functions. The generator uses the same code, so both see one signature."""
