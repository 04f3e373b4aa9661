"""The runtime of packages that `toolcast generate` writes.

The names here and in `toolcast.testing` are the public surface. Other modules may change.
"""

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
