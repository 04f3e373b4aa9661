"""The tools that the MCP conformance suite calls by name."""

from toolcast import ToolError


def test_simple_text() -> str:
    """Return some text."""
    return "Some text."


def test_error_handling() -> str:
    """Fail."""
    raise ToolError("This tool always fails.")
