"""The shapes of replies that a package stores, as the runtime reads them."""

import difflib
import json

import pytest

from tests.lowering.schemas import TEXT, obj, ref
from tests.support import document, generate_into, toolcast, write_source
from toolcast import SetupError
from toolcast.package.model import INCOMPLETE, REPLIES_FILE, Replies
from toolcast.schema.sketch import sketch
from toolcast.schema.view import choice_of, reachable

INTEGER = {"type": "integer", "format": "int64"}
USER = obj(["login"], login=TEXT, id=INTEGER, password={"type": "string", "writeOnly": True})


def listed(schema):
    return {"type": "array", "items": schema}


def replying(schemas=None, **replies):
    """A document with a POST for each reply's schema."""
    paths = {}
    for name, schema in replies.items():
        ok = {"content": {"application/json": {"schema": schema}}}
        paths[f"/{name}"] = {"post": {"operationId": name, "responses": {"201": ok}}}
    return document(paths, components={"schemas": schemas or {}})


def shown(package, name):
    replies = Replies.in_folder(package.folder)
    shape = replies.of(name)
    return shape and sketch(shape, replies.named_schemas, 10_000)


def reached(package, name):
    replies = Replies.in_folder(package.folder)
    return list(reachable(replies.of(name), replies.named_schemas).values())


def test_a_shape_has_fields_and_types_in_the_sources_order(generate):
    issue = obj(
        ["title"],
        title=TEXT,
        state={"enum": ["open", "closed"], "description": "Not stored."},
        code={"enum": [f"c{n}" for n in range(50)]},
        by=ref("User"),
        file={"type": "string", "format": "byte"},
        blob={"type": "string", "contentEncoding": "base64"},
        labels={"type": "object", "additionalProperties": TEXT},
        either={"oneOf": [TEXT, INTEGER]},
    )
    package = generate(replying({"User": USER}, label=listed(issue)))
    assert shown(package, "label") == (
        "[{title: string, state?: 'open'|'closed', code?: string, "
        "by?: {login: string, id?: integer}, file?: string(base64), blob?: string(base64), "
        "labels?: {<key>: string}, either?: string|integer}]"
    )
    assert "Not stored" not in (package.folder / REPLIES_FILE).read_text()


def test_null_is_kept_and_an_empty_success_adds_it(generate):
    source = replying(maybe={"type": ["string", "null"]}, always=TEXT, sometimes=TEXT)
    source["paths"]["/sometimes"]["post"]["responses"]["204"] = {"description": "Nothing."}
    replies = Replies.in_folder(generate(source).folder)
    names = ("maybe", "always", "sometimes")
    assert [choice_of(replies.of(name), {}).nullable for name in names] == [True, False, True]


def test_a_shared_shape_is_stored_once_with_or_without_a_name(generate):
    team = obj(slug=TEXT)
    source = replying({"User": USER}, a=ref("User"), b=listed(ref("User")), c=team, d=listed(team))
    stored = generate(source).read(REPLIES_FILE)
    assert [list(shape["properties"]) for shape in stored["definitions"].values()] == [
        ["slug"],
        ["login", "id"],
    ]


def test_a_shape_is_cut_to_the_chosen_fields_for_that_tool_alone(generate):
    by_name = {"type": "object", "additionalProperties": ref("User")}
    schemas = {"User": USER, "Issue": obj(id=INTEGER, body=TEXT, by=ref("User"), seen=by_name)}
    source = replying(schemas, few=listed(ref("Issue")), every=ref("Issue"))
    package = generate(source, "--fields", "few=id,by.login,seen.*.id")
    assert shown(package, "few") == (
        "[{id?: integer, by?: {login: string}, seen?: {<key>: {id?: integer}}}]"
    )
    assert "body?: string" in shown(package, "every")


def test_limits_are_marked_where_they_cut(generate):
    chain = {f"N{n}": obj(next=ref(f"N{n + 1}")) for n in range(30)} | {"N30": TEXT}
    wide = {"type": "object", "properties": {f"f{n}": TEXT for n in range(1_200)}}
    union = {"anyOf": [{"type": "array", "items": {"const": n}} for n in range(150)]}
    loop = {"Loop": obj(next=ref("Loop"))}
    source = replying(chain | loop, deep=ref("N0"), wide=wide, union=union, loop=ref("Loop"))
    package = generate(source)
    assert [INCOMPLETE in shape for shape in reached(package, "deep")] == [False] * 8 + [True]
    assert [(len(s["properties"]), INCOMPLETE in s) for s in reached(package, "wide")] == [
        (1_000, True)
    ]
    assert {INCOMPLETE: True} in Replies.in_folder(package.folder).of("union")["anyOf"]
    assert [INCOMPLETE in shape for shape in reached(package, "loop")] == [False]


