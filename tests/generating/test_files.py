"""Files as people really save them, and files that cannot be read."""

import json
import unicodedata

import pytest

from tests.support import HELPDESK, document, toolcast, write_source

ACCENTED = HELPDESK.read_text(encoding="utf-8").replace("Read one ticket.", "Lis un ticket réglé.")
AS_JSON = json.dumps(
    document({"/a": {"get": {"summary": "Réglé 🎫"}}}), indent=1, ensure_ascii=False
)
ALIAS_BOMB = "openapi: 3.1.0\na0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)
)


@pytest.mark.parametrize(
    ("name", "text"), [("api.yaml", ACCENTED), ("api.json", AS_JSON)], ids=["yaml", "json"]
)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("utf-16", "\r\n")]
)
def test_encodings_and_line_endings_give_the_same_tools(
    generate, tmp_path, name, text, encoding, newline
):
    saved = tmp_path / "saved" / name
    saved.parent.mkdir()
    saved.write_text(text, encoding=encoding, newline=newline)
    assert generate(saved).definitions == generate(text, name=name).definitions


def test_other_spellings_of_the_same_values_give_the_same_bytes(generate):
    respelled = unicodedata.normalize("NFD", ACCENTED).replace("default: 20", "default: 20.0")
    respelled = respelled.replace("maxLength: 120", "maxLength: 1.2e2")
    first, second = (generate(text).folder / "responses.json" for text in (ACCENTED, respelled))
    assert first.read_bytes() == second.read_bytes()


def test_yaml_scalars_follow_yaml_1_2_and_keys_are_strings(generate):
    package = generate("""
        openapi: 3.0.3
        x-shared: &text {type: string}
        paths:
          /lamps:
            post:
              operationId: send
              requestBody:
                required: true
                content:
                  application/json:
                    schema:
                      required: [on, 404, step, since]
                      properties:
                        on: {<<: *text, enum: [yes, off, True, 1.10, 007, 12:30]}
                        404: *text
                        step: {type: number, minimum: 1e-3, maximum: 0x10}
                        since: {enum: [2020-02-29]}
    """)
    assert package.parameters()["properties"] == {
        "on": {"type": "string", "enum": ["yes", "off", "True", "1.10", "007", "12:30"]},
        "404": {"type": "string"},
        "step": {"type": "number", "minimum": 0.001, "maximum": 16},
        "since": {"type": "string", "enum": ["2020-02-29"]},
    }


def test_references_are_relative_to_the_file_that_holds_them(generate, tmp_path):
    write_source(tmp_path, "post: {$ref: 'create.yaml'}", "paths/pets.yaml")
    operation = (
        "requestBody: {content: {application/json: {schema: {$ref: '../my%20types.json#/Pet'}}}}"
    )
    write_source(tmp_path, operation, "paths/create.yaml")
    pet = {"properties": {"tags": {"type": "array", "default": ["a"]}, "friend": {"$ref": "#/Pet"}}}
    write_source(tmp_path, {"Pet": pet}, "my types.json")
    package = generate(
        document({"/pets": {"$ref": "paths/pets.yaml"}, "/lost": {"$ref": "lost.yaml"}})
    )
    assert package.round_trip({"body": {"friend": {"tags": []}}}, "post_pets").content
    assert package.read("manifest.json")["skipped"][0]["source"] == "/lost"
    assert str(tmp_path) not in (package.folder / "manifest.json").read_text()


def test_the_extra_methods_of_openapi_3_2_become_tools(generate):
    item = {"query": {}, "additionalOperations": {"COPY": {}}}
    package = generate(document({"/a": item}, version="3.2.0"))
    assert [package.round_trip({}, name).method for name in package.definitions] == [
        "COPY",
        "QUERY",
    ]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("api.yaml", b"", "is empty"),
        ("api.yaml", b"# nothing\n", "not an OpenAPI document"),
        ("api.json", b'{"openapi": "3.1.0", "paths": {"/a', "api.json:1:32: not valid JSON"),
        ("api.yaml", b"openapi: 3.1.0\npaths: {a: [", "not valid YAML"),
        ("api.yaml", b"<html>Sign in</html>", "not an OpenAPI document"),
        ("api.json", b"[1]", "not an OpenAPI document"),
        ("api.yaml", b"openapi: 4.0.0", "reads 2.0 and 3.0 to 3.2"),
        ("api.yaml", b"openapi: 3.1.0\n---\nopenapi: 3.1.0", "several YAML documents"),
        ("api.yaml", b"openapi: 3.1.0\npaths: []", "gives no tools"),
        ("api.yaml", b"openapi: 3.1.0\na: &a [*a]", "inside what it refers to"),
        ("api.yaml", ACCENTED.encode("latin-1"), "not UTF-8"),
        ("api.json", '{"é": 1}'.encode("latin-1"), "not UTF-8"),
        ("api.json", b"[" * 200_000, "levels deep"),
        ("api.json", b"[" * 300 + b"]" * 300, "levels deep"),
        ("api.yaml", b"[" * 200_000, "levels deep"),
        ("api.yaml", b"- " * 300, "levels deep"),
        ("api.yaml", ALIAS_BOMB.encode(), "aliases expand"),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else "",
)
def test_unreadable_input_gets_one_message_and_leaves_the_output(
    generate, tmp_path, name, content, words
):
    folder = generate(HELPDESK).folder
    before = {path: path.read_bytes() for path in folder.iterdir()}
    (tmp_path / name).write_bytes(content)
    done = toolcast("generate", tmp_path / name, "-o", folder)
    assert (done.exit_code, len(done.output.splitlines())) == (2, 1)
    assert words in done.output
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_file_past_the_size_limit_is_not_read(tmp_path):
    with (tmp_path / "api.json").open("wb") as file:
        file.truncate(129 * 2**20)
    assert "over the limit of 128 MiB" in toolcast("list", tmp_path / "api.json").output


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("missing.yaml", "does not exist"),
        ("http://127.0.0.1:9/api.json", "Save the document"),
        ("./", "not a file"),
    ],
)
def test_a_source_that_is_not_a_file_is_an_error(tmp_path, source, words):
    done = toolcast("generate", source, "-o", tmp_path / "out")
    assert (done.exit_code, words in done.output, (tmp_path / "out").exists()) == (2, True, False)
