"""Prints the tokens that `search="server"` leaves in view, and those of all the definitions.

A model sees the name and description of a namespace or of a deferred function outside one, and the
whole of any other tool.
"""

import json
import sys

from mocked import toolset

import toolcast
from toolcast.testing import ScriptedModel


def tokens(value):
    """The estimate that `toolcast list` prints."""
    return len(json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()) / 4.5


def in_view(tool):
    if tool["type"] != "namespace" and not tool.get("defer_loading"):
        return tool
    loaded = [member for member in tool.get("tools", []) if not member.get("defer_loading")]
    return [tool["name"], tool["description"], *loaded]


tools, model = toolset(sys.argv[1]), ScriptedModel("Done.")
toolcast.run(model.client(), tools, model="m", input="Go.", search="server")
print(tokens(list(map(in_view, model.requests[0]["tools"]))), tokens(tools.responses_tools()))
