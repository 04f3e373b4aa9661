"""A toolset as the tools of an agent framework. Each module needs the extra of its name."""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    if name not in ("langchain", "openai_agents", "pydantic_ai"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
