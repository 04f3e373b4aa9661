"""How parameter values are escaped, and which are refused."""

import json

import httpx2
import pytest

from tests.http.documents import INTEGER, STRING, array, get, mapping, parameter, record
from tests.support import document

AWKWARD = "a b&c=d;e,f#g?h/i%41+é\"'"
POINT = {"application/json": {"schema": {**record(x=INTEGER), "type": ["object", "null"]}}}
FORM = "application/x-www-form-urlencoded"


def whole_query(name, media_type, schema):
    return get(name, parameter("q", "querystring", content={media_type: {"schema": schema}}))


PATHS = {
    "/notes/{title}/text": get("note", parameter("title", "path")),
    "/labels/{label}": get("label", parameter("label", "path", style="label")),
    "/files/{path}": get("file", parameter("path", "path", **{"x-multi-segment": True})),
    "/blobs/{key}": get("blob", parameter("key", "path")),
    "/search": get(
        "search",
        parameter("q", "query"),
        parameter("url", "query", allowReserved=True),
        parameter("size", "query", {"type": "number"}),
        parameter("tags", "query", array(), explode=False),
        parameter("words", "query", array(), style="spaceDelimited"),
        parameter("filter", "query", mapping()),
        parameter("deep", "query", mapping(), style="deepObject"),
        parameter("X-Note", "header"),
        parameter("X-List", "header", array()),
        parameter("X-Map", "header", mapping(), explode=True),
        parameter("theme", "cookie"),
        parameter("raw", "cookie", style="cookie"),
        parameter("jar", "cookie", mapping()),
    ),
    "/points/{p}": get(
        "points",
        parameter("p", "path", content=POINT),
        parameter("q", "query", content=POINT),
        parameter("h", "header", content=POINT),
        parameter("c", "cookie", content=POINT),
    ),
    "/whole/form": whole_query("whole_form", FORM, record(a=STRING, b=array(INTEGER))),
    "/whole/json": whole_query("whole_json", "application/json", {"anyOf": [STRING, array()]}),
    "/whole/text": whole_query("whole_text", "text/plain", STRING),
    "/fixed?kind=all&uploads#note": get("fixed", parameter("kind", "query")),
}
KEY = {"securitySchemes": {"Key": {"type": "apiKey", "in": "query", "name": "key"}}}


@pytest.fixture(scope="module")
def api(generate_once):
    source = document(PATHS, version="3.2.0", components=KEY)
    return generate_once(source, "--multi-segment", "blob:key")


def refusal(api, name, call, **options):
    return api.refusal(api.toolset().encode(name, call), name, **options)


@pytest.mark.parametrize(
    ("name", "values", "target"),
    [
        ("note", {"title": "a/../b?c#d é"}, "/notes/a%2F..%2Fb%3Fc%23d%20%C3%A9/text"),
        ("note", {"title": "%2e%2e"}, "/notes/%252e%252e/text"),
        ("note", {"title": "..;\\"}, "/notes/..%3B%5C/text"),
        ("note", {"title": "{title}"}, "/notes/%7Btitle%7D/text"),
        ("file", {"path": "docs/a b/c?.md"}, "/files/docs/a%20b/c%3F.md"),
        ("file", {"path": ".github/%2e%2e"}, "/files/.github/%252e%252e"),
        ("blob", {"key": "2026/01/log"}, "/blobs/2026/01/log"),
    ],
)
def test_a_server_receives_path_values_escaped(api, server, name, values, target):
    with api.module.toolset(base_url=server.url) as tools:
        assert tools.dispatch(name, json.dumps(values)).ok
    assert server.received[0].target == target


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [("note", "title", value) for value in ("", ".", "..")]
    + [("label", "label", value) for value in ("", ".")]
    + [("file", "path", value) for value in ("", "..", "a/../b", "a/./b", "a//b", "/a", "a/")],
)
def test_dot_and_empty_segments_are_refused(api, name, key, value):
    assert f"`{key}` cannot be empty" in api.refusal({key: value}, name)


