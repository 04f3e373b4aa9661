"""Imports GitHub's package, takes its tools and dispatches one call."""

import sys

from mocked import toolset

tools = toolset(sys.argv[1])
assert tools.responses_tools()
assert tools.dispatch("repos_get", '{"owner": "a", "repo": "b"}').ok
