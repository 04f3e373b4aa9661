"""Configuration, stable output, check, diff and lint."""
