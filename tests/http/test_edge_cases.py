"""Behaviour of requests and replies that only a rare document shows."""

import json

import httpx2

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
)
from tests.support import document


def test_a_whole_query_cannot_pose_as_a_credential(generate):
    form = {"application/x-www-form-urlencoded": {"schema": mapping(STRING)}}
    paths = {"/things": get("send", parameter("terms", "querystring", content=form))}
    key = {"securitySchemes": {"Key": {"type": "apiKey", "in": "query", "name": "key"}}}
    package = generate(document(paths, version="3.2.0", components=key))
    error = package.refusal({"terms": [{"key": "key", "value": "x"}]}, credentials={"Key": "k-123"})
    assert "`terms` cannot have the key `key`" in error


def test_a_cursor_goes_only_to_the_argument_that_has_its_name(generate):
    parameters = [parameter(name, "query") for name in ("cursor", "next_cursor")]
    package = generate(document({"/things": get("send", *parameters)}))
    reply = httpx2.Response(201, json={"items": [{"id": 1}], "next_cursor": "c2"})
    result = package.toolset(answer=lambda _: reply).dispatch("send", "{}")
    assert json.loads(result.output)["next_page"] == {"next_cursor": "c2"}
    assert result.status == 201


def test_a_links_fragment_is_not_part_of_its_path(generate):
    page = parameter("page", "path", INTEGER, required=True)
    package = generate(document({"/pages/{page}": get("send", page)}))
    reply = httpx2.Response(
        200, json=[{"id": 1}], headers={"Link": '</v1/pages/2#top>; rel="next"'}
    )
    result = package.toolset(answer=lambda _: reply).dispatch("send", '{"page": 1}')
    assert json.loads(result.output)["next_page"] == {"page": 2}


def test_an_ordered_form_uploads_its_files(generate):
    form = post("send", "multipart/form-data", array(record(picture=BINARY)))
    package = generate(document({"/things": form}, version="3.2.0"))
    request = package.round_trip({"body": [{"picture": {"filename": "a.txt", "text": "hello"}}]})
    assert b'name="picture"; filename="a.txt"' in request.read()


def test_a_redirect_keeps_the_timeout(generate):
    def answer(request):
        moved = request.url.path == "/v1/things"
        return httpx2.Response(307, headers={"Location": "/new"}) if moved else httpx2.Response(200)

    package = generate(document({"/things": get("send")}))
    assert package.toolset(answer=answer, timeout=7).dispatch("send", "{}").ok
    assert [request.extensions["timeout"]["read"] for request in package.sent] == [7, 7]
