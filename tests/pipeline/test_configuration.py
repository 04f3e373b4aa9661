"""Finding and reading toolcast.toml and pyproject.toml."""

import pytest

from tests.pipeline.support import CONFIGURATION, contents
from tests.support import toolcast

IN_PYPROJECT = CONFIGURATION.replace("toolsets", "tool.toolcast.toolsets")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("toolcast.toml", CONFIGURATION),
        ("toolcast.toml", IN_PYPROJECT),
        ("pyproject.toml", f'[project]\nname = "app"\n{IN_PYPROJECT}'),
        ("toolcast.toml", "\ufeff" + CONFIGURATION.replace("\n", "\r\n")),
    ],
)
def test_either_file_is_found_from_a_subfolder(project, monkeypatch, name, text):
    (project / "toolcast.toml").unlink()
    (project / name).write_bytes(text.encode())
    inner = project / "libraries" / "inner"
    inner.mkdir(parents=True)
    (inner / "pyproject.toml").write_text("[tool.other]\n")
    monkeypatch.chdir(inner)
    assert "api.json -> ../../generated/api: 1 tool" in toolcast("generate").output
    monkeypatch.chdir(project)
    assert toolcast("check").output == "generated/api is up to date.\n"


def test_every_toolset_is_built_with_its_own_options(project):
    second = CONFIGURATION.replace("generated/api", "other") + 'prefix = "my_"\nhide = ["assignee"]'
    (project / "toolcast.toml").write_text(CONFIGURATION + second)
    assert toolcast("generate").exit_code == 0
    assert toolcast("check", "api.json", "-o", "generated/api").exit_code == 0
    flags = ["--prefix", "my_", "--hide", "assignee"]
    assert toolcast("check", "api.json", "-o", "other", *flags).exit_code == 0


def test_toolcast_toml_wins_over_pyproject(project):
    (project / "pyproject.toml").write_text(IN_PYPROJECT.replace("generated/api", "other"))
    toolcast("generate")
    assert (project / "generated").exists() and not (project / "other").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONFIGURATION + "inclde = []", "toolset 1: unknown key 'inclde'. Did you mean include?"),
        (CONFIGURATION + "include = []", "include is empty"),
        (CONFIGURATION + "read_only = true", "Did you mean read-only?"),
        (CONFIGURATION + 'include = "find"', "include: Input should be a valid list."),
        (CONFIGURATION + 'fields = {find = "id"}', "fields: 'find': Input should be a valid list."),
        (CONFIGURATION + 'describe = {find.q = "Text"}', "a key with a dot needs quotes"),
        (CONFIGURATION + 'compact = "no"', "compact: Input should be a valid boolean."),
        (CONFIGURATION.replace("toolsets", "toolset"), "Did you mean toolsets?"),
        (CONFIGURATION.replace("[[toolsets]]", "[toolsets]"), "under [[toolsets]]"),
        (CONFIGURATION.replace("[[toolsets]]", ""), "under [[toolsets]]"),
        (CONFIGURATION + CONFIGURATION.replace("generated", "./generated"), "folder of its own"),
        ('[[toolsets]]\nsource = "api.json"', "needs an output folder"),
        ('[[toolsets]]\noutput = "out"', "source is missing."),
        ("", "lists no toolsets"),
        ("tool = 1", "unknown key 'tool'"),
        ("[[toolsets]\n", "is not valid TOML"),
        (CONFIGURATION.encode("utf-16"), "is not UTF-8"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(project, text, message):
    (project / "toolcast.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    before = contents(project)
    done = toolcast("generate")
    assert done.exit_code == 2
    assert message in done.stderr and "toolcast.toml" in done.stderr
    assert contents(project) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["generate"], "No toolset is configured"),
        (["check"], "No toolset is configured"),
        (["diff", "--base", "main"], "No toolset is configured"),
        (["generate", "api.json"], "-o DIR"),
        (["generate", "-o", "out"], "needs a SOURCE"),
    ],
)
def test_a_command_without_configuration_says_what_is_missing(project, arguments, message):
    (project / "toolcast.toml").unlink()
    done = toolcast(*arguments)
    assert done.exit_code == 2
    assert message in done.stderr
