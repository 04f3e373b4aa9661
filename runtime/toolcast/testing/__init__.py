"""Test tools and loops with no key and no live service. Nothing here opens a socket."""

from toolcast.testing.mock_api import MockAPI
from toolcast.testing.model import ScriptedModel
from toolcast.testing.script import Turn

__all__ = ["MockAPI", "ScriptedModel", "Turn"]
