"""The docs are true: their examples run, and the reference matches the code."""
