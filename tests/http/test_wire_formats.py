"""The rules for writing a request that lie outside the specification's table of styles."""

import json
from urllib.parse import unquote

import pytest

from tests.http.documents import (
    BINARY,
    INTEGER,
    STRING,
    array,
    get,
    mapping,
    parameter,
    post,
    record,
    swagger,
)
from tests.http.loopback import parts_of
from tests.support import document

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
JSON = "application/json"
NULLABLE = {"type": ["string", "null"]}
NOTE = {"filename": "a.txt", "text": "A"}
NOTE_PART = ("a.txt", "text/plain", b"A")


def request_for(generate, paths, call, version="3.1.0"):
    source = swagger(paths) if version == "2.0" else document(paths, version=version)
    return generate(source).round_trip(call)


def target(request):
    return request.url.raw_path.decode().removeprefix("/v1")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/Users('{id}')", "/Users('o''neil'')/x')"),
        ("/Users(%27{id}%27)/mail", "/Users('o''neil'')/x')/mail"),
        ("/find(kind='all',name='Dr {id}')", "/find(kind='all',name='Dr o''neil'')/x')"),
        ("/Teams('a')/Users/{id}/Mail('b')", "/Teams('a')/Users/o'neil')/x/Mail('b')"),
        ("/Users?$filter=name eq '{id}'", "/Users?$filter=name eq 'o''neil'')/x'"),
        ("/o'clock/{id}", "/o'clock/o'neil')/x"),
    ],
)
def test_a_quote_is_doubled_only_inside_a_quoted_key(generate, path, expected):
    paths = {path: get("send", parameter("id", "path"))}
    assert unquote(target(request_for(generate, paths, {"path": {"id": "o'neil')/x"}}))) == expected


@pytest.mark.parametrize(
    ("version", "location", "expected"),
    [
        ("3.0.3", "query", "/a?v=a:b/c%2B%20%25zz%23"),
        ("3.1.0", "path", "/a/a%3Ab%2Fc%252B%20%25zz%23"),
        ("3.2.0", "path", "/a/a:b%2Fc%2B%20%25zz%23"),
    ],
)
def test_allow_reserved_passes_reserved_characters_and_escapes(
    generate, version, location, expected
):
    path = "/a/{v}" if location == "path" else "/a"
    paths = {path: get("send", parameter("v", location, allowReserved=True))}
    call = {location: {"v": "a:b/c%2B %zz#"}}
    assert target(request_for(generate, paths, call, version)) == expected


@pytest.mark.parametrize("value", ["%2e%2E", "a%2F..%2Fb"])
def test_allow_reserved_does_not_let_an_escaped_dot_segment_through(generate, value):
    paths = {"/a/{v}": get("send", parameter("v", "path", allowReserved=True))}
    assert "cannot be" in generate(document(paths, version="3.2.0")).refusal({"v": value})


def test_null_is_empty_where_a_parameter_is_required_and_left_out_elsewhere(generate):
    locations = ("query", "header", "cookie")
    needed = [parameter(f"in_{place}", place, NULLABLE, required=True) for place in locations]
    api = generate(document({"/a": get("send", *needed, parameter("other", "query", NULLABLE))}))
    nulls = dict.fromkeys(["in_query", "in_header", "in_cookie", "other"])
    tools = api.toolset()
    assert tools.dispatch("send", json.dumps(nulls)).ok
    assert tools.send(api.module.stubs.send(**nulls)).ok
    for request in api.sent:
        assert request.url.query == b"in_query="
        assert (request.headers["in_header"], request.headers["cookie"]) == ("", "in_cookie=")


@pytest.mark.parametrize(
    ("location", "outer", "inner", "expected"),
    [
        ("query", "pipes", None, "v=1,2|3"),
        ("query", "csv", "ssv", "v=1 2,3"),
        ("query", "multi", "pipes", "v=1|2&v=3"),
        ("formData", "multi", "csv", "v=1,2&v=3"),
        ("header", "csv", "pipes", "1|2,3"),
    ],
)
def test_each_level_of_a_swagger_list_has_its_own_format(
    generate, location, outer, inner, expected
):
    items = array(INTEGER) | ({"collectionFormat": inner} if inner else {})
    listed = {"name": "v", "in": location, **array(items), "collectionFormat": outer}
    paths = {"/a": {"post": {"operationId": "send", "parameters": [listed]}}}
    call = {"body" if location == "formData" else location: {"v": [[1, 2], [3]]}}
    request = request_for(generate, paths, call, "2.0")
    text = request.headers.get("v") or request.url.query or request.content
    assert unquote(text) == expected


FORM_MEDIA = {
    "schema": record(tags=array(), deep=record(a=INTEGER), plain=record(a=INTEGER), id=STRING),
    "encoding": {
        "tags": {"style": "pipeDelimited"},
        "deep": {"style": "deepObject"},
        "id": {"contentType": JSON},
    },
}
FORM_VALUE = {"tags": ["a", "b"], "deep": {"a": 1}, "plain": {"a": 1}, "id": "x"}
FORM_TEXT = "tags=a%7Cb&deep%5Ba%5D=1&plain=%7B%22a%22%3A1%7D&id=%22x%22"


