"""Files in multipart and binary bodies."""

import base64
import json

import pytest

from tests.http.documents import BINARY, INTEGER, STRING, array, post, record, swagger
from tests.http.loopback import clients, parts_of
from tests.support import document

MULTIPART = "multipart/form-data"
BYTES = "application/octet-stream"
PICTURE = b"\x89PNG\r\n\x1a\n\0\xff"
NOTE = {"filename": "note.txt", "text": "héllo\r\n"}
NOTE_PART = ("note.txt", "text/plain", "héllo\r\n".encode())

PATHS = {
    "/binary": post("binary", MULTIPART, record(file=BINARY)),
    "/media": post("media", MULTIPART, record(file={"contentMediaType": BYTES})),
    "/untyped": post("untyped", MULTIPART, record(file={})),
    "/encoded": post(
        "encoded", MULTIPART, record(file={}), encoding={"file": {"contentType": "text/*"}}
    ),
    "/styled": post("styled", MULTIPART, record(file=BINARY), encoding={"file": {"explode": True}}),
    "/nullable": post("nullable", MULTIPART, record(file={"anyOf": [BINARY, {"type": "null"}]})),
    "/many": post("many", MULTIPART, record(file=array(BINARY))),
    "/many-untyped": post("many_untyped", MULTIPART, record(file=array({}))),
    "/whole": post("whole", MULTIPART, BINARY),
    "/mixed": post(
        "mixed",
        "multipart/mixed",
        record(
            file=BINARY,
            count=INTEGER,
            tags=array(),
            joined=array(),
            link=STRING,
            meta=record(text=STRING),
            rows=array(INTEGER),
        ),
        encoding={
            "file": {"contentType": "image/png"},
            "joined": {"explode": False},
            "link": {"allowReserved": True},
            "rows": {"contentType": "application/vnd.rows+json"},
        },
    ),
    "/raw": post("raw", BYTES, BINARY),
    "/raw-untyped": post("raw_untyped", "image/png"),
    "/raw-any": post("raw_any", "*/*", BINARY),
}


def swagger_post(name, **parameter):
    return {"post": {"operationId": name, "parameters": [{"name": "file", **parameter}]}}


SWAGGER_PATHS = {
    "/one": swagger_post("one", type="file", **{"in": "formData"}),
    "/many": swagger_post("many", **array({"type": "file"}), **{"in": "formData"}),
    "/raw": swagger_post("raw", schema=BINARY, **{"in": "body"}),
}


@pytest.fixture(scope="module")
def apis(generate_once):
    return {
        "2.0": generate_once(swagger(SWAGGER_PATHS)),
        "3.0": generate_once(document(PATHS, version="3.0.3")),
        "3.1": generate_once(document(PATHS)),
    }


@pytest.fixture
def upload(apis, server):
    def run(name, body, version="3.1", **options):
        tools = apis[version].module.toolset(base_url=server.url, **clients(), **options)
        result = tools.dispatch(name, json.dumps(tools.encode(name, {"body": body})))
        assert result.ok, result.output
        return server.received[-1]

    return run


@pytest.mark.parametrize(
    ("version", "name"),
    [("2.0", "one"), ("3.0", "binary"), ("3.0", "encoded")]
    + [("3.1", name) for name in ("binary", "media", "untyped", "encoded", "styled", "nullable")],
)
def test_every_way_to_declare_a_file_is_read(upload, version, name):
    assert parts_of(upload(name, {"file": NOTE}, version)) == [("file", *NOTE_PART)]


@pytest.mark.parametrize(
    ("version", "name"), [("2.0", "many"), ("3.0", "many"), ("3.1", "many_untyped")]
)
def test_a_list_of_files(upload, version, name):
    assert parts_of(upload(name, {"file": [NOTE, NOTE]}, version)) == [("file", *NOTE_PART)] * 2


def test_an_untyped_field_may_still_be_text(upload):
    assert parts_of(upload("untyped", {"file": "plain"})) == [("file", None, None, b"plain")]


def test_a_body_that_is_one_file_gets_a_part(upload):
    assert parts_of(upload("whole", NOTE)) == [("file", *NOTE_PART)]


