"""Reads files as they are in a git commit."""

import os
import subprocess
from pathlib import Path

from toolcast_gen.model.diagnostics import Fatal

_UNKNOWN_COMMIT = "git knows no such commit. In a shallow clone, fetch it first."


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
