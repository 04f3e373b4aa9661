"""The schema of an operation's successful replies, which `--fields` and `--result-types` read."""

from tests.support import document, write_source
from toolcast.documents.openapi import open_document
from toolcast_gen.diagnostics import Diagnostics
from toolcast_gen.sources.openapi.reader import read_openapi

USER = {
    "type": "object",
    "required": ["id", "password"],
    "properties": {
        "id": {"type": "integer", "readOnly": True},
        "password": {"type": "string", "writeOnly": True},
    },
}


def content(schema, media_type="application/json"):
    return {"content": {media_type: {"schema": schema}}}


def candidate(tmp_path, operation, **rest):
    source = write_source(tmp_path, document({"/users": {"post": operation}}, **rest))
    return read_openapi(open_document(source), Diagnostics()).candidates[0]


def test_a_request_omits_read_only_and_a_reply_omits_write_only(tmp_path):
    user = content({"$ref": "#/components/schemas/User"})
    operation = {"requestBody": user, "responses": {"201": user}}
    found = candidate(tmp_path, operation, components={"schemas": {"User": USER}})
    reply = found.read_reply()
    assert reply.schema == {"$ref": "#/$defs/User"}
    assert reply.named_schemas["User"]["required"] == ["id"]
    assert [argument.name for argument in found.read(None).arguments] == ["password"]


def test_several_successes_form_a_union(tmp_path):
    replies = {
        "200": content({"type": "string"}),
        "202": content({"type": "integer"}, "application/problem+json"),
        "204": {"description": "Nothing changed."},
        "404": content({"type": "boolean"}),
    }
    reply = candidate(tmp_path, {"responses": replies}).read_reply()
    assert reply.schema == {"anyOf": [{"type": "string"}, {"type": "integer"}]}
    assert not reply.may_be_other


def test_an_operation_without_a_json_reply_has_no_reply_schema(tmp_path):
    replies = {"200": content({"type": "string"}, "text/csv")}
    assert candidate(tmp_path, {"responses": replies}).read_reply() is None


def test_a_swagger_reply_has_its_schema_directly(tmp_path):
    replies = {"default": {"schema": {"type": "string"}}}
    reply = candidate(tmp_path, {"responses": replies}, swagger="2.0").read_reply()
    assert reply.schema == {"type": "string"}
