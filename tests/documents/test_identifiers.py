"""References by `$id`, `$anchor`, `$dynamicRef` and `$self`."""

import pytest

from tests.lowering.schemas import COUNT, TEXT, obj, ref
from tests.support import generate_into, posting, write_source

HOST = "https://schemas.example"
SHORT = TEXT | {"maxLength": 3}


def offered(tmp_path, it, files=(), **rest):
    for name, content in dict(files).items():
        write_source(tmp_path, content, name)
    source = posting(obj(["it"], it=it), **rest)
    return generate_into(tmp_path, source, "--fail-on-warning").parameters()["properties"]["it"]


@pytest.mark.parametrize(
    ("reference", "identifier"),
    [
        (f"{HOST}/word", {"$id": f"{HOST}/word"}),
        (f"{HOST}/word#", {"$id": f"{HOST}/word#"}),
        ("urn:example:word", {"$id": "urn:example:word"}),
        ("word", {"$id": "word"}),
        ("#word", {"$anchor": "word"}),
        ("#word", {"$id": "#word"}),
        (f"{HOST}/word#it", {"$id": f"{HOST}/word", "$anchor": "it"}),
    ],
)
def test_a_schema_is_found_by_its_identifier(tmp_path, reference, identifier):
    decoy = COUNT | {"examples": [identifier], "default": 1, "example": identifier}
    schemas = {"Decoy": decoy, "default": SHORT | identifier}
    assert offered(tmp_path, {"$ref": reference}, schemas=schemas) == SHORT


@pytest.mark.parametrize("reference", ["word", "/a/word", "#/$defs/word", "#it"])
def test_a_reference_is_relative_to_the_nearest_id(tmp_path, reference):
    def resource(folder, schema):
        own = {"word": schema | {"$anchor": "it"}, "other": schema | {"$id": "word"}}
        return {"$id": f"{HOST}/{folder}/", "$ref": reference, "$defs": own}

    schemas = {"B": resource("b", COUNT), "A": resource("a", SHORT)}
    assert offered(tmp_path, ref("A"), schemas=schemas) == SHORT


def test_a_schema_with_an_id_may_still_point_into_its_document(tmp_path):
    schemas = {"A": ref("Word") | {"$id": f"{HOST}/a"}, "Word": SHORT}
    assert offered(tmp_path, ref("A"), schemas=schemas) == SHORT


def test_an_id_in_another_file_is_found(tmp_path):
    files, schemas = {"a.json": SHORT | {"$id": f"{HOST}/word"}}, {"Word": {"$ref": "a.json"}}
    assert offered(tmp_path, {"$ref": f"{HOST}/word"}, files, schemas=schemas) == SHORT


@pytest.mark.parametrize(
    "reference",
    [
        f"{HOST}/v1/api#/components/schemas/Word",
        "/v1/api#/components/schemas/Word",
        "api#/components/schemas/Word",
        "shared/word.json",
        f"{HOST}/v1/shared/word.json",
        "named",
    ],
)
def test_self_is_the_base_of_a_documents_references(tmp_path, reference):
    schemas = {"Word": SHORT, "Named": SHORT | {"$id": f"{HOST}/v1/named"}}
    rest = {"$self": f"{HOST}/v1/api", "version": "3.2.0", "schemas": schemas}
    assert offered(tmp_path, {"$ref": reference}, {"shared/word.json": SHORT}, **rest) == SHORT


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_generic_schema_takes_its_type_from_where_it_is_used(generate, with_ids):
    def filled(name, item):
        identifier = {"$id": f"{HOST}/{name}"} if with_ids else {}
        return identifier | {"$defs": {"item": item | {"$dynamicAnchor": "item"}}}

    items = {"type": "array", "items": {"$dynamicRef": "#item"}}
    page = {"$ref": f"{HOST}/page"} if with_ids else ref("Page")
    schemas = {
        "Page": filled("page", {}) | obj(items=items, cursor=ref("Cursor")),
        "Words": filled("words", SHORT) | page,
        "Counts": filled("counts", COUNT) | page,
        "Cursor": obj(after=TEXT),
    }
    package = generate(posting(obj(words=ref("Words"), counts=ref("Counts")), schemas=schemas))
    package.round_trip({"body": {"words": {"items": ["a"]}, "counts": {"items": [1]}}})
    assert "at most 3" in package.refusal({"words": {"items": ["long"]}})
    assert "must be an integer" in package.refusal({"counts": {"items": ["a"]}})
    assert (
        sum(name.startswith("Cursor") for name in package.read("manifest.json")["definitions"]) == 1
    )
