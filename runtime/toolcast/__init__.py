"""The runtime of packages that `toolcast generate` writes.

The public surface is the names here and in `toolcast.testing`, `toolcast.mcp` and the modules of
`toolcast.integrations`. Other modules may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from toolcast.dispatch.approval import PAUSE, Verdict
from toolcast.dispatch.job import current_call
from toolcast.dispatch.toolset import Toolset, combine
from toolcast.errors import APIError, ArgumentError, SetupError, ToolError
from toolcast.functions.marks import Injected, read_only
from toolcast.http.request import Request
from toolcast.loop.drivers import arun, astream, run, stream
from toolcast.loop.events import Run, RunError, Text
from toolcast.loop.options import RunOptions
from toolcast.loop.pausing import Resume
from toolcast.package.installation import warn_if_installed_twice
from toolcast.package.options import Options
from toolcast.package.unset import UNSET, Unset
from toolcast.providers.adapter import Usage
from toolcast.results.result import Call, Result

__all__ = [
    "PAUSE",
    "UNSET",
    "APIError",
    "ArgumentError",
    "Call",
    "Injected",
    "Options",
    "Request",
    "Result",
    "Resume",
    "Run",
    "RunError",
    "RunOptions",
    "SetupError",
    "Text",
    "ToolError",
    "Toolset",
    "Unset",
    "Usage",
    "Verdict",
    "arun",
    "astream",
    "combine",
    "current_call",
    "read_only",
    "run",
    "stream",
]

warn_if_installed_twice()

if not TYPE_CHECKING:  # A type checker would take this function to allow any name.

    def __getattr__(name: str) -> object:
        """Import the hosts on first use, since each needs an extra."""
        if name not in ("integrations", "mcp"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module(f"{__name__}.{name}")
