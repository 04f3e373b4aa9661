"""Compares two generated packages. To add a rule, start in `changes.py`."""