def test_a_new_operation_only_adds_lines(generate):
    chain = {f"N{n}": obj(next=ref(f"N{n + 1}")) for n in range(30)} | {"N30": TEXT}
    before = {"a": ref("N0"), "z": obj(owner=obj(name=TEXT))}
    texts = [
        (generate(replying(chain, **replies)).folder / REPLIES_FILE).read_text().splitlines()
        for replies in (before, before | {"m": obj(owner=obj(id=TEXT), far=ref("N7"))})
    ]
    assert {line[0] for line in difflib.ndiff(*texts)} == {" ", "+"}


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "missing.json#/Thing"},
        {"$ref": "#/components/schemas/Self"},
        {"type": "thing", "properties": 7},
        ref("Long0"),
        "text",
    ],
)
def test_a_faulty_reply_costs_no_tool_and_no_warning(generate, schema):
    long = {f"Long{n}": {"allOf": [ref(f"Long{n + 1}")], "required": ["a"]} for n in range(6_000)}
    schemas = {"Self": ref("Self"), "User": USER} | (long if schema == ref("Long0") else {})
    package = generate(replying(schemas, faulty=schema, good=ref("User")), "--result-types")
    assert list(package.definitions) == ["faulty", "good"]
    assert "warning" not in package.printed
    assert shown(package, "good") == "{login: string, id?: integer}"


def test_functions_share_a_class_but_not_its_name(generate):
    source = """
        from dataclasses import dataclass, make_dataclass

        @dataclass
        class Order:
            total: int
            note: str = ""

        Other = make_dataclass("Order", [("sku", str)])

        def mine() -> list[Order]: ...
        async def yours() -> dict[str, Order]: ...
        def other() -> list[Other]: ...
        def untyped(): ...
    """
    package = generate(source, name="shaped_returns.py")
    assert {name: shown(package, name) for name in package.definitions} == {
        "mine": "[{total: integer, note: string}]",
        "other": "[{sku: string}]",
        "untyped": None,
        "yours": "{<key>: {total: integer, note: string}}",
    }
    assert len(package.read(REPLIES_FILE)["definitions"]) == 2


def test_a_functions_shape_is_what_the_runtime_writes(generate, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = """
        from collections.abc import Iterator
        from toolcast import File

        def pictures() -> Iterator[File]:
            yield File(b"1", "image/png", "a.png")

        def raw() -> bytes: ...
    """
    package = generate(source, name="shaped_files.py")
    [written] = json.loads(package.toolset().dispatch("pictures", "{}").output)
    [shape] = reached(package, "pictures")
    assert list(written) == list(shape["properties"])
    assert shown(package, "pictures").startswith("[{media_type: string, bytes: integer")
    assert shown(package, "raw") is None


def test_the_file_is_read_on_first_use_and_goes_with_the_last_reply(tmp_path):
    package = generate_into(tmp_path, replying(get=USER))
    (package.folder / REPLIES_FILE).write_text("<<<<<<<")
    assert package.toolset().dispatch("get", "{}").ok
    with pytest.raises(SetupError, match="toolcast generate"):
        shown(package, "get")
    toolcast("generate", write_source(tmp_path, replying(get={})), "-o", package.folder)
    assert not (package.folder / REPLIES_FILE).exists()
    assert shown(package, "get") is None
    assert toolcast("check", tmp_path / "api.json", "-o", package.folder).exit_code == 0


def test_a_result_type_has_none_only_where_the_document_allows_no_body(generate):
    source = replying(maybe={"type": ["string", "null"]}, always=TEXT, sometimes=TEXT)
    source["paths"]["/sometimes"]["post"]["responses"]["204"] = {"description": "Nothing."}
    stubs = generate(source, "--result-types").module.stubs
    assert [
        stub.__annotations__["return"] for stub in (stubs.maybe, stubs.always, stubs.sometimes)
    ] == ["Request[str | None]", "Request[str]", "Request[str | None]"]
