"""Applies the settings that choose tools, name them and shape their arguments."""
