"""The runtime of packages that `toolcast generate` writes.

The names here and in `toolcast.testing` are the public surface. Other modules may change.
"""

from toolcast.dispatch.toolset import Toolset, combine
from toolcast.errors import APIError, ArgumentError, SetupError, ToolError
from toolcast.functions.marks import Injected, read_only
from toolcast.http.request import Request
from toolcast.loop.conversation import RunOptions
from toolcast.loop.drivers import arun, astream, run, stream
from toolcast.loop.events import Run, RunError, Text
from toolcast.package.options import Options
from toolcast.package.unset import UNSET, Unset
from toolcast.providers.adapter import Usage
from toolcast.results.result import Call, Result

__all__ = [
    "UNSET",
    "APIError",
    "ArgumentError",
    "Call",
    "Injected",
    "Options",
    "Request",
    "Result",
    "Run",
    "RunError",
    "RunOptions",
    "SetupError",
    "Text",
    "ToolError",
    "Toolset",
    "Unset",
    "Usage",
    "arun",
    "astream",
    "combine",
    "read_only",
    "run",
    "stream",
]
