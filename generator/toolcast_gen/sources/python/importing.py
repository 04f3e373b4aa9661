"""Imports the module that a source names, which runs its top-level code."""

import importlib
import keyword
import sys
import sysconfig
import traceback
import typing
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType

from toolcast_gen.model.diagnostics import Fatal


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
