"""Imports the module that a source names, which runs its top-level code."""

import importlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType

from toolcast_gen.diagnostics import Fatal


@contextmanager
def imported(target: str, folder: Path) -> Iterator[ModuleType]:
    """Import a `.py` file or a module name. Afterwards the next source may reuse the name."""
    file = folder / target if target.endswith(".py") else None
    name, root = _import_name(file) if file else (target, folder.absolute())
    before, saved = set(sys.modules), (sys.path[:], sys.dont_write_bytecode)
    sys.path[:0] = [str(root), str(folder.absolute())]
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        with redirect_stdout(sys.stderr):  # What the module prints is not the command's output.
            module = _import(name, target, root)
        if file and not file.samefile(module.__file__ or root):
            raise Fatal(
                f"{file} would be imported as {name}, a name that is taken. Rename the file."
            )
        yield module
    finally:
        sys.path[:], sys.dont_write_bytecode = saved
        for added in set(sys.modules) - before:
            if added.partition(".")[0] == name.partition(".")[0]:
                del sys.modules[added]


def _import_name(file: Path) -> tuple[str, Path]:
    """Return the name that follows from a file's package folders, and the folder above them."""
    if not file.is_file():
        raise Fatal(f"{file} does not exist.")
    file = file.resolve()
    names, root = [] if file.stem == "__init__" else [file.stem], file.parent
    while (root / "__init__.py").is_file():
        names, root = [root.name, *names], root.parent
    if illegal := [name for name in names if not name.isidentifier()]:
        raise Fatal(
            f"Stubs cannot import {file.name}: {illegal[0]!r} is not a Python name. Rename it."
        )
    return ".".join(names), root


def _import(name: str, target: str, root: Path) -> ModuleType:
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise Fatal(f"{target} is neither a file nor a module that can be imported.") from None
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(root)]
        own = [frame for frame in own if "site-packages" not in frame.filename] or frames
        place, text = f"{own[-1].filename}:{own[-1].lineno}", str(error)
        if isinstance(error, SyntaxError):
            place, text = f"{error.filename}:{error.lineno}", error.msg
        raise Fatal(
            f"{place}: importing {name} failed with {type(error).__name__}: {text}\n"
            "Generating imports the module. Make it importable in this environment, and keep "
            "work that needs a live service out of its top level."
        ) from None
