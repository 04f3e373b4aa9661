"""Overlays, and the settings that change what a model sees of a tool."""