def test_encoding_applies_alike_to_a_body_a_querystring_and_a_parameter(generate):
    content = {FORM: FORM_MEDIA}
    paths = {
        "/body": post("body", FORM, **FORM_MEDIA),
        "/whole": get("whole", parameter("v", "querystring", content=content)),
        "/one": get("one", parameter("v", "query", content=content)),
    }
    api = generate(document(paths, version="3.2.0"))
    assert api.round_trip({"body": FORM_VALUE}, "body").content.decode() == FORM_TEXT
    assert api.round_trip({"query": {"v": FORM_VALUE}}, "whole").url.query.decode() == FORM_TEXT
    assert api.round_trip({"query": {"v": FORM_VALUE}}, "one").url.params["v"] == FORM_TEXT


@pytest.mark.parametrize(
    ("media_type", "schema", "value", "sent_as", "text"),
    [
        ("*/*", STRING, 'say "é"', "text/plain", 'say "é"'),
        ("*/*", {}, "words", "text/plain", "words"),
        ("*/*", {}, {"a": 1}, JSON, '{"a":1}'),
        ("*/*", {"anyOf": [STRING, array()]}, ["a"], JSON, '["a"]'),
        ("application/json-seq", array(INTEGER), [1, 2], None, "\x1e1\n\x1e2\n"),
        ("text/event-stream", array(record(data=STRING)), "data: a\n\n", None, "data: a\n\n"),
    ],
)
def test_a_whole_body(generate, media_type, schema, value, sent_as, text):
    request = request_for(generate, {"/a": post("send", media_type, schema)}, {"body": value})
    assert request.headers["content-type"] == (sent_as or media_type)
    assert request.content.decode() == text


AS_JSON = {"encoding": {"v": {"contentType": JSON}}}
MULTIPART_BODIES = {
    "map of files": (
        ("3.0.3", MULTIPART, mapping(BINARY), {}),
        {"one": NOTE, "text": NOTE},
        [("one", *NOTE_PART), ("text", *NOTE_PART)],
    ),
    "map of lists of files": (
        ("3.1.0", MULTIPART, mapping(array(BINARY)), {}),
        {"one": [NOTE, NOTE]},
        [("one", *NOTE_PART)] * 2,
    ),
    "files beside declared fields": (
        ("3.1.0", MULTIPART, record(meta=record(text=STRING)) | mapping(BINARY), {}),
        {"meta": {"text": "x"}, "one": NOTE},
        [("one", *NOTE_PART), ("meta", None, JSON, b'{"text":"x"}')],
    ),
    "field that is a map of files": (
        ("3.0.3", MULTIPART, record(files=mapping(BINARY)), {}),
        {"files": {"one": NOTE, "text": NOTE}},
        [("one", *NOTE_PART), ("text", *NOTE_PART)],
    ),
    "JSON list before 3.2": (
        ("3.1.0", MULTIPART, record(v=array(INTEGER)), AS_JSON),
        {"v": [1, 2]},
        [("v", None, JSON, b"[1,2]")],
    ),
    "JSON items from 3.2": (
        ("3.2.0", MULTIPART, record(v=array()), AS_JSON),
        {"v": ["a", '{"b":1}']},
        [("v", None, JSON, b'"a"'), ("v", None, JSON, b'{"b":1}')],
    ),
    "parts by position": (
        (
            "3.2.0",
            "multipart/mixed",
            {"type": "array", "prefixItems": [record(id=INTEGER)], "items": {}},
            {"prefixEncoding": [{}], "itemEncoding": {"contentType": "image/png"}},
        ),
        [{"id": 1}, NOTE],
        [("file", None, JSON, b'{"id":1}'), ("file", "a.txt", "image/png", b"A")],
    ),
    "ordered form": (
        ("3.2.0", MULTIPART, array(record(title=STRING, scan=BINARY)), {}),
        [{"scan": NOTE}, {"title": "x"}],
        [("scan", *NOTE_PART), ("title", None, None, b"x")],
    ),
}


@pytest.mark.parametrize(
    ("declared", "value", "expected"), MULTIPART_BODIES.values(), ids=MULTIPART_BODIES
)
def test_a_multipart_body(generate, declared, value, expected):
    version, media_type, schema, encoding = declared
    paths = {"/a": post("send", media_type, schema, **encoding)}
    assert parts_of(request_for(generate, paths, {"body": value}, version)) == expected


def test_a_key_in_a_map_of_files_cannot_name_another_field(generate):
    schema = record(owner=STRING, files=mapping(BINARY))
    api = generate(document({"/a": post("send", MULTIPART, schema)}), "--drop", "owner")
    assert "`files.owner` is not allowed" in api.refusal(
        api.toolset().encode("send", {"body": {"files": {"owner": NOTE}}})
    )
