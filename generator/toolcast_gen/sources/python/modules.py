"""Imports the module that a source names, and finds the functions in it that could be tools."""

import ast
import importlib
import inspect
import keyword
import sys
import sysconfig
import traceback
import typing
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from toolcast.functions.signature import innermost
from toolcast.names import nearest
from toolcast_gen.diagnostics import Fatal, Place

_DEFS = (ast.FunctionDef, ast.AsyncFunctionDef)


@contextmanager
def imported(target: str, folder: Path) -> Iterator[ModuleType]:
    """Import a `.py` file or a module name, and unload it when the block ends."""
    file = folder / target if target.endswith(".py") else None
    name, root = _import_name(file) if file else (target, folder.absolute())
    # Stubs import this, so a source may not have the name of a module that it loads, such as http.
    importlib.import_module("toolcast.support")
    with _isolated(name, [root, folder.absolute()]):
        # Keep the module's prints out of standard output, and undo any `chdir` that it makes.
        with redirect_stdout(sys.stderr), chdir("."):
            module = _import(name, target)
        found = getattr(module, "__file__", None)
        if file and not (found and file.samefile(found)):
            raise Fatal(
                f"{file} would be imported as {name}, a name that is taken. Rename the file."
            )
        yield module


def is_library(file: Path) -> bool:
    """Say whether a file came with Python or with an installed package."""
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return is_installed or file.is_relative_to(sysconfig.get_path("stdlib"))


@contextmanager
def _isolated(name: str, roots: list[Path]) -> Iterator[None]:
    """Put `roots` on the import path, so that earlier sources cannot affect this one."""
    before, saved = set(sys.modules), (sys.path[:], sys.dont_write_bytecode)
    sys.path[:0] = map(str, roots)
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    # `typing` caches by equality, so an earlier source could change the order of a `Literal`.
    for clear_cache in getattr(typing, "_cleanups", ()):
        clear_cache()
    try:
        yield
    finally:
        sys.path[:], sys.dont_write_bytecode = saved
        added = set(sys.modules) - before
        own = {name.partition(".")[0], *(top for top in added if _is_in(top, roots))}
        for module in added:
            if module.partition(".")[0] in own:
                del sys.modules[module]


def _is_in(module: str, roots: list[Path]) -> bool:
    origin = getattr(getattr(sys.modules[module], "__spec__", None), "origin", None)
    files = (f"{module}.py", f"{module}/__init__.py")
    return any(str(root / file) == origin for root in roots for file in files)


def _import_name(file: Path) -> tuple[str, Path]:
    """Return a file's dotted module name, and the folder that it can be imported from."""
    if not file.is_file():
        raise Fatal(f"{file} does not exist.")
    file = file.resolve()
    names, root = [] if file.stem == "__init__" else [file.stem], file.parent
    while (root / "__init__.py").is_file():
        names, root = [root.name, *names], root.parent
    for name in names:
        if not name.isidentifier() or keyword.iskeyword(name):
            raise Fatal(
                f"Stubs cannot import {file.name}: {name!r} is not a Python name. Rename it."
            )
    return ".".join(names), root


