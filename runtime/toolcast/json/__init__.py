"""Helpers for JSON text, pointers and schemas. They know nothing about tools."""
