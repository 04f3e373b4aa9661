"""The formats, the exit status and the errors of `diff`."""

import json
import shutil

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from tests.pipeline.support import changes_of, diff_of, getting, query
from tests.support import toolcast
from toolcast_gen.cli import main

BEFORE = getting(query("q"))
AFTER = {
    "breaking": getting(query("q", required=True)),
    "risky": getting(query("q"), summary="Find."),
    "compatible": getting(query("q"), query("page")),
}


def test_json_has_exactly_the_documented_keys(tmp_path):
    done = diff_of(tmp_path, BEFORE, AFTER["breaking"], "--format", "json")
    change = {"tool": "find", "level": "breaking", "rule": "argument-now-required", "path": "q"}
    assert json.loads(done.output) == {"changes": [change | {"message": "`q` is now required."}]}


def test_text_shows_the_change_in_size_and_is_colored_only_at_a_terminal(generate):
    old, new = generate(BEFORE), generate(AFTER["compatible"])
    sizes = [len(json.dumps(p.definitions["find"], separators=",:")) for p in (old, new)]
    arguments = ["diff", str(old.folder), str(new.folder)]
    printed = toolcast(*arguments).output
    assert f"(+{sizes[1] - sizes[0]} bytes, about +" in printed
    assert "\x1b" not in printed
    assert "\x1b[32mcompatible" in CliRunner().invoke(main, arguments, color=True).output


@pytest.mark.parametrize(
    ("level", "statuses"),
    [("breaking", [0, 1, 1, 1]), ("risky", [0, 0, 1, 1]), ("compatible", [0, 0, 0, 1])],
)
def test_fail_on(generate, level, statuses):
    old, new = generate(BEFORE).folder, generate(AFTER[level]).folder
    gates = [[], *(["--fail-on", gate] for gate in AFTER)]
    assert [toolcast("diff", old, new, *gate).exit_code for gate in gates] == statuses
    assert toolcast("diff", new, new, "--fail-on", "compatible").exit_code == 0


@pytest.mark.parametrize(
    "name",
    [
        "<img src=x> [link](x) **bold** @someone #1 | &amp;",
        "` *a* `` *b* ```",
        "`" * 200,
        "a\n\n# Heading\r- item\x1b[2J\u202e",
        "ends with \\",
    ],
)
def test_a_documents_text_is_never_read_as_markdown(tmp_path, name):
    after = getting(query("q", {"type": "string", "default": name}), query(name))
    printed = diff_of(tmp_path, BEFORE, after, "--format", "markdown").output
    blocks = MarkdownIt("gfm-like", {"linkify": False}).parse(printed)
    items = [block.children for block in blocks if block.type == "inline" and block.level > 1]
    ours = [[part.content for part in item if part.type != "code_inline"] for item in items]
    assert ours == [
        [": The default of ", " changed from none to ", ". (default-changed)"],
        [": ", " is new, and optional. (argument-added)"],
    ]
    assert printed.replace("\n", "").isprintable()


def test_backticks_are_shown_as_written(tmp_path):
    (change,) = changes_of(tmp_path, getting(summary="Use 'a'."), getting(summary="Use `a`."))
    assert change["message"].endswith("from `Use 'a'.` to `` Use `a`. ``.")


def test_an_empty_old_folder_counts_as_all_added(generate, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "[tool-added]" in toolcast("diff", tmp_path / "empty", generate(BEFORE).folder).output


def test_generated_code_is_never_run(generate):
    folder = generate(BEFORE).folder
    for file in folder.glob("*.py"):
        file.write_text("raise SystemExit(9)")
    assert "No change for the model." in toolcast("diff", folder, folder).output


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (shutil.rmtree, "does not exist"),
        (lambda old: (old / "manifest.json").unlink(), "is not a folder that"),
        (lambda old: (old / "manifest.json").write_text("<<<<<<< ours"), "is damaged"),
        (lambda old: (old / "manifest.json").write_text("{}"), "'format' is missing"),
        (lambda old: (old / "manifest.json").write_text('{"format": 99}'), "Upgrade toolcast"),
        (lambda old: (old / "responses.json").write_text("[]"), "list different tools"),
        (lambda old: (old / "responses.json").unlink(), "is damaged"),
    ],
)
def test_a_folder_that_cannot_be_compared(generate, damage, said):
    old = generate(BEFORE).folder
    damage(old)
    done = toolcast("diff", old, generate(BEFORE).folder)
    assert done.exit_code == 2
    assert said in done.stderr and old.name in done.stderr


@pytest.mark.parametrize("arguments", [[], ["a"], ["a", "b", "c"]])
def test_it_needs_two_folders_or_a_base(arguments):
    done = toolcast("diff", *arguments)
    assert done.exit_code == 2
    assert "--base GIT_REF" in done.stderr
