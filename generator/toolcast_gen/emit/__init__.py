"""Turns a build into the files of a generated package, and writes them to a folder."""
