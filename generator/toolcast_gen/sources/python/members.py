"""Finds the functions of a module or a class that can be tools, and their source lines."""

import ast
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from toolcast.functions.signature import SourceFunction
from toolcast.functions.wrappers import innermost
from toolcast_gen.config.settings import nearest
from toolcast_gen.model.diagnostics import Fatal, Place
from toolcast_gen.sources.python.importing import is_library


def members_of(module: ModuleType, class_name: str) -> dict[str, Place]:
    """Return the file and line of each `function` or `Class.method`, by that name."""
    lines = _lines_of_defs(module)
    names = _methods(module, class_name) if class_name else _functions(module, lines)
    return {name: _place(module, name, lines) for name in names}


def _functions(module: ModuleType, lines: dict[str, int]) -> list[str]:
    listed = getattr(module, "__all__", None)
    if listed is not None:
        return [name for name in dict.fromkeys(listed) if _def_of(getattr(module, name, None))]
    return [
        name
        for name, thing in vars(module).items()
        if not name.startswith("_")
        and (inner := _def_of(thing))
        # A decorator without `functools.wraps` gives the function the decorator's module.
        and (inner.__module__ == module.__name__ or name in lines)
    ]


def _methods(module: ModuleType, class_name: str) -> list[str]:
    owner = getattr(module, class_name, None)
    if not isinstance(owner, type):
        classes = [name for name, thing in vars(module).items() if isinstance(thing, type)]
        hint = nearest(class_name, classes)
        if _def_of(owner):
            hint = f" To choose one function, use --include {class_name}."
        elif owner is not None:
            hint = f" That is a {type(owner).__name__}."
        what = "class or FastAPI application"
        raise Fatal(f"{module.__name__} has no {what} named {class_name}.{hint}")
    package = owner.__module__.partition(".")[0]
    # Methods inherited from a library, such as pydantic's model_dump, are not tools.
    bases = [
        base
        for base in owner.__mro__
        if base.__module__.partition(".")[0] == package or not _is_from_library(base)
    ]
    names = dict.fromkeys(name for base in bases for name in vars(base) if name[0] != "_")
    return [f"{class_name}.{name}" for name in names if _def_of(getattr(owner, name, None))]


def _is_from_library(cls: type) -> bool:
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return file is None or is_library(Path(file))


def _def_of(thing: Any) -> Any:
    """Return the function that `thing` is or wraps, or None."""
    try:
        inner = innermost(thing) if callable(thing) and not isinstance(thing, type) else None
        return inner if inspect.isfunction(inner) else None
    except Exception:  # A lazy proxy may raise on any attribute access.
        return None


def _lines_of_defs(module: ModuleType) -> dict[str, int]:
    """Return the line of each `def` at the top of a module or of a class in it."""
    try:
        top = ast.parse(Path(module.__file__ or "").read_bytes()).body
    except (AttributeError, OSError, SyntaxError, ValueError):  # It has no source.
        return {}
    bodies = {"": top} | {f"{n.name}.": n.body for n in top if isinstance(n, ast.ClassDef)}
    return {
        prefix + node.name: node.lineno
        for prefix, body in bodies.items()
        for node in body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    }


def _place(module: ModuleType, name: str, lines: dict[str, int]) -> Place:
    if name in lines:
        return Place(str(module.__file__), f":{lines[name]}")
    code = innermost(SourceFunction.find(module, name).callable).__code__
    return Place(code.co_filename, f":{code.co_firstlineno}")
