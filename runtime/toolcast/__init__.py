"""The runtime of packages that `toolcast generate` writes.

The public surface is the names here and in `toolcast.testing`, `toolcast.mcp` and the modules of
`toolcast.integrations`. Other modules may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolcast.code import code_mode
    from toolcast.dispatch.job import PAUSE, Verdict, current_call
    from toolcast.dispatch.toolset import Toolset, combine
    from toolcast.errors import APIError, ArgumentError, SetupError, ToolError
    from toolcast.functions.marks import Injected, read_only
    from toolcast.loop.drivers import arun, astream, run, stream
    from toolcast.loop.interface import Run, RunError, RunOptions, Text
    from toolcast.loop.pausing import Resume
    from toolcast.package.options import Options
    from toolcast.package.requests import UNSET, Request, Unset
    from toolcast.providers.adapter import Usage
    from toolcast.results.files import File
    from toolcast.results.result import Call, Result

__all__ = [
    "PAUSE",
    "UNSET",
    "APIError",
    "ArgumentError",
    "Call",
    "File",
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
    "code_mode",
    "combine",
    "current_call",
    "read_only",
    "run",
    "stream",
]

# A name is imported on first use. So a build does not load the HTTP client, and an application
# that only dispatches does not load the loop. Type checkers read the imports above.
_NAMES_BY_MODULE = {
    "toolcast.code": ["code_mode"],
    "toolcast.dispatch.job": ["PAUSE", "Verdict", "current_call"],
    "toolcast.dispatch.toolset": ["Toolset", "combine"],
    "toolcast.errors": ["APIError", "ArgumentError", "SetupError", "ToolError"],
    "toolcast.functions.marks": ["Injected", "read_only"],
    "toolcast.loop.drivers": ["arun", "astream", "run", "stream"],
    "toolcast.loop.interface": ["Run", "RunError", "RunOptions", "Text"],
    "toolcast.loop.pausing": ["Resume"],
    "toolcast.package.options": ["Options"],
    "toolcast.package.requests": ["UNSET", "Request", "Unset"],
    "toolcast.providers.adapter": ["Usage"],
    "toolcast.results.files": ["File"],
    "toolcast.results.result": ["Call", "Result"],
}
_HOSTS = ("integrations", "mcp")  # Each needs an extra.


if not TYPE_CHECKING:  # A type checker would take this function to allow any name.

    def __getattr__(name: str) -> object:
        if name in _HOSTS:
            return import_module(f"{__name__}.{name}")
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                globals()[name] = value = getattr(import_module(module), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
