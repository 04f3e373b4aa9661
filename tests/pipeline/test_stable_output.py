"""The output depends on the source and the configuration alone."""

import ast
import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.pipeline.support import INTEGER, STRING, contents, operation, record, ref
from tests.support import ROOT, document, toolcast
from toolcast.errors import SetupError
from toolcast.package.manifest import FORMAT

SCHEMAS = {
    "Pet": record("name", name=STRING, owner=ref("Owner"), size=record(grams=INTEGER)),
    "Owner": record(pets={"type": "array", "items": ref("Pet")}, size=record(metres=INTEGER)),
    "Shop": record(size=record(rooms=INTEGER), kind=STRING | {"enum": ["big", "small"]}),
}


def post(name, **fields):
    body = {"content": {"application/json": {"schema": record(**fields)}}}
    return {"post": operation(name, requestBody=body)}


PATHS = {
    "/pets": post("add_pet", pet=ref("Pet"), extra=record(a=STRING)),
    "/owners": post("add_owner", owner={"allOf": [ref("Owner"), record(age=INTEGER)]}),
    "/notes": post("add_note", about={"oneOf": [ref("Pet"), record("b", b=STRING)]}),
}
CLASHING = {"/a": post("same", extra=record(a=STRING)), "/b": post("same", extra=record(b=STRING))}


def shop(paths):
    return document(paths, components={"schemas": SCHEMAS})


def test_the_committed_output_is_current(monkeypatch):
    monkeypatch.chdir(ROOT)
    done = toolcast("check")
    assert done.exit_code == 0, done.output


def test_hash_seeds_and_folders_do_not_matter(tmp_path):
    outputs = []
    for seed, here in enumerate([".", "specs"], start=1):
        project = tmp_path / f"project_{seed}"
        shutil.copytree(ROOT / "specs", project / "specs")
        shutil.copy(ROOT / "pyproject.toml", project)
        command = [sys.executable, "-P", "-m", "toolcast_gen", "generate"]
        environment = os.environ | {"PYTHONHASHSEED": str(seed)}
        subprocess.run(command, cwd=project / here, env=environment, check=True)
        outputs.append(contents(project / "generated"))
    assert outputs[0] == outputs[1]
    assert not any(tmp_path.name.encode() in (text or b"") for text in outputs[0].values())


def test_the_order_of_paths_does_not_matter(generate):
    paths = PATHS | CLASHING
    forward, backward = generate(shop(paths)), generate(shop(dict(reversed(paths.items()))))
    assert contents(forward.folder) == contents(backward.folder)


def test_earlier_output_does_not_matter(generate, tmp_path):
    reused = generate(shop(PATHS | CLASHING)).folder
    fresh = generate(shop({"/a": CLASHING["/a"]})).folder
    toolcast("generate", tmp_path / "api.json", "-o", reused)
    assert contents(reused) == contents(fresh)


def statements(package, name):
    text = (package.folder / name).read_text(encoding="utf-8")
    body = ast.parse(text).body
    return {ast.get_source_segment(text, s) for s in body if not isinstance(s, ast.ImportFrom)}


@pytest.mark.parametrize("name", ["aaa", "add_pet_extra", "zzz"])
def test_a_new_operation_changes_no_other_tool(generate, name):
    added = post(name, pet=ref("Pet"), shop=ref("Shop"), extra=record(c=INTEGER))
    before, after = generate(shop(PATHS)), generate(shop({"/new": added} | PATHS))
    assert before.definitions.items() <= after.definitions.items()
    for file in ("stubs.py", "types.py"):
        assert statements(before, file) <= statements(after, file)


def test_a_name_clash_is_reported(generate):
    assert "name-clash" in generate(shop(CLASHING)).printed


def test_a_package_in_a_newer_format_says_what_to_do(generate):
    package = generate(shop(PATHS))
    file = package.folder / "__init__.py"
    file.write_text(file.read_text().replace(f"require_format({FORMAT})", "require_format(99)"))
    with pytest.raises(SetupError, match=r"format 99.*Upgrade toolcast"):
        package.toolset()


@pytest.mark.parametrize("default", [0.5, 1e-5, 1.5e-7, 1e16, 10**30, "é\x7f\u2028\0", {}])
def test_json_files_are_written_as_the_standard_library_writes_them(generate, default):
    package = generate(document({"/a": post("send", value={"default": default})}))
    for name in ("responses.json", "manifest.json"):
        text = (package.folder / name).read_bytes().decode()
        assert text == json.dumps(json.loads(text), indent=2, ensure_ascii=False) + "\n"
