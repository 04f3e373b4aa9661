"""How a body's media type is chosen, and how the body is written in it."""

import json
from urllib.parse import parse_qsl

import httpx2
import pytest

from tests.http.documents import INTEGER, STRING, array, mapping, post, record
from tests.support import document

FORM = "application/x-www-form-urlencoded"
NAMED = record(name=STRING)
DEEP = {"style": "deepObject", "explode": True}
PREFERENCE = [
    "application/json",
    "application/merge-patch+json",
    "application/vnd.api+json",
    FORM,
    "multipart/form-data",
    "application/xml",
]
FIELDS = {
    "memo": (STRING, None),
    "owner": (STRING, None),
    "paid": ({"type": "boolean"}, None),
    "tags": (array(), None),
    "address": (NAMED, None),
    "joined": (array(), {"explode": False}),
    "spread": (mapping(), {"style": "form"}),
    "as_json": (array(), {"contentType": "application/json"}),
    "as_text": (array(), {"contentType": "text/plain"}),
    "expand": (array(), DEEP),
    "items": (array(record(price=record(amount=INTEGER, codes=array()))), DEEP),
    "metadata": (mapping(), DEEP),
}
WHOLE_BODIES = [
    ("*/*", NAMED, {"name": "é"}, "application/json", '{"name":"é"}'),
    ("application/*+json", NAMED, {"name": "a"}, "application/json", '{"name":"a"}'),
    ("application/json", array(INTEGER), [], None, "[]"),
    ("application/json", STRING, "a", None, '"a"'),
    ("application/json", {"type": ["string", "null"]}, None, None, "null"),
    ("application/json-patch+json", array(NAMED), [{"name": "a"}], None, '[{"name":"a"}]'),
    ("application/x-ndjson", array(NAMED), [{"name": "a"}, {}], None, '{"name":"a"}\n{}\n'),
    ("text/plain", STRING, 'a "é"\r\n', None, 'a "é"\r\n'),
    ("text/plain", INTEGER, 0, None, "0"),
    ("text/*", STRING, "a", "text/plain", "a"),
    ("text/csv; charset=ISO-8859-1", STRING, "é", "text/csv; charset=utf-8", "é"),
    ("application/xml", NAMED, "<name>a</name>", None, "<name>a</name>"),
    ("application/yaml", NAMED, {"name": "a"}, None, '{"name":"a"}'),
    (FORM, mapping(), {"a b": "c&d"}, None, "a%20b=c%26d"),
]


def offering(name, media_types):
    content = {media_type: {"schema": NAMED} for media_type in reversed(media_types)}
    return {"post": {"operationId": name, "requestBody": {"content": content}}}


@pytest.fixture(scope="module")
def api(generate_once):
    schema = record(**{name: field for name, (field, _) in FIELDS.items()})
    encoding = {name: style for name, (_, style) in FIELDS.items() if style}
    paths = {
        "/form": post("form", FORM, schema, encoding=encoding),
        "/needed": post("needed", "application/json", NAMED),
        "/optional": post("optional", "application/json", NAMED, required=False),
        "/chosen": offering("chosen", PREFERENCE),
    }
    for index in range(len(PREFERENCE) - 1):
        paths[f"/offer{index}"] = offering(f"offer{index}", PREFERENCE[index:])
    for index, (media_type, schema, *_) in enumerate(WHOLE_BODIES):
        paths[f"/whole{index}"] = post(f"whole{index}", media_type, schema)
    return generate_once(document(paths), "--media-type", f"chosen={FORM}", "--drop", "owner")


@pytest.mark.parametrize("index", range(len(PREFERENCE) - 1))
def test_the_best_media_type_is_chosen(api, index):
    request = api.round_trip({"body": {"name": "a"}}, f"offer{index}")
    assert request.headers["content-type"].partition(";")[0] == PREFERENCE[index]


def test_configuration_chooses_another_media_type(api):
    assert api.round_trip({"body": {"name": "a"}}, "chosen").content == b"name=a"


@pytest.mark.parametrize("index", range(len(WHOLE_BODIES)))
def test_a_body_is_written_in_its_media_type(api, index):
    offered, _, value, sent_as, text = WHOLE_BODIES[index]
    request = api.round_trip({"body": value}, f"whole{index}")
    assert request.headers["content-type"] == (sent_as or offered)
    assert request.content.decode() == text


def test_an_empty_body_is_sent_only_if_it_is_required(api):
    tools = api.toolset()
    for name in ("needed", "optional"):
        assert tools.dispatch(name, '{"name": null}').ok
    needed, optional = api.sent[-2:]
    assert needed.content == b"{}"
    assert (optional.content, optional.headers.get("content-type")) == (b"", None)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"memo": "a&b=c +é\n", "paid": False}, [("memo", "a&b=c +é\n"), ("paid", "false")]),
        ({"tags": ["a", "b"]}, [("tags", "a"), ("tags", "b")]),
        ({"address": {"name": "a"}}, [("address", '{"name":"a"}')]),
        ({"joined": ["a", "b"]}, [("joined", "a,b")]),
        ({"spread": {"a": "b"}}, [("a", "b")]),
        ({"as_json": ["a"]}, [("as_json", '["a"]')]),
        ({"as_text": ["a", "b"]}, [("as_text", "a"), ("as_text", "b")]),
        ({"expand": ["a", "b"]}, [("expand[0]", "a"), ("expand[1]", "b")]),
        ({"metadata": {}}, [("metadata", "")]),
        ({"metadata": {"a&b": ""}}, [("metadata[a&b]", "")]),
        (
            {"items": [{"price": {"amount": 5, "codes": ["x"]}}]},
            [("items[0][price][amount]", "5"), ("items[0][price][codes][0]", "x")],
        ),
    ],
)
def test_form_fields_follow_their_encoding(api, body, expected):
    request = api.round_trip({"body": body}, "form")
    assert parse_qsl(request.content.decode(), keep_blank_values=True) == expected


@pytest.mark.parametrize("key", ["memo", "owner", "metadata[a]"])
def test_a_key_cannot_name_another_field_even_a_dropped_one(api, key):
    assert key in api.refusal({"spread": [{"key": key, "value": "x"}]}, "form")


def test_a_number_keeps_every_digit(generate):
    api = generate(document({"/pay": post("pay", "application/json", {"type": "number"})}))
    assert api.toolset().dispatch("pay", '{"body": 0.12345678901234567890123}').ok
    assert api.sent[0].content == b"0.12345678901234567890123"


@pytest.mark.parametrize("name", ["offer1", "offer4"])
def test_a_default_content_type_does_not_replace_that_of_the_body(api, name):
    def echo(request):
        return httpx2.Response(200, json=request.headers["content-type"])

    default = {"Content-Type": "text/plain"}
    client = httpx2.Client(transport=httpx2.MockTransport(echo), headers=default)
    tools = api.module.toolset(http_client=client, headers=default)
    result = tools.dispatch(name, json.dumps({"name": "a"}))
    assert result.value.startswith(PREFERENCE[int(name[-1])])
