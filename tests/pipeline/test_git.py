"""A project in a real git repository."""

import json
import shutil

import pytest

from tests.pipeline.support import CONFIGURATION, commit, getting, git, query
from tests.support import HELPDESK, toolcast, write_source


def rules(*arguments):
    done = toolcast("diff", "--format", "json", *arguments)
    assert done.exit_code == 0, done.output
    return [change["rule"] for change in json.loads(done.stdout)["changes"]]


def test_generate_commit_check_and_diff_work_together(repository):
    toolcast("generate")
    commit()
    write_source(repository, getting(query("assignee", required=True)))
    stale = toolcast("check")
    assert stale.exit_code == 1
    assert "Run: toolcast generate\n" in stale.output

    assert toolcast("generate").exit_code == 0
    changed = toolcast("diff", "--base", "main", "--fail-on", "breaking")
    assert changed.exit_code == 1
    assert "`assignee` is now required." in changed.output

    commit()
    assert toolcast("check").exit_code == 0
    assert rules("--base", "main") == []
    assert rules("--base", "HEAD^") == ["argument-now-required"]
    assert git("status", "--porcelain") == ""


def test_output_that_is_absent_at_the_base_is_all_added(repository):
    commit()
    toolcast("generate")
    assert rules("--base", "HEAD") == ["tool-added"]


def test_diff_finds_the_output_from_any_folder_and_by_any_path(repository, monkeypatch):
    toolcast("generate")
    commit()
    write_source(repository, getting())
    toolcast("generate")
    (repository / "link").symlink_to("generated")
    (repository / "other").mkdir()
    for here in (".", "other", "generated", "generated/api"):
        monkeypatch.chdir(repository / here)
        for named in ([], [repository / "generated/api"], [repository / "link/api"]):
            assert rules("--base", "HEAD", *named) == ["argument-removed"]


@pytest.mark.parametrize("named", [[], ["generated/api"]])
@pytest.mark.parametrize("form", ["text", "markdown", "json"])
def test_stale_output_is_a_warning(repository, form, named):
    toolcast("generate")
    commit()
    arguments = ["diff", "--base", "HEAD", "--format", form, "--fail-on", "compatible", *named]
    assert "stale" not in toolcast(*arguments).output
    write_source(repository, getting())
    done = toolcast(*arguments)
    assert done.exit_code == 0
    assert "The output is stale" in (done.stderr if form == "json" else done.stdout)
    assert "No change for the model" not in done.output
    assert git("status", "--porcelain") == " M api.json\n"
    if form == "json":
        assert json.loads(done.stdout) == {"changes": []}


def test_a_source_that_cannot_be_read_does_not_stop_the_comparison(repository):
    commit()
    toolcast("generate")
    (repository / "api.json").unlink()
    done = toolcast("diff", "--base", "HEAD")
    assert done.exit_code == 0
    assert "may be stale" in done.stdout and "[tool-added]" in done.stdout


@pytest.mark.parametrize("folder_is_deleted", [False, True])
@pytest.mark.parametrize(("remaining", "removed"), [(CONFIGURATION, 1), ("", 2), (None, 2)])
def test_a_toolset_that_left_the_configuration(repository, remaining, removed, folder_is_deleted):
    configuration = repository / "toolcast.toml"
    configuration.write_text(CONFIGURATION + CONFIGURATION.replace("/api", "/second"))
    toolcast("generate")
    commit()
    configuration.unlink()
    if remaining is not None:
        configuration.write_text(remaining)
    if folder_is_deleted:
        shutil.rmtree("generated/second")
    assert rules("--base", "HEAD") == ["tool-removed"] * removed
    done = toolcast("diff", "--base", "HEAD", "--fail-on", "breaking")
    assert done.exit_code == 1
    assert "has left the configuration" in done.stdout


def test_a_toolset_is_followed_to_another_folder_and_configuration_file(repository):
    toolcast("generate")
    commit()
    (repository / "toolcast.toml").unlink()
    moved = CONFIGURATION.replace("toolsets", "tool.toolcast.toolsets").replace("/api", "/moved")
    (repository / "pyproject.toml").write_text(moved)
    write_source(repository, getting())
    toolcast("generate")
    assert rules("--base", "HEAD") == ["argument-removed"]


def test_an_enclosing_projects_toolsets_are_not_removed(repository, monkeypatch):
    toolcast("generate")
    commit()
    write_source(repository / "inner", getting())
    monkeypatch.chdir("inner")
    (repository / "inner/toolcast.toml").write_text(CONFIGURATION)
    toolcast("generate")
    assert rules("--base", "HEAD") == ["tool-added"]


def test_no_configuration_in_either_version(repository):
    (repository / "toolcast.toml").unlink()
    commit()
    done = toolcast("diff", "--base", "HEAD")
    assert done.exit_code == 2
    assert "No toolset is configured" in done.stderr


def test_an_unknown_base_is_an_error(repository):
    toolcast("generate")
    commit()
    for base in ("origin/main", "--help", ""):
        done = toolcast("diff", f"--base={base}")
        assert done.exit_code == 2
        assert "fetch it first" in done.stderr


def test_diff_outside_a_repository_is_an_error(repository, monkeypatch):
    toolcast("generate")
    shutil.rmtree(".git")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(repository.parent))
    monkeypatch.setenv("LC_ALL", "C")
    done = toolcast("diff", "--base", "main")
    assert done.exit_code == 2
    assert "not a git repository" in done.stderr


def test_github_collapses_every_file_but_the_definitions_and_stubs(repository):
    (repository / ".gitattributes").write_text("generated/** linguist-generated\n")
    toolcast("generate", HELPDESK, "-o", "generated/api")
    folder = repository / "generated/api"
    names = [file.name for file in folder.glob("[!.]*.*")]
    lines = git("check-attr", "linguist-generated", "--", *names, cwd=folder).splitlines()
    states = dict(line.split(": linguist-generated: ") for line in lines)
    shown = {"responses.json": "unset", "stubs.py": "unset"}
    assert states == dict.fromkeys(names, "set") | shown


def test_a_checkout_with_crlf_is_up_to_date(repository, monkeypatch):
    toolcast("generate")
    commit()
    git("clone", "--quiet", "--config", "core.autocrlf=true", ".", "clone")
    monkeypatch.chdir("clone")
    assert b"\r\n" in (repository / "clone/toolcast.toml").read_bytes()
    assert b"\r\n" not in (repository / "clone/generated/api/stubs.py").read_bytes()
    assert toolcast("check").exit_code == 0
