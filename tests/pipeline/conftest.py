"""A small configured project for these tests."""

import os

import pytest

from tests.pipeline.support import CONFIGURATION, getting, git, query
from tests.support import write_source


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder, with api.json and a toolcast.toml that builds generated/api from it."""
    monkeypatch.chdir(tmp_path)
    write_source(tmp_path, getting(query("assignee")))
    (tmp_path / "toolcast.toml").write_text(CONFIGURATION)
    return tmp_path


@pytest.fixture
def repository(project, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    git("init", "--quiet", "--initial-branch=main")
    return project
