"""The pre-commit hooks under real pre-commit, and the example workflow under actionlint."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.http.loopback import Server
from tests.pipeline.support import CONFIGURATION, commit, getting, git, query
from tests.support import ROOT, toolcast, write_source

WORKFLOW = ROOT / "examples" / "github-workflow.yml"
UPDATE_WORKFLOW = ROOT / "examples" / "github-update-workflow.yml"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """The working folder: a user's repository whose committed output is current."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "PYTHONPATH"))]:
        monkeypatch.delenv(name)
    folder = tmp_path / "project"
    write_source(folder, getting(query("assignee")))
    monkeypatch.chdir(folder)
    Path("toolcast.toml").write_text(CONFIGURATION)
    toolcast("generate")
    git("init", "--quiet", "--initial-branch=main")
    commit()
    return folder


def run(*command, cwd=None, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, cwd=cwd, env=environment, text=True, **streams)


def test_the_hooks(repository, tmp_path):
    def hook(name):
        git("add", ".")
        places = {"PRE_COMMIT_HOME": tmp_path / "home", "PIP_CONSTRAINT": ROOT / "constraints.txt"}
        return run(sys.executable, "-m", "pre_commit", "run", name, **places)

    hooks = [{"id": "toolcast-check"}, {"id": "toolcast-generate"}]
    revision = git("rev-parse", "HEAD", cwd=ROOT).strip()
    configuration = {"repos": [{"repo": str(ROOT), "rev": revision, "hooks": hooks}]}
    Path(".pre-commit-config.yaml").write_text(yaml.safe_dump(configuration))
    write_source(repository, getting(query("assignee", required=True)))

    stale = hook("toolcast-check")
    assert stale.returncode == 1
    assert "stale or edited: generated/api/responses.json" in stale.stdout, stale.stdout

    assert "files were modified by this hook" in hook("toolcast-generate").stdout
    assert hook("toolcast-check").returncode == 0


@pytest.fixture
def actionlint(tmp_path):
    if found := shutil.which("actionlint"):
        return found
    if not shutil.which("micromamba"):
        pytest.skip("Neither actionlint nor micromamba, which would install it, is on PATH.")
    prefix = tmp_path / "actionlint"
    done = run("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "actionlint")
    if done.returncode:
        pytest.skip(f"micromamba could not install actionlint: {done.stdout[-300:]}")
    return prefix / "bin" / "actionlint"


def test_actionlint_accepts_the_workflows(actionlint):
    done = run(actionlint, WORKFLOW, UPDATE_WORKFLOW)
    assert done.returncode == 0, done.stdout


def test_the_workflows_commands_on_a_pull_request(repository, tmp_path):
    git("switch", "--quiet", "--create", "change")
    write_source(repository, getting(query("assignee", required=True)))
    toolcast("generate")
    commit()
    git("switch", "--quiet", "main")
    git("merge", "--quiet", "--no-ff", "--no-edit", "change")

    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["tools"]["steps"]
    runner, summary = tmp_path / "runner", tmp_path / "summary.md"
    git(
        "clone",
        "--quiet",
        f"--depth={steps[0]['with']['fetch-depth']}",
        repository.as_uri(),
        runner,
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for script in [step["run"] for step in steps if step.get("run", "").startswith("toolcast")]:
        done = run("sh", "-ec", script, cwd=runner, PATH=path, GITHUB_STEP_SUMMARY=summary)
        assert done.returncode == 0, done.stdout
    assert "- `find`: `assignee` is now required." in summary.read_text()


def test_the_update_workflow_opens_a_pull_request_only_for_a_change(repository, tmp_path):
    # This stands in for GitHub's command. No pull request is open, and it keeps a new one's body.
    gh, body = tmp_path / "bin" / "gh", tmp_path / "body.md"
    gh.parent.mkdir()
    gh.write_text(f'#!/bin/sh\n[ "$2" != create ] || cp "$RUNNER_TEMP/body.md" {body}\n')
    gh.chmod(0o755)
    path = os.pathsep.join([str(gh.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    (tmp_path / "temp").mkdir()
    git("init", "--quiet", "--bare", tmp_path / "origin")
    git("remote", "add", "origin", tmp_path / "origin")
    steps = yaml.safe_load(UPDATE_WORKFLOW.read_text())["jobs"]["update"]["steps"]
    scripts = [step["run"] for step in steps if not step.get("run", "pip").startswith("pip")]
    with Server() as vendor:
        Path("toolcast.toml").write_text(f'{CONFIGURATION}url = "{vendor.url}/api.json"\n')
        commit()
        vendor.reply(200, Path("api.json").read_bytes())
        vendor.reply(200, json.dumps(getting(query("assignee", required=True))).encode())
        for has_changed in (False, True):
            for script in scripts:
                done = run("sh", "-ec", script, PATH=path, RUNNER_TEMP=tmp_path / "temp")
                assert done.returncode == 0, done.stdout
            assert body.exists() == has_changed
    assert "- `find`: `assignee` is now required." in body.read_text()
    pushed = git("show", "--name-only", "update-tools", cwd=tmp_path / "origin")
    assert "api.json" in pushed and "generated/api/responses.json" in pushed
