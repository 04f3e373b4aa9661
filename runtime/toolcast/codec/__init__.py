"""Runs a tool's codec plan in both directions, between strict arguments and a call."""
