"""The flat argument list, and what a model is told when its arguments are wrong."""

import asyncio
import json
from datetime import date
from decimal import Decimal
from types import MappingProxyType

import pytest

from tests.lowering.schemas import COUNT, TEXT, obj
from tests.support import document, generate_into, posting


def test_names_that_clash_get_their_location(generate):
    source = posting(obj(id=COUNT, id_query=TEXT))
    operation = source["paths"].pop("/things")["post"]
    operation["parameters"] = [{"name": "id", "in": at, "schema": TEXT} for at in ("path", "query")]
    package = generate(source | {"paths": {"/things/{id}": {"post": operation}}})
    assert list(package.parameters()["properties"]) == [
        "id_path",
        "id_query_2",
        "id_body",
        "id_query",
    ]
    request = package.round_trip({"path": {"id": "p"}, "query": {"id": "q"}, "body": {"id": 1}})
    assert (request.url.raw_path, request.content) == (b"/v1/things/p?id=q", b'{"id":1}')


@pytest.mark.parametrize(("required", "content"), [(True, b"{}"), (False, b"")])
def test_an_empty_body_is_sent_only_if_required(generate, required, content):
    assert generate(posting(obj(a=TEXT), required=required)).round_trip({}).content == content


def test_an_optional_body_requires_its_fields_once_any_is_given(generate):
    package = generate(posting(obj(["a"], a=TEXT, b=TEXT), required=False))
    assert package.round_trip({}).content == b""
    assert "Required if any body field" in package.parameters()["properties"]["a"]["description"]
    assert package.refusal({"a": None, "b": "x"}) == "`a` is required. Give it a value."


def test_numbers_keep_their_value(generate):
    package = generate(posting(obj(n={"type": "number"}, i=COUNT)))
    exact = '{"n":0.1234567890123456789012,"i":123456789012345678901234567890}'
    assert package.toolset().dispatch("send", exact).ok
    assert package.sent[-1].content.decode() == exact
    for written, meant in (("2.0", 2), ("1e25", 10**25)):
        assert package.toolset().dispatch("send", f'{{"i": {written}}}').ok
        assert package.sent[-1].content == b'{"i":%d}' % meant


def test_a_read_only_field_cannot_be_encoded(generate):
    tools = generate(posting(obj(id=COUNT | {"readOnly": True}, name=TEXT))).toolset()
    with pytest.raises(ValueError, match="id` is not allowed"):
        tools.encode("send", {"body": {"id": 1}})


