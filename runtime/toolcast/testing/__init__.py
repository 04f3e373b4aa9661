"""Test doubles for a model and for an API. They need no key and open no socket."""

from toolcast.testing.mock_api import MockAPI
from toolcast.testing.model import ScriptedModel
from toolcast.testing.script import Turn

__all__ = ["MockAPI", "ScriptedModel", "Turn"]
