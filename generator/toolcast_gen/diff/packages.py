"""Reads one version of a package from a folder, from git or from memory. Its code is never run."""

import json
import os
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from toolcast.errors import SetupError
from toolcast.jsontext import dump
from toolcast.package.manifest import read_manifest
from toolcast.package.model import (
    REPLIES_FILE,
    HttpRoute,
    HttpToolSpec,
    Replies,
    SecurityScheme,
    ToolSpec,
)
from toolcast.schema.view import Schema, reachable
from toolcast_gen.diagnostics import Fatal

_UNKNOWN_COMMIT = "git knows no such commit. In a shallow clone, fetch it first."


@dataclass(frozen=True, eq=False)
class ToolVersion:
    """One tool, as one version of a package has it."""

    spec: ToolSpec
    definition: Schema  # What the model is given, in the Responses format.
    schemes: Mapping[str, SecurityScheme]
    format: int  # The package's. An older one does not record everything.

    @property
    def route(self) -> HttpRoute | None:
        return self.spec.route if isinstance(self.spec, HttpToolSpec) else None

    def has_same_calls(self, other: "ToolVersion") -> bool:
        """Say whether everything that turns arguments into a request is the same. This is quick."""
        return self._fingerprint == other._fingerprint

    @cached_property
    def _fingerprint(self) -> tuple[object, ...]:
        spec = self.spec
        schemas = [spec.schema, spec.source_schema]
        # As text, because order matters, and Python holds that True equals 1.
        text = dump(
            [self.definition["parameters"], schemas, reachable(schemas, spec.named_schemas)]
        )
        return text, spec.origin, self.route, spec.arguments, spec.supplied, spec.plan


@dataclass(frozen=True)
class PackageVersion:
    """One version of a package. It has no tools if the package does not exist."""

    tools: list[ToolVersion] = field(default_factory=list)
    replies: Replies | None = None  # None before format 3, which began to store them.


def from_folder(folder: Path, *, may_be_empty: bool = False) -> PackageVersion:
    """Read the package in a folder, or raise `Fatal`."""
    if not folder.exists():
        raise Fatal(f"{folder} does not exist. Run `toolcast generate` first.")
    if may_be_empty and folder.is_dir() and not any(folder.iterdir()):
        return PackageVersion()
    if not (folder / "manifest.json").is_file():
        raise Fatal(f"{folder} is not a folder that `toolcast generate` wrote.")
    files = {file.name: file for file in folder.iterdir()}
    return _read(str(folder), lambda name: files[name].read_bytes() if name in files else None)


def from_files(folder: Path, files: Mapping[str, str]) -> PackageVersion:
    """Read a package that has been generated and not yet written."""
    return _read(str(folder), files.get)


def from_commit(commit: "Commit", folder: Path) -> PackageVersion:
    """Read the package that a folder held in a commit."""
    if not commit.covers(folder):
        raise Fatal(f"Cannot read {folder} at {commit.reference}: it is outside the repository.")
    if commit.read(folder / "manifest.json") is None:
        return PackageVersion()
    return _read(f"{folder} at {commit.reference}", lambda name: commit.read(folder / name))


def _read(label: str, read: Callable[[str], str | bytes | None]) -> PackageVersion:
    try:
        manifest = json.loads(read("manifest.json") or "")
        package = read_manifest(manifest)
        definitions = {tool["name"]: tool for tool in json.loads(read("responses.json") or "[]")}
        if definitions.keys() != {tool.name for tool in package.tools}:
            raise ValueError("its files list different tools")
        tools = [
            ToolVersion(tool, definitions[tool.name], package.schemes, manifest["format"])
            for tool in package.tools
        ]
        if (shapes := read(REPLIES_FILE)) is None and manifest["format"] < 3:
            return PackageVersion(tools)
        replies = Replies(
            lambda: shapes.encode(errors="backslashreplace") if isinstance(shapes, str) else shapes
        )
        replies.of("")  # Reads the file now, so that an error names the package.
        return PackageVersion(tools, replies)
    except SetupError as error:
        raise Fatal(f"{label}: {error}") from None
    except (ValueError, KeyError, TypeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise Fatal(f"{label} is damaged: {cause}. Generate it again.") from None


class Commit:
    """A commit of the repository that holds the working folder. Raises Fatal if there is none."""

    def __init__(self, reference: str) -> None:
        self.reference = reference
        options = ("--verify", "--quiet", "--end-of-options")
        self._id = self._git("rev-parse", *options, f"{reference}^{{commit}}").decode().strip()
        self.top = Path(os.fsdecode(self._git("rev-parse", "--show-toplevel").rstrip(b"\r\n")))

    def covers(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.top.resolve())

    def read(self, file: Path) -> bytes | None:
        """Return a file's content, or None if the commit does not have it."""
        inside = Path(os.path.relpath(file.parent.resolve() / file.name)).as_posix()
        if not self.covers(file.parent) or not self._git("ls-tree", self._id, "--", inside):
            return None
        return self._git("cat-file", "blob", f"{self._id}:./{inside}")

    def _git(self, *arguments: str) -> bytes:
        done = subprocess.run(["git", *arguments], capture_output=True, check=False)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise Fatal(f"Cannot read {self.reference}: {cause or _UNKNOWN_COMMIT}")
        return done.stdout
