"""Installs the product twice, each time into a clean environment outside the checkout."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import ROOT

# These could lead Python back to the checkout, and a git hook's would misdirect pip's clone.
NOT_INHERITED = {"PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "GIT_DIR", "GIT_INDEX_FILE"}


def execute(*command, cwd):
    """Assert that a command succeeds, and return what it printed."""
    env = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


@dataclass
class Project:
    """A user's folder, and the environment that has toolcast."""

    folder: Path
    venv: Path

    def toolcast(self, *arguments):
        return execute(self.venv / "bin" / "toolcast", *arguments, cwd=self.folder)

    def python(self, *arguments):
        return execute(self.venv / "bin" / "python", *arguments, cwd=self.folder)


def wheel(folder, project=ROOT):
    """Built by way of the source distribution, so that a file which either lacks is missed."""
    execute(sys.executable, "-m", "build", "--outdir", folder, project, cwd=folder)
    [built] = folder.glob("*.whl")
    return built


def git_url(folder):
    """Holds only what is committed."""
    return f"git+{ROOT.resolve().as_uri()}"


@pytest.fixture(scope="session", params=[wheel, git_url])
def venv(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param.__name__)
    venv = folder / "venv"
    # Our own pip does the work, which is quicker and leaves only toolcast and what it declares.
    execute(sys.executable, "-m", "venv", "--without-pip", venv, cwd=folder)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python"]
    options = ["--no-compile", "--constraint", ROOT / "constraints.txt"]
    execute(*pip, "install", *options, request.param(folder), cwd=folder)
    return venv


@pytest.fixture
def project(venv, tmp_path):
    return Project(tmp_path, venv)
