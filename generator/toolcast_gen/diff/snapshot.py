"""Reads a generated package's JSON files from a folder or from git, without running its code."""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolcast.errors import SetupError
from toolcast.json.schemas import Schema
from toolcast.package.manifest import Entry, Scheme, require_format
from toolcast_gen.model.diagnostics import Fatal

_UNKNOWN_COMMIT = "git knows no such commit. In a shallow clone, fetch it first."


@dataclass(frozen=True)
class Snapshot:
    """With no arguments, a package that does not exist."""

    entries: list[Entry] = field(default_factory=list)
    definitions: dict[str, Schema] = field(default_factory=dict)
    schemes: dict[str, Scheme] = field(default_factory=dict)
    tools: dict[str, Schema] = field(default_factory=dict)  # Strict definitions by name.


@dataclass(frozen=True)
class ToolVersion:
    """One tool, as one package has it."""

    entry: Entry
    package: Snapshot

    @property
    def definition(self) -> Schema:
        return self.package.tools[self.entry["name"]]


def from_folder(folder: Path, *, may_be_empty: bool = False) -> Snapshot:
    if not folder.exists():
        raise Fatal(f"{folder} does not exist. Run `toolcast generate` first.")
    if may_be_empty and folder.is_dir() and not any(folder.iterdir()):
        return Snapshot()
    if not (folder / "manifest.json").is_file():
        raise Fatal(f"{folder} is not a folder that `toolcast generate` wrote.")
    return _snapshot(str(folder), lambda name: (folder / name).read_bytes())


def from_git(reference: str, folder: Path) -> Snapshot:
    def git(*arguments: str) -> bytes:
        done = subprocess.run(["git", *arguments], capture_output=True, check=False)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise Fatal(f"Cannot read {folder} at {reference}: {cause or _UNKNOWN_COMMIT}")
        return done.stdout

    found = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{reference}^{{commit}}")
    commit = found.decode().strip()
    inside = Path(os.path.relpath(folder.resolve())).as_posix()
    if not git("ls-tree", "--name-only", commit, "--", f"{inside}/manifest.json"):
        return Snapshot()
    label = f"{folder} at {reference}"
    return _snapshot(label, lambda name: git("cat-file", "blob", f"{commit}:./{inside}/{name}"))


def _snapshot(label: str, read: Callable[[str], bytes]) -> Snapshot:
    try:
        manifest: Any = json.loads(read("manifest.json"))
        require_format(manifest["format"])
        tools = {tool["name"]: tool for tool in json.loads(read("responses.json"))}
        if tools.keys() != {entry["name"] for entry in manifest["tools"]}:
            raise ValueError("its files list different tools")
        return Snapshot(manifest["tools"], manifest["definitions"], manifest["schemes"], tools)
    except SetupError as error:
        raise Fatal(f"{label}: {error}") from None
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise Fatal(f"{label} is damaged: {cause}. Generate it again.") from None
