"""Behaviour of requests and replies that only a rare document shows."""

import json

import httpx2

from tests.http.documents import STRING, get, mapping, parameter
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
