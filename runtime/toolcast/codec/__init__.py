"""Converts between the arguments that a model writes and a validated call, in both directions."""
