"""A generated package as data, from a folder or from git. Its code is never imported."""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolcast.manifest import Entry, Scheme, require_format
from toolcast.schemas import Schema
from toolcast_gen.diagnostics import Fatal


@dataclass(frozen=True)
class Snapshot:
    """With no arguments, a package that does not exist."""

    entries: list[Entry] = field(default_factory=list)
    definitions: dict[str, Schema] = field(default_factory=dict)
    schemes: dict[str, Scheme] = field(default_factory=dict)
    tools: dict[str, Schema] = field(default_factory=dict)  # Strict definitions by name.


def from_folder(folder: Path, *, may_be_empty: bool = False) -> Snapshot:
    if may_be_empty and folder.is_dir() and not any(folder.iterdir()):
        return Snapshot()
    if not (folder / "manifest.json").is_file():
        raise Fatal(f"{folder} is not a generated package. Run `toolcast generate` first.")
    return _snapshot(str(folder), lambda name: (folder / name).read_bytes())


def from_git(reference: str, folder: Path) -> Snapshot:
    def git(*arguments: str) -> bytes:
        done = subprocess.run(["git", *arguments], capture_output=True, check=False)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip() or "git knows no such commit."
            raise Fatal(f"Cannot read {reference}: {cause} In CI, fetch the history first.")
        return done.stdout

    commit = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{reference}^{{commit}}")
    inside = Path(os.path.relpath(folder)).as_posix()
    tree = commit.decode().strip()
    if not git("ls-tree", "--name-only", tree, "--", f"{inside}/manifest.json"):
        return Snapshot()
    return _snapshot(
        f"{folder} at {reference}", lambda name: git("show", f"{tree}:./{inside}/{name}")
    )


def _snapshot(label: str, read: Callable[[str], bytes]) -> Snapshot:
    try:
        manifest: Any = json.loads(read("manifest.json"))
        require_format(manifest["format"])
        tools = {tool["name"]: tool for tool in json.loads(read("responses.json"))}
        if tools.keys() != {entry["name"] for entry in manifest["tools"]}:
            raise ValueError("its files list different tools")
        return Snapshot(manifest["tools"], manifest["definitions"], manifest["schemes"], tools)
    except (ValueError, KeyError, TypeError) as error:
        raise Fatal(f"{label} is damaged ({error}). Generate it again.") from None
