"""The runtime of packages that `toolcast generate` writes.

The names here and in `toolcast.testing` are the public surface. Other modules may change.
"""

from toolcast.apis.adapter import Usage
from toolcast.errors import APIError, ArgumentError, SetupError, ToolError
from toolcast.http.request import Request
from toolcast.loop.conversation import RunOptions
from toolcast.loop.drivers import arun, astream, run, stream
from toolcast.loop.events import Run, RunError, Text
from toolcast.marks import Injected, read_only
from toolcast.options import Options
from toolcast.results import Call, Result
from toolcast.toolset import Toolset, combine
from toolcast.unset import UNSET, Unset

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