def test_text_stays_text_in_a_query_a_header_and_a_cookie(api):
    call = {
        "query": {"q": AWKWARD, "filter": {AWKWARD: AWKWARD}},
        "header": {"X-Note": AWKWARD},
        "cookie": {"theme": "a; admin=1", "raw": "b%20; admin=1\r\n"},
    }
    request = api.round_trip(call, "search")
    assert request.url.params.multi_items() == [("q", AWKWARD), (AWKWARD, AWKWARD)]
    assert (b"X-Note", AWKWARD.encode()) in request.headers.raw
    assert request.headers["cookie"] == "theme=a%3B%20admin%3D1; raw=b%20%3B%20admin=1%0D%0A"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"url": "http://a/b?c=d&e#f+g"}, "url=http://a/b?c%3Dd%26e%23f%2Bg"),
        ({"tags": ["a,b", "c"]}, "tags=a%2Cb,c"),
        ({"tags": []}, "tags="),
        ({"size": 1e-7}, "size=0.0000001"),
        ({"size": 0}, "size=0"),
    ],
)
def test_query_values_are_written_as_expected(api, query, expected):
    assert api.round_trip({"query": query}, "search").url.query.decode() == expected


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        ({"header": {"X-Note": "a\r\nX-Admin: 1"}}, "line break"),
        ({"header": {"X-Note": "a\0"}}, "control character"),
        ({"header": {"X-Note": " a"}}, "space"),
        ({"header": {"X-List": ["a,b"]}}, "separates items"),
        ({"header": {"X-Map": {"a=b": "c"}}}, "cannot hold '='"),
        ({"query": {"words": ["a b"]}}, "separates items"),
        ({"query": {"deep": {"a][b": "c"}}}, "square bracket"),
        ({"query": {"filter": {"q": "x"}}}, "taken"),
        ({"query": {"filter": {"q[]": "x"}}}, "taken"),
        ({"query": {"filter": {"key": "x"}}}, "taken"),
        ({"cookie": {"jar": {"theme": "x"}}}, "taken"),
        ({"query": {"q": "x" * 70_000}}, "too long"),
    ],
)
def test_text_that_would_mean_something_else_is_refused(api, call, problem):
    assert problem in refusal(api, "search", call)


@pytest.mark.parametrize(
    "call", [{"query": {"filter": {"tenant": "x"}}}, {"cookie": {"jar": {"session": "x"}}}]
)
def test_a_key_cannot_replace_one_that_the_client_sets(api, call):
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200))
    client = httpx2.Client(transport=transport, params={"tenant": "a"}, cookies={"session": "b"})
    assert "taken" in refusal(api, "search", call, http_client=client)


@pytest.mark.parametrize(("value", "escaped"), [({"x": 1}, "%7B%22x%22%3A1%7D"), (None, "null")])
def test_a_content_parameter_is_one_piece_of_json(api, value, escaped):
    names = {"path": "p", "query": "q", "header": "h", "cookie": "c"}
    request = api.round_trip({place: {name: value} for place, name in names.items()}, "points")
    assert request.url.raw_path.decode() == f"/v1/points/{escaped}?q={escaped}"
    assert json.loads(request.headers["h"]) == value
    assert request.headers["cookie"] == f"c={escaped}"


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("whole_form", {"a": "x&y", "b": [1, 2]}, "a=x%26y&b=1&b=2"),
        ("whole_json", ["a"], "%5B%22a%22%5D"),
        ("whole_json", "a", "%22a%22"),
        ("whole_text", "a&key=b", "a%26key%3Db"),
    ],
)
def test_a_querystring_parameter_is_the_whole_query(api, name, value, expected):
    assert api.round_trip({"query": {"q": value}}, name).url.query.decode() == expected


def test_the_query_in_a_path_key_is_kept_until_an_argument_replaces_it(api):
    assert api.round_trip({}, "fixed").url == "http://127.0.0.1/v1/fixed?kind=all&uploads"
    assert api.round_trip({"query": {"kind": "one"}}, "fixed").url.query == b"uploads&kind=one"
