"""Test doubles for a model and for an API. They need no key and open no socket."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from toolcast.testing.scripted_model import ScriptedModel
from toolcast.testing.turns import Turn

__all__ = ["MockAPI", "ScriptedModel", "Turn"]

if TYPE_CHECKING or find_spec("yaml"):
    from toolcast.testing.mock_api import MockAPI
else:  # toolcast-runtime leaves PyYAML out. The scripted model works without it.

    def __getattr__(name: str) -> object:
        if name == "MockAPI":
            raise ImportError("MockAPI needs PyYAML. Install toolcast-runtime's `testing` extra.")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