def test_a_named_media_type_comes_before_a_wildcard(generate):
    source = posting({"type": "string", "format": "binary"}, media_type="*/*")
    content = source["paths"]["/things"]["post"]["requestBody"]["content"]
    content["application/vnd.thing+json"] = {"schema": obj(name=TEXT)}
    request = generate(source).round_trip({"body": {"name": "a"}})
    assert request.headers["content-type"] == "application/vnd.thing+json"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ('{"n": NaN}', "not a finite number"),
        ('{"n": 1e999}', "not a finite number"),
        ('{"n": 1, "n": 2}', "appears twice"),
        ('{"n": "1"}', '`n` must be a number, not "1"'),
        ('{"n": true}', "`n` must be a number"),
        ('{"m": 1}', "`m` is not a known field. The fields are: n, lines"),
        ('{"lines": [{"count": 0}]}', "`lines[0].count` must be at least 1"),
        ('{"lines": [null]}', "`lines[0]` cannot be null"),
        ('{"lines": "\\ud800"}', "surrogate"),
        ("[]", "`arguments` must be an object"),
        ("null", "`arguments` cannot be null"),
        ("[" * 100_000, "levels deep"),
        (" " * 10_000_000 + "{}", "characters long"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_arguments_name_the_field_and_the_remedy(generate, arguments, words):
    lines = {"type": "array", "items": obj(count=COUNT | {"minimum": 1})}
    assert words in generate(posting(obj(n={"type": "number"}, lines=lines))).refusal(arguments)


def test_a_tool_without_arguments_is_a_closed_empty_object(generate):
    package = generate(document({"/ping": {"get": {}}}))
    assert package.parameters("get_ping") == {
        "type": "object",
        "properties": {},
        "required": [],
        "additionalProperties": False,
    }
    assert package.toolset().dispatch("get_ping", "").ok


@pytest.mark.parametrize(
    "text",
    ["plain words", "", "007", "12 Main St", "[WIP] Fix it", "{{name}}", "NaN bread", "1e999a3f"],
)
def test_an_untyped_value_takes_plain_text_as_a_string(generate, text):
    tools = generate(posting(obj(it={}))).toolset()
    assert tools.decode("send", {"it": text}) == {"body": {"it": text}}


@pytest.mark.parametrize("value", ["quoted", 12, 1e22, True, None, [1], {"a": 1}, '{"a": 1}'])
def test_json_in_an_untyped_value_keeps_its_meaning(generate, value):
    tools = generate(posting(obj(it={}))).toolset()
    assert tools.decode("send", {"it": json.dumps(value)}) == {"body": {"it": value}}


@pytest.mark.parametrize("text", ['{"a": 1', " [1, 2", "{'a': 1}", "[a, b]", '"open', "NaN"])
def test_broken_json_in_an_untyped_value_is_an_error(generate, text):
    assert "`it` is not valid JSON" in generate(posting(obj(it={}))).refusal({"it": text})


def test_a_free_object_does_not_take_plain_text(generate):
    package = generate(posting(obj(it={"type": "object"})))
    assert "`it` is not valid JSON" in package.refusal({"it": "plain words"})


@pytest.mark.parametrize(
    "arguments",
    [
        json.dumps('{"it": {"n": 1.5}}'),
        {"it": {"n": 1.5}},
        MappingProxyType({"it": MappingProxyType({"n": Decimal("1.5")})}),
    ],
)
def test_arguments_may_be_encoded_twice_or_be_a_mapping(generate, arguments):
    package = generate(posting(obj(it=obj(n={"type": "number"}))))
    tools = package.toolset()
    assert tools.decode("send", arguments) == {"body": {"it": {"n": 1.5}}}
    assert tools.dispatch("send", arguments).ok
    assert package.sent[-1].content == b'{"it":{"n":1.5}}'
    tools = package.toolset(handlers={"send": lambda it: it})
    assert asyncio.run(tools.adispatch("send", arguments)).value == {"n": 1.5}


@pytest.mark.parametrize("value", [date(2020, 1, 2), float("nan"), "\ud800"])
def test_a_mapping_that_is_not_json_gives_an_error_result(generate, value):
    package = generate(posting(obj(it=TEXT)))
    assert "`arguments`" in package.toolset().dispatch("send", {"it": value}).output
    assert not package.sent


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({}, {"a": "1"}),
        ({}, False),
        ({"type": "object"}, {"a": [1]}),
        ({"type": "array"}, [1, {"a": None}]),
    ],
)
def test_a_value_may_stand_in_place_of_its_json_text(generate, schema, value):
    tools = generate(posting(obj(it=schema))).toolset()
    assert tools.decode("send", {"it": value}) == {"body": {"it": value}}


def test_a_value_in_place_of_its_json_text_is_validated(generate):
    package = generate(posting(obj(it={"type": "object", "maxProperties": 1})))
    assert "`it`" in package.refusal({"it": {"a": 1, "b": 2}})
    assert "`it` must be a string that holds JSON" in package.refusal({"it": [1]})


@pytest.mark.parametrize("plain", [False, True])
def test_one_argument_may_be_encoded_twice_unless_it_can_be_text(generate, plain):
    numbers = {"type": "array", "items": COUNT}
    schema = obj(a=obj(n=COUNT), b=numbers, c={"anyOf": [TEXT, numbers]}, d={"type": "object"})
    tools = generate(posting(schema)).toolset()
    arguments = {"a": '{"n": 1}', "b": "[1]", "c": "[1]", "d": '{"n": 1}'}
    expected = {"a": {"n": 1}, "b": [1], "c": "[1]", "d": {"n": 1}}
    assert tools.decode("send", arguments, plain=plain) == {"body": expected}
    assert not tools.dispatch("send", {"b": "[1"}, plain=plain).ok


def test_a_folded_integer_is_sent_without_a_fraction(generate):
    port = obj(number=COUNT, weight={"type": "number"}, **{f"note_{i}": TEXT for i in range(30)})
    package = generate(posting(obj(ports={"type": "array", "items": port})), "--budget", "60")
    tools = package.toolset()
    arguments = {"ports": '[{"number": 80.0, "weight": 1.0}]'}
    assert tools.dispatch("send", arguments).ok
    assert package.sent[-1].content == b'{"ports":[{"number":80,"weight":1.0}]}'


@pytest.mark.parametrize(
    ("media_type", "offered"), [("application/json", True), ("text/plain", False)]
)
def test_set_null_is_offered_only_for_a_parameter_that_can_send_null(tmp_path, media_type, offered):
    content = {media_type: {"schema": {"type": ["string", "null"]}}}
    parameter = {"name": "q", "in": "query", "content": content}
    operation = {"operationId": "send", "parameters": [parameter]}
    package = generate_into(tmp_path, document({"/things": {"get": operation}}))
    assert ("set_null" in package.parameters()["properties"]) == offered
