"""Refuses an output folder in which a generated package would break other code."""

import sys
from pathlib import Path

from toolcast_gen.diagnostics import Fatal
from toolcast_gen.model import Source

_RESERVED_NAMES = {*sys.stdlib_module_names, "toolcast"}
_PROJECT_FILES = ("pyproject.toml", "setup.py")
_REMEDY = "Give the package a folder of its own, such as generated/api."


def check_output_folder(folder: Path, root: Path, sources: list[Source]) -> None:
    """Raise `Fatal` if the folder holds a source, or if its package would shadow a module.

    `root` is the configuration's folder, or the working folder when flags describe the toolset.
    """
    for source in sources:
        _check_against_source(folder, source)
    import_roots = [top for source in sources for top in _module_folders(source)[-1:]]
    if _is_import_root(folder, root, import_roots):
        raise Fatal(
            f"{folder} cannot be the output folder: Python imports from it, so a generated "
            f"types.py would shadow the standard library. {_REMEDY}"
        )
    # A symbolic link is imported by its own name, and its target by another.
    for path in (folder, folder.resolve()):
        if path.name in _RESERVED_NAMES and _is_import_root(path.parent, root, import_roots):
            raise Fatal(
                f"{folder} cannot be the output folder: it has the name of Python's module "
                f"{path.name}, and one would shadow the other. {_REMEDY}"
            )


def _check_against_source(folder: Path, source: Source) -> None:
    if source.file is None:
        return
    holders = [source.file.parent, source.file.resolve().parent, *_module_folders(source)[:-1]]
    if any(_same(folder, holder) for holder in holders):
        raise Fatal(
            f"{folder} cannot be the output folder: it holds the source, {source.file.name}, "
            f"which generated files could overwrite. {_REMEDY}"
        )
    if source.module and _same(folder, source.file.with_suffix("")):
        raise Fatal(
            f"{folder} cannot be the output folder: Python would import it in place of the "
            f"source, {source.file.name}. {_REMEDY}"
        )


def _module_folders(source: Source) -> list[Path]:
    """Return the package folders around a Python source, then the folder it is imported from."""
    if not (source.file and source.module):
        return []
    depth = source.module.count(".") + (source.file.stem == "__init__")
    return list(source.file.absolute().parents[: depth + 1])


def _is_import_root(folder: Path, root: Path, known: list[Path]) -> bool:
    """Say whether Python is likely to look for top-level modules in a folder."""
    folder = folder.resolve()
    if any((folder / name).is_file() for name in _PROJECT_FILES):
        return True
    # `python -m` puts the working folder on the path, even when it is the output folder itself.
    on_path = [Path(entry) for entry in sys.path if not _same(Path(entry), Path())]
    if any(_same(folder, other) for other in (*known, *on_path)):
        return True
    is_subpackage = (folder.parent / "__init__.py").is_file()
    is_src_layout = _same(folder, root / "src") and not (folder / "__init__.py").is_file()
    return (_same(folder, root) and not is_subpackage) or is_src_layout


def _same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)  # Also right on a file system that ignores case.
    return first.resolve() == second.resolve()