def test_base64_and_handles(upload, tmp_path):
    path = tmp_path / "cat.png"
    path.write_bytes(PICTURE)
    given = [
        {"filename": "a.png", "base64": base64.encodebytes(PICTURE).decode()},
        {"handle": "on disk"},
        {"handle": "on disk", "filename": "b.png"},
        {"handle": "c.png"},
    ]
    request = upload("many", {"file": given}, files={"on disk": path, "c.png": PICTURE})
    names = ["a.png", "cat.png", "b.png", "c.png"]
    assert parts_of(request) == [("file", name, "image/png", PICTURE) for name in names]


def test_fields_beside_a_file(upload):
    body = {"file": NOTE, "count": 0, "tags": ["a", "b"], "joined": ["a", "b"], "link": "a b"}
    request = upload("mixed", body | {"meta": {"text": "x"}, "rows": [1, 2]})
    assert request.headers["content-type"].startswith("multipart/mixed; boundary=")
    assert parts_of(request) == [
        ("file", "note.txt", "image/png", NOTE_PART[2]),
        ("count", None, None, b"0"),
        ("tags", None, None, b"a"),
        ("tags", None, None, b"b"),
        ("joined", None, None, b"a,b"),
        ("link", None, None, b"a b"),
        ("meta", None, "application/json", b'{"text":"x"}'),
        ("rows", None, "application/vnd.rows+json", b"[1,2]"),
    ]


def test_a_required_body_without_parts_is_still_multipart(upload):
    request = upload("binary", {})
    assert request.content.decode() == f"--{request.headers.get_boundary()}--\r\n"


@pytest.mark.parametrize(
    ("version", "name", "media_type"),
    [
        ("2.0", "raw", BYTES),
        ("3.0", "raw", BYTES),
        ("3.1", "raw_untyped", "image/png"),
        ("3.1", "raw_any", "image/gif"),
    ],
)
def test_a_binary_body(upload, version, name, media_type):
    request = upload(name, {"handle": "a.gif"}, version, files={"a.gif": PICTURE})
    assert (request.headers["content-type"], request.content) == (media_type, PICTURE)


@pytest.mark.parametrize("filename", ['a"\r\nX-Evil: 1', "data:text/html,a"])
def test_a_filename_cannot_add_a_header_or_choose_the_media_type(upload, filename):
    file = {"filename": filename, "text": "a"}
    request = upload("binary", {"file": file})
    assert [part[2:] for part in parts_of(request)] == [(BYTES, b"a")]
    assert b"\nX-Evil" not in request.content
    assert upload("raw_any", file).headers["content-type"] == BYTES


@pytest.mark.parametrize(
    ("file", "problem"),
    [
        ({}, "exactly one"),
        ({"filename": "a", "text": "a", "base64": "YQ=="}, "exactly one"),
        ({"text": "a"}, "`file.filename` is required"),
        ({"filename": "a", "base64": "not base64!"}, "not valid base64"),
        ({"handle": __file__}, "not the handle of a file"),
    ],
)
def test_a_bad_file_is_refused(apis, file, problem):
    assert problem in apis["3.1"].refusal({"file": file}, "binary")


def test_a_retry_uploads_the_same_bytes(apis, server, send):
    server.reply(429, retry_after="0")
    package = apis["3.1"].module
    assert send(package.toolset(base_url=server.url), package.stubs.binary(file=NOTE)).ok
    assert [parts_of(request) for request in server.received] == [[("file", *NOTE_PART)]] * 2


def test_a_stub_takes_a_path_or_bytes(generate, tmp_path):
    (path := tmp_path / "note.txt").write_bytes(b"hello")
    form = record(file=array(BINARY), mode=STRING)
    paths = {"/many": post("many", MULTIPART, form), "/raw": PATHS["/raw"]}
    api = generate(document(paths), "--pin", 'mode="safe"')
    tools, stubs = api.toolset(), api.module.stubs
    assert tools.send(stubs.many(file=[path, PICTURE])).ok
    assert [(name, filename, content) for name, filename, _, content in parts_of(api.sent[0])] == [
        ("file", "note.txt", b"hello"),
        ("file", "file", PICTURE),
        ("mode", None, b"safe"),
    ]
    assert tools.send(stubs.raw(body=path)).ok
    assert api.sent[1].content == b"hello"
    with pytest.raises(TypeError, match="`body` takes a Path or bytes, not str"):
        tools.send(stubs.raw(body=str(path)))
