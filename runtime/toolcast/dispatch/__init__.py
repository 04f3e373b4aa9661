"""Runs a model's calls. The loop, the command line and every host share this code."""
