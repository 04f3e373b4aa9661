"""The URL that a request goes to, and its Accept header."""

import json

import httpx2
import pytest

import toolcast
from tests.http.documents import get, parameter, swagger
from tests.support import document, write_source

REGIONAL = {"url": "http://127.0.0.1/{region}/", "variables": {"region": {"default": "eu"}}}


def answering(*media_types):
    return {"200": {"content": {name: {} for name in media_types}}}


PATHS = {
    "/root": get("root"),
    "/item": get("item") | {"servers": [REGIONAL]},
    "/own": get("own", servers=[{"url": "http://u:hunter22@127.0.0.1/o"}])
    | {"servers": [REGIONAL]},
    "/bare": get("bare", servers=[{"url": "//127.0.0.1"}]),
    "/open": get("unfilled", servers=[{"url": "http://127.0.0.1/{tenant}"}]),
    "/relative": get("relative", servers=[{"url": "/api"}]),
    "/both": get("both", responses=answering("application/xml", "application/json")),
    "/vendor": get("vendor", responses=answering("text/html", "application/vnd.a+json")),
    "/pictures": get("pictures", responses=answering("image/png", "image/gif")),
    "/asked": get("asked", parameter("Accept", "header", {"default": "application/vnd.v2"})),
}


@pytest.fixture(scope="module")
def api(generate_once):
    return generate_once(document(PATHS))


@pytest.mark.parametrize(
    ("name", "options", "url"),
    [
        ("root", {}, "http://127.0.0.1/v1/root"),
        ("item", {}, "http://127.0.0.1/eu/item"),
        ("item", {"server_variables": {"region": "us"}}, "http://127.0.0.1/us/item"),
        ("own", {}, "http://127.0.0.1/o/own"),
        ("bare", {}, "https://127.0.0.1/bare"),
        ("own", {"base_url": "http://127.0.0.1:1/b/"}, "http://127.0.0.1:1/b/own"),
        ("root", {"base_url": "http://127.0.0.1/b?v=2"}, "http://127.0.0.1/b/root?v=2"),
        ("unfilled", {"server_variables": {"tenant": "a"}}, "http://127.0.0.1/a/open"),
    ],
)
def test_the_most_specific_server_is_used(api, name, options, url):
    assert api.round_trip({}, name, **options).url == url


def test_a_password_in_a_server_url_is_not_generated(api):
    assert not any(b"hunter22" in file.read_bytes() for file in api.folder.glob("*.*"))


@pytest.mark.parametrize(
    ("name", "options", "remedy"),
    [
        ("unfilled", {}, "server_variables={'tenant'"),
        ("relative", {}, "base_url"),
        ("root", {"base_url": "127.0.0.1/v1"}, "base_url"),
        ("root", {"base_url": "ftp://u:hunter22@127.0.0.1"}, "base_url"),
        ("root", {"base_url": "http://u:hunter22@127.0.0.1:port"}, "base_url"),
    ],
)
def test_an_unusable_server_is_a_setup_error(api, name, options, remedy):
    result = api.toolset(**options).dispatch(name, "{}")
    assert isinstance(result.error, toolcast.SetupError)
    assert remedy in str(result.error)
    assert "hunter22" not in str(result.error)


def test_a_relative_server_starts_from_the_base_url_of_the_client(api):
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, text=str(request.url)))
    client = httpx2.Client(transport=transport, base_url="http://127.0.0.1:1")
    result = api.module.toolset(http_client=client).dispatch("relative", "{}")
    assert result.value == "http://127.0.0.1:1/api/relative"


@pytest.mark.parametrize(
    ("declared", "url"),
    [
        ({"basePath": "/"}, "http://127.0.0.1/a"),
        ({"schemes": ["http", "https"], "basePath": "v2/"}, "https://127.0.0.1/v2/a"),
        ({"schemes": [], "host": "http://127.0.0.1/"}, "http://127.0.0.1/a"),
    ],
)
def test_a_swagger_url_is_built_from_host_and_base_path(generate, declared, url):
    assert generate(swagger({"/a": get("send")}, **declared)).round_trip({}).url == url


@pytest.mark.parametrize(
    ("name", "accept"),
    [
        ("both", "application/json"),
        ("vendor", "application/vnd.a+json"),
        ("pictures", "image/png, image/gif"),
        ("asked", "application/vnd.v2"),
        ("root", "*/*"),
    ],
)
def test_json_is_asked_for_where_it_is_offered(api, name, accept):
    assert api.round_trip({}, name).headers["accept"] == accept


FILES = {
    "paths/shelf.yaml": """
        put:
          operationId: putShelf
          parameters: [{$ref: "../common/parts.yaml#/Shelf"}]
          requestBody: {$ref: "../common/parts.yaml#/Body"}
        """,
    "common/parts.yaml": """
        Shelf: {name: shelf, in: path, required: true, schema: {type: string}}
        Body: {content: {application/json: {schema: {$ref: book.json}}}}
        Key: {type: apiKey, in: header, name: X-Key}
        """,
    "common/book.json": {"properties": {"title": {"type": "string"}, "sequel": {"$ref": "#"}}},
}


def test_a_call_from_a_document_in_several_files(generate, tmp_path, server):
    for name, content in FILES.items():
        write_source(tmp_path, content, name)
    source = document(
        {"/shelves/{shelf}": {"$ref": "paths/shelf.yaml"}},
        servers=[{"url": "http://127.0.0.1:{port}/v1"}],
        security=[{"Key": []}],
        components={"securitySchemes": {"Key": {"$ref": "common/parts.yaml#/Key"}}},
    )
    book = {"title": "One", "sequel": {"title": "Two"}}
    options = {"server_variables": {"port": str(server.server_port)}, "credentials": {"Key": "k"}}
    with generate(source).module.toolset(**options) as tools:
        assert tools.dispatch("put_shelf", json.dumps({"shelf": "top", **book})).ok
    (request,) = server.received
    assert (request.method, request.target) == ("PUT", "/v1/shelves/top")
    assert (request.headers["x-key"], json.loads(request.content)) == ("k", book)
