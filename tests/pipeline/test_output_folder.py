"""The output folders that `generate` refuses, and similar ones that it must accept."""

import sys
from pathlib import Path

import pytest

from tests.pipeline.support import CONFIGURATION, contents, getting
from tests.support import toolcast, write_source

FUNCTIONS = 'def add(a: int) -> int:\n    """Add."""\n    return a\n'


@pytest.fixture(autouse=True)
def layout(project):
    write_source(project, getting(), "specs/api.json")
    for name in ("billing.py", "app/tools.py", "lib/helpers.py", "space/inner/tools.py"):
        write_source(project, FUNCTIONS, name)
    write_source(project, "", "app/__init__.py")
    (project / "here").symlink_to(".")
    (project / "linked_specs").symlink_to("specs")
    (project / "linked.json").symlink_to("specs/api.json")


def refusal(project, *arguments):
    before = contents(project)
    done = toolcast("generate", *arguments)
    assert (done.exit_code, contents(project)) == (2, before), done.output
    return done.stderr


@pytest.mark.parametrize(
    ("source", "output", "cause"),
    [
        ("specs/api.json", ".", "shadow the standard library"),
        ("specs/api.json", "here", "shadow the standard library"),
        ("specs/api.json", "missing/..", "shadow the standard library"),
        ("specs/api.json", "src", "shadow the standard library"),
        ("specs/api.json", "json", "module json"),
        ("specs/api.json", "here/email/", "module email"),
        ("specs/api.json", "src/calendar", "module calendar"),
        ("specs/api.json", "toolcast", "module toolcast"),
        ("lib/helpers.py", "lib/json", "module json"),
        ("specs/api.json", "specs", "holds the source"),
        ("specs/api.json", "linked_specs", "holds the source"),
        ("linked.json", "specs", "holds the source"),
        ("app.tools", "app", "holds the source"),
        ("lib/helpers.py", "lib", "holds the source"),
        ("space.inner.tools", "space", "holds the source"),
        ("billing.py", "billing", "in place of the source"),
        ("app.tools", "app/tools", "in place of the source"),
    ],
)
def test_a_harmful_folder_is_refused(project, source, output, cause):
    assert cause in refusal(project, source, "-o", output)


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("api.json", "api"),
        ("api.json", "generated/email"),
        ("api.json", "app/calendar"),
        ("api.json", "src/api_tools"),
        ("specs/api.json", "specs/generated"),
        ("app.tools", "app/generated"),
        ("billing.py", "generated/billing"),
    ],
)
def test_a_harmless_folder_is_accepted(source, output):
    assert toolcast("generate", source, "-o", output).exit_code == 0
    assert toolcast("check", source, "-o", output).exit_code == 0


def test_the_configurations_folder_is_refused_from_anywhere(project, monkeypatch):
    Path("toolcast.toml").write_text('[[toolsets]]\nsource = "specs/api.json"\noutput = "."')
    monkeypatch.chdir("lib")
    assert "shadow the standard library" in refusal(project)


def test_a_folder_on_the_import_path_is_refused(project, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(project / "lib")])
    assert "shadow the standard library" in refusal(project, "api.json", "-o", "lib")


def test_another_toolsets_source_is_protected(project):
    first = CONFIGURATION.replace("generated/api", "specs")
    Path("toolcast.toml").write_text(first + CONFIGURATION.replace("api.json", "specs/api.json"))
    assert "holds the source" in refusal(project)


def test_the_command_may_run_from_inside_the_package(monkeypatch):
    toolcast("generate")
    toolcast("generate", "api.json", "-o", "app/api")
    monkeypatch.chdir("generated/api")
    assert toolcast("generate").exit_code == 0
    monkeypatch.chdir("../../app/api")
    assert toolcast("generate", "../../api.json", "-o", ".").exit_code == 0
