"""Serves a toolset over the Model Context Protocol. Needs the `mcp` extra."""

from toolcast.errors import needing_extra

with needing_extra("mcp", "mcp"):
    from toolcast.mcp.handlers import server

__all__ = ["server"]
