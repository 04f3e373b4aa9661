"""The settings of one toolset, and the configuration file that lists toolsets."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from toolcast_gen.model.diagnostics import Fatal


class Settings(BaseModel):
    """Each key is also a flag of the same name."""

    model_config = ConfigDict(
        extra="forbid", strict=True, alias_generator=lambda name: name.replace("_", "-")
    )

    source: str
    output: str = ""
    include: list[str] = []
    exclude: list[str] = []
    read_only: bool = False
    no_deprecated: bool = False
    mark_read_only: list[str] = []
    prefix: str = ""
    rename: dict[str, str] = {}
    describe: dict[str, str] = {}
    hide: list[str] = []
    drop: list[str] = []
    multi_segment: list[str] = []
    media_type: dict[str, str] = {}
    compact: bool = False
    profile: Literal["openai", "portable"] = "openai"
    validate_document: bool = Field(False, alias="validate")
    fail_on_warning: bool = False


def nearest(name: str, known: Iterable[str], most: int = 3) -> str:
    """Return a sentence that suggests the nearest names, or nothing."""
    near = difflib.get_close_matches(name, list(known), n=most, cutoff=0.5)
    return f" Did you mean {' or '.join(near)}?" if near else ""


def settings_from(values: dict[str, Any], where: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = (f"{where}: {_problem(one)}" for one in error.errors())
        raise Fatal("\n".join(problems)) from None


def _problem(details: Mapping[str, Any]) -> str:
    key = str(details["loc"][0])
    if details["type"] == "extra_forbidden":
        keys = [str(field.alias) for field in Settings.model_fields.values()]
        return f"unknown key {key!r}.{nearest(key, keys, most=1)}"
    return f"{key} is missing." if details["type"] == "missing" else f"{key}: {details['msg']}."


def output_folder(root: Path, settings: Settings) -> Path:
    """Return a toolset's output folder as a path from the working folder."""
    folder = root / settings.output
    return folder if root == Path() else Path(os.path.relpath(folder))


def configured_toolsets() -> tuple[Path, list[Settings]]:
    """Return the folder of the nearest configuration at or above this one, and its toolsets."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        folder = Path(os.path.relpath(folder))
        for file in (folder / "toolcast.toml", folder / "pyproject.toml"):
            if file.is_file() and (table := _table(file)) is not None:
                return folder, _toolsets(table, file)
    raise Fatal(
        "No toolset is configured in a toolcast.toml or a pyproject.toml here or above. "
        "Add one, or name a source: toolcast generate openapi.yaml -o generated/api"
    )


def _table(file: Path) -> Any:
    try:
        content = tomllib.loads(file.read_text(encoding="utf-8-sig"))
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
        raise Fatal(f"{file} lists no toolsets. {advice}")
    found = [settings_from(t, f"{file}, toolset {n}") for n, t in enumerate(listed, start=1)]
    _require_own_outputs(found, file)
    return found


def _require_own_outputs(toolsets: list[Settings], file: Path) -> None:
    taken = set()
    for number, settings in enumerate(toolsets, start=1):
        folder = (file.parent / settings.output).resolve()
        if not settings.output or folder in taken:
            raise Fatal(f"{file}, toolset {number}: it needs an output folder of its own.")
        taken.add(folder)
