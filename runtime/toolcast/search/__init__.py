"""Finds tools by what they do."""
