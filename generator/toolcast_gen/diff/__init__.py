"""Compares two generated packages. To add a rule, start in `rules.py`."""
