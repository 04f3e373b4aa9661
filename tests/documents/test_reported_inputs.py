"""Inputs of the kinds that people report against OpenAPI converters."""

import pytest

from tests.http.documents import swagger
from tests.http.loopback import parts_of
from tests.lowering.schemas import COUNT, TEXT, obj
from tests.support import document, posting

JSON = "application/json"
WORDS = {"type": "array", "items": TEXT}


def operation(*parameters, path="/things", **rest):
    return {path: {"post": {"operationId": "send", "parameters": parameters, **rest}}}


def target(request):
    return request.url.raw_path.decode().removeprefix("/v1")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/files/{id?}", "/files/a%2Fb"),
        ("/files/{id:[a-z/]{3}}/raw", "/files/a%2Fb/raw"),
        ("/files/{id=*}", "/files/a%2Fb"),
        ("/files/{id}{?page,size}", "/files/a%2Fb"),
        ("/files/{id}/:id", "/files/a%2Fb/:id"),
        ("/files/{id}/:copy", "/files/a%2Fb/:copy"),
        ("/{+id}:copy", "/a/b:copy"),
        ("/{id=a/*}:copy", "/a/b:copy"),
        ("/files/{id+}", "/files/a/b"),
        ("/files/{**id}", "/files/a/b"),
        ("/files/{id:path}", "/files/a/b"),
    ],
)
def test_a_placeholder_in_a_frameworks_syntax(generate, path, expected):
    paths = operation({"name": "id", "in": "path", "schema": TEXT}, path=path)
    package = generate(document(paths), "--fail-on-warning")
    assert target(package.round_trip({"path": {"id": "a/b"}})) == expected


def test_a_parameter_may_be_named_like_its_whole_placeholder(generate):
    paths = operation({"name": "proxy+", "in": "path", "schema": TEXT}, path="/{proxy+}")
    assert target(generate(document(paths)).round_trip({"path": {"proxy+": "a"}})) == "/a"


@pytest.mark.parametrize("form", [swagger, document])
@pytest.mark.parametrize(
    ("keywords", "query"),
    [
        ({"schema": WORDS, "collectionFormat": "csv"}, "q=a,b"),
        ({**WORDS, "collectionFormat": "pipes"}, "q=a%7Cb"),
        ({"schema": WORDS, "collectionFormat": "csv", "explode": True}, "q=a&q=b"),
        ({"schema": WORDS, "explode": "false"}, "q=a,b"),
    ],
)
def test_a_list_format_is_followed_however_it_is_written(generate, form, keywords, query):
    package = generate(form(operation({"name": "q", "in": "query", **keywords})))
    assert package.round_trip({"query": {"q": ["a", "b"]}}).url.query.decode() == query


BODY = {"name": "body", "in": "body", "schema": obj(a=TEXT)}


def test_an_empty_list_clears_the_documents_media_types(generate):
    xml = {"consumes": ["application/xml"], "produces": ["application/xml"]}
    package = generate(swagger(operation(BODY, consumes=[], produces=[])) | xml)
    request = package.round_trip({"body": {"a": "x"}})
    assert (request.headers["content-type"], request.headers["accept"]) == (JSON, "*/*")


def test_swagger_may_give_the_media_type_as_a_header(generate):
    header = {"name": "Content-Type", "in": "header", **TEXT, "default": "application/vnd.a+json"}
    request = generate(swagger(operation(BODY, header))).round_trip({"body": {"a": "x"}})
    assert request.headers["content-type"] == header["default"]


