"""A file's content decides how it is read, and a refusal gives the cause and the line."""

import json

import pytest
import yaml

from tests.support import generate_into, posting, toolcast

FACE = "A face: \N{GRINNING FACE}"
SOURCE = posting({"properties": {"it": {"type": "string", "description": FACE}}})
INDENTED = json.dumps(SOURCE, indent="\t")


@pytest.mark.parametrize("name", ["api-docs", "api.txt", "api.yaml", "api.json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [INDENTED, yaml.dump(SOURCE).replace(r"\U0001F600", r"\ud83d\ude00")],
    ids=["json", "yaml"],
)
def test_the_name_of_a_file_does_not_matter(tmp_path, name, encoding, text):
    (tmp_path / name).write_text(text, encoding=encoding)
    package = generate_into(tmp_path, tmp_path / name)
    assert package.parameters()["properties"]["it"]["description"] == FACE


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{\n"openapi": "3.1.0"\n"paths": {}}', ":3:1: not valid JSON: Expecting ','"),
        (b'{\n// A comment\n"openapi": "3.1.0"}', ":2:1: not valid JSON"),
        (b'{"a": "\\ud83d\\ude00",\n"b": "cut', ":2:6: not valid JSON: Unterminated"),
        (b"{openapi: 3.1.0,\n paths: [}", ":2:10: not valid YAML"),
        (b"a: 1\nb: 'open\nc: 2\n", "while scanning a quoted scalar from line 2"),
        ("é: ü\nb:\n\tc: 1\n".encode(), ":3:1: not valid YAML: a tab cannot indent"),
        (b"```yaml\na: 1\n```\n", ":1:1: not valid YAML: '`' cannot start a value"),
        (b"a: 1\nb: caf\xe9\n", ":2: not UTF-8 text"),
        (b"\xef\xbb\xbfa: 1\n\nb: caf\xe9\n", ":3: not UTF-8 text"),
        (
            "a: é\nb: it\x1bs\n".encode(),
            ":2: cannot be read: YAML does not allow the character U+001B",
        ),
        (b"a: 1\n---\nb: 2\n", ":2: cannot be read: it holds several YAML documents"),
        (b"a:\n  {b}: 1\n  c: 2\n  d: 3\n", ":2: cannot be read: a key is not text"),
        (b'{"a": "[[",\n"b":' + b"[" * 300 + b"]" * 300 + b"}", ":2: cannot be read: it nests"),
        (b'{"a": 1,\n"b": ' + b"9" * 5000 + b"}", ":2: cannot be read: a number has over"),
        (b"a: 1\nb: " + b"9" * 5000, ":2: cannot be read: a number has over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause_and_the_line(tmp_path, content, message):
    (tmp_path / "api-docs").write_bytes(content)
    done = toolcast("list", tmp_path / "api-docs")
    assert done.exit_code == 2
    assert message in done.output


@pytest.mark.parametrize(("depth", "exit_code"), [(190, 0), (256, 0), (257, 2)])
def test_json_has_one_limit_on_nesting_whichever_parser_reads_it(tmp_path, depth, exit_code):
    nested = "[" * (depth - 1) + "]" * (depth - 1)
    (tmp_path / "api.json").write_text(f'{{"x-deep": {nested}, {json.dumps(SOURCE)[1:]}')
    assert toolcast("list", tmp_path / "api.json").exit_code == exit_code


def test_half_of_an_escaped_emoji_becomes_the_replacement_character(generate):
    source = posting({"properties": {"it": {"enum": ["cut \ud83d", r"\ud83d", FACE]}}})
    offered = generate(source).parameters()["properties"]["it"]["enum"]
    assert (offered[0], offered[2]) == ("cut \N{REPLACEMENT CHARACTER}", FACE)
    assert offered[1].endswith("ud83d")


def test_only_what_the_chosen_tools_reach_is_read(generate):
    source = posting({}, schemas={"Unused": {"$ref": "missing.json"}})
    source["paths"]["/things"]["put"] = {"operationId": "other"}
    source["paths"]["/things"]["post"]["requestBody"] = {"$ref": "missing.json"}
    assert "dangling-reference" in generate(source).printed
    assert "dangling-reference" not in generate(source, "--include", "other").printed


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ('"it\x80\x99s"', "it\x80\x99s"),
        ("|-\n  one\u2028two\x85three", "one\u2028two\x85three"),
        ("|-\n  \tone\n  two", "\tone\ntwo"),
    ],
)
def test_yaml_may_hold_pasted_characters(tmp_path, written, value):
    source = posting({"properties": {"it": {"enum": ["VALUE"]}}})
    text = yaml.dump(source).replace("VALUE", "*pasted")
    (tmp_path / "api.yaml").write_text(f"x-text: &pasted {written}\n{text}", encoding="utf-8")
    generate_into(tmp_path, tmp_path / "api.yaml").round_trip({"body": {"it": value}})


def test_a_number_that_yaml_gives_for_a_string_keeps_its_digits(generate):
    source = """
        openapi: 3.1.0
        paths:
          /a:
            get:
              operationId: send
              parameters:
                - {name: version, in: query, schema: {default: 1.10, type: string}}
                - {name: zip, in: query, example: 02134, schema: {type: string}}
                - {name: scale, in: query, schema: {type: number, default: 1.10}}
    """
    shown = generate(source, "--fail-on-warning").parameters()["properties"].values()
    notes = ['Default: "1.10".', 'Example: "02134".', "Default: 1.1."]
    assert [one["description"] for one in shown] == notes
