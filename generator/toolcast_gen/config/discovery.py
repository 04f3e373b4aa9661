"""Finds the nearest configuration file and reads the toolsets that it lists."""

import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from toolcast_gen.config.settings import Settings, nearest, settings_from
from toolcast_gen.model.diagnostics import Fatal


class NoToolsets(Fatal):
    """There is no configuration, or it lists no toolsets."""


def output_folder(root: Path, settings: Settings) -> Path:
    """Return a toolset's output folder relative to the working folder."""
    folder = root / settings.output
    return folder if root == Path() else Path(os.path.relpath(folder))


def _from_disk(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def configured_toolsets(
    read: Callable[[Path], bytes | None] = _from_disk,
) -> tuple[Path, list[Settings]]:
    """Search from the working folder upwards. Return the configuration's folder and toolsets.

    `read` returns a file's content, or None if there is no such file.
    """
    for folder in (Path.cwd(), *Path.cwd().parents):
        folder = Path(os.path.relpath(folder))
        for file in (folder / "toolcast.toml", folder / "pyproject.toml"):
            if (data := read(file)) is not None and (table := _table(data, file)) is not None:
                return folder, _toolsets(table, file)
    raise NoToolsets(
        "No toolset is configured in a toolcast.toml or a pyproject.toml here or above. "
        "Add one, or name a source: toolcast generate openapi.yaml -o generated/api"
    )


def _table(data: bytes, file: Path) -> Any:
    """Return toolcast's table in a TOML file, or None if the file has none."""
    try:
        content = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Fatal(f"{file} is not UTF-8 text, which TOML requires.") from None
    except tomllib.TOMLDecodeError as error:
        raise Fatal(f"{file} is not valid TOML: {error}.") from None
    tools = content.get("tool")
    nested = tools.get("toolcast") if isinstance(tools, dict) else None
    return content if nested is None and file.name == "toolcast.toml" else nested


def _toolsets(table: Any, file: Path) -> list[Settings]:
    header = "[[toolsets]]" if file.name == "toolcast.toml" else "[[tool.toolcast.toolsets]]"
    advice = f"Write each toolset under {header}, with a source and an output."
    table = table if isinstance(table, dict) else {}
    for key in table:
        if key != "toolsets":
            raise Fatal(f"{file}: unknown key {key!r}.{nearest(key, ['toolsets'])} {advice}")
    listed = table.get("toolsets")
    if not listed or not isinstance(listed, list) or not all(isinstance(t, dict) for t in listed):
        raise NoToolsets(f"{file} lists no toolsets. {advice}")
    found = [settings_from(t, f"{file}, toolset {n}") for n, t in enumerate(listed, start=1)]
    _require_separate_outputs(found, file)
    return found


def _require_separate_outputs(toolsets: list[Settings], file: Path) -> None:
    taken = set()
    for number, settings in enumerate(toolsets, start=1):
        folder = (file.parent / settings.output).resolve()
        if not settings.output or folder in taken:
            raise Fatal(f"{file}, toolset {number}: it needs an output folder of its own.")
        taken.add(folder)