XML = "application/xml"
FILE = {"type": "string", "format": "binary"}
PARTS = {
    "3.0 prefers the content type": (
        ("3.0.4", obj(a=COUNT), {"contentType": JSON, "explode": True}),
        {"a": 1},
        ("v", None, JSON, b'{"a":1}'),
    ),
    "3.1 prefers the style": (
        ("3.1.1", obj(a=COUNT), {"contentType": JSON, "explode": True}),
        {"a": 1},
        ("a", None, None, b"1"),
    ),
    "objects as XML": (
        ("3.0.4", {"type": "array", "items": obj(a=COUNT)}, {"contentType": XML}),
        ["<v><a>1</a></v>"],
        ("v", None, XML, b"<v><a>1</a></v>"),
    ),
    "an object with a choice of types": (
        ("3.0.4", obj(a=COUNT), {"contentType": "application/xml, application/ld+json"}),
        {"a": 1},
        ("v", None, "application/ld+json", b'{"a":1}'),
    ),
    "text with a choice of types": (
        ("3.1.1", TEXT, {"contentType": "text/csv, text/html"}),
        "a,b",
        ("v", None, "text/csv", b"a,b"),
    ),
    "a file whose name gives no type": (
        ("3.0.4", FILE, {"contentType": "image/png, image/jpeg"}),
        {"filename": "scan", "text": "A"},
        ("v", "scan", "image/png", b"A"),
    ),
}


@pytest.mark.parametrize(("declared", "value", "expected"), PARTS.values(), ids=PARTS)
def test_a_part_has_a_content_type_that_its_encoding_allows(generate, declared, value, expected):
    version, schema, encoding = declared
    content = {"multipart/form-data": {"schema": obj(v=schema), "encoding": {"v": encoding}}}
    package = generate(document(operation(requestBody={"content": content}), version=version))
    assert parts_of(package.round_trip({"body": {"v": value}})) == [expected]


@pytest.mark.parametrize(
    ("pattern", "valid", "invalid"),
    [
        ("/^[a-z]+$/", "abc", "ABC"),
        ("/^[a-z]+$/gi", "ABC", "123"),
        (r"/\.pdf$/", "a.pdf", "a.txt"),
        ("/users/", "/users/7", "users"),
    ],
)
def test_a_pattern_between_slashes(generate, pattern, valid, invalid):
    package = generate(posting(obj(v=TEXT | {"pattern": pattern})), "--fail-on-warning")
    package.round_trip({"body": {"v": valid}})
    assert "must match" in package.refusal({"v": invalid})


@pytest.mark.parametrize("extension", ["x-ms-discriminator-value", "x-discriminator-value"])
def test_a_swagger_subtype_names_its_own_discriminator_value(generate, extension):
    parent = {"$ref": "#/definitions/Store"}
    definitions = {
        "Store": obj(["kind"], kind=TEXT) | {"discriminator": "kind"},
        "BlobStore": {"allOf": [parent, obj(size=COUNT | {"maximum": 9})], extension: "Blob"},
    }
    paths = operation(BODY | {"schema": parent, "required": True})
    package = generate(swagger(paths) | {"definitions": definitions})
    assert "Set kind to Blob." in str(package.parameters())
    package.round_trip({"body": {"kind": "Blob", "size": 9}})
    assert "at most 9" in package.refusal({"body": {"kind": "Blob", "size": 10}})


@pytest.mark.parametrize(
    ("required", "flags", "sent_as"),
    [
        (["scan"], [], "multipart/form-data"),
        (["scan"], ["--media-type", f"send={JSON}"], JSON),
        ([], [], JSON),
    ],
)
def test_a_required_file_needs_multipart(generate, required, flags, sent_as):
    media = {"schema": obj(required, scan=FILE)}
    content = dict.fromkeys([JSON, "multipart/form-data"], media)
    package = generate(document(operation(requestBody={"content": content})), *flags)
    scan = "A" if sent_as == JSON else {"filename": "a.txt", "text": "A"}
    assert package.round_trip({"body": {"scan": scan}}).headers["content-type"].startswith(sent_as)


def test_several_media_types_in_one_string(generate):
    package = generate(posting(obj(a=TEXT), media_type=f"{XML}, {JSON}"))
    request = package.round_trip({"body": {"a": "x"}})
    assert (request.headers["content-type"], request.content) == (JSON, b'{"a":"x"}')


def test_a_files_name_chooses_among_several_media_types(generate):
    package = generate(posting(FILE, media_type="image/png, image/jpeg"))
    request = package.round_trip({"body": {"filename": "a.jpg", "text": "A"}})
    assert request.headers["content-type"] == "image/jpeg"
