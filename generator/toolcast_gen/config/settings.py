"""The settings of one toolset, and the configuration file that lists several."""

import datetime
import math
import os
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from toolcast.jsontext import map_scalars
from toolcast.names import nearest
from toolcast_gen.diagnostics import Fatal

# TOML reads `lines.sku = 1` as `lines = {sku = 1}`.
DOTTED_KEY_HINT = " In TOML, a key with a dot needs quotes."


def _as_json(value: Any) -> Any:
    """Convert a TOML scalar to JSON, which has no dates or infinite numbers."""
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"JSON has no {value}")
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else value


_JsonValue = Annotated[Any, AfterValidator(lambda value: map_scalars(value, _as_json))]


class Settings(BaseModel):
    """The settings of one toolset. Most keys are also flags of the same name."""

    model_config = ConfigDict(
        extra="forbid", strict=True, alias_generator=lambda name: name.replace("_", "-")
    )

    source: str
    output: str = ""
    url: str = ""  # Only `update` reads it.
    calls: str = ""  # Only `diff` and `update` read it.
    overlay: list[str] = []
    include: list[str] = Field([], min_length=1)  # Leave it out to include every tool.
    exclude: list[str] = []
    read_only: bool = False
    no_deprecated: bool = False
    mark_read_only: list[str] = []
    names: Literal["id", "route", "summary"] = "id"
    prefix: str = ""
    rename: dict[str, str] = {}
    describe: dict[str, str] = {}
    keep: list[str] = []
    hide: list[str] = []
    pin: dict[str, _JsonValue] = {}
    drop: list[str] = []
    multi_segment: list[str] = []
    media_type: dict[str, str] = {}
    metadata: dict[str, dict[str, _JsonValue]] = {}
    fields: dict[str, list[str]] = {}
    result_types: bool = False
    compact: bool = False
    budget: int | None = Field(None, ge=1)
    profile: Literal["openai", "portable"] = "openai"
    validate_document: bool = Field(False, alias="validate")
    fail_on_warning: bool = False


def settings_from(values: dict[str, Any], where: str) -> Settings:
    """Validate settings, or raise `Fatal` with messages that start with `where`."""
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = (f"{where}: {_problem(details)}" for details in error.errors())
        raise Fatal("\n".join(problems)) from None


def _problem(details: Mapping[str, Any]) -> str:
    key = str(details["loc"][0])
    if details["type"] == "extra_forbidden":
        keys = [str(field.alias) for field in Settings.model_fields.values()]
        return f"unknown key {key!r}.{nearest(key, keys, most=1)}"
    if details["type"] == "too_short":
        return f"{key} is empty, so it would choose no tool. Leave it out to choose them all."
    if details["type"] == "missing":
        return f"{key} is missing."
    entries = [f"{step!r}: " for step in details["loc"][1:] if isinstance(step, str)]
    is_table = entries and isinstance(details["input"], dict) and details["input"]
    return f"{key}: {''.join(entries)}{details['msg']}.{DOTTED_KEY_HINT if is_table else ''}"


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
