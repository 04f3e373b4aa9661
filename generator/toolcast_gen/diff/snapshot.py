"""Reads a generated package's JSON files from a folder or from git, without running its code."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from toolcast.errors import SetupError
from toolcast.package.manifest import read_manifest
from toolcast.package.model import ToolSpec
from toolcast.package.replies import REPLIES_FILE, Replies
from toolcast.package.routes import SecurityScheme
from toolcast.schema.view import Schema
from toolcast_gen.diff.git import Commit
from toolcast_gen.model.diagnostics import Fatal


@dataclass(frozen=True, eq=False)
class ToolVersion:
    """One tool, as one version of a package has it."""

    spec: ToolSpec
    definition: Schema  # What the model is given, in the Responses format.
    schemes: Mapping[str, SecurityScheme]
    replies: Replies


Snapshot = list[ToolVersion]  # The tools of one package. Empty if the package does not exist.


def from_folder(folder: Path, *, may_be_empty: bool = False) -> Snapshot:
    """Read the package in a folder, or raise `Fatal`."""
    if not folder.exists():
        raise Fatal(f"{folder} does not exist. Run `toolcast generate` first.")
    if may_be_empty and folder.is_dir() and not any(folder.iterdir()):
        return []
    if not (folder / "manifest.json").is_file():
        raise Fatal(f"{folder} is not a folder that `toolcast generate` wrote.")
    return _snapshot(
        str(folder), lambda name: (folder / name).read_bytes(), Replies.in_folder(folder)
    )


def from_commit(commit: Commit, folder: Path) -> Snapshot:
    """Read the package that a folder held in a commit. It has no tools if there was none."""
    if not commit.covers(folder):
        raise Fatal(f"Cannot read {folder} at {commit.reference}: it is outside the repository.")
    if commit.read(folder / "manifest.json") is None:
        return []
    label = f"{folder} at {commit.reference}"
    replies = Replies(lambda: commit.read(folder / REPLIES_FILE))
    return _snapshot(label, lambda name: commit.read(folder / name) or b"[]", replies)


def _snapshot(label: str, read: Callable[[str], bytes], replies: Replies) -> Snapshot:
    try:
        package = read_manifest(json.loads(read("manifest.json")))
        definitions = {tool["name"]: tool for tool in json.loads(read("responses.json"))}
        if definitions.keys() != {tool.name for tool in package.tools}:
            raise ValueError("its files list different tools")
        return [
            ToolVersion(tool, definitions[tool.name], package.schemes, replies)
            for tool in package.tools
        ]
    except SetupError as error:
        raise Fatal(f"{label}: {error}") from None
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise Fatal(f"{label} is damaged: {cause}. Generate it again.") from None
