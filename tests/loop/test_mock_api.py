"""The mock of the API behind the tools."""

import asyncio
import json

import pytest

from generated import helpdesk
from tests.support import HELPDESK, document, generate_into, write_source
from toolcast.testing import MockAPI

SEVEN = '{"ticketId": 7}'
TEXT = {"type": "string"}


@pytest.fixture
def api():
    return MockAPI(HELPDESK)


@pytest.fixture
def tickets(api):
    return helpdesk.toolset(http_client=api.client(), credentials={"ApiKey": "k"}, max_retries=0)


@pytest.fixture
def mock(tmp_path):
    return lambda source: MockAPI(write_source(tmp_path, source))


def giving(**media):
    return {"get": {"responses": {"200": {"content": {"application/json": media}}}}}


def test_it_answers_from_the_document_and_records_requests(api, tickets):
    assert tickets.dispatch("get_ticket", SEVEN).value["assignee"] == "billing-desk"
    change = '{"ticketId": 7, "status": "solved"}'
    assert asyncio.run(tickets.adispatch("update_ticket", change)).ok
    read, write = api.requests
    assert (read.method, read.url.path, read.headers["X-Api-Key"]) == ("GET", "/v1/tickets/7", "k")
    assert json.loads(write.content) == {"status": "solved"}


@pytest.mark.parametrize("name", ["getTicket", "get_ticket", "GET /tickets/{ticketId}"])
def test_queued_replies_come_in_order_and_then_the_default(api, tickets, name):
    api.reply(name, json={"id": 1}, times=2)
    api.reply(name, 500)
    api.time_out(name)
    first, second, broken, late, usual = (tickets.dispatch("get_ticket", SEVEN) for _ in range(5))
    assert first.value == second.value == {"id": 1}
    assert (broken.error.status, late.error.status, usual.value["id"]) == (500, None, 7)


def test_a_429_is_retried(api):
    api.reply("get_ticket", 429, headers={"Retry-After": "0"})
    assert helpdesk.toolset(http_client=api.client()).dispatch("get_ticket", SEVEN).ok
    assert len(api.requests) == 2


def test_an_unknown_operation_is_refused(api):
    assert api.client().delete("/v1/tickets/7").status_code == 404
    with pytest.raises(ValueError, match="no operation 'close_ticket'"):
        api.reply("close_ticket")


@pytest.mark.parametrize(
    ("media", "expected"),
    [
        ({"example": [1], "schema": TEXT}, [1]),
        ({"examples": {"one": {"value": False}}}, False),
        ({}, {}),
        ({"schema": {"enum": ["b", "a"]}}, "b"),
        ({"schema": TEXT | {"format": "date"}}, "2026-01-02"),
        ({"schema": TEXT | {"maxLength": 3}}, "str"),
        ({"schema": {"type": "integer", "exclusiveMinimum": 4}}, 5),
        ({"schema": {"items": {"type": "boolean"}, "minItems": 2}}, [True, True]),
        ({"schema": {"anyOf": [{"type": "null"}, TEXT]}}, "string"),
        (
            {"schema": {"allOf": [{"properties": {"a": TEXT}}, {"example": {"b": 1}}]}},
            {"a": "string", "b": 1},
        ),
        ({"schema": {"properties": {"pin": TEXT | {"writeOnly": True}}, "required": ["pin"]}}, {}),
        ({"schema": {"$ref": "#/components/schemas/Tree"}}, {"children": []}),
    ],
)
def test_the_body_comes_from_an_example_or_the_schema(mock, media, expected):
    tree = {"properties": {"children": {"items": {"$ref": "#/components/schemas/Tree"}}}}
    api = mock(document({"/a": giving(**media)}, components={"schemas": {"Tree": tree}}))
    assert api.client().get("/v1/a").json() == expected


def test_swagger_2(mock):
    paths = {
        "/a": {"get": {"responses": {"201": {"schema": TEXT}}}},
        "/b": {"get": {"responses": {"200": {"examples": {"text/plain": "Hello."}}}}},
    }
    client = mock({"swagger": "2.0", "basePath": "/v2", "paths": paths}).client()
    assert (client.get("/v2/a").status_code, client.get("/v2/a").json()) == (201, "string")
    assert client.get("/v2/b").text == "Hello."


@pytest.mark.parametrize(
    ("url", "template"),
    [
        ("/v1/files/7", "/files/{id}"),
        ("/v1/files/mine", "/files/mine"),
        ("/v1/files/7?acl", "/files/{id}?acl"),
        ("/v1/files/a/b", "/files/{id}"),
        ("/elsewhere/files/7", "/files/{id}"),
    ],
)
def test_a_request_goes_to_the_closest_path_template(mock, url, template):
    templates = ["/files/{id}#link", "/files/{id}?acl", "/files/{id}", "/files/mine"]
    api = mock(document({path: giving(example=path) for path in templates}))
    assert api.client().get(url).json() == template


def test_a_reply_reaches_an_operation_that_shares_its_route(mock):
    api = mock(document({"/a#one": giving(), "/a#other": giving()}))
    for name in ("GET /a#one", "GET /a#other"):
        api.reply(name, json=name)
        assert api.client().get("/v1/a").json() == name


def test_the_mock_and_the_generator_follow_a_reference_to_all_replies(tmp_path):
    examples = {"one": {"dataValue": {"id": 7}, "value": "older"}}
    replies = {"201": {"content": {"application/json": {"examples": examples}}}}
    operation = {"operationId": "send", "responses": {"$ref": "#/x-replies"}}
    spec = write_source(tmp_path, document({"/a": {"get": operation}}) | {"x-replies": replies})
    api = MockAPI(spec)
    tools = generate_into(tmp_path, spec).toolset(http_client=api.client())
    assert json.loads(tools.dispatch("send", "{}").output) == {"status": 201, "body": {"id": 7}}
    assert api.requests[0].headers["accept"] == "application/json"


def test_json_is_not_asked_for_where_it_may_be_only_for_errors(tmp_path):
    replies = {"default": {"content": {"application/json": {}, "image/jpeg": {}}}}
    source = document({"/a": {"get": {"operationId": "send", "responses": replies}}})
    assert generate_into(tmp_path, source).round_trip({}).headers["accept"] == "*/*"
