"""Reads annotated Python functions into the neutral model."""