def _import(name: str, target: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise Fatal(f"{target} is neither a file nor a module that can be imported.") from None
        place, text = _failure(error, target)
        raise Fatal(
            f"{place}: importing {name} failed with {type(error).__name__}: {text}\n"
            f"Generating imports the module. {_remedy(text)}"
        ) from None


def _failure(error: BaseException, target: str) -> tuple[str, str]:
    """Return the last line of the user's code in an error's traceback, and the error's text."""
    if isinstance(error, SyntaxError) and error.filename and Path(error.filename).is_file():
        return f"{error.filename}:{error.lineno}", error.msg
    frames = traceback.extract_tb(error.__traceback__)[1:]
    frames = [frame for frame in frames if not frame.filename.startswith("<")]
    own = [frame for frame in frames if not is_library(Path(frame.filename))]
    own = own or [frame for frame in frames if frame.name == "<module>"]
    return f"{own[-1].filename}:{own[-1].lineno}" if own else target, str(error)


def _remedy(text: str) -> str:
    if "relative import" in text:
        return "Give its package folders an __init__.py, or name it as a module, as in app.tools."
    return (
        "Make it importable in this environment, and keep work that needs a live service out of "
        "its top level."
    )


@dataclass(frozen=True)
class Member:
    """A `function` or a `Class.method` that a source offers as a tool."""

    name: str
    place: Place
    replaced_by: str = ""  # The class of the object that a decorator put in the function's place.


def members_of(module: ModuleType, class_name: str) -> list[Member]:
    statements = _statements(module)
    owner = _class(module, class_name) if class_name else module
    file = getattr(module, "__file__", None) or module.__name__
    prefix = f"{class_name}." if class_name else ""
    # Without `__all__`, what a module only imports is not one of its tools.
    is_offered = bool(class_name) or hasattr(module, "__all__")
    members = []
    for short in _method_names(owner) if isinstance(owner, type) else _public_names(module):
        name, thing = prefix + short, getattr(owner, short, None)
        statement = statements.get(name)
        is_def = isinstance(statement, _DEFS)
        is_decorated = is_def and hasattr(owner, short) and vars(statement)["decorator_list"]
        place = Place(file, f":{statement.lineno}" if statement else "")
        if inner := _def_of(thing):
            if not is_def:
                place = Place(inner.__code__.co_filename, f":{inner.__code__.co_firstlineno}")
            # A decorator without `functools.wraps` gives the function the decorator's module.
            if is_offered or is_def or inner.__module__ == module.__name__:
                members.append(Member(name, place))
        elif (is_decorated and not _is_property(thing)) or (
            _is_tool_object(thing) and (is_offered or statement)
        ):
            members.append(Member(name, place, type(thing).__name__))
    return members


def _public_names(module: ModuleType) -> list[str]:
    public = [name for name in vars(module) if not name.startswith("_")]
    return list(dict.fromkeys(getattr(module, "__all__", public)))


def _is_tool_object(thing: Any) -> bool:
    """Say whether an object is a framework's tool, such as a `StructuredTool`."""
    return any(base.__name__.endswith("Tool") for base in type(thing).__mro__)


def _is_property(thing: Any) -> bool:
    return "property" in type(thing).__name__.lower() or inspect.isdatadescriptor(thing)


def _class(module: ModuleType, class_name: str) -> type:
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
    return owner


def _method_names(owner: type) -> list[str]:
    package = owner.__module__.partition(".")[0]
    # Methods inherited from a library, such as pydantic's model_dump, are not tools.
    bases = [
        base
        for base in owner.__mro__
        if base.__module__.partition(".")[0] == package or not _is_from_library(base)
    ]
    return list(dict.fromkeys(name for base in bases for name in vars(base) if name[0] != "_"))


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


def _statements(module: ModuleType) -> dict[str, ast.stmt]:
    """Return the `def` or the assignment of each `name` and `Class.name` in a module's file."""
    try:
        tree = ast.parse(Path(module.__file__ or "").read_bytes())
    except (AttributeError, OSError, SyntaxError, ValueError):  # It has no source.
        return {}
    # In `f = decorate(f)`, the `def` wins.
    return dict(sorted(_bindings(tree, ""), key=lambda binding: isinstance(binding[1], _DEFS)))


def _bindings(parent: ast.AST, prefix: str) -> Iterator[tuple[str, ast.stmt]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, _DEFS):
            yield prefix + node.name, node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from ((prefix + ast.unparse(target), node) for target in targets)
        elif isinstance(node, ast.ClassDef):
            yield from _bindings(node, f"{prefix}{node.name}.")
        else:  # Such as `if` or `try`.
            yield from _bindings(node, prefix)
